#ifndef OPCLOCK_REPORT_TABLE_H
#define OPCLOCK_REPORT_TABLE_H

#include "opclock/Report/Terminal.h"
#include "opclock/Runtime/Profile.h"

namespace opclock::report {

/// The profile as text for a terminal: for each kernel a tree of scopes in both
/// views, or, if only grid collectives were probed, their last block's times.
/// The fusion's segments come first, in full if `verbose`, and the findings
/// last.
std::string renderTable(const rt::Profile &profile,
                        const Terminal &terminal = {}, bool verbose = false);

/// Such as "NVIDIA H100 (simulated; sm_90, 132 SMs)".
std::string describe(const rt::DeviceInfo &device);

/// A time in microseconds, to about three digits and without the unit.
std::string formatMicroseconds(double microseconds);

/// Such as "4096" or "32x4".
std::string formatDimensions(const std::array<uint32_t, 3> &dimensions);

} // namespace opclock::report

#endif
