// Dynamic shapes come from --shape or from the inputs, and assertions on them are decided early.
// DEFINE: %{fails} = sh %S/../Tools/Inputs/fails.sh

// RUN: fuserc %s --shape=5x6 --shape=6 --verify | FileCheck %s
// CHECK: output0: 5x5xf16
// CHECK: output1: 30xf16

// RUN: %python -c "import numpy as np, sys; np.save(sys.argv[1], np.ones((2, 3), 'f2')); \
// RUN:   np.save(sys.argv[2], np.arange(3, dtype='f2'))" %t.x.npy %t.b.npy
// RUN: rm -rf %t && fuserc %s --input=%t.x.npy --input=%t.b.npy --output-dir=%t
// RUN: %python %S/Inputs/show.py %t | FileCheck %s --check-prefix=VALUES --match-full-lines
// VALUES: float16 (2, 2) {{.}}[2.0, 3.0], [2.0, 3.0]]
// VALUES: float16 (6,) [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]

// RUN: fuserc %s --shape=0x6 --shape=6 --verify | FileCheck %s --check-prefix=EMPTY
// EMPTY: output0: 0x5xf16

// RUN: %{fails} 1 fuserc %s --shape=5x6 | FileCheck %s --check-prefix=MISSING
// MISSING: dynamic-shapes.mlir:[[#]]:[[#]]: argument 1 has the dynamic type 'tensor<?xf16>'

// RUN: %{fails} 1 fuserc %s --shape=5x6 --shape=7 | FileCheck %s --check-prefix=ASSERTION
// ASSERTION: dynamic-shapes.mlir:[[#]]:3: the shapes fail an assertion: mismatched size

// RUN: %{fails} 1 fuserc %s --shape=5 --shape=6 | FileCheck %s --check-prefix=RANK
// RANK: the shape 5 doesn't fit 'tensor<?x?xf16>'

// RUN: %{fails} 1 fuserc %s --shape=5x6 --shape=6 --shape=1 | grep 'given 3 times'
// RUN: %{fails} 1 fuserc %s --shape=99999999999x99999999999 --shape=6 | grep 'too large'
// RUN: %{fails} 2 fuserc %s --shape=5x-6 | grep 'expected sizes such as'

func.func @f(%x: tensor<?x?xf16>, %bias: tensor<?xf16>) -> (tensor<?x?xf16>, tensor<?xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf16>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf16>
  %length = tensor.dim %bias, %c0 : tensor<?xf16>
  %same = arith.cmpi eq, %columns, %length : index
  cf.assert %same, "mismatched size"
  %empty = tensor.empty(%rows, %columns) : tensor<?x?xf16>
  %b = linalg.broadcast ins(%bias : tensor<?xf16>) outs(%empty : tensor<?x?xf16>) dimensions = [0]
  %y = arith.addf %x, %b : tensor<?x?xf16>
  %fewer = arith.subi %columns, %c1 : index
  %tail = tensor.extract_slice %y[0, 1] [%rows, %fewer] [1, 1] : tensor<?x?xf16> to tensor<?x?xf16>
  %count = arith.muli %rows, %columns : index
  %shape = tensor.from_elements %count : tensor<1xindex>
  %flat = tensor.reshape %y(%shape) : (tensor<?x?xf16>, tensor<1xindex>) -> tensor<?xf16>
  return %tail, %flat : tensor<?x?xf16>, tensor<?xf16>
}
