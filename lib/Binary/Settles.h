#ifndef OPCLOCK_LIB_BINARY_SETTLES_H
#define OPCLOCK_LIB_BINARY_SETTLES_H

#include "Stretches.h"
#include "opclock/Binary/Audit.h"

namespace opclock::binary {

/// Finds the loads and barriers whose waits can fall outside their scopes, and
/// the settles that moved or vanished.
std::vector<Problem> checkSettles(const Stretches &stretches);

} // namespace opclock::binary

#endif
