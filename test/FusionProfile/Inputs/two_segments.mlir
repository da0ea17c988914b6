// x[i, j] - sums[i] * sums[j]. Every row and column of the result needs all the
// rows' sums, so this is two kernels.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
func.func @two(%x: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %zero = arith.constant dense<0.0> : tensor<128xf32>
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<128x128xf32>) outs(%zero : tensor<128xf32>) {
  ^bb0(%a: f32, %sum: f32):
    %next = arith.addf %a, %sum : f32
    linalg.yield %next : f32
  } -> tensor<128xf32>
  %empty = tensor.empty() : tensor<128x128xf32>
  %y = linalg.generic {indexing_maps = [#all, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %sums : tensor<128x128xf32>, tensor<128xf32>, tensor<128xf32>)
      outs(%empty : tensor<128x128xf32>) {
  ^bb0(%a: f32, %across: f32, %down: f32, %unused: f32):
    %both = arith.mulf %across, %down : f32
    %less = arith.subf %a, %both : f32
    linalg.yield %less : f32
  } -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}
