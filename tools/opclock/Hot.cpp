#include "Traces.h"
#include "opclock/Runtime/Error.h"

#include <CLI/CLI.hpp>

namespace opclock::tool {
namespace {

struct HotFlags {
  TraceFlags traces;
  trace::HotLimits limits;
  std::string by = "kernel";
  std::string format = "table";
  std::string folder;
};

int runHot(const HotFlags &flags) {
  bool byKernel = flags.by == "kernel";
  auto by = byKernel ? trace::RankBy::Kernel : trace::RankBy::Operator;
  if (!flags.folder.empty())
    for (const std::string &name : trace::reportNames(by))
      for (const std::string &path : flags.traces.paths)
        refuseToOverwrite(flags.folder + "/" + name, path);
  std::vector<trace::Trace> traces = readTraces(
      flags.traces, byKernel ? trace::Detail::Totals : trace::Detail::Timeline);
  trace::Ranking ranking = trace::rank(traces, by);
  for (const trace::Trace &trace : traces)
    if (byKernel && trace.kernels.empty())
      tell("opclock: note: " + trace::explainNoKernels(trace));
  // The files come first, as a closed pipe ends this process.
  std::string noChart;
  if (!flags.folder.empty())
    noChart = trace::writeReports(ranking, flags.limits, flags.folder);
  if (flags.format == "json")
    writeResult("", trace::renderJson(ranking, flags.limits));
  else if (flags.format == "csv")
    writeResult("", trace::renderCsv(ranking));
  else
    writeResult("", trace::renderTable(ranking, flags.limits,
                                       report::terminalOf(stdout)));
  if (!noChart.empty())
    throw rt::Error(noChart);
  if (!flags.folder.empty())
    tell("opclock: wrote " + CLI::detail::join(trace::reportNames(by), ", ") +
         " to " + flags.folder);
  return ExitDone;
}

} // namespace

void addTraceOptions(CLI::App &command, TraceFlags &flags) {
  command
      .add_option("TRACE", flags.paths,
                  "From PyTorch, Nsight Systems or Compute, rocprof or opclock;"
                  " - for stdin")
      ->required();
  command
      .add_option("--decimal", flags.decimal,
                  "A CSV file's decimal mark, where its numbers leave it open")
      ->check(CLI::IsMember({"point", "comma"}))
      ->option_text("point|comma");
}

void addLimitOptions(CLI::App &command, trace::HotLimits &limits) {
  command.add_option("--top", limits.top, "Show at most N rows (default: 20)")
      ->check(CLI::Range(1, 1'000'000'000))
      ->option_text("N");
  auto setThreshold = [&limits](std::string text) {
    if (text.ends_with('%'))
      text.pop_back();
    double &percent = limits.thresholdPercent;
    if (!CLI::detail::lexical_cast(text, percent) ||
        !(percent >= 0 && percent <= 100))
      throw UsageError("--threshold takes a percentage from 0 to 100, not '" +
                       text + "'");
  };
  command
      .add_option_function<std::string>(
          "--threshold", setThreshold,
          "The share from which a row is hot, and is shown (default: 1)")
      ->option_text("PERCENT");
}

std::vector<trace::Trace> readTraces(const TraceFlags &flags,
                                     trace::Detail detail) {
  std::vector<trace::Trace> traces;
  for (const std::string &path : flags.paths) {
    report::ProgressLine progress("reading " + path);
    trace::ReadOptions options{detail};
    if (!flags.decimal.empty())
      options.decimalMark = flags.decimal == "point" ? '.' : ',';
    options.progress = [&](uint64_t done, uint64_t total) {
      progress.update(done, total);
    };
    const trace::Trace &trace =
        traces.emplace_back(trace::readTrace(path, options));
    progress.erase();
    // The notes of a trace without kernels are part of its explanation.
    if (!trace.kernels.empty())
      for (const std::string &note : trace.notes)
        tell("opclock: note: " + trace.origin + ": " + note);
  }
  return traces;
}

Action setUpHot(CLI::App &command) {
  auto flags = std::make_shared<HotFlags>();
  addTraceOptions(command, flags->traces);
  addLimitOptions(command, flags->limits);
  command
      .add_option("--by", flags->by,
                  "Rank kernels (default), or a PyTorch trace's operators")
      ->check(CLI::IsMember({"kernel", "op"}))
      ->option_text("kernel|op");
  command
      .add_option("--format", flags->format,
                  "JSON and CSV have every row (default: table)")
      ->check(CLI::IsMember({"table", "json", "csv"}))
      ->option_text("table|json|csv");
  command
      .add_option("-o,--output", flags->folder,
                  "Also write the CSV, the hot list and the chart here")
      ->option_text("DIR");
  command.footer("Several files add up.\n\nExample:\n"
                 "  opclock hot trace.json.gz --top=10 -o hot");
  return [flags] { return runHot(*flags); };
}

} // namespace opclock::tool
