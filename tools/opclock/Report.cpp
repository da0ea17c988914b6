#include "Commands.h"
#include "opclock/Report/Table.h"
#include "opclock/Runtime/Files.h"

#include <CLI/CLI.hpp>

namespace opclock::tool {
namespace {

struct ReportFlags {
  std::vector<std::string> profiles;
  std::string format = "table";
  std::string output;
};

int runReport(const ReportFlags &flags) {
  bool json = flags.format == "json";
  std::string text;
  for (const std::string &path : flags.profiles) {
    refuseToOverwrite(flags.output, path);
    rt::Profile profile = rt::parseProfile(rt::readFile(path), path);
    if (!text.empty())
      text += json ? ",\n" : "\n\n";
    text += json ? rt::toJson(profile) : report::renderTable(profile);
    text.erase(text.find_last_not_of('\n') + 1);
  }
  if (json && flags.profiles.size() > 1)
    text = "[\n" + text + "\n]";
  writeResult(flags.output, text + "\n");
  return ExitDone;
}

} // namespace

Action setUpReport(CLI::App &command) {
  auto flags = std::make_shared<ReportFlags>();
  command.add_option("PROFILE", flags->profiles, "What --profile-out wrote")
      ->required();
  command
      .add_option("--format", flags->format,
                  "As JSON, several profiles make an array (default: table)")
      ->check(CLI::IsMember({"table", "json"}))
      ->option_text("table|json");
  command.add_option("-o,--output", flags->output, "Write here, not to stdout")
      ->option_text("PATH");
  return [flags] { return runReport(*flags); };
}

} // namespace opclock::tool
