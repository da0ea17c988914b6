#loc1 = loc("examples/models.py":23:0)
#loc2 = loc("examples/models.py":24:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @bias_gelu(%arg0: tensor<4096x4096xf32> loc("examples/models.py":23:0), %arg1: tensor<4096xf32> loc("examples/models.py":23:0)) -> tensor<4096x4096xf32> {
    %cst = arith.constant 1.000000e+00 : f32 loc(#loc)
    %cst_0 = arith.constant 5.000000e-01 : f32 loc(#loc)
    %cst_1 = arith.constant 1.41421354 : f32 loc(#loc)
    %0 = tensor.empty() : tensor<4096x4096xf32> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg1 : tensor<4096x4096xf32>, tensor<4096xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":23:0), %in_2: f32 loc("examples/models.py":23:0), %out: f32 loc("examples/models.py":23:0)):
      %3 = arith.addf %in, %in_2 : f32 loc(#loc1)
      linalg.yield %3 : f32 loc(#loc1)
    } -> tensor<4096x4096xf32> loc(#loc1)
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<4096x4096xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":23:0), %out: f32 loc("examples/models.py":24:0)):
      %3 = arith.divf %in, %cst_1 : f32 loc(#loc2)
      %4 = math.erf %3 : f32 loc(#loc2)
      %5 = arith.addf %4, %cst : f32 loc(#loc2)
      %6 = arith.mulf %5, %cst_0 : f32 loc(#loc2)
      %7 = arith.mulf %in, %6 : f32 loc(#loc2)
      linalg.yield %7 : f32 loc(#loc2)
    } -> tensor<4096x4096xf32> loc(#loc2)
    return %2 : tensor<4096x4096xf32> loc(#loc2)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
