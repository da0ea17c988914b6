#ifndef KIR_DIALECT_TD
#define KIR_DIALECT_TD

include "mlir/IR/OpBase.td"

def Kir_Dialect : Dialect {
  let name = "kir";
  let cppNamespace = "::opclock::kir";
  let summary = "The collectives of the fuser's kernels";
  let description = [{
    The fuser's kernels are `gpu.func`s of upstream ops, with 1-D blocks and
    grids. Only what threads do together is a `kir` op. `kir-expand` turns the
    collectives into upstream ops and the primitives of this dialect.

    A kernel may carry `kir.schedule`, a description for reports, and
    `kir.cooperative`, which asks for all of its blocks to be resident at once.
  }];
}

#endif
