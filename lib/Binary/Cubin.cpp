#include "opclock/Binary/Cubin.h"

#include "opclock/Runtime/Error.h"

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <fmt/core.h>
#include <map>

namespace opclock::binary {
namespace {

constexpr unsigned char entrySymbolFlag = 0x10;
/// From sm_90 on, a kernel's shared section starts with the driver's part.
constexpr int64_t reservedSharedBytes = 1024;

/// The records of the `.nv.info` sections that matter here.
enum class Attribute : uint8_t {
  MaxThreads = 0x05,
  RequiredThreads = 0x10,
  FrameSize = 0x11,
  RegisterCount = 0x2f,
};

struct Record {
  Attribute attribute;
  std::string_view payload;
};

/// Reads an ELF file, checking every offset against its size.
class CubinReader {
public:
  CubinReader(std::string_view bytes, const std::string &origin)
      : bytes(bytes), origin(origin) {}

  Cubin read() {
    if (!looksLikeElf(bytes))
      fail("it is not an ELF file");
    auto header = load<Elf64_Ehdr>(bytes, 0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_CUDA)
      fail("it is an ELF file for another machine");
    readSections(header);

    Cubin cubin;
    unsigned shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
    cubin.sm = static_cast<int>((header.e_flags >> shift) & 0xff);
    std::map<uint32_t, CubinKernel> kernels = readKernelSymbols();
    readResources(kernels);
    for (auto &[symbol, kernel] : kernels) {
      readLaunchShape(kernel, cubin.sm);
      cubin.kernels.push_back(std::move(kernel));
    }
    return cubin;
  }

private:
  [[noreturn]] void fail(std::string_view why) const {
    throw rt::Error(fmt::format("{}: not a valid cubin: {}", origin, why));
  }

  std::string_view slice(std::string_view from, uint64_t offset,
                         uint64_t size) const {
    if (offset > from.size() || size > from.size() - offset)
      fail("it is cut short or damaged");
    return from.substr(offset, size);
  }

  template <typename T>
  T load(std::string_view from, uint64_t offset) const {
    T value;
    std::memcpy(&value, slice(from, offset, sizeof(T)).data(), sizeof(T));
    return value;
  }

  std::string_view contents(const Elf64_Shdr &section) const {
    return slice(bytes, section.sh_offset, section.sh_size);
  }

  std::string_view name(size_t table, uint64_t offset) const {
    if (table >= sections.size())
      fail("a string table is missing");
    std::string_view strings = contents(sections[table]);
    strings = slice(strings, offset, strings.size() - offset);
    return strings.substr(0, strings.find('\0'));
  }

  const Elf64_Shdr *find(std::string_view sectionName) const {
    auto found = sectionsByName.find(sectionName);
    return found == sectionsByName.end() ? nullptr : found->second;
  }

  void readSections(const Elf64_Ehdr &header) {
    std::string_view table =
        slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr))
      sections.push_back(load<Elf64_Shdr>(table, at));
    for (const Elf64_Shdr &section : sections)
      sectionsByName[name(header.e_shstrndx, section.sh_name)] = &section;
  }

  std::map<uint32_t, CubinKernel> readKernelSymbols() const {
    const Elf64_Shdr *table = find(".symtab");
    if (!table)
      fail("it has no symbol table");
    std::string_view symbols = contents(*table);
    std::map<uint32_t, CubinKernel> kernels;
    for (uint32_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
      auto symbol = load<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
          (symbol.st_other & entrySymbolFlag) && symbol.st_shndx != SHN_UNDEF)
        kernels[i].name = name(table->sh_link, symbol.st_name);
    }
    return kernels;
  }

  /// A record is a format byte, an attribute byte and 16 bits, which in one
  /// format are the size of a payload.
  std::vector<Record> records(std::string_view sectionName) const {
    constexpr uint8_t sizedFormat = 4;
    const Elf64_Shdr *section = find(sectionName);
    std::string_view data = section ? contents(*section) : std::string_view();
    std::vector<Record> result;
    for (size_t at = 0; at < data.size();) {
      bool sized = load<uint8_t>(data, at) == sizedFormat;
      size_t size = sized ? load<uint16_t>(data, at + 2) : 0;
      if (sized)
        result.push_back(
            {load<Attribute>(data, at + 1), slice(data, at + 4, size)});
      at += 4 + size;
    }
    return result;
  }

  void readResources(std::map<uint32_t, CubinKernel> &kernels) const {
    for (auto [attribute, payload] : records(".nv.info")) {
      if (attribute != Attribute::RegisterCount &&
          attribute != Attribute::FrameSize)
        continue;
      auto kernel = kernels.find(load<uint32_t>(payload, 0));
      if (kernel == kernels.end())
        continue;
      if (attribute == Attribute::RegisterCount)
        kernel->second.registers = load<uint16_t>(payload, 4);
      else
        kernel->second.stackBytes = load<uint32_t>(payload, 4);
    }
  }

  void readLaunchShape(CubinKernel &kernel, int sm) const {
    for (auto [attribute, payload] : records(".nv.info." + kernel.name)) {
      if (attribute != Attribute::MaxThreads &&
          attribute != Attribute::RequiredThreads)
        continue;
      int64_t threads = 1;
      for (size_t axis = 0; axis < 3; ++axis)
        threads *= load<uint16_t>(payload, 4 * axis);
      if (threads >= 1 && threads <= 1024)
        kernel.blockThreads = static_cast<int>(threads);
    }
    if (const Elf64_Shdr *shared = find(".nv.shared." + kernel.name)) {
      int64_t size = static_cast<uint32_t>(shared->sh_size);
      kernel.sharedBytes =
          sm >= 90 ? std::max<int64_t>(0, size - reservedSharedBytes) : size;
    }
  }

  std::string_view bytes;
  const std::string &origin;
  std::vector<Elf64_Shdr> sections;
  std::map<std::string_view, const Elf64_Shdr *> sectionsByName;
};

} // namespace

bool looksLikeElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

Cubin parseCubin(std::string_view bytes, const std::string &origin) {
  return CubinReader(bytes, origin).read();
}

} // namespace opclock::binary
