#ifndef OPCLOCK_REPORT_JSONWRITER_H
#define OPCLOCK_REPORT_JSONWRITER_H

#include "opclock/Runtime/JsonWriter.h"

namespace opclock::report {

using rt::JsonWriter;

} // namespace opclock::report

#endif
