#include "opclock/Binary/Views.h"

#include <nlohmann/json.hpp>

namespace opclock::binary {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

template <typename T, typename Fn>
Json arrayOf(const std::vector<T> &items, Fn convert) {
  Json array = Json::array();
  for (const T &item : items)
    array.push_back(convert(item));
  return array;
}

Json countsJson(const CodeCounts &counts) {
  return {{"instructions", counts.instructions},
          {"global_loads", counts.globalLoads},
          {"global_stores", counts.globalStores},
          {"global_atomics", counts.globalAtomics},
          {"local_accesses", counts.localAccesses},
          {"fences", counts.fences},
          {"barriers", counts.barriers},
          {"clock_reads", counts.clockReads},
          {"loads_in_flight", counts.loadsInFlight}};
}

std::string archOf(const KernelStats &stats) {
  return "sm_" + std::to_string(stats.sm);
}

Json statsJson(const KernelStats &stats) {
  Json json = {{"name", stats.resources.name},
               {"arch", archOf(stats)},
               {"registers", stats.resources.registers},
               {"stack_bytes", stats.resources.stackBytes},
               {"shared_bytes", stats.resources.sharedBytes},
               {"block_threads", orNull(stats.resources.blockThreads)},
               {"occupancy", orNull(stats.occupancy)}};
  json.update(countsJson(stats.counts));
  json["out_of_line_instructions"] = stats.outOfLineInstructions;
  json["loops"] = arrayOf(stats.loops, [](const LoopStats &loop) {
    Json entry = {{"address", loop.address}, {"depth", loop.depth}};
    entry.update(countsJson(loop.counts));
    return entry;
  });
  return json;
}

Json overheadJson(const Overhead &overhead) {
  return {{"instructions", overhead.instructions},
          {"plain_instructions", orNull(overhead.plainInstructions)},
          {"probe_instructions", overhead.probeInstructions},
          {"added", overhead.added()},
          {"scopes", overhead.scopes},
          {"added_per_scope", orNull(overhead.addedPerScope())}};
}

Json loopJson(const LoopAudit &loop) {
  Json json = {{"address", loop.address}, {"depth", loop.depth}};
  json.update(overheadJson(loop.overhead));
  return json;
}

Json scopeJson(const ScopeAudit &scope) {
  return {{"id", scope.id},           {"parent", orNull(scope.parent)},
          {"name", scope.name},       {"kind", scope.kind},
          {"between", scope.between}, {"work", scope.work},
          {"escaped", scope.escaped}, {"hoisted", scope.hoisted},
          {"foreign", scope.foreign}, {"probe", scope.probe}};
}

Json escapeJson(const Escape &escape) {
  return {{"scope", escape.scope},
          {"timed_as", orNull(escape.timedAs)},
          {"line", escape.line},
          {"instruction", escape.instruction}};
}

Json problemJson(const Problem &problem) {
  return {{"kind", toString(problem.kind)},
          {"scope", orNull(problem.scope)},
          {"line", problem.line},
          {"message", problem.message}};
}

Json kernelJson(const KernelAudit &kernel, double maxEscapedPercent) {
  auto form = [](const KernelStats &stats, std::optional<int> spillBytes) {
    Json json = statsJson(stats);
    json["spill_bytes"] = orNull(spillBytes);
    return json;
  };
  return {{"name", kernel.probed.resources.name},
          {"arch", archOf(kernel.probed)},
          {"passed", kernel.passes(maxEscapedPercent)},
          {"work", kernel.work()},
          {"escaped", kernel.escapes.size()},
          {"escaped_percent", kernel.escapedPercent()},
          {"body", overheadJson(kernel.body)},
          {"loops", arrayOf(kernel.loops, loopJson)},
          {"write_out",
           {{"instructions", kernel.writeOut.instructions},
            {"memory_operations", kernel.writeOut.memoryOperations}}},
          {"unsampled_instructions", kernel.unsampledInstructions},
          {"plain",
           kernel.plain ? form(*kernel.plain, kernel.plainSpillBytes) : Json()},
          {"probed", form(kernel.probed, kernel.probedSpillBytes)},
          {"scopes", arrayOf(kernel.scopes, scopeJson)},
          {"escapes", arrayOf(kernel.escapes, escapeJson)},
          {"problems", arrayOf(kernel.problems, problemJson)},
          {"warnings", kernel.warnings()}};
}

/// A symbol's name can be any bytes.
std::string dump(const Json &json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace

std::string toJson(const Audit &audit) {
  auto convert = [&](const KernelAudit &kernel) {
    return kernelJson(kernel, audit.maxEscapedPercent);
  };
  return dump({{"format", "opclock-audit"},
               {"version", 1},
               {"passed", audit.passes()},
               {"max_escaped_percent", audit.maxEscapedPercent},
               {"kernels", arrayOf(audit.kernels, convert)},
               {"unprobed", audit.unprobed}});
}

std::string toJson(const std::vector<KernelStats> &kernels) {
  return dump({{"format", "opclock-sass"},
               {"version", 1},
               {"kernels", arrayOf(kernels, statsJson)}});
}

} // namespace opclock::binary
