#loc1 = loc("examples/models.py":81:0)
#loc2 = loc("examples/models.py":82:0)
#loc3 = loc("examples/models.py":83:0)
#loc4 = loc("examples/models.py":84:0)
#loc5 = loc("examples/models.py":85:0)
#loc6 = loc("examples/models.py":86:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0, 0)>
#map2 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @layer_norm_backward(%arg0: tensor<4096x4096xf32> loc("examples/models.py":81:0), %arg1: tensor<4096x4096xf32> loc("examples/models.py":81:0), %arg2: tensor<4096xf32> loc("examples/models.py":81:0), %arg3: tensor<4096x1xf32> loc("examples/models.py":81:0), %arg4: tensor<4096x1xf32> loc("examples/models.py":81:0)) -> (tensor<4096x4096xf32>, tensor<4096xf32>, tensor<4096xf32>) {
    %cst = arith.constant 0.000000e+00 : f32 loc(#loc)
    %cst_0 = arith.constant 4.096000e+03 : f32 loc(#loc)
    %0 = tensor.empty() : tensor<4096x4096xf32> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg3 : tensor<4096x4096xf32>, tensor<4096x1xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":81:0), %in_1: f32 loc("examples/models.py":81:0), %out: f32 loc("examples/models.py":81:0)):
      %20 = arith.subf %in, %in_1 : f32 loc(#loc1)
      linalg.yield %20 : f32 loc(#loc1)
    } -> tensor<4096x4096xf32> loc(#loc1)
    %2 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %arg4 : tensor<4096x4096xf32>, tensor<4096x1xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":81:0), %in_1: f32 loc("examples/models.py":81:0), %out: f32 loc("examples/models.py":81:0)):
      %20 = arith.mulf %in, %in_1 : f32 loc(#loc1)
      linalg.yield %20 : f32 loc(#loc1)
    } -> tensor<4096x4096xf32> loc(#loc1)
    %3 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1, %arg2 : tensor<4096x4096xf32>, tensor<4096xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":82:0), %in_1: f32 loc("examples/models.py":82:0), %out: f32 loc("examples/models.py":82:0)):
      %20 = arith.mulf %in, %in_1 : f32 loc(#loc2)
      linalg.yield %20 : f32 loc(#loc2)
    } -> tensor<4096x4096xf32> loc(#loc2)
    %4 = tensor.empty() : tensor<4096x1xf32> loc(#loc3)
    %5 = linalg.fill ins(%cst : f32) outs(%4 : tensor<4096x1xf32>) -> tensor<4096x1xf32> loc(#loc3)
    %6 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%3 : tensor<4096x4096xf32>) outs(%5 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":82:0), %out: f32 loc("examples/models.py":83:0)):
      %20 = arith.addf %in, %out : f32 loc(#loc3)
      linalg.yield %20 : f32 loc(#loc3)
    } -> tensor<4096x1xf32> loc(#loc3)
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<4096x1xf32>) outs(%4 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":83:0), %out: f32 loc("examples/models.py":83:0)):
      %20 = arith.divf %in, %cst_0 : f32 loc(#loc3)
      linalg.yield %20 : f32 loc(#loc3)
    } -> tensor<4096x1xf32> loc(#loc3)
    %8 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %2 : tensor<4096x4096xf32>, tensor<4096x4096xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":82:0), %in_1: f32 loc("examples/models.py":81:0), %out: f32 loc("examples/models.py":84:0)):
      %20 = arith.mulf %in, %in_1 : f32 loc(#loc4)
      linalg.yield %20 : f32 loc(#loc4)
    } -> tensor<4096x4096xf32> loc(#loc4)
    %9 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%8 : tensor<4096x4096xf32>) outs(%5 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":84:0), %out: f32 loc("examples/models.py":84:0)):
      %20 = arith.addf %in, %out : f32 loc(#loc4)
      linalg.yield %20 : f32 loc(#loc4)
    } -> tensor<4096x1xf32> loc(#loc4)
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<4096x1xf32>) outs(%4 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":84:0), %out: f32 loc("examples/models.py":84:0)):
      %20 = arith.divf %in, %cst_0 : f32 loc(#loc4)
      linalg.yield %20 : f32 loc(#loc4)
    } -> tensor<4096x1xf32> loc(#loc4)
    %11 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %7 : tensor<4096x4096xf32>, tensor<4096x1xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":82:0), %in_1: f32 loc("examples/models.py":83:0), %out: f32 loc("examples/models.py":85:0)):
      %20 = arith.subf %in, %in_1 : f32 loc(#loc5)
      linalg.yield %20 : f32 loc(#loc5)
    } -> tensor<4096x4096xf32> loc(#loc5)
    %12 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%2, %10 : tensor<4096x4096xf32>, tensor<4096x1xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":81:0), %in_1: f32 loc("examples/models.py":84:0), %out: f32 loc("examples/models.py":85:0)):
      %20 = arith.mulf %in, %in_1 : f32 loc(#loc5)
      linalg.yield %20 : f32 loc(#loc5)
    } -> tensor<4096x4096xf32> loc(#loc5)
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%11, %12 : tensor<4096x4096xf32>, tensor<4096x4096xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":85:0), %in_1: f32 loc("examples/models.py":85:0), %out: f32 loc("examples/models.py":85:0)):
      %20 = arith.subf %in, %in_1 : f32 loc(#loc5)
      linalg.yield %20 : f32 loc(#loc5)
    } -> tensor<4096x4096xf32> loc(#loc5)
    %14 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%13, %arg4 : tensor<4096x4096xf32>, tensor<4096x1xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":85:0), %in_1: f32 loc("examples/models.py":81:0), %out: f32 loc("examples/models.py":85:0)):
      %20 = arith.mulf %in, %in_1 : f32 loc(#loc5)
      linalg.yield %20 : f32 loc(#loc5)
    } -> tensor<4096x4096xf32> loc(#loc5)
    %15 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1, %2 : tensor<4096x4096xf32>, tensor<4096x4096xf32>) outs(%0 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":82:0), %in_1: f32 loc("examples/models.py":81:0), %out: f32 loc("examples/models.py":86:0)):
      %20 = arith.mulf %in, %in_1 : f32 loc(#loc6)
      linalg.yield %20 : f32 loc(#loc6)
    } -> tensor<4096x4096xf32> loc(#loc6)
    %16 = tensor.empty() : tensor<4096xf32> loc(#loc6)
    %17 = linalg.fill ins(%cst : f32) outs(%16 : tensor<4096xf32>) -> tensor<4096xf32> loc(#loc6)
    %18 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["reduction", "parallel"]} ins(%15 : tensor<4096x4096xf32>) outs(%17 : tensor<4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":86:0), %out: f32 loc("examples/models.py":86:0)):
      %20 = arith.addf %in, %out : f32 loc(#loc6)
      linalg.yield %20 : f32 loc(#loc6)
    } -> tensor<4096xf32> loc(#loc6)
    %19 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["reduction", "parallel"]} ins(%arg1 : tensor<4096x4096xf32>) outs(%17 : tensor<4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":82:0), %out: f32 loc("examples/models.py":86:0)):
      %20 = arith.addf %in, %out : f32 loc(#loc6)
      linalg.yield %20 : f32 loc(#loc6)
    } -> tensor<4096xf32> loc(#loc6)
    return %14, %18, %19 : tensor<4096x4096xf32>, tensor<4096xf32>, tensor<4096xf32> loc(#loc6)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
