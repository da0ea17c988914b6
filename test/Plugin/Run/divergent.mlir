// The two arms start with the same probe code, which LLVM must not hoist out of them.
// RUN: %{probe} %s | %{run} 2>&1 | FileCheck %s

// CHECK: few divergent.mlir:{{[0-9:]+}} 1 too short
// CHECK: rest divergent.mlir:{{[0-9:]+}} 2 too short
func.func @main() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %low = arith.cmpi ult, %tx, %c5 : index
    scf.if %low {
      opclock.scope "few" {}
    } else {
      opclock.scope "rest" {}
    }
    gpu.terminator
  }
  return
}
