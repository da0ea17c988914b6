#include "opclock/Report/Diff.h"
#include "Commands.h"
#include "opclock/Runtime/Files.h"

#include <CLI/CLI.hpp>

namespace opclock::tool {
namespace {

struct DiffFlags {
  std::string before;
  std::string after;
  std::string format = "table";
  std::string output;
  std::optional<double> limitPercent;
  bool allowModelled = false;
  bool all = false;
};

int runDiff(const DiffFlags &flags) {
  auto read = [&](const std::string &path) {
    refuseToOverwrite(flags.output, path);
    return rt::parseProfile(rt::readFile(path), path);
  };
  rt::Profile before = read(flags.before);
  report::Diff diff = report::compare(flags.before, std::move(before),
                                      flags.after, read(flags.after));
  std::optional<report::Gate> gate;
  if (flags.limitPercent)
    gate = report::gate(diff, *flags.limitPercent, flags.allowModelled);
  writeResult(flags.output,
              flags.format == "json"
                  ? report::renderJson(diff, gate)
                  : report::renderTable(diff, flags.all,
                                        terminalOfOutput(flags.output)));
  if (!gate)
    return ExitDone;
  bool passed = gate->result == report::Gate::Result::Passed;
  tell((passed ? "passed: " : "opclock: error: ") + gate->reason);
  return passed ? ExitDone : ExitFailed;
}

} // namespace

Action setUpDiff(CLI::App &command) {
  auto flags = std::make_shared<DiffFlags>();
  command.add_option("BEFORE", flags->before, "The profile to compare against")
      ->required();
  command.add_option("AFTER", flags->after, "The profile after the change")
      ->required();
  command
      .add_option_function<std::string>(
          "--fail-above",
          [flags](const std::string &text) {
            flags->limitPercent = parsePercent("--fail-above", text);
          },
          "Exit 1 if the plain kernels' time, all together, grew by more")
      ->option_text("PERCENT");
  command
      .add_flag("--allow-modelled", flags->allowModelled,
                "Let --fail-above go by the simulator's times")
      ->option_text(" ");
  command.add_flag("--all", flags->all, "Also list what didn't change")
      ->option_text(" ");
  command.add_option("--format", flags->format, "(default: table)")
      ->check(CLI::IsMember({"table", "json"}))
      ->option_text("table|json");
  command.add_option("-o,--output", flags->output, "Write here, not to stdout")
      ->option_text("PATH");
  command.footer(
      "Example:\n  opclock diff main.json branch.json --fail-above=5");
  return [flags] { return runDiff(*flags); };
}

} // namespace opclock::tool
