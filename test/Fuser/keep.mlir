// A tensor is stored where computing it again would read more.

!x = tensor<40x64xf32>
!rows = tensor<40xf32>
!columns = tensor<64xf32>

// Three reads are more than a store and a load. The two sums can't share a kernel.
// RUN: fuserc %s --entry=three --emit=segments | FileCheck %s --check-prefix=THREE
// RUN: fuserc %s --entry=three --kernel-profile --verify
// THREE: store tmp0: tensor<40x64xf32>
// THREE: three_kernel1
// THREE-NOT: 40x64
// THREE: load tmp0: tensor<40x64xf32>
// THREE-NOT: 40x64
func.func @three(%a: !x, %b: !x, %c: !x, %r: !rows, %s: !columns) -> (!rows, !columns) {
  %ab = arith.addf %a, %b : !x
  %abc = arith.addf %ab, %c : !x
  %0 = linalg.reduce { arith.addf } ins(%abc : !x) outs(%r : !rows) dimensions = [1]
  %1 = linalg.reduce { arith.addf } ins(%abc : !x) outs(%s : !columns) dimensions = [0]
  return %0, %1 : !rows, !columns
}

// Two are not.
// RUN: fuserc %s --entry=two --emit=segments | FileCheck %s --check-prefix=TWO --implicit-check-not=tmp
// TWO: two_kernel1
// TWO: load arg0
// TWO: load arg1
func.func @two(%a: !x, %b: !x, %r: !rows, %s: !columns) -> (!rows, !columns) {
  %ab = arith.addf %a, %b : !x
  %0 = linalg.reduce { arith.addf } ins(%ab : !x) outs(%r : !rows) dimensions = [1]
  %1 = linalg.reduce { arith.addf } ins(%ab : !x) outs(%s : !columns) dimensions = [0]
  return %0, %1 : !rows, !columns
}

// Nothing is stored for a reduction of the same kernel.
// RUN: fuserc %s --entry=siblings --emit=segments | FileCheck %s --check-prefix=SIBLINGS --implicit-check-not=tmp
// SIBLINGS: store out0
// SIBLINGS-NEXT: store out1
// RUN: fuserc %s --entry=siblings --verify
func.func @siblings(%a: !x, %b: !x, %c: !x, %r: !rows) -> (!rows, !rows) {
  %ab = arith.addf %a, %b : !x
  %abc = arith.addf %ab, %c : !x
  %0 = linalg.reduce { arith.addf } ins(%abc : !x) outs(%r : !rows) dimensions = [1]
  %1 = linalg.reduce { arith.maximumf } ins(%abc : !x) outs(%r : !rows) dimensions = [1]
  return %0, %1 : !rows, !rows
}
