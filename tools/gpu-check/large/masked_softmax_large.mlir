#loc1 = loc("examples/models.py":62:0)
#loc2 = loc("examples/models.py":63:0)
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, 0, 0, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> ()>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @masked_softmax(%arg0: tensor<4x8x1024x1024xf16> loc("examples/models.py":62:0), %arg1: tensor<4x1x1x1024xi1> loc("examples/models.py":62:0)) -> tensor<4x8x1024x1024xf16> {
    %c0_i64 = arith.constant 0 : i64 loc(#loc2)
    %cst = arith.constant 0xFF800000 : f32 loc(#loc2)
    %cst_0 = arith.constant 0.000000e+00 : f32 loc(#loc2)
    %cst_1 = arith.constant dense<0xFC00> : tensor<f16> loc(#loc1)
    %cst_2 = arith.constant 1.250000e-01 : f16 loc(#loc)
    %0 = tensor.empty() : tensor<4x8x1024x1024xf16> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<4x8x1024x1024xf16>) outs(%0 : tensor<4x8x1024x1024xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":62:0), %out: f16 loc("examples/models.py":62:0)):
      %17 = arith.mulf %in, %cst_2 : f16 loc(#loc1)
      linalg.yield %17 : f16 loc(#loc1)
    } -> tensor<4x8x1024x1024xf16> loc(#loc1)
    %2 = linalg.generic {indexing_maps = [#map1, #map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg1, %cst_1, %1 : tensor<4x1x1x1024xi1>, tensor<f16>, tensor<4x8x1024x1024xf16>) outs(%0 : tensor<4x8x1024x1024xf16>) {
    ^bb0(%in: i1 loc("examples/models.py":62:0), %in_3: f16 loc("examples/models.py":62:0), %in_4: f16 loc("examples/models.py":62:0), %out: f16 loc("examples/models.py":62:0)):
      %17 = arith.select %in, %in_3, %in_4 : f16 loc(#loc1)
      linalg.yield %17 : f16 loc(#loc1)
    } -> tensor<4x8x1024x1024xf16> loc(#loc1)
    %3 = tensor.empty() : tensor<4x8x1024x1024xf32> loc(#loc2)
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%2 : tensor<4x8x1024x1024xf16>) outs(%3 : tensor<4x8x1024x1024xf32>) {
    ^bb0(%in: f16 loc("examples/models.py":62:0), %out: f32 loc("examples/models.py":63:0)):
      %17 = arith.extf %in : f16 to f32 loc(#loc2)
      linalg.yield %17 : f32 loc(#loc2)
    } -> tensor<4x8x1024x1024xf32> loc(#loc2)
    %5 = tensor.empty() : tensor<4x8x1024xi64> loc(#loc2)
    %6 = linalg.fill ins(%c0_i64 : i64) outs(%5 : tensor<4x8x1024xi64>) -> tensor<4x8x1024xi64> loc(#loc2)
    %7 = tensor.empty() : tensor<4x8x1024xf32> loc(#loc2)
    %8 = linalg.fill ins(%cst : f32) outs(%7 : tensor<4x8x1024xf32>) -> tensor<4x8x1024xf32> loc(#loc2)
    %9:2 = linalg.generic {indexing_maps = [#map, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%4 : tensor<4x8x1024x1024xf32>) outs(%8, %6 : tensor<4x8x1024xf32>, tensor<4x8x1024xi64>) {
    ^bb0(%in: f32 loc("examples/models.py":63:0), %out: f32 loc("examples/models.py":63:0), %out_3: i64 loc("examples/models.py":63:0)):
      %17 = linalg.index 3 : index loc(#loc2)
      %18 = arith.index_cast %17 : index to i64 loc(#loc2)
      %19 = arith.maximumf %in, %out : f32 loc(#loc2)
      %20 = arith.cmpf ogt, %in, %out : f32 loc(#loc2)
      %21 = arith.select %20, %18, %out_3 : i64 loc(#loc2)
      linalg.yield %19, %21 : f32, i64 loc(#loc2)
    } -> (tensor<4x8x1024xf32>, tensor<4x8x1024xi64>) loc(#loc2)
    %expanded = tensor.expand_shape %9#0 [[0], [1], [2, 3]] output_shape [4, 8, 1024, 1] : tensor<4x8x1024xf32> into tensor<4x8x1024x1xf32> loc(#loc2)
    %10 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%4, %expanded : tensor<4x8x1024x1024xf32>, tensor<4x8x1024x1xf32>) outs(%3 : tensor<4x8x1024x1024xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":63:0), %in_3: f32 loc("examples/models.py":63:0), %out: f32 loc("examples/models.py":63:0)):
      %17 = arith.subf %in, %in_3 : f32 loc(#loc2)
      linalg.yield %17 : f32 loc(#loc2)
    } -> tensor<4x8x1024x1024xf32> loc(#loc2)
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<4x8x1024x1024xf32>) outs(%3 : tensor<4x8x1024x1024xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":63:0), %out: f32 loc("examples/models.py":63:0)):
      %17 = math.exp %in : f32 loc(#loc2)
      linalg.yield %17 : f32 loc(#loc2)
    } -> tensor<4x8x1024x1024xf32> loc(#loc2)
    %12 = tensor.empty() : tensor<4x8x1024x1xf32> loc(#loc2)
    %13 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<4x8x1024x1xf32>) -> tensor<4x8x1024x1xf32> loc(#loc2)
    %14 = linalg.generic {indexing_maps = [#map, #map4], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%11 : tensor<4x8x1024x1024xf32>) outs(%13 : tensor<4x8x1024x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":63:0), %out: f32 loc("examples/models.py":63:0)):
      %17 = arith.addf %in, %out : f32 loc(#loc2)
      linalg.yield %17 : f32 loc(#loc2)
    } -> tensor<4x8x1024x1xf32> loc(#loc2)
    %15 = linalg.generic {indexing_maps = [#map, #map4, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11, %14 : tensor<4x8x1024x1024xf32>, tensor<4x8x1024x1xf32>) outs(%3 : tensor<4x8x1024x1024xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":63:0), %in_3: f32 loc("examples/models.py":63:0), %out: f32 loc("examples/models.py":63:0)):
      %17 = arith.divf %in, %in_3 : f32 loc(#loc2)
      linalg.yield %17 : f32 loc(#loc2)
    } -> tensor<4x8x1024x1024xf32> loc(#loc2)
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%15 : tensor<4x8x1024x1024xf32>) outs(%0 : tensor<4x8x1024x1024xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":63:0), %out: f16 loc("examples/models.py":63:0)):
      %17 = arith.truncf %in : f32 to f16 loc(#loc2)
      linalg.yield %17 : f16 loc(#loc2)
    } -> tensor<4x8x1024x1024xf16> loc(#loc2)
    return %16 : tensor<4x8x1024x1024xf16> loc(#loc2)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
