#loc1 = loc("examples/models.py":73:0)
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (0, d1, 0, 0)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d1)>
#map3 = affine_map<(d0) -> (d0)>
module {
  func.func @batch_norm_stats(%arg0: tensor<72x128x56x56xf32> loc("examples/models.py":73:0)) -> (tensor<128xf32>, tensor<128xf32>) {
    %cst = arith.constant 0.000000e+00 : f64 loc(#loc)
    %cst_0 = arith.constant 0.000000e+00 : f32 loc(#loc1)
    %cst_1 = arith.constant 2.257920e+05 : f64 loc(#loc)
    %cst_2 = arith.constant 2.257920e+05 : f32 loc(#loc)
    %0 = tensor.empty() : tensor<72x128x56x56xf64> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<72x128x56x56xf32>) outs(%0 : tensor<72x128x56x56xf64>) {
    ^bb0(%in: f32 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.extf %in : f32 to f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<72x128x56x56xf64> loc(#loc1)
    %2 = tensor.empty() : tensor<1x128x1x1xf64> loc(#loc1)
    %3 = linalg.fill ins(%cst : f64) outs(%2 : tensor<1x128x1x1xf64>) -> tensor<1x128x1x1xf64> loc(#loc1)
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "parallel", "reduction", "reduction"]} ins(%1 : tensor<72x128x56x56xf64>) outs(%3 : tensor<1x128x1x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.addf %in, %out : f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<1x128x1x1xf64> loc(#loc1)
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%4 : tensor<1x128x1x1xf64>) outs(%2 : tensor<1x128x1x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.divf %in, %cst_1 : f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<1x128x1x1xf64> loc(#loc1)
    %6 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1, %5 : tensor<72x128x56x56xf64>, tensor<1x128x1x1xf64>) outs(%0 : tensor<72x128x56x56xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %in_3: f64 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.subf %in, %in_3 : f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<72x128x56x56xf64> loc(#loc1)
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6, %6 : tensor<72x128x56x56xf64>, tensor<72x128x56x56xf64>) outs(%0 : tensor<72x128x56x56xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %in_3: f64 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.mulf %in, %in_3 : f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<72x128x56x56xf64> loc(#loc1)
    %8 = tensor.empty() : tensor<128xf64> loc(#loc1)
    %9 = linalg.fill ins(%cst : f64) outs(%8 : tensor<128xf64>) -> tensor<128xf64> loc(#loc1)
    %10 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["reduction", "parallel", "reduction", "reduction"]} ins(%7 : tensor<72x128x56x56xf64>) outs(%9 : tensor<128xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.addf %in, %out : f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<128xf64> loc(#loc1)
    %11 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%10 : tensor<128xf64>) outs(%8 : tensor<128xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %out: f64 loc("examples/models.py":73:0)):
      %17 = arith.divf %in, %cst_1 : f64 loc(#loc1)
      linalg.yield %17 : f64 loc(#loc1)
    } -> tensor<128xf64> loc(#loc1)
    %12 = tensor.empty() : tensor<128xf32> loc(#loc1)
    %13 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%11 : tensor<128xf64>) outs(%12 : tensor<128xf32>) {
    ^bb0(%in: f64 loc("examples/models.py":73:0), %out: f32 loc("examples/models.py":73:0)):
      %17 = arith.truncf %in : f64 to f32 loc(#loc1)
      linalg.yield %17 : f32 loc(#loc1)
    } -> tensor<128xf32> loc(#loc1)
    %14 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<128xf32>) -> tensor<128xf32> loc(#loc1)
    %15 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["reduction", "parallel", "reduction", "reduction"]} ins(%arg0 : tensor<72x128x56x56xf32>) outs(%14 : tensor<128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":73:0), %out: f32 loc("examples/models.py":73:0)):
      %17 = arith.addf %in, %out : f32 loc(#loc1)
      linalg.yield %17 : f32 loc(#loc1)
    } -> tensor<128xf32> loc(#loc1)
    %16 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%15 : tensor<128xf32>) outs(%12 : tensor<128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":73:0), %out: f32 loc("examples/models.py":73:0)):
      %17 = arith.divf %in, %cst_2 : f32 loc(#loc1)
      linalg.yield %17 : f32 loc(#loc1)
    } -> tensor<128xf32> loc(#loc1)
    return %16, %13 : tensor<128xf32>, tensor<128xf32> loc(#loc1)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
