// What torch-mlir writes, and what must not become work.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=_kernel --check-prefix

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#scalar = affine_map<() -> ()>

ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>

// With its index, this would be no associative reduction.
// RUN: fuserc %s --entry=dead_result --emit=segments | %{check}=DEAD-RESULT
// RUN: fuserc %s --entry=dead_result --verify
// DEAD-RESULT: _kernel0: block reduction
// DEAD-RESULT-NOT: i64
func.func @dead_result(%x: tensor<3x70xf32>) -> tensor<3xf32> {
  %low = arith.constant dense<0xFF800000> : tensor<3xf32>
  %first = arith.constant dense<0> : tensor<3xi64>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x70xf32>) outs(%low, %first : tensor<3xf32>, tensor<3xi64>) {
  ^bb0(%v: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %max = arith.maximumf %v, %best : f32
    %better = arith.cmpf ogt, %v, %best : f32
    %where = arith.select %better, %here, %at : i64
    linalg.yield %max, %where : f32, i64
  } -> (tensor<3xf32>, tensor<3xi64>)
  return %r#0 : tensor<3xf32>
}

// A sum of one element is no reduction.
// RUN: fuserc %s --entry=unit_dims --emit=segments | %{check}=UNIT-DIMS
// RUN: fuserc %s --entry=unit_dims --verify
// UNIT-DIMS: _kernel0: pointwise: 35 elements
func.func @unit_dims(%x: tensor<5x7xf32>) -> tensor<35xf32> {
  %wide = tensor.expand_shape %x [[0, 1], [2]] output_shape [5, 1, 7]
      : tensor<5x7xf32> into tensor<5x1x7xf32>
  %r_init = arith.constant dense<2.0> : tensor<5x7xf32>
  %r = linalg.reduce { arith.addf } ins(%wide : tensor<5x1x7xf32>)
      outs(%r_init : tensor<5x7xf32>) dimensions = [1]
  %flat = tensor.collapse_shape %r [[0, 1]] : tensor<5x7xf32> into tensor<35xf32>
  return %flat : tensor<35xf32>
}

// A cast and a square root of a rank-0 constant.
// RUN: fuserc %s --entry=folded --emit=segments | %{check}=FOLDED
// RUN: fuserc %s --entry=folded --verify
// FOLDED: _kernel0: pointwise: 9 elements
// FOLDED: compute mul{{$}}
func.func @folded(%x: tensor<9xf32>) -> tensor<9xf32> {
  %two = arith.constant dense<2.0> : tensor<f64>
  %empty = tensor.empty() : tensor<f32>
  %root = linalg.generic {indexing_maps = [#scalar, #scalar], iterator_types = []}
      ins(%two : tensor<f64>) outs(%empty : tensor<f32>) {
  ^bb0(%v: f64, %unused: f32):
    %narrow = arith.truncf %v : f64 to f32
    %s = math.sqrt %narrow : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  %b = linalg.broadcast ins(%root : tensor<f32>) outs(%x : tensor<9xf32>) dimensions = [0]
  %y = arith.mulf %x, %b : tensor<9xf32>
  return %y : tensor<9xf32>
}

// RUN: fuserc %s --entry=cube --emit=segments | %{check}=CUBE
// RUN: fuserc %s --entry=cube --verify
// CUBE: _kernel0: pointwise
// CUBE-NOT: pow
// CUBE: compute {{(mul,? ?)+$}}
func.func @cube(%x: tensor<9xf32>) -> tensor<9xf32> {
  %three = arith.constant dense<3> : tensor<9xi64>
  %y = math.fpowi %x, %three : tensor<9xf32>, tensor<9xi64>
  return %y : tensor<9xf32>
}

// Not even the type of an unused op matters.
// RUN: fuserc %s --entry=unused --emit=segments | %{check}=UNUSED
// RUN: fuserc %s --entry=unused --verify
// UNUSED: _kernel0: pointwise
// UNUSED-NOT: arg0
// UNUSED: load arg1
// UNUSED-NOT: load
// UNUSED: compute neg{{$}}
func.func @unused(%ignored: tensor<9xi32>, %x: tensor<9xf32>) -> tensor<9xf32> {
  %seed = ml_program.global_load @global_seed : tensor<i64>
  %half = arith.truncf %x : tensor<9xf32> to tensor<9xf16>
  %y = arith.negf %x : tensor<9xf32>
  return %y : tensor<9xf32>
}
