// The host's side of opclock/scopes.cuh.
#ifndef OPCLOCK_RUNTIME_CAPI_SCOPELIST_H
#define OPCLOCK_RUNTIME_CAPI_SCOPELIST_H

#include "opclock/Runtime/Manifest.h"
#include "opclock/opclock.h"

#include <span>

namespace opclock::rt {

/// Checks the list, and says where the header puts each scope's counters.
Manifest manifestOfScopes(const std::string &kernel,
                          std::span<const OpclockScope> scopes);

/// The OPCLOCK_SCOPES declaration of a manifest that `manifestOfScopes` made.
std::string declareScopes(const Manifest &manifest, std::string_view type);

} // namespace opclock::rt

#endif
