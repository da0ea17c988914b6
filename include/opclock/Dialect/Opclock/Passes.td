#ifndef OPCLOCK_PASSES_TD
#define OPCLOCK_PASSES_TD

include "mlir/Pass/PassBase.td"

def OpclockSelect : Pass<"opclock-select", "::mlir::ModuleOp"> {
  let summary = "Wraps chosen ops of GPU code in scopes";
  let description = [{
    An op in a `gpu.module` is chosen if it is marked `opclock.scope`, or by its
    name, its source location or a preset. Neighbours with the same mark, or
    chosen by the same location, share a scope. A mark also names an op that is
    chosen in another way. An option that matches nothing gives a warning.

    The presets are `loops`, `barriers`, `reductions` and `calls`.
  }];
  let options = [
    Option<"marked", "marked", "bool", "true", "Choose the ops marked opclock.scope">,
    ListOption<"ops", "ops", "std::string", "Choose the ops with these names">,
    ListOption<"locations", "locations", "std::string",
               "Choose the ops from FILE:LINE or FILE:FIRST-LAST">,
    ListOption<"presets", "presets", "std::string", "Choose these families of ops">,
  ];
  let statistics = [Statistic<"numScopes", "scopes", "Scopes made">];
  let dependentDialects = ["::opclock::OpclockDialect"];
}

def OpclockInstrument : Pass<"opclock-instrument", "::mlir::ModuleOp"> {
  let summary = "Turns scopes into cycle counters that end up in a buffer";
  let description = [{
    For each `gpu.func` kernel that holds or calls scopes, the pass

    1. inlines the callees that hold scopes, and merges the kernel's exits;
    2. reads the clock wherever one scope's own time ends and another's starts,
       with pins and settles that keep work and waits on their side of the read;
    3. keeps the sums in registers, or in the lanes of one register;
    4. has each warp add its sums to the buffer once, as it exits;
    5. adds the buffer as the last argument, passes it at each launch site, and
       attaches `opclock.manifest`, which says what the buffer's words mean.

    Other kernels stay as they are. So does the whole module after an error.

    Lanes hold sums only where every block is known to be whole warps, from
    `known_block_size` or from constants at all launch sites. A kernel's
    `opclock.sample` and `opclock.sum_registers` attributes override the options.
    A kernel with a scope of kind `grid_reduce` or `grid_sync` is never sampled.

    A lane that returns early waits at the exit for the rest of its warp. So, as
    `gpu.barrier` itself requires, a barrier must be reached by all lanes or none.
  }];
  let options = [
    Option<"sample", "sample", "unsigned", "1",
           "One block in this many records; the others run the plain body">,
    Option<"wide", "wide", "bool", "false",
           "Count in 64 bits, for warps that outlive 2^32 cycles">,
    Option<"sumRegisters", "sum-registers", "unsigned", "5",
           "How many sums in loops may have a register of their own; 0 saves all it can">,
    Option<"pins", "pins", "bool", "true",
           "Pin values to clock reads; turn off only to see what escapes">,
  ];
  let statistics = [Statistic<"numKernels", "kernels", "Kernels instrumented">];
  let dependentDialects = [
    "::opclock::OpclockDialect", "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif
