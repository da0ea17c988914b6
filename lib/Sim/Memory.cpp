#include "Memory.h"

#include "Device.h"
#include "Failure.h"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace opclock::sim {

void poison(std::byte *bytes, size_t size) {
  const size_t whole = size - (size % sizeof Poison);
  for (size_t offset = 0; offset < whole; offset += sizeof Poison)
    std::memcpy(bytes + offset, &Poison, sizeof Poison);
  if (whole != size)
    std::memcpy(bytes + whole, &Poison, size - whole);
}

/// The number after `key` in a file, or its first word when there is no key.
static uint64_t readFigure(const char *path, const std::string &key,
                           uint64_t fallback) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;)
    continue;
  uint64_t figure = 0;
  return file >> figure ? figure : fallback;
}

void requireHostMemory(uint64_t size) {
  // Linux grants more than it has, and kills the process that then uses it.
  if (size < (16U << 20))
    return;
  constexpr uint64_t Unlimited = uint64_t{1} << 50;
  const uint64_t limit = readFigure("/sys/fs/cgroup/memory.max", "", Unlimited);
  const uint64_t held = readFigure("/sys/fs/cgroup/memory.stat", "anon", 0);
  const uint64_t available =
      std::min(readFigure("/proc/meminfo", "MemAvailable:", Unlimited) * 1024,
               limit - std::min(limit, held));
  if (size > available / 10 * 9)
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         "the simulator needs {} bytes, and its host has {} available", size,
         available);
}

Memory::Memory(uint64_t capacity)
    : capacity(capacity), windows(FirstGlobalWindow >> WindowBits) {}

uint64_t Memory::allocate(uint64_t size) {
  if (size > freeBytes())
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         "{} bytes were asked for, and the device has {} free", size,
         freeBytes());
  requireHostMemory(size);
  Allocation allocation;
  allocation.bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  allocation.size = size;
  allocation.physical = nextPhysical;
  poison(allocation.bytes.get(), size);
  nextPhysical += alignUp(size, 512);
  used += size;

  // A freed window stays empty for long, so that a late use of it faults.
  constexpr size_t Quarantine = 4096;
  uint64_t window = windows.size();
  if (freedWindows.size() > Quarantine) {
    window = freedWindows.front();
    freedWindows.pop_front();
  } else {
    windows.emplace_back();
  }
  windows[window] = std::move(allocation);
  return window << WindowBits;
}

void Memory::free(uint64_t address) {
  if ((address & WindowMask) != 0 || !find(address, 1))
    fail(CUDA_ERROR_INVALID_VALUE, "{:#x} is not the start of an allocation",
         address);
  const uint64_t window = address >> WindowBits;
  used -= windows[window].size;
  windows[window] = {};
  freedWindows.push_back(window);
}

std::byte *Memory::bytes(uint64_t address, uint64_t size) const {
  const Allocation *allocation = find(address, size);
  if (!allocation)
    fail(CUDA_ERROR_INVALID_VALUE, "{} bytes at {} are out of bounds", size,
         describe(address));
  return allocation->bytes.get() + (address & WindowMask);
}

uint64_t Memory::physical(uint64_t address) const {
  return windows[address >> WindowBits].physical + (address & WindowMask);
}

std::string Memory::describe(uint64_t address) const {
  const uint64_t start = (address + (WindowMask / 2)) & ~WindowMask;
  const uint64_t window = start >> WindowBits;
  if (start < FirstGlobalWindow || window >= windows.size())
    return fmt::format("{:#x} (in no allocation)", address);
  if (windows[window].size == 0)
    return fmt::format("{:#x} (in a freed allocation)", address);
  return fmt::format("{:#x} (offset {} in an allocation of {} bytes)", address,
                     static_cast<int64_t>(address - start),
                     windows[window].size);
}

} // namespace opclock::sim
