#ifndef OPCLOCK_FUSER_EMIT_PRELUDE_H
#define OPCLOCK_FUSER_EMIT_PRELUDE_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace opclock::fuser {

/// The types and macros of generated CUDA, and the helpers that `code` calls.
std::string preludeFor(llvm::StringRef code);

} // namespace opclock::fuser

#endif
