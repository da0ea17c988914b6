#loc1 = loc("examples/models.py":41:0)
#loc2 = loc("examples/models.py":43:0)
#loc3 = loc("examples/models.py":42:0)
#loc4 = loc("examples/models.py":44:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0, 0)>
#map2 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @rms_norm(%arg0: tensor<4096x4096xbf16> loc("examples/models.py":41:0), %arg1: tensor<4096x4096xbf16> loc("examples/models.py":41:0), %arg2: tensor<4096xbf16> loc("examples/models.py":41:0)) -> (tensor<4096x4096xbf16>, tensor<4096x4096xbf16>) {
    %c2_i64 = arith.constant 2 : i64 loc(#loc2)
    %cst = arith.constant 0.000000e+00 : f32 loc(#loc2)
    %cst_0 = arith.constant 9.9999999999999995E-7 : f64 loc(#loc2)
    %cst_1 = arith.constant 4.096000e+03 : f32 loc(#loc)
    %0 = tensor.empty() : tensor<4096x4096xbf16> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg1 : tensor<4096x4096xbf16>, tensor<4096x4096xbf16>) outs(%0 : tensor<4096x4096xbf16>) {
    ^bb0(%in: bf16 loc("examples/models.py":41:0), %in_2: bf16 loc("examples/models.py":41:0), %out: bf16 loc("examples/models.py":41:0)):
      %14 = arith.addf %in, %in_2 : bf16 loc(#loc1)
      linalg.yield %14 : bf16 loc(#loc1)
    } -> tensor<4096x4096xbf16> loc(#loc1)
    %2 = tensor.empty() : tensor<4096x4096xf32> loc(#loc3)
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<4096x4096xbf16>) outs(%2 : tensor<4096x4096xf32>) {
    ^bb0(%in: bf16 loc("examples/models.py":41:0), %out: f32 loc("examples/models.py":42:0)):
      %14 = arith.extf %in : bf16 to f32 loc(#loc3)
      linalg.yield %14 : f32 loc(#loc3)
    } -> tensor<4096x4096xf32> loc(#loc3)
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<4096x4096xf32>) outs(%2 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":42:0), %out: f32 loc("examples/models.py":43:0)):
      %14 = math.fpowi %in, %c2_i64 : f32, i64 loc(#loc2)
      linalg.yield %14 : f32 loc(#loc2)
    } -> tensor<4096x4096xf32> loc(#loc2)
    %5 = tensor.empty() : tensor<4096x1xf32> loc(#loc2)
    %6 = linalg.fill ins(%cst : f32) outs(%5 : tensor<4096x1xf32>) -> tensor<4096x1xf32> loc(#loc2)
    %7 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%4 : tensor<4096x4096xf32>) outs(%6 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":43:0), %out: f32 loc("examples/models.py":43:0)):
      %14 = arith.addf %in, %out : f32 loc(#loc2)
      linalg.yield %14 : f32 loc(#loc2)
    } -> tensor<4096x1xf32> loc(#loc2)
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<4096x1xf32>) outs(%5 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":43:0), %out: f32 loc("examples/models.py":43:0)):
      %14 = arith.divf %in, %cst_1 : f32 loc(#loc2)
      linalg.yield %14 : f32 loc(#loc2)
    } -> tensor<4096x1xf32> loc(#loc2)
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<4096x1xf32>) outs(%5 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":43:0), %out: f32 loc("examples/models.py":43:0)):
      %14 = arith.truncf %cst_0 : f64 to f32 loc(#loc2)
      %15 = arith.addf %in, %14 : f32 loc(#loc2)
      linalg.yield %15 : f32 loc(#loc2)
    } -> tensor<4096x1xf32> loc(#loc2)
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<4096x1xf32>) outs(%5 : tensor<4096x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":43:0), %out: f32 loc("examples/models.py":43:0)):
      %14 = math.rsqrt %in : f32 loc(#loc2)
      linalg.yield %14 : f32 loc(#loc2)
    } -> tensor<4096x1xf32> loc(#loc2)
    %11 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %10 : tensor<4096x4096xf32>, tensor<4096x1xf32>) outs(%2 : tensor<4096x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":42:0), %in_2: f32 loc("examples/models.py":43:0), %out: f32 loc("examples/models.py":44:0)):
      %14 = arith.mulf %in, %in_2 : f32 loc(#loc4)
      linalg.yield %14 : f32 loc(#loc4)
    } -> tensor<4096x4096xf32> loc(#loc4)
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<4096x4096xf32>) outs(%0 : tensor<4096x4096xbf16>) {
    ^bb0(%in: f32 loc("examples/models.py":44:0), %out: bf16 loc("examples/models.py":44:0)):
      %14 = arith.truncf %in : f32 to bf16 loc(#loc4)
      linalg.yield %14 : bf16 loc(#loc4)
    } -> tensor<4096x4096xbf16> loc(#loc4)
    %13 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%12, %arg2 : tensor<4096x4096xbf16>, tensor<4096xbf16>) outs(%0 : tensor<4096x4096xbf16>) {
    ^bb0(%in: bf16 loc("examples/models.py":44:0), %in_2: bf16 loc("examples/models.py":44:0), %out: bf16 loc("examples/models.py":44:0)):
      %14 = arith.mulf %in, %in_2 : bf16 loc(#loc4)
      linalg.yield %14 : bf16 loc(#loc4)
    } -> tensor<4096x4096xbf16> loc(#loc4)
    return %13, %1 : tensor<4096x4096xbf16>, tensor<4096x4096xbf16> loc(#loc4)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
