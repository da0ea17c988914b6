#include "Commands.h"

namespace opclock::tool {

Action setUpRecord(CLI::App &) {
  return []() -> int { throw UsageError("this command is not written yet"); };
}

} // namespace opclock::tool
