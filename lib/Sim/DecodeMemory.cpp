// Loads, stores, atomics, fences and address conversions.
#include "Decoder.h"
#include "Lanes.h"
#include "Memory.h"

#include <bit>

namespace opclock::sim {

Space Decoder::takeSpace() {
  // Constants are ordinary allocations, at their generic addresses.
  if (take("global") || take("const"))
    return Space::Global;
  if (take("shared") || take("shared::cta"))
    return Space::Shared;
  if (take("local"))
    return Space::Local;
  if (!takeAny({"param", "param::entry", "param::func"}).empty())
    return Space::Param;
  return Space::Generic;
}

Decoder::Ordering Decoder::takeOrdering() {
  take("weak");
  const std::string_view order =
      takeAny({"volatile", "relaxed", "acquire", "release", "acq_rel"});
  return {.strong = !order.empty(),
          .acquire = order == "acquire" || order == "acq_rel",
          .release = order == "release" || order == "acq_rel",
          .withinBlock = takeAny({"cta", "cluster", "gpu", "sys"}) == "cta"};
}

Instruction Decoder::beginAccess(Opcode opcode, Ordering ordering,
                                 size_t address) {
  std::erase_if(modifiers, [](std::string_view hint) {
    return hint.starts_with("L1::") || hint.starts_with("L2::");
  });
  Instruction access{.opcode = opcode,
                     .space = takeSpace(),
                     .type = takeType(),
                     .ordered = ordering.strong,
                     .cost = {0, 1}};
  if (const std::string_view vector = takeAny({"v2", "v4"}); !vector.empty())
    access.count = vector[1] - '0';
  if (access.type.kind == Type::Pred || access.count * access.type.bytes > 16)
    builder.unknownInstruction();

  const bool isParameter = access.space == Space::Param;
  builder.setAddress(access, operands[address]);
  if (isParameter) {
    access.mode = Mode::Parameter;
    // A kernel's parameters are operands in the constant bank; a function's
    // are passed in registers.
    access.cost = access.space == Space::Param ? Cost() : device.alu;
  }
  if (ordering.release)
    builder.emit({.opcode = Opcode::Fence,
                  .mode = ordering.withinBlock ? Mode::Block : Mode::None,
                  .cost = {0, 1}});
  return access;
}

void Decoder::endAccess(size_t position, Ordering ordering) {
  if (ordering.acquire)
    builder.emit(
        {.opcode = ordering.withinBlock ? Opcode::Nothing : Opcode::Fence,
         .mode = Mode::Acquire,
         .cost = {0, 1},
         .operands = {builder.at(position).results[0]}});
}

void Decoder::decodeLoad() {
  expectOperands(2, 2 + take("L2::cache_hint"));
  const Ordering ordering = takeOrdering();
  take("nc");
  const std::string_view caching = takeAny({"ca", "cg", "cs", "lu", "cv"});
  Instruction load = beginAccess(Opcode::Load, ordering, 1);
  if (items(0).size() != load.count)
    builder.reject("the load needs {} registers", load.count);
  const unsigned size = load.type.bytes * load.count;
  load.unusedBytes =
      size - std::bit_width((usedBytes | 1) & ((1U << size) - 1));
  if ((ordering.strong && !ordering.withinBlock) || caching == "cg" ||
      caching == "cv")
    load.mode = Mode::SkipL1;
  endAccess(emitWithResults(load, load.type, load.type), ordering);
}

void Decoder::decodeStore() {
  expectOperands(2, 2 + take("L2::cache_hint"));
  takeAny({"wb", "cg", "cs", "wt"});
  Instruction store = beginAccess(Opcode::Store, takeOrdering(), 0);
  const auto values = items(1);
  if (values.size() != store.count)
    builder.reject("the store needs {} values", store.count);
  for (size_t i = 0; i < values.size(); ++i)
    store.operands[1 + i] = builder.read(values[i], store.type);
  builder.emit(store);
}

void Decoder::decodeAtomic() {
  const Mode mode = requireMode({{"add", Mode::Add},
                                 {"min", Mode::Min},
                                 {"max", Mode::Max},
                                 {"and", Mode::And},
                                 {"or", Mode::Or},
                                 {"xor", Mode::Xor},
                                 {"inc", Mode::Increment},
                                 {"dec", Mode::Decrement},
                                 {"exch", Mode::Exchange},
                                 {"cas", Mode::CompareAndSwap}});
  const size_t address = name == "atom" ? 1 : 0;
  const size_t values = mode == Mode::CompareAndSwap ? 2 : 1;
  expectOperands(address + 1 + values + take("L2::cache_hint"));
  Ordering ordering = takeOrdering();
  ordering.strong = true;
  Instruction atomic = beginAccess(Opcode::Atomic, ordering, address);
  if (atomic.count != 1 || atomic.mode == Mode::Parameter ||
      items(0).size() != 1 ||
      (atomic.type.isFloat() && (mode != Mode::Add || atomic.type.bytes < 4)))
    builder.unknownInstruction();
  atomic.mode = mode;
  for (size_t i = 1; i <= values; ++i)
    atomic.operands[i] = read(address + i, atomic.type);
  endAccess(name == "atom" ? emitWithResults(atomic, atomic.type, atomic.type)
                           : builder.emit(atomic),
            ordering);
}

void Decoder::decodeFence() {
  expectOperands(0);
  const std::string_view order =
      takeAny({"sc", "acq_rel", "acquire", "release"});
  const std::string_view scope =
      takeAny({"cta", "cluster", "gl", "gpu", "sys"});
  if (scope.empty())
    builder.unknownInstruction();
  const Mode mode = order == "acquire" ? Mode::Acquire : Mode::None;
  builder.emit({.opcode = Opcode::Fence,
                .mode = scope == "cta" ? Mode::Block : mode,
                .cost = {0, 1}});
}

void Decoder::decodeAddressSpace() {
  expectOperands(2);
  const Space space = takeSpace();
  if (space == Space::Generic)
    builder.unknownInstruction();
  const uint64_t window = space == Space::Shared  ? SharedWindow
                          : space == Space::Local ? LocalWindow
                          : space == Space::Param ? ParamWindow
                                                  : 0;
  Value address = read(1, U64);
  if (name == "isspacep") {
    const Value start =
        integer("and", U64, {address, builder.constant(~WindowMask, U64)});
    const Value bound =
        builder.constant(window ? window : FirstGlobalWindow, U64);
    builder.write(operands[0], Predicate,
                  builder.compute(integerFunction(window ? "eq" : "ge", U64),
                                  Predicate, device.alu, {start, bound}));
    return;
  }
  if (takeType() != U64)
    builder.unknownInstruction();
  const bool fromGeneric = take("to");
  if (window != 0)
    address = integer(fromGeneric ? "sub" : "add", U64,
                      {address, builder.constant(window, U64)});
  builder.write(operands[0], U64, address);
}

} // namespace opclock::sim
