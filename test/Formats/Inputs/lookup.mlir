func.func @lookup(%table: tensor<3x8xf16>, %rows: tensor<2xi64>) -> tensor<2x8xf16> {
  %empty = tensor.empty() : tensor<2x8xf16>
  %y = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%rows : tensor<2xi64>) outs(%empty : tensor<2x8xf16>) {
  ^bb0(%row: i64, %unused: f16):
    %i = arith.index_cast %row : i64 to index
    %j = linalg.index 1 : index
    %v = tensor.extract %table[%i, %j] : tensor<3x8xf16>
    linalg.yield %v : f16
  } -> tensor<2x8xf16>
  return %y : tensor<2x8xf16>
}
