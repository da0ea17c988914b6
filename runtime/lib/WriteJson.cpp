// Manifests and profiles share this file because the JSON library is slow to
// compile.

#include "Names.h"

#include <nlohmann/json.hpp>

namespace opclock::rt {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

template <typename T, typename Write>
Json arrayOf(const std::vector<T> &items, Write write) {
  Json array = Json::array();
  for (const T &item : items)
    array.push_back(write(item));
  return array;
}

std::string print(const Json &json) {
  // A name from the user's source need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json writeProbe(const ProbeUse &probe) {
  return {{"kind", toString(probe.kind)},
          {"word", probe.count.word},
          {"times", probe.count.times}};
}

/// Adds the keys that a scope has only if its compiler gave them.
Json withOrigin(Json json, const auto &scope) {
  if (scope.inputLine)
    json["input_line"] = *scope.inputLine;
  if (scope.bytes)
    json["bytes"] = *scope.bytes;
  return json;
}

Json writeManifestScope(const ManifestScope &scope) {
  Json json = {
      {"id", scope.id},
      {"parent", orNull(scope.parent)},
      {"name", scope.name},
      {"kind", scope.kind},
      {"location", scope.location},
      {"key", scope.key},
      {"word", orNull(scope.word)},
      {"divergent", scope.divergent},
      {"hits", {{"word", scope.hits.word}, {"times", scope.hits.times}}},
      {"probes", arrayOf(scope.probes, writeProbe)}};
  return withOrigin(std::move(json), scope);
}

Json writeLines(const SourceLines &lines) {
  return {{"first", lines.first},
          {"last", lines.last},
          {"role", LineRoleNames.at(static_cast<size_t>(lines.role))},
          {"scope", orNull(lines.scope)}};
}

Json writeSpread(const std::optional<Spread> &spread) {
  if (!spread)
    return nullptr;
  return {{"sms", spread->sms},
          {"min", spread->min},
          {"mean", spread->mean},
          {"max", spread->max}};
}

void addCounts(Json &json, const std::string &view, const ScopeCounts &counts) {
  json[view + "hits"] = orNull(counts.hits);
  json[view + "cycles"] = orNull(counts.cycles);
  json[view + "self_cycles"] = orNull(counts.selfCycles);
  json[view + "raw_cycles"] = orNull(counts.rawCycles);
  json[view + "raw_self_cycles"] = orNull(counts.rawSelfCycles);
}

void addCounts(Json &json, const std::string &view,
               const KernelCounts &counts) {
  json[view + "cycles"] = counts.cycles;
  json[view + "probe_cycles"] = orNull(counts.probeCycles);
  json[view + "other_cycles"] = orNull(counts.otherCycles);
}

Json writeScope(const ScopeProfile &scope) {
  Json json = {{"id", scope.id},
               {"parent", orNull(scope.parent)},
               {"name", scope.name},
               {"kind", scope.kind},
               {"location", scope.location},
               {"key", scope.key},
               {"status", toString(scope.status)}};
  addCounts(json, "", scope.all);
  addCounts(json, "last_", scope.last);
  json["spread"] = writeSpread(scope.spread);
  return withOrigin(std::move(json), scope);
}

Json writeStatistics(const TimeStatistics &times) {
  return {{"count", times.count},      {"min", times.min},
          {"q1", times.lowerQuartile}, {"median", times.median},
          {"q3", times.upperQuartile}, {"max", times.max}};
}

Json writeCost(const std::optional<KernelCost> &cost) {
  if (!cost)
    return nullptr;
  // Whatever can't tell the registers can't tell the spills either.
  const bool spillsKnown = cost->registers || cost->spillBytes != 0;
  Json json = {{"time_us", orNull(cost->timeUs)},
               {"registers", orNull(cost->registers)},
               {"spill_bytes", spillsKnown ? Json(cost->spillBytes) : Json()},
               {"shared_bytes", cost->sharedBytes},
               {"blocks_per_sm", cost->blocksPerSm},
               {"warps_per_sm", cost->warpsPerSm}};
  if (cost->repeats)
    json["repeats"] = writeStatistics(*cost->repeats);
  return json;
}

Json writeArgument(const KernelArgument &argument) {
  return {{"name", argument.name}, {"type", argument.type}};
}

Json writeEvent(const TimelineEvent &event) {
  return {orNull(event.scope), event.sm,      event.block,
          event.warp,          event.startNs, event.endNs};
}

Json writeKernel(const KernelProfile &kernel) {
  Json json = {{"name", kernel.name},
               {"schedule", kernel.schedule},
               {"shapes", arrayOf(kernel.shapes, writeArgument)},
               {"grid", kernel.grid},
               {"block", kernel.block},
               {"cooperative", kernel.cooperative},
               {"sample", kernel.sample},
               {"wide", kernel.wide},
               {"launches", kernel.launches},
               {"time_us", orNull(kernel.timeUs())},
               {"registers", orNull(kernel.registers())},
               {"plain", writeCost(kernel.plain)},
               {"probed", writeCost(kernel.probed)},
               {"warps", kernel.warps}};
  addCounts(json, "", kernel.all);
  addCounts(json, "last_", kernel.last);
  json["last_sm"] = orNull(kernel.lastSm);
  json["scopes"] = arrayOf(kernel.scopes, writeScope);
  if (const auto &code = kernel.code)
    json["code"] = {{"cuda", code->cuda},
                    {"ptx", code->ptx},
                    {"lines", arrayOf(code->lines, writeLines)}};
  if (const auto &timeline = kernel.timeline)
    json["timeline"] = {{"blocks", timeline->blocks},
                        {"capacity", timeline->capacity},
                        {"dropped", timeline->dropped},
                        {"events", arrayOf(timeline->events, writeEvent)}};
  return json;
}

void addThroughput(Json &json, const Throughput &work) {
  json["kernel_time_us"] = writeStatistics(work.kernelTime);
  json["input_bytes"] = work.inputBytes;
  json["output_bytes"] = work.outputBytes;
  json["gb_per_s"] = orNull(work.gbPerSecond());
  json["peak_gb_per_s"] = work.peakGbPerSecond;
  json["percent_of_peak"] = orNull(work.percentOfPeak());
}

Json writeSegment(const SegmentProfile &segment) {
  Json json = {{"id", segment.id},
               {"name", segment.name},
               {"scheduler", segment.scheduler},
               {"compile_ms", segment.compileMs},
               {"kernels", orNull(segment.kernels)}};
  addThroughput(json, segment);
  if (const auto &launch = segment.launch) {
    json["grid"] = launch->grid;
    json["block"] = launch->block;
    json["cluster"] = launch->cluster;
    json["static_shared_bytes"] = launch->staticSharedBytes;
    json["dynamic_shared_bytes"] = launch->dynamicSharedBytes;
    json["registers"] = orNull(launch->registers);
  }
  json["device"] = segment.device;
  json["device_name"] = segment.deviceName;
  json["stream"] = orNull(segment.stream);
  return json;
}

Json writeFusion(const FusionProfile &fusion) {
  Json json = {{"id", fusion.id},
               {"name", fusion.name},
               {"segment_count", fusion.segments.size()},
               {"timer", toString(fusion.timer)},
               {"timer_note", fusion.timerNote},
               {"warm_ups", fusion.warmUps},
               {"flushed_l2", fusion.flushedL2},
               {"l2_bytes", fusion.l2Bytes},
               {"compile_ms", fusion.compileMs},
               {"event_time_us", writeStatistics(fusion.eventTime)},
               {"host_time_us", writeStatistics(fusion.hostTime)}};
  addThroughput(json, fusion);
  json["segments"] = arrayOf(fusion.segments, writeSegment);
  return json;
}

Json writeDevice(const DeviceInfo &device) {
  return {{"name", device.name},
          {"simulated", device.simulated},
          {"arch", device.arch},
          {"sms", device.sms},
          {"max_warps_per_sm", device.maxWarpsPerSm},
          {"memory_bytes", device.memoryBytes},
          {"nominal_clock_mhz", device.nominalClockMhz},
          {"peak_gb_per_s", device.peakGbPerSecond},
          {"driver_version", device.driverVersion}};
}

Json writeCalibration(const Calibration &calibration) {
  Json costs;
  for (size_t kind = 0; kind < NumProbeKinds; ++kind)
    costs[std::string(ProbeKindNames[kind])] = calibration.probeCycles[kind];
  // No probe is free, so zeros mean that the costs are unknown.
  if (calibration.probeCycles == Calibration().probeCycles)
    costs = nullptr;
  return {{"clock_mhz", calibration.clockMhz},
          {"clock_measured", calibration.clockMeasured},
          {"probe_cycles", costs}};
}

} // namespace

std::string toJson(const Manifest &manifest) {
  return print({{"format", "opclock-manifest"},
                {"version", 1},
                {"kernel", manifest.kernel},
                {"words", manifest.words},
                {"wide", manifest.wide},
                {"sample", manifest.sample},
                {"scopes", arrayOf(manifest.scopes, writeManifestScope)},
                {"probes", arrayOf(manifest.probes, writeProbe)},
                {"lines", arrayOf(manifest.lines, writeLines)}});
}

std::string toJson(const Profile &profile) {
  Json json = {{"format", "opclock-profile"},
               {"version", 1},
               {"name", profile.name},
               {"device", writeDevice(profile.device)},
               {"toolchain", profile.toolchain},
               {"probes", toString(profile.probes)},
               {"calibration", writeCalibration(profile.calibration)},
               {"kernels", arrayOf(profile.kernels, writeKernel)}};
  if (profile.fusion)
    json["fusion"] = writeFusion(*profile.fusion);
  if (profile.source != SourceFile())
    json["source"] = {{"path", profile.source.path},
                      {"text", profile.source.text}};
  return print(json);
}

} // namespace opclock::rt
