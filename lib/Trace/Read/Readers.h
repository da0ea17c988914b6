#ifndef OPCLOCK_LIB_TRACE_READ_READERS_H
#define OPCLOCK_LIB_TRACE_READ_READERS_H

#include "Builder.h"
#include "Input.h"

namespace opclock::trace {

/// Each reads one family of formats to its end. Errors leave out the file's
/// name, which the caller adds.
void readKineto(Input &input, Builder &builder);
void readCsv(Input &input, Builder &builder);
void readSqliteFile(const std::string &path, Builder &builder);
void readSqliteImage(std::string image, Builder &builder);

} // namespace opclock::trace

#endif
