#loc1 = loc("examples/models.py":29:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module {
  func.func @sum(%arg0: tensor<4096x4096xf32> loc("examples/models.py":29:0)) -> tensor<f32> {
    %cst = arith.constant 0.000000e+00 : f32 loc(#loc1)
    %0 = tensor.empty() : tensor<f32> loc(#loc1)
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<f32>) -> tensor<f32> loc(#loc1)
    %2 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%arg0 : tensor<4096x4096xf32>) outs(%1 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":29:0), %out: f32 loc("examples/models.py":29:0)):
      %3 = arith.addf %in, %out : f32 loc(#loc1)
      linalg.yield %3 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    return %2 : tensor<f32> loc(#loc1)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
