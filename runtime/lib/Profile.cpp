#include "opclock/Runtime/Profile.h"

#include "Names.h"

#include <algorithm>
#include <cmath>

namespace opclock::rt {

std::optional<double> KernelProfile::timeUs() const {
  return plain ? plain->timeUs : probed.value_or(KernelCost()).timeUs;
}

std::optional<int> KernelProfile::registers() const {
  return plain ? plain->registers : probed.value_or(KernelCost()).registers;
}

std::string_view toString(ProbeMode mode) {
  return ProbeModeNames.at(static_cast<size_t>(mode));
}

std::string_view toString(ScopeStatus status) {
  return ScopeStatusNames.at(static_cast<size_t>(status));
}

std::string_view toString(ProbeKind kind) {
  return ProbeKindNames.at(static_cast<size_t>(kind));
}

std::string_view toString(KernelTimer timer) {
  return KernelTimerNames.at(static_cast<size_t>(timer));
}

TimeStatistics summarize(std::vector<double> timesUs) {
  if (timesUs.empty())
    return {};
  std::ranges::sort(timesUs);
  auto quartile = [&](size_t which) {
    size_t quarters = which * (timesUs.size() - 1);
    return std::lerp(timesUs[quarters / 4], timesUs[(quarters + 3) / 4],
                     static_cast<double>(quarters % 4) / 4);
  };
  return {static_cast<int>(timesUs.size()),
          quartile(0),
          quartile(1),
          quartile(2),
          quartile(3),
          quartile(4)};
}

} // namespace opclock::rt
