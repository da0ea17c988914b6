#include "opclock/Report/Table.h"

#include "opclock/Report/Notes.h"
#include "opclock/Report/Text.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace opclock::report {
namespace {

using enum TextTable::Align;

constexpr size_t indent = 2;
constexpr std::string_view nothing = "-";

/// The most columns that each elastic part of a table may take.
struct Widths {
  size_t name = 48;
  size_t location = 32;
  size_t bar = 14;
};

/// Narrows the bars, then the locations, then the names, until the table fits.
template <typename LayOut>
std::string renderToFit(LayOut layOut) {
  constexpr Widths least = {.name = 24, .location = 16, .bar = 6};
  for (Widths widths;;) {
    TextTable table = layOut(widths);
    bool fits = indent + table.width() <= PageWidth;
    if (fits || widths.name <= least.name)
      return table.render(indent);
    if (widths.bar > least.bar)
      widths.bar -= 2;
    else if (widths.location > least.location)
      widths.location -= 4;
    else
      widths.name -= 2;
  }
}

/// A line of the table: a scope, the part of one that no child covers, or a
/// part of the kernel that is no scope.
struct Row {
  /// The branches of the tree, then a printable name.
  std::string prefix;
  std::string name;
  /// Null unless the row is a whole scope.
  const rt::ScopeProfile *scope = nullptr;
  rt::ScopeStatus status = rt::ScopeStatus::Ok;
  std::optional<uint64_t> all;
  std::optional<uint64_t> last;
};

std::string label(const Row &row, const Widths &widths) {
  constexpr size_t leastNameWidth = 12;
  size_t room = widths.name - std::min(widths.name, displayWidth(row.prefix));
  return row.prefix + elide(row.name, std::max(room, leastNameWidth));
}

/// The scopes as a tree. A parent's children are followed by its own time, so
/// that each level adds up.
std::vector<Row> scopeRows(const rt::KernelProfile &kernel) {
  const std::vector<rt::ScopeProfile> &scopes = kernel.scopes;
  std::vector<int> parents;
  std::vector<bool> isParent(scopes.size());
  for (const rt::ScopeProfile &scope : scopes) {
    parents.push_back(scope.parent.value_or(-1));
    if (scope.parent)
      isParent[*scope.parent] = true;
  }
  for (const rt::ScopeProfile &scope : scopes)
    if (isParent[scope.id] && (scope.all.selfCycles.value_or(0) > 0 ||
                               scope.status == rt::ScopeStatus::TooShort))
      parents.push_back(scope.id);

  std::vector<Row> rows;
  for (const auto &[node, prefix] : layOutTree(parents)) {
    if (node >= std::ssize(scopes)) {
      const rt::ScopeProfile &owner = scopes[parents[node]];
      rows.push_back({prefix, "(self)", nullptr, owner.status,
                      owner.all.selfCycles, owner.last.selfCycles});
      continue;
    }
    const rt::ScopeProfile &scope = scopes[node];
    // Only a parent's own time can be too short, and that has a row below.
    bool resolved = isParent[node] && scope.status == rt::ScopeStatus::TooShort;
    rows.push_back({prefix, printable(scope.name), &scope,
                    resolved ? rt::ScopeStatus::Ok : scope.status,
                    scope.all.cycles, scope.last.cycles});
  }
  return rows;
}

/// "models/norm.py:12:0" as "norm.py:12". The JSON keeps all of it.
std::string shortLocation(std::string_view location, const Widths &widths) {
  location.remove_prefix(location.rfind('/') + 1);
  if (location.ends_with(":0") && std::ranges::count(location, ':') > 1)
    location.remove_suffix(2);
  return elide(printable(location), widths.location);
}

std::string formatCycles(double cycles) {
  if (cycles < 9.95)
    return fmt::format("{:.1f}", cycles);
  if (cycles >= 1e10)
    return fmt::format("{:.3g}", cycles);
  return grouped(std::llround(cycles));
}

double ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0
                    : static_cast<double>(part) / static_cast<double>(whole);
}

/// The word that stands in for `cycles` if it can't be right, else nothing.
std::string_view doubt(const Row &row, std::optional<uint64_t> cycles) {
  if (!cycles)
    return "wrapped";
  return row.status == rt::ScopeStatus::Overlapped ? "overlapped" : "";
}

std::string countCell(std::optional<uint64_t> hits) {
  return hits ? grouped(*hits) : "wrapped";
}

std::string meanCell(const Row &row) {
  if (row.status == rt::ScopeStatus::TooShort)
    return "too short";
  if (!row.scope)
    return "";
  if (row.scope->all.hits == 0U)
    return "not entered";
  if (std::string_view word = doubt(row, row.all); !word.empty())
    return std::string(word);
  if (!row.scope->all.hits)
    return "wrapped";
  return formatCycles(ratio(*row.all, *row.scope->all.hits));
}

std::string spreadCell(const Row &row) {
  if (!row.scope || !row.scope->spread || row.status != rt::ScopeStatus::Ok)
    return "";
  const rt::Spread &spread = *row.scope->spread;
  if (spread.sms == 1)
    return "one SM";
  return formatCycles(spread.min) + "–" + formatCycles(spread.max);
}

std::string shareCell(const Row &row, std::optional<uint64_t> cycles,
                      uint64_t total, size_t barWidth) {
  if (std::string_view word = doubt(row, cycles); !word.empty())
    return std::string(word);
  double share = ratio(*cycles, total);
  std::string number = percent(share);
  if (row.status == rt::ScopeStatus::TooShort && number[0] != '<')
    number.insert(0, "~");
  std::string drawn = bar(share, barWidth);
  return fmt::format("{:>6} {}{}", number, drawn,
                     std::string(barWidth - displayWidth(drawn), ' '));
}

/// The row's time on the critical path, divided by `count`.
std::string timeCell(const rt::Profile &profile, const Row &row,
                     uint64_t count = 1) {
  std::optional<double> time = toMicroseconds(profile, row.last.value_or(0));
  if (!doubt(row, row.last).empty() || !time || count == 0)
    return std::string(nothing);
  return formatMicroseconds(*time / static_cast<double>(count));
}

TextTable breakdown(const rt::Profile &profile, const rt::KernelProfile &kernel,
                    const std::vector<Row> &rows, const Widths &widths) {
  TextTable table({{"scope", Left},
                   {"source", Left},
                   {"hits"},
                   {"cycles/hit"},
                   {"across SMs"},
                   {" all warps", Left},
                   {" critical path", Left},
                   {"µs"}});
  auto add = [&](const Row &row) {
    table.addRow({label(row, widths),
                  row.scope ? shortLocation(row.scope->location, widths) : "",
                  row.scope ? countCell(row.scope->all.hits) : "",
                  meanCell(row), spreadCell(row),
                  shareCell(row, row.all, kernel.all.cycles, widths.bar),
                  shareCell(row, row.last, kernel.last.cycles, widths.bar),
                  timeCell(profile, row)});
  };
  for (const Row &row : rows)
    add(row);
  if (isCalibrated(profile, kernel))
    add({.name = "(probe cost)",
         .all = kernel.all.probeCycles,
         .last = kernel.last.probeCycles});
  add({.name = "(other)",
       .all = kernel.all.otherCycles,
       .last = kernel.last.otherCycles});
  table.addRule();
  Row total{.all = kernel.all.cycles, .last = kernel.last.cycles};
  table.addRow({"whole warp", "", grouped(kernel.warps),
                formatCycles(ratio(kernel.all.cycles, kernel.warps)), "",
                shareCell(total, total.all, kernel.all.cycles, 0),
                shareCell(total, total.last, kernel.last.cycles, 0),
                timeCell(profile, total)});
  return table;
}

TextTable collectives(const rt::Profile &profile,
                      const rt::KernelProfile &kernel,
                      const std::vector<Row> &rows, const Widths &widths) {
  TextTable table({{"collective", Left},
                   {"kind", Left},
                   {"source", Left},
                   {"count"},
                   {"µs each"},
                   {"µs"},
                   {" of the last block", Left}});
  for (const Row &row : rows) {
    std::string share =
        shareCell(row, row.last, kernel.last.cycles, widths.bar);
    if (!row.scope) {
      table.addRow(
          {label(row, widths), "", "", "", "", timeCell(profile, row), share});
      continue;
    }
    std::optional<uint64_t> count = row.scope->last.hits;
    table.addRow({label(row, widths), elide(printable(row.scope->kind), 16),
                  shortLocation(row.scope->location, widths), countCell(count),
                  row.status == rt::ScopeStatus::TooShort
                      ? "too short"
                      : timeCell(profile, row, count.value_or(0)),
                  timeCell(profile, row), share});
  }
  return table;
}

std::string kernelHeading(const rt::KernelProfile &kernel) {
  std::vector<std::string> facts;
  if (std::optional<double> time = kernel.timeUs())
    facts.push_back(formatMicroseconds(*time) + " µs");
  facts.push_back(fmt::format("grid {}{}", formatDimensions(kernel.grid),
                              kernel.cooperative ? " (cooperative)" : ""));
  facts.push_back("block " + formatDimensions(kernel.block));
  if (std::optional<int> registers = kernel.registers())
    facts.push_back(counted(*registers, "register"));
  if (kernel.wide)
    facts.emplace_back("wide counters");
  std::string text = paragraph(
      fmt::format("{}: {}", printable(kernel.name), fmt::join(facts, ", ")), 0);

  if (!kernel.schedule.empty())
    text += paragraph(printable(kernel.schedule), indent);
  std::vector<std::string> shapes;
  for (const rt::KernelArgument &argument : kernel.shapes)
    shapes.push_back(printable(argument.name + ": " + argument.type));
  if (!shapes.empty())
    text += paragraph(fmt::to_string(fmt::join(shapes, ", ")), indent);
  return text;
}

std::string renderKernel(const rt::Profile &profile,
                         const rt::KernelProfile &kernel) {
  bool gridOnly = profile.probes == rt::ProbeMode::Grid;
  std::string text = kernelHeading(kernel);
  if (kernel.scopes.empty())
    return text + paragraph(gridOnly ? "Nothing was probed: this kernel has no "
                                       "grid collective."
                                     : "Nothing was probed in this kernel.",
                            indent);
  if (kernel.warps == 0)
    return text + paragraph("No warp recorded anything.", indent);

  text += "\n";
  std::vector<Row> rows = scopeRows(kernel);
  text += renderToFit([&](const Widths &widths) {
    return gridOnly ? collectives(profile, kernel, rows, widths)
                    : breakdown(profile, kernel, rows, widths);
  });
  text += "\n";
  for (const std::string &note : notes(profile, kernel))
    text += paragraph(note, indent);
  for (const std::string &warning : warnings(profile, kernel))
    text += paragraph("warning: " + warning, indent);
  return text;
}

std::string profileHeading(const rt::Profile &profile) {
  std::string text = profile.name.empty()
                         ? "Profile"
                         : "Profile of " + printable(profile.name);
  text += " on " + describe(profile.device);
  const rt::Calibration &clock = profile.calibration;
  if (clock.clockMhz > 0)
    text +=
        fmt::format(" at {}{:.0f} MHz", clock.clockMeasured ? "" : "a nominal ",
                    clock.clockMhz);
  text = paragraph(text, 0);
  if (profile.device.simulated)
    text += "Cycles and times are modelled by the simulator, not measured. Hit "
            "counts are exact.\n";
  return text;
}

} // namespace

std::string describe(const rt::DeviceInfo &device) {
  std::vector<std::string> facts;
  if (device.simulated && device.name.find("imulated") == std::string::npos)
    facts.emplace_back("simulated");
  if (!device.arch.empty())
    facts.push_back(printable(device.arch));
  if (device.sms > 0)
    facts.push_back(counted(device.sms, "SM"));
  if (facts.empty())
    return printable(device.name);
  return fmt::format("{} ({})", printable(device.name), fmt::join(facts, ", "));
}

std::string formatMicroseconds(double microseconds) {
  if (microseconds > 0 && microseconds < 0.005)
    return "<0.01";
  if (microseconds < 100)
    return fmt::format("{:.2f}", microseconds);
  if (microseconds < 1000)
    return fmt::format("{:.1f}", microseconds);
  if (microseconds < 1e12)
    return grouped(std::llround(microseconds));
  return fmt::format("{:.3g}", microseconds);
}

std::string formatDimensions(const std::array<uint32_t, 3> &dimensions) {
  size_t rank = dimensions[2] != 1 ? 3 : dimensions[1] != 1 ? 2 : 1;
  return fmt::to_string(
      fmt::join(dimensions.begin(), dimensions.begin() + rank, "x"));
}

std::string renderTable(const rt::Profile &profile) {
  std::string text = profileHeading(profile);
  if (profile.kernels.empty())
    text += "\nNothing was probed: no kernel ran.\n";
  for (const rt::KernelProfile &kernel : profile.kernels)
    text += "\n" + renderKernel(profile, kernel);
  return text;
}

} // namespace opclock::report
