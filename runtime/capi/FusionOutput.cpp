// The parts of opclock/fusion_profiler.hpp that need the views or a session.

#include "opclock/Report/FusionTable.h"
#include "opclock/Runtime/Files.h"
#include "opclock/fusion_profiler.hpp"
#include "opclock/opclock.hpp"

#include <algorithm>

namespace opclock {
namespace {

/// A probed kernel joins the segment of its name, or else follows the segments.
void addScopes(rt::Profile &profile, OpclockSession *session) {
  char *json = nullptr;
  capi::check(opclockSessionJson(session, &json));
  rt::Profile scopes = rt::parseProfile(capi::take(json), "the session");
  profile.probes = scopes.probes;
  profile.calibration = scopes.calibration;
  for (rt::KernelProfile &kernel : scopes.kernels) {
    auto same = std::ranges::find_if(
        profile.kernels, [&](const rt::KernelProfile &segment) {
          return segment.name == kernel.name && segment.scopes.empty();
        });
    if (same == profile.kernels.end()) {
      profile.kernels.push_back(std::move(kernel));
      continue;
    }
    kernel.schedule = same->schedule;
    kernel.plain = same->plain;
    *same = std::move(kernel);
  }
}

} // namespace

std::string toTable(FusionProfiler &profiler, bool verbose) {
  return report::renderFusionTable(profiler.fileContents(), verbose);
}

std::string toJson(FusionProfiler &profiler, OpclockSession *session) {
  rt::Profile profile = profiler.fileContents();
  if (session)
    addScopes(profile, session);
  return rt::toJson(profile);
}

void writeProfile(const std::string &path, FusionProfiler &profiler,
                  OpclockSession *session) {
  rt::writeFile(path, toJson(profiler, session));
}

} // namespace opclock
