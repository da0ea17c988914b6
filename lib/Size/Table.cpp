#include "opclock/Size/Views.h"

#include "Labels.h"
#include "opclock/Binary/Demangle.h"

#include <algorithm>
#include <fmt/core.h>

namespace opclock::size {

using namespace report;

std::string sizeText(double bytes) {
  if (bytes < 1023.5)
    return fmt::format("{:.0f} B", bytes);
  for (const char *unit : {"KiB", "MiB"})
    if ((bytes /= 1024) < 1023.95)
      return fmt::format("{:.1f} {}", bytes, unit);
  return fmt::format("{:.2f} GiB", bytes / 1024);
}

std::string_view commonFolder(const Summary &summary) {
  if (summary.files.empty())
    return {};
  std::string_view folder = summary.files[0].name;
  for (const Part &file : summary.files)
    folder = folder.substr(0, std::ranges::mismatch(folder, file.name).in1 -
                                  folder.begin());
  return folder.substr(0, folder.rfind('/') + 1);
}

std::string_view shortName(const KernelName &name) {
  binary::NameParts parts = binary::splitName(name.demangled);
  return {parts.qualified.data(),
          parts.qualified.size() + parts.templateArguments.size()};
}

std::string whyEmpty(const Summary &summary) {
  if (!summary.kernels.empty())
    return "";
  if (summary.files.empty())
    return "No device code was found.";
  if (summary.unfiltered.count > 0)
    return "No kernel matches the filter.";
  bool hasPtx = summary.total.images(ImageKind::Ptx).count > 0;
  if (summary.selection.ptx)
    return hasPtx ? "The PTX has no kernels." : "There is no PTX.";
  if (hasPtx)
    return "No kernel has machine code. --ptx lists the kernels of the PTX.";
  return "No kernel has machine code.";
}

std::string headline(const Summary &summary) {
  const Tally &kernels = summary.total.kernels;
  if (kernels.count == 0)
    return whyEmpty(summary);
  return fmt::format(
      "{} of {} ({}) in {}, {} on average.", sizeText(kernels.bytes),
      summary.selection.ptx ? "PTX" : "machine code",
      counted(kernels.bytes, "byte"), counted(kernels.count, "kernel"),
      sizeText(kernels.meanBytes()));
}

std::vector<std::string> remarks(const Summary &summary) {
  std::vector<std::string> result;
  std::string archs;
  for (const std::string &arch : summary.selection.archs)
    archs += (archs.empty() ? "" : ", ") + arch;
  if (!archs.empty())
    result.push_back("Only the code for " + archs + " is counted.");
  if (!summary.selection.filter.empty())
    result.push_back(fmt::format(
        "The filter '{}' keeps {} of {}, which take {} in all.",
        summary.selection.filter, grouped(summary.total.kernels.count),
        counted(summary.unfiltered.count, "kernel"),
        sizeText(summary.unfiltered.bytes)));
  std::string files = fmt::format("{} with device code, {} skipped with none",
                                  counted(summary.files.size(), "file"),
                                  grouped(summary.skipped.size()));
  if (summary.repeats > 0)
    files +=
        fmt::format(", {} not counted again", counted(summary.repeats, "link"));
  if (!summary.errors.empty())
    files += fmt::format(", {} unreadable and left out",
                         grouped(summary.errors.size()));
  result.push_back(files + ".");
  if (summary.functionBytes > 0 && !summary.selection.ptx)
    result.push_back(fmt::format(
        "Another {} of machine code is in functions outside the kernels.",
        sizeText(summary.functionBytes)));
  return result;
}

namespace {

constexpr auto Left = TextTable::Align::Left;
constexpr size_t indent = 2;
using Cells = std::vector<std::string>;

class TableWriter {
public:
  TableWriter(const Summary &summary, const TableOptions &options)
      : summary(summary), options(options), folder(commonFolder(summary)) {}

  std::string write() {
    text = paragraph(headline(summary), 0, options.terminal.width);
    for (const std::string &remark : remarks(summary))
      text += paragraph(printable(remark), 0, options.terminal.width);
    if (summary.files.empty())
      return text;
    addImages();
    addParts("Architectures", "arch", summary.archs, 0);
    addParts(folder.empty() ? "Files" : "Files in " + printable(folder), "file",
             summary.files, folder.size());
    if (summary.kernels.empty())
      return text;
    addGroups();
    addKernels();
    return text;
  }

private:
  /// The last column takes the width that the others leave.
  void addTable(const std::string &title,
                const std::vector<TextTable::Column> &columns, size_t count,
                const std::function<Cells(size_t)> &rowAt) {
    size_t shown = options.top ? std::min(options.top, count) : count;
    std::vector<Cells> rows;
    TextTable others({columns.begin(), columns.end() - 1});
    for (size_t i = 0; i < shown; ++i) {
      rows.push_back(rowAt(i));
      others.addRow({rows.back().begin(), rows.back().end() - 1});
    }
    size_t used = indent + others.width() + 2;
    size_t room = std::max(options.terminal.width, used + 24) - used;
    TextTable table(columns);
    for (Cells &row : rows) {
      row.back() = fit(row.back(), room);
      table.addRow(std::move(row));
    }
    addTitle(title, shown < count ? fmt::format(" (the largest {} of {})",
                                                grouped(shown), grouped(count))
                                  : "");
    text += table.render(indent);
  }

  void addTitle(const std::string &title, const std::string &suffix = "") {
    text += "\n" + options.terminal.paint(Style::Bold, title) + suffix + "\n";
  }

  std::string fit(std::string_view name, size_t width) const {
    return options.fullNames ? printable(name) : elide(printable(name), width);
  }

  std::string share(uint64_t bytes) const {
    return percent(summary.shareOf(bytes));
  }

  void addImages() {
    TextTable table({{"kind", Left}, {"images"}, {"unpacked"}, {"stored"}});
    for (auto [kind, label] : {std::pair{ImageKind::Machine, "machine code"},
                               {ImageKind::Ptx, "PTX"},
                               {ImageKind::Other, "other IR"}})
      if (const ImageTally &tally = summary.total.images(kind); tally.count > 0)
        table.addRow({label, grouped(tally.count), sizeText(tally.bytes),
                      sizeText(tally.storedBytes)});
    addTitle("Whole images", ", with their data and symbols");
    text += table.render(indent);
  }

  void addParts(const std::string &title, const std::string &column,
                const std::vector<Part> &parts, size_t nameStart) {
    addTable(
        title,
        {{"kernels"}, {"size"}, {"share"}, {"PTX"}, {"stored"}, {column, Left}},
        parts.size(), [&](size_t i) -> Cells {
          const Part &part = parts[i];
          uint64_t ptx = part.images(ImageKind::Ptx).bytes;
          return {grouped(part.kernels.count),  sizeText(part.kernels.bytes),
                  share(part.kernels.bytes),    ptx ? sizeText(ptx) : "-",
                  sizeText(part.storedBytes()), part.name.substr(nameStart)};
        });
  }

  void addGroups() {
    addTable(
        "Groups", {{"kernels"}, {"size"}, {"share"}, {"mean"}, {"name", Left}},
        summary.groups.size(), [&](size_t i) -> Cells {
          const auto &[name, kernels] = summary.groups[i];
          return {grouped(kernels.count), sizeText(kernels.bytes),
                  share(kernels.bytes), sizeText(kernels.meanBytes()), name};
        });
  }

  /// The shortest end of a file's path that is no other file's, such as
  /// "sm90/ops.so".
  std::string_view shortPath(const Part &file) const {
    std::string_view path = file.name;
    size_t shared = 0;
    for (const Part &other : summary.files)
      if (&other != &file)
        shared = std::max<size_t>(
            shared, std::mismatch(path.rbegin(), path.rend(),
                                  other.name.rbegin(), other.name.rend())
                            .first -
                        path.rbegin());
    return path.substr(path.substr(0, path.size() - shared).rfind('/') + 1);
  }

  void addKernels() {
    std::vector<std::string> paths(summary.files.size());
    addTable("Kernels",
             {{"size"},
              {"share"},
              {"regs"},
              {"arch", Left},
              {"file", Left},
              {"name", Left}},
             summary.kernels.size(), [&](size_t i) -> Cells {
               const KernelRow &row = summary.kernels[i];
               const KernelName &name = summary.names[row.name];
               std::string label(options.fullNames ? name.demangled
                                                   : shortName(name));
               if (row.copies > 1)
                 label += fmt::format(" ({} copies)", grouped(row.copies));
               if (paths[row.file].empty())
                 paths[row.file] = fit(shortPath(summary.files[row.file]),
                                       options.terminal.width / 5);
               return {sizeText(row.bytes),
                       share(row.bytes),
                       row.registers ? std::to_string(*row.registers) : "-",
                       printable(summary.archs[row.arch].name),
                       paths[row.file],
                       label};
             });
  }

  const Summary &summary;
  const TableOptions &options;
  std::string_view folder;
  std::string text;
};

} // namespace

std::string renderTable(const Summary &summary, const TableOptions &options) {
  return TableWriter(summary, options).write();
}

} // namespace opclock::size
