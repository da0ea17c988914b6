#loc1 = loc("examples/models.py":68:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#map2 = affine_map<(d0, d1) -> (d0, 0)>
#map3 = affine_map<(d0) -> (d0)>
#map4 = affine_map<(d0) -> ()>
#map5 = affine_map<() -> ()>
module {
  func.func @cross_entropy(%arg0: tensor<1024x32000xf32> loc("examples/models.py":68:0), %arg1: tensor<1024xi64> loc("examples/models.py":68:0)) -> tensor<f32> {
    %c-100_i64 = arith.constant -100 : i64 loc(#loc1)
    %c0_i64 = arith.constant 0 : i64 loc(#loc)
    %cst = arith.constant 0xFF800000 : f32 loc(#loc1)
    %c32000 = arith.constant 32000 : index loc(#loc)
    %cst_0 = arith.constant 0.000000e+00 : f32 loc(#loc)
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<f32> loc(#loc1)
    %cst_2 = arith.constant dense<0> : tensor<i64> loc(#loc1)
    %0 = tensor.empty() : tensor<1024xi64> loc(#loc1)
    %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<1024xi64>) -> tensor<1024xi64> loc(#loc1)
    %2 = tensor.empty() : tensor<1024xf32> loc(#loc1)
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<1024xf32>) -> tensor<1024xf32> loc(#loc1)
    %4:2 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<1024x32000xf32>) outs(%3, %1 : tensor<1024xf32>, tensor<1024xi64>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0), %out_4: i64 loc("examples/models.py":68:0)):
      %27 = linalg.index 1 : index loc(#loc1)
      %28 = arith.index_cast %27 : index to i64 loc(#loc1)
      %29 = arith.maximumf %in, %out : f32 loc(#loc1)
      %30 = arith.cmpf ogt, %in, %out : f32 loc(#loc1)
      %31 = arith.select %30, %28, %out_4 : i64 loc(#loc1)
      linalg.yield %29, %31 : f32, i64 loc(#loc1)
    } -> (tensor<1024xf32>, tensor<1024xi64>) loc(#loc1)
    %expanded = tensor.expand_shape %4#0 [[0, 1]] output_shape [1024, 1] : tensor<1024xf32> into tensor<1024x1xf32> loc(#loc1)
    %5 = tensor.empty() : tensor<1024x32000xf32> loc(#loc1)
    %6 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %expanded : tensor<1024x32000xf32>, tensor<1024x1xf32>) outs(%5 : tensor<1024x32000xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %in_4: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.subf %in, %in_4 : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024x32000xf32> loc(#loc1)
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<1024x32000xf32>) outs(%5 : tensor<1024x32000xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = math.exp %in : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024x32000xf32> loc(#loc1)
    %8 = tensor.empty() : tensor<1024x1xf32> loc(#loc1)
    %9 = linalg.fill ins(%cst_0 : f32) outs(%8 : tensor<1024x1xf32>) -> tensor<1024x1xf32> loc(#loc1)
    %10 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%7 : tensor<1024x32000xf32>) outs(%9 : tensor<1024x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.addf %in, %out : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024x1xf32> loc(#loc1)
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<1024x1xf32>) outs(%8 : tensor<1024x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = math.log %in : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024x1xf32> loc(#loc1)
    %12 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %11 : tensor<1024x32000xf32>, tensor<1024x1xf32>) outs(%5 : tensor<1024x32000xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %in_4: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.subf %in, %in_4 : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024x32000xf32> loc(#loc1)
    %13 = tensor.empty() : tensor<1024xi1> loc(#loc1)
    %14 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%arg1 : tensor<1024xi64>) outs(%13 : tensor<1024xi1>) {
    ^bb0(%in: i64 loc("examples/models.py":68:0), %out: i1 loc("examples/models.py":68:0)):
      %27 = arith.cmpi ne, %in, %c-100_i64 : i64 loc(#loc1)
      linalg.yield %27 : i1 loc(#loc1)
    } -> tensor<1024xi1> loc(#loc1)
    %15 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel"]} ins(%14, %arg1, %cst_2 : tensor<1024xi1>, tensor<1024xi64>, tensor<i64>) outs(%0 : tensor<1024xi64>) {
    ^bb0(%in: i1 loc("examples/models.py":68:0), %in_4: i64 loc("examples/models.py":68:0), %in_5: i64 loc("examples/models.py":68:0), %out: i64 loc("examples/models.py":68:0)):
      %27 = arith.select %in, %in_4, %in_5 : i64 loc(#loc1)
      linalg.yield %27 : i64 loc(#loc1)
    } -> tensor<1024xi64> loc(#loc1)
    %expanded_3 = tensor.expand_shape %15 [[0, 1]] output_shape [1024, 1] : tensor<1024xi64> into tensor<1024x1xi64> loc(#loc1)
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%expanded_3 : tensor<1024x1xi64>) outs(%9 : tensor<1024x1xf32>) {
    ^bb0(%in: i64 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = linalg.index 0 : index loc(#loc1)
      %28 = arith.index_cast %in : i64 to index loc(#loc1)
      %29 = arith.cmpi slt, %28, %c32000 : index loc(#loc1)
      cf.assert %29, "index must be smaller than dim size" loc(#loc1)
      %30 = arith.cmpi sge, %in, %c0_i64 : i64 loc(#loc1)
      cf.assert %30, "index must be larger or equal to 0" loc(#loc1)
      %extracted = tensor.extract %12[%27, %28] : tensor<1024x32000xf32> loc(#loc1)
      linalg.yield %extracted : f32 loc(#loc1)
    } -> tensor<1024x1xf32> loc(#loc1)
    %collapsed = tensor.collapse_shape %16 [[0, 1]] : tensor<1024x1xf32> into tensor<1024xf32> loc(#loc1)
    %17 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%collapsed : tensor<1024xf32>) outs(%2 : tensor<1024xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.negf %in : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024xf32> loc(#loc1)
    %18 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel"]} ins(%14, %17, %cst_1 : tensor<1024xi1>, tensor<1024xf32>, tensor<f32>) outs(%2 : tensor<1024xf32>) {
    ^bb0(%in: i1 loc("examples/models.py":68:0), %in_4: f32 loc("examples/models.py":68:0), %in_5: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.select %in, %in_4, %in_5 : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<1024xf32> loc(#loc1)
    %19 = tensor.empty() : tensor<i64> loc(#loc1)
    %20 = linalg.fill ins(%c0_i64 : i64) outs(%19 : tensor<i64>) -> tensor<i64> loc(#loc1)
    %21 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["reduction"]} ins(%14 : tensor<1024xi1>) outs(%20 : tensor<i64>) {
    ^bb0(%in: i1 loc("examples/models.py":68:0), %out: i64 loc("examples/models.py":68:0)):
      %27 = arith.extui %in : i1 to i64 loc(#loc1)
      %28 = arith.addi %27, %out : i64 loc(#loc1)
      linalg.yield %28 : i64 loc(#loc1)
    } -> tensor<i64> loc(#loc1)
    %22 = tensor.empty() : tensor<f32> loc(#loc1)
    %23 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = []} ins(%21 : tensor<i64>) outs(%22 : tensor<f32>) {
    ^bb0(%in: i64 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.sitofp %in : i64 to f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    %24 = linalg.fill ins(%cst_0 : f32) outs(%22 : tensor<f32>) -> tensor<f32> loc(#loc1)
    %25 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["reduction"]} ins(%18 : tensor<1024xf32>) outs(%24 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.addf %in, %out : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    %26 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = []} ins(%25, %23 : tensor<f32>, tensor<f32>) outs(%22 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":68:0), %in_4: f32 loc("examples/models.py":68:0), %out: f32 loc("examples/models.py":68:0)):
      %27 = arith.divf %in, %in_4 : f32 loc(#loc1)
      linalg.yield %27 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    return %26 : tensor<f32> loc(#loc1)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
