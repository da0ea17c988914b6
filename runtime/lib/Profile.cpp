#include "opclock/Runtime/Profile.h"

#include "Names.h"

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

} // namespace opclock::rt
