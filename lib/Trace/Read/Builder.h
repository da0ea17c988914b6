#ifndef OPCLOCK_LIB_TRACE_READ_BUILDER_H
#define OPCLOCK_LIB_TRACE_READ_BUILDER_H

#include "opclock/Trace/Trace.h"

#include <unordered_map>

namespace opclock::trace {

/// Numbers distinct strings in the order in which they come.
class StringTable {
public:
  /// The string's number, and whether it is new.
  std::pair<Index, bool> insert(std::string_view text);
  /// The same for two strings that make one key.
  std::pair<Index, bool> insert(std::string_view first,
                                std::string_view second);

private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, Index, Hash, std::equal_to<>> numbers;
  std::string joined;
  size_t bytes = 0;
};

/// When and where a kernel or copy ran.
struct Placement {
  int64_t startNs = 0;
  int64_t durationNs = 0;
  std::string_view device;
  std::string_view stream;
};

/// What the readers of all formats fill a trace through.
class Builder {
public:
  Builder(const std::string &origin, const ReadOptions &options);

  bool wantsTimeline() const { return options.detail == Detail::Timeline; }

  /// Counts a row of a summary, and returns its kernel.
  Index addTotal(std::string_view name, uint64_t calls, uint64_t ns);
  /// With `wantsTimeline`, each of these appends one event.
  void addLaunch(std::string_view name, const Placement &placement);
  void addCopy(const Placement &placement, bool toHost);
  /// Keeps the first few notes, so that a long file can't flood the terminal.
  void note(std::string text);

  Trace trace;
  const ReadOptions &options;

private:
  GpuEvent &addEvent(const Placement &placement);

  StringTable spellings;
  std::vector<Index> kernelOfSpelling;
  StringTable kernels;
  StringTable streams;
};

/// Whether a copy's name, in any tool's words, says device to host.
bool namesCopyToHost(std::string_view name);

} // namespace opclock::trace

#endif
