#loc1 = loc("examples/models.py":34:0)
#loc2 = loc("examples/models.py":35:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module {
  func.func @sum_and_squares(%arg0: tensor<4096x4096xf32> loc("examples/models.py":34:0)) -> (tensor<f32>, tensor<f32>) {
    %cst = arith.constant 0.000000e+00 : f32 loc(#loc)
    %0 = tensor.empty() : tensor<f32> loc(#loc1)
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<f32>) -> tensor<f32> loc(#loc1)
    %2 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%arg0 : tensor<4096x4096xf32>) outs(%1 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":34:0), %out: f32 loc("examples/models.py":34:0)):
      %6 = arith.addf %in, %out : f32 loc(#loc1)
      linalg.yield %6 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    %3 = tensor.empty() : tensor<4096x4096xf32> loc(#loc2)
    %4 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg0 : tensor<4096x4096xf32>, tensor<4096x4096xf32>) outs(%3 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":34:0), %in_0: f32 loc("examples/models.py":34:0), %out: f32 loc("examples/models.py":35:0)):
      %6 = arith.mulf %in, %in_0 : f32 loc(#loc2)
      linalg.yield %6 : f32 loc(#loc2)
    } -> tensor<4096x4096xf32> loc(#loc2)
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%4 : tensor<4096x4096xf32>) outs(%1 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":35:0), %out: f32 loc("examples/models.py":35:0)):
      %6 = arith.addf %in, %out : f32 loc(#loc2)
      linalg.yield %6 : f32 loc(#loc2)
    } -> tensor<f32> loc(#loc2)
    return %2, %5 : tensor<f32>, tensor<f32> loc(#loc2)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
