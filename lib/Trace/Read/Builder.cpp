#include "Builder.h"

#include "../Support.h"
#include "opclock/Binary/Demangle.h"

namespace opclock::trace {
namespace {

constexpr size_t MostNameBytes = size_t{1} << 30;
constexpr size_t MostEvents = 100'000'000;
/// About 11 days. With that, sums and differences of times fit in 64 bits.
constexpr int64_t LongestEventNs = 1'000'000'000'000'000;

std::string cleanName(std::string_view name) {
  name = trimmed(name);
  for (std::string_view suffix : {" [clone .kd]", ".kd"})
    if (name.ends_with(suffix) && name != suffix)
      name.remove_suffix(suffix.size());
  // Text that was copied from a web page has no-break spaces.
  std::string clean;
  for (size_t at; (at = name.find("\u00a0")) != std::string_view::npos;
       name.remove_prefix(at + 2))
    clean.append(name.substr(0, at)).append(" ");
  return binary::demangle(clean.append(name));
}

void checkDuration(int64_t ns) {
  if (ns < 0)
    fail("it ends {} ns before it starts", -ns);
  if (ns > LongestEventNs)
    fail("it lasts {} ns, which no GPU event does", ns);
}

} // namespace

std::pair<Index, bool> StringTable::insert(std::string_view text) {
  if (auto found = numbers.find(text); found != numbers.end())
    return {found->second, false};
  constexpr size_t EntryBytes = 64;
  bytes += text.size() + EntryBytes;
  if (bytes > MostNameBytes)
    fail("its distinct names take more than the limit of {} GiB",
         MostNameBytes >> 30);
  auto number = static_cast<Index>(numbers.size());
  numbers.emplace(text, number);
  return {number, true};
}

std::pair<Index, bool> StringTable::insert(std::string_view first,
                                           std::string_view second) {
  return insert(joined.assign(first).append(1, '\0').append(second));
}

Builder::Builder(const std::string &origin, const ReadOptions &options)
    : options(options) {
  trace.origin = origin;
}

Index Builder::addTotal(std::string_view name, uint64_t calls, uint64_t ns) {
  auto [spelling, newSpelling] = spellings.insert(name);
  if (newSpelling) {
    std::string clean = cleanName(name);
    if (clean.empty())
      fail("a kernel has no name");
    auto [kernel, newKernel] = kernels.insert(clean);
    if (newKernel)
      trace.kernels.push_back({std::move(clean)});
    kernelOfSpelling.push_back(kernel);
  }
  Index kernel = kernelOfSpelling[spelling];
  addChecked(trace.kernels[kernel].calls, calls);
  addChecked(trace.kernels[kernel].totalNs, ns);
  return kernel;
}

void Builder::addLaunch(std::string_view name, const Placement &placement) {
  checkDuration(placement.durationNs);
  Index kernel = addTotal(name, 1, placement.durationNs);
  if (wantsTimeline())
    addEvent(placement).kernel = kernel;
}

void Builder::addCopy(const Placement &placement, bool toHost) {
  ++trace.copyRows;
  if (!wantsTimeline())
    return;
  checkDuration(placement.durationNs);
  addEvent(placement).copiesToHost = toHost;
}

GpuEvent &Builder::addEvent(const Placement &placement) {
  if (trace.events.size() == MostEvents)
    fail("it has more than the limit of {} GPU events", MostEvents);
  auto [stream, isNew] = streams.insert(placement.device, placement.stream);
  if (isNew)
    trace.streams.push_back(
        {std::string(placement.device), std::string(placement.stream)});
  trace.events.push_back(
      {placement.startNs, placement.durationNs, None, stream});
  return trace.events.back();
}

void Builder::note(std::string text) {
  constexpr size_t MostNotes = 8;
  if (trace.notes.size() < MostNotes)
    trace.notes.push_back(std::move(text));
  else
    trace.notes.back() = "further notes are left out";
}

bool namesCopyToHost(std::string_view name) {
  return containsAny(name, {"DtoH", "Device-to-Host", "DEVICE_TO_HOST"});
}

} // namespace opclock::trace
