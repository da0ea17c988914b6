#loc1 = loc("examples/models.py":108:0)
#loc2 = loc("examples/models.py":113:0)
#loc3 = loc("examples/models.py":112:0)
#loc4 = loc("examples/models.py":117:0)
#loc5 = loc("examples/models.py":111:0)
#loc6 = loc("examples/models.py":109:0)
#loc8 = loc("examples/models.py":114:0)
#loc9 = loc("examples/models.py":115:0)
#loc10 = loc("examples/models.py":116:0)
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map5 = affine_map<(d0) -> (d0)>
#map6 = affine_map<(d0, d1) -> (0, d1)>
#map7 = affine_map<(d0, d1) -> (d0, 0)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map9 = affine_map<(d0, d1, d2, d3) -> ()>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @transformer_block(%arg0: tensor<2x64x128xf16> loc("examples/models.py":108:0), %arg1: tensor<4x128xf16> loc("examples/models.py":108:0), %arg2: tensor<128x512xf16> loc("examples/models.py":108:0), %arg3: tensor<128x512xf16> loc("examples/models.py":108:0), %arg4: tensor<512x128xf16> loc("examples/models.py":108:0)) -> tensor<2x64x128xf16> {
    %c1_i64 = arith.constant 1 : i64 loc(#loc1)
    %c0_i64 = arith.constant 0 : i64 loc(#loc)
    %cst = arith.constant 0.000000e+00 : f64 loc(#loc)
    %cst_0 = arith.constant 0.000000e+00 : f32 loc(#loc)
    %cst_1 = arith.constant 0xFF800000 : f32 loc(#loc2)
    %cst_2 = arith.constant 1.000000e+00 : f16 loc(#loc)
    %cst_3 = arith.constant 2.000000e+00 : f16 loc(#loc)
    %cst_4 = arith.constant 5.000000e-01 : f16 loc(#loc)
    %cst_5 = arith.constant dense<0xFC00> : tensor<f16> loc(#loc2)
    %cst_6 = arith.constant dense<true> : tensor<64x64xi1> loc(#loc3)
    %cst_7 = arith.constant 0.044194173824159223 : f64 loc(#loc4)
    %cst_8 = arith.constant 0.17677669529663689 : f64 loc(#loc5)
    %cst_9 = arith.constant 0.088388347648318447 : f64 loc(#loc6)
    %cst_10 = arith.constant 1.000000e-05 : f64 loc(#loc1)
    %cst_11 = arith.constant 1.280000e+02 : f64 loc(#loc)
    %cst_12 = arith.constant 1.280000e+02 : f32 loc(#loc)
    %extracted_slice = tensor.extract_slice %arg1[0, 0] [1, 128] [1, 1] : tensor<4x128xf16> to tensor<1x128xf16> loc(#loc1)
    %collapsed = tensor.collapse_shape %extracted_slice [[0, 1]] : tensor<1x128xf16> into tensor<128xf16> loc(#loc1)
    %extracted_slice_13 = tensor.extract_slice %arg1[1, 0] [1, 128] [1, 1] : tensor<4x128xf16> to tensor<1x128xf16> loc(#loc1)
    %collapsed_14 = tensor.collapse_shape %extracted_slice_13 [[0, 1]] : tensor<1x128xf16> into tensor<128xf16> loc(#loc1)
    %0 = tensor.empty() : tensor<2x64x128xf32> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x64x128xf16>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f16 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.extf %in : f16 to f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x128xf32> loc(#loc1)
    %2 = tensor.empty() : tensor<2x64x128xf64> loc(#loc1)
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<2x64x128xf32>) outs(%2 : tensor<2x64x128xf64>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.extf %in : f32 to f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x128xf64> loc(#loc1)
    %4 = tensor.empty() : tensor<2x64x1xf64> loc(#loc1)
    %5 = linalg.fill ins(%cst : f64) outs(%4 : tensor<2x64x1xf64>) -> tensor<2x64x1xf64> loc(#loc1)
    %6 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%3 : tensor<2x64x128xf64>) outs(%5 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.addf %in, %out : f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x1xf64> loc(#loc1)
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<2x64x1xf64>) outs(%4 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.divf %in, %cst_11 : f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x1xf64> loc(#loc1)
    %8 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%3, %7 : tensor<2x64x128xf64>, tensor<2x64x1xf64>) outs(%2 : tensor<2x64x128xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %in_44: f64 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.subf %in, %in_44 : f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x128xf64> loc(#loc1)
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %8 : tensor<2x64x128xf64>, tensor<2x64x128xf64>) outs(%2 : tensor<2x64x128xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %in_44: f64 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.mulf %in, %in_44 : f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x128xf64> loc(#loc1)
    %10 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%9 : tensor<2x64x128xf64>) outs(%5 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.addf %in, %out : f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x1xf64> loc(#loc1)
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%10 : tensor<2x64x1xf64>) outs(%4 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %out: f64 loc("examples/models.py":108:0)):
      %106 = arith.divf %in, %cst_11 : f64 loc(#loc1)
      linalg.yield %106 : f64 loc(#loc1)
    } -> tensor<2x64x1xf64> loc(#loc1)
    %12 = tensor.empty() : tensor<2x64x1xf32> loc(#loc1)
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11 : tensor<2x64x1xf64>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f64 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.truncf %in : f64 to f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x1xf32> loc(#loc1)
    %14 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<2x64x1xf32>) -> tensor<2x64x1xf32> loc(#loc1)
    %15 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1 : tensor<2x64x128xf32>) outs(%14 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.addf %in, %out : f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x1xf32> loc(#loc1)
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15 : tensor<2x64x1xf32>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.divf %in, %cst_12 : f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x1xf32> loc(#loc1)
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<2x64x1xf32>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.truncf %cst_10 : f64 to f32 loc(#loc1)
      %107 = arith.addf %in, %106 : f32 loc(#loc1)
      linalg.yield %107 : f32 loc(#loc1)
    } -> tensor<2x64x1xf32> loc(#loc1)
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17 : tensor<2x64x1xf32>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = math.rsqrt %in : f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x1xf32> loc(#loc1)
    %19 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %16 : tensor<2x64x128xf32>, tensor<2x64x1xf32>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %in_44: f32 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.subf %in, %in_44 : f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x128xf32> loc(#loc1)
    %20 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %18 : tensor<2x64x128xf32>, tensor<2x64x1xf32>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %in_44: f32 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.mulf %in, %in_44 : f32 loc(#loc1)
      linalg.yield %106 : f32 loc(#loc1)
    } -> tensor<2x64x128xf32> loc(#loc1)
    %21 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20, %collapsed : tensor<2x64x128xf32>, tensor<128xf16>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %in_44: f16 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.extf %in_44 : f16 to f32 loc(#loc1)
      %107 = arith.mulf %in, %106 : f32 loc(#loc1)
      linalg.yield %107 : f32 loc(#loc1)
    } -> tensor<2x64x128xf32> loc(#loc1)
    %22 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%21, %collapsed_14 : tensor<2x64x128xf32>, tensor<128xf16>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %in_44: f16 loc("examples/models.py":108:0), %out: f32 loc("examples/models.py":108:0)):
      %106 = arith.extf %in_44 : f16 to f32 loc(#loc1)
      %107 = arith.addf %in, %106 : f32 loc(#loc1)
      linalg.yield %107 : f32 loc(#loc1)
    } -> tensor<2x64x128xf32> loc(#loc1)
    %23 = tensor.empty() : tensor<2x64x128xf16> loc(#loc1)
    %24 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22 : tensor<2x64x128xf32>) outs(%23 : tensor<2x64x128xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":108:0), %out: f16 loc("examples/models.py":108:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc1)
      linalg.yield %106 : f16 loc(#loc1)
    } -> tensor<2x64x128xf16> loc(#loc1)
    %extracted_slice_15 = tensor.extract_slice %arg2[0, 0] [128, 384] [1, 1] : tensor<128x512xf16> to tensor<128x384xf16> loc(#loc6)
    %collapsed_16 = tensor.collapse_shape %24 [[0, 1], [2]] : tensor<2x64x128xf16> into tensor<128x128xf16> loc(#loc6)
    %25 = tensor.empty() : tensor<128x384xf32> loc(#loc6)
    %26 = linalg.fill ins(%cst_0 : f32) outs(%25 : tensor<128x384xf32>) -> tensor<128x384xf32> loc(#loc6)
    %27 = linalg.matmul ins(%collapsed_16, %extracted_slice_15 : tensor<128x128xf16>, tensor<128x384xf16>) outs(%26 : tensor<128x384xf32>) -> tensor<128x384xf32> loc(#loc6)
    %28 = tensor.empty() : tensor<128x384xf16> loc(#loc6)
    %29 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%27 : tensor<128x384xf32>) outs(%28 : tensor<128x384xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":109:0), %out: f16 loc("examples/models.py":109:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc6)
      linalg.yield %106 : f16 loc(#loc6)
    } -> tensor<128x384xf16> loc(#loc6)
    %expanded = tensor.expand_shape %29 [[0, 1], [2]] output_shape [2, 64, 384] : tensor<128x384xf16> into tensor<2x64x384xf16> loc(#loc6)
    %30 = tensor.empty() : tensor<2x64x384xf16> loc(#loc6)
    %31 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<2x64x384xf16>) outs(%30 : tensor<2x64x384xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":109:0), %out: f16 loc("examples/models.py":109:0)):
      %106 = arith.truncf %cst_9 : f64 to f16 loc(#loc6)
      %107 = arith.mulf %in, %106 : f16 loc(#loc6)
      linalg.yield %107 : f16 loc(#loc6)
    } -> tensor<2x64x384xf16> loc(#loc6)
    %expanded_17 = tensor.expand_shape %31 [[0], [1], [2, 3, 4]] output_shape [2, 64, 3, 4, 32] : tensor<2x64x384xf16> into tensor<2x64x3x4x32xf16> loc(#loc7)
    %32 = tensor.empty() : tensor<3x2x4x64x32xf16> loc(#loc7)
    %transposed = linalg.transpose ins(%expanded_17 : tensor<2x64x3x4x32xf16>) outs(%32 : tensor<3x2x4x64x32xf16>) permutation = [2, 0, 3, 1, 4]  loc(#loc7)
    %extracted_slice_18 = tensor.extract_slice %transposed[0, 0, 0, 0, 0] [1, 2, 4, 64, 32] [1, 1, 1, 1, 1] : tensor<3x2x4x64x32xf16> to tensor<1x2x4x64x32xf16> loc(#loc7)
    %extracted_slice_19 = tensor.extract_slice %transposed[1, 0, 0, 0, 0] [1, 2, 4, 64, 32] [1, 1, 1, 1, 1] : tensor<3x2x4x64x32xf16> to tensor<1x2x4x64x32xf16> loc(#loc7)
    %extracted_slice_20 = tensor.extract_slice %transposed[2, 0, 0, 0, 0] [1, 2, 4, 64, 32] [1, 1, 1, 1, 1] : tensor<3x2x4x64x32xf16> to tensor<1x2x4x64x32xf16> loc(#loc7)
    %collapsed_21 = tensor.collapse_shape %extracted_slice_19 [[0, 1], [2], [3], [4]] : tensor<1x2x4x64x32xf16> into tensor<2x4x64x32xf16> loc(#loc7)
    %33 = tensor.empty() : tensor<2x4x32x64xf16> loc(#loc5)
    %transposed_22 = linalg.transpose ins(%collapsed_21 : tensor<2x4x64x32xf16>) outs(%33 : tensor<2x4x32x64xf16>) permutation = [0, 1, 3, 2]  loc(#loc5)
    %collapsed_23 = tensor.collapse_shape %extracted_slice_18 [[0, 1, 2], [3], [4]] : tensor<1x2x4x64x32xf16> into tensor<8x64x32xf16> loc(#loc5)
    %collapsed_24 = tensor.collapse_shape %transposed_22 [[0, 1], [2], [3]] : tensor<2x4x32x64xf16> into tensor<8x32x64xf16> loc(#loc5)
    %34 = tensor.empty() : tensor<8x64x64xf32> loc(#loc5)
    %35 = linalg.fill ins(%cst_0 : f32) outs(%34 : tensor<8x64x64xf32>) -> tensor<8x64x64xf32> loc(#loc5)
    %36 = linalg.batch_matmul ins(%collapsed_23, %collapsed_24 : tensor<8x64x32xf16>, tensor<8x32x64xf16>) outs(%35 : tensor<8x64x64xf32>) -> tensor<8x64x64xf32> loc(#loc5)
    %37 = tensor.empty() : tensor<8x64x64xf16> loc(#loc5)
    %38 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%36 : tensor<8x64x64xf32>) outs(%37 : tensor<8x64x64xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":111:0), %out: f16 loc("examples/models.py":111:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc5)
      linalg.yield %106 : f16 loc(#loc5)
    } -> tensor<8x64x64xf16> loc(#loc5)
    %expanded_25 = tensor.expand_shape %38 [[0, 1], [2], [3]] output_shape [2, 4, 64, 64] : tensor<8x64x64xf16> into tensor<2x4x64x64xf16> loc(#loc5)
    %39 = tensor.empty() : tensor<2x4x64x64xf16> loc(#loc5)
    %40 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_25 : tensor<2x4x64x64xf16>) outs(%39 : tensor<2x4x64x64xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":111:0), %out: f16 loc("examples/models.py":111:0)):
      %106 = arith.truncf %cst_8 : f64 to f16 loc(#loc5)
      %107 = arith.mulf %in, %106 : f16 loc(#loc5)
      linalg.yield %107 : f16 loc(#loc5)
    } -> tensor<2x4x64x64xf16> loc(#loc5)
    %41 = tensor.empty() : tensor<64xi64> loc(#loc3)
    %42 = linalg.generic {indexing_maps = [#map5], iterator_types = ["parallel"]} outs(%41 : tensor<64xi64>) {
    ^bb0(%out: i64 loc("examples/models.py":112:0)):
      %106 = linalg.index 0 : index loc(#loc3)
      %107 = arith.index_cast %106 : index to i64 loc(#loc3)
      linalg.yield %107 : i64 loc(#loc3)
    } -> tensor<64xi64> loc(#loc3)
    %expanded_26 = tensor.expand_shape %42 [[0, 1]] output_shape [1, 64] : tensor<64xi64> into tensor<1x64xi64> loc(#loc3)
    %expanded_27 = tensor.expand_shape %42 [[0, 1]] output_shape [64, 1] : tensor<64xi64> into tensor<64x1xi64> loc(#loc3)
    %43 = tensor.empty() : tensor<64x64xi64> loc(#loc3)
    %44 = linalg.generic {indexing_maps = [#map6, #map7, #map3], iterator_types = ["parallel", "parallel"]} ins(%expanded_26, %expanded_27 : tensor<1x64xi64>, tensor<64x1xi64>) outs(%43 : tensor<64x64xi64>) {
    ^bb0(%in: i64 loc("examples/models.py":112:0), %in_44: i64 loc("examples/models.py":112:0), %out: i64 loc("examples/models.py":112:0)):
      %106 = arith.subi %in, %in_44 : i64 loc(#loc3)
      linalg.yield %106 : i64 loc(#loc3)
    } -> tensor<64x64xi64> loc(#loc3)
    %45 = tensor.empty() : tensor<64x64xi1> loc(#loc3)
    %46 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%44 : tensor<64x64xi64>) outs(%45 : tensor<64x64xi1>) {
    ^bb0(%in: i64 loc("examples/models.py":112:0), %out: i1 loc("examples/models.py":112:0)):
      %106 = arith.cmpi sge, %in, %c1_i64 : i64 loc(#loc3)
      linalg.yield %106 : i1 loc(#loc3)
    } -> tensor<64x64xi1> loc(#loc3)
    %47 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%46, %cst_6 : tensor<64x64xi1>, tensor<64x64xi1>) outs(%45 : tensor<64x64xi1>) {
    ^bb0(%in: i1 loc("examples/models.py":112:0), %in_44: i1 loc("examples/models.py":112:0), %out: i1 loc("examples/models.py":112:0)):
      %106 = arith.andi %in, %in_44 : i1 loc(#loc3)
      linalg.yield %106 : i1 loc(#loc3)
    } -> tensor<64x64xi1> loc(#loc3)
    %48 = linalg.generic {indexing_maps = [#map8, #map9, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%47, %cst_5, %40 : tensor<64x64xi1>, tensor<f16>, tensor<2x4x64x64xf16>) outs(%39 : tensor<2x4x64x64xf16>) {
    ^bb0(%in: i1 loc("examples/models.py":112:0), %in_44: f16 loc("examples/models.py":113:0), %in_45: f16 loc("examples/models.py":111:0), %out: f16 loc("examples/models.py":113:0)):
      %106 = arith.select %in, %in_44, %in_45 : f16 loc(#loc2)
      linalg.yield %106 : f16 loc(#loc2)
    } -> tensor<2x4x64x64xf16> loc(#loc2)
    %49 = tensor.empty() : tensor<2x4x64x64xf32> loc(#loc2)
    %50 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%48 : tensor<2x4x64x64xf16>) outs(%49 : tensor<2x4x64x64xf32>) {
    ^bb0(%in: f16 loc("examples/models.py":113:0), %out: f32 loc("examples/models.py":113:0)):
      %106 = arith.extf %in : f16 to f32 loc(#loc2)
      linalg.yield %106 : f32 loc(#loc2)
    } -> tensor<2x4x64x64xf32> loc(#loc2)
    %51 = tensor.empty() : tensor<2x4x64xi64> loc(#loc2)
    %52 = linalg.fill ins(%c0_i64 : i64) outs(%51 : tensor<2x4x64xi64>) -> tensor<2x4x64xi64> loc(#loc2)
    %53 = tensor.empty() : tensor<2x4x64xf32> loc(#loc2)
    %54 = linalg.fill ins(%cst_1 : f32) outs(%53 : tensor<2x4x64xf32>) -> tensor<2x4x64xf32> loc(#loc2)
    %55:2 = linalg.generic {indexing_maps = [#map4, #map10, #map10], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%50 : tensor<2x4x64x64xf32>) outs(%54, %52 : tensor<2x4x64xf32>, tensor<2x4x64xi64>) {
    ^bb0(%in: f32 loc("examples/models.py":113:0), %out: f32 loc("examples/models.py":113:0), %out_44: i64 loc("examples/models.py":113:0)):
      %106 = linalg.index 3 : index loc(#loc2)
      %107 = arith.index_cast %106 : index to i64 loc(#loc2)
      %108 = arith.maximumf %in, %out : f32 loc(#loc2)
      %109 = arith.cmpf ogt, %in, %out : f32 loc(#loc2)
      %110 = arith.select %109, %107, %out_44 : i64 loc(#loc2)
      linalg.yield %108, %110 : f32, i64 loc(#loc2)
    } -> (tensor<2x4x64xf32>, tensor<2x4x64xi64>) loc(#loc2)
    %expanded_28 = tensor.expand_shape %55#0 [[0], [1], [2, 3]] output_shape [2, 4, 64, 1] : tensor<2x4x64xf32> into tensor<2x4x64x1xf32> loc(#loc2)
    %56 = linalg.generic {indexing_maps = [#map4, #map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%50, %expanded_28 : tensor<2x4x64x64xf32>, tensor<2x4x64x1xf32>) outs(%49 : tensor<2x4x64x64xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":113:0), %in_44: f32 loc("examples/models.py":113:0), %out: f32 loc("examples/models.py":113:0)):
      %106 = arith.subf %in, %in_44 : f32 loc(#loc2)
      linalg.yield %106 : f32 loc(#loc2)
    } -> tensor<2x4x64x64xf32> loc(#loc2)
    %57 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%56 : tensor<2x4x64x64xf32>) outs(%49 : tensor<2x4x64x64xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":113:0), %out: f32 loc("examples/models.py":113:0)):
      %106 = math.exp %in : f32 loc(#loc2)
      linalg.yield %106 : f32 loc(#loc2)
    } -> tensor<2x4x64x64xf32> loc(#loc2)
    %58 = tensor.empty() : tensor<2x4x64x1xf32> loc(#loc2)
    %59 = linalg.fill ins(%cst_0 : f32) outs(%58 : tensor<2x4x64x1xf32>) -> tensor<2x4x64x1xf32> loc(#loc2)
    %60 = linalg.generic {indexing_maps = [#map4, #map11], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%57 : tensor<2x4x64x64xf32>) outs(%59 : tensor<2x4x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":113:0), %out: f32 loc("examples/models.py":113:0)):
      %106 = arith.addf %in, %out : f32 loc(#loc2)
      linalg.yield %106 : f32 loc(#loc2)
    } -> tensor<2x4x64x1xf32> loc(#loc2)
    %61 = linalg.generic {indexing_maps = [#map4, #map11, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%57, %60 : tensor<2x4x64x64xf32>, tensor<2x4x64x1xf32>) outs(%49 : tensor<2x4x64x64xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":113:0), %in_44: f32 loc("examples/models.py":113:0), %out: f32 loc("examples/models.py":113:0)):
      %106 = arith.divf %in, %in_44 : f32 loc(#loc2)
      linalg.yield %106 : f32 loc(#loc2)
    } -> tensor<2x4x64x64xf32> loc(#loc2)
    %62 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%61 : tensor<2x4x64x64xf32>) outs(%39 : tensor<2x4x64x64xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":113:0), %out: f16 loc("examples/models.py":113:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc2)
      linalg.yield %106 : f16 loc(#loc2)
    } -> tensor<2x4x64x64xf16> loc(#loc2)
    %collapsed_29 = tensor.collapse_shape %62 [[0, 1], [2], [3]] : tensor<2x4x64x64xf16> into tensor<8x64x64xf16> loc(#loc8)
    %collapsed_30 = tensor.collapse_shape %extracted_slice_20 [[0, 1, 2], [3], [4]] : tensor<1x2x4x64x32xf16> into tensor<8x64x32xf16> loc(#loc8)
    %63 = tensor.empty() : tensor<8x64x32xf32> loc(#loc8)
    %64 = linalg.fill ins(%cst_0 : f32) outs(%63 : tensor<8x64x32xf32>) -> tensor<8x64x32xf32> loc(#loc8)
    %65 = linalg.batch_matmul ins(%collapsed_29, %collapsed_30 : tensor<8x64x64xf16>, tensor<8x64x32xf16>) outs(%64 : tensor<8x64x32xf32>) -> tensor<8x64x32xf32> loc(#loc8)
    %66 = tensor.empty() : tensor<8x64x32xf16> loc(#loc8)
    %67 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%65 : tensor<8x64x32xf32>) outs(%66 : tensor<8x64x32xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":114:0), %out: f16 loc("examples/models.py":114:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc8)
      linalg.yield %106 : f16 loc(#loc8)
    } -> tensor<8x64x32xf16> loc(#loc8)
    %expanded_31 = tensor.expand_shape %67 [[0, 1], [2], [3]] output_shape [2, 4, 64, 32] : tensor<8x64x32xf16> into tensor<2x4x64x32xf16> loc(#loc8)
    %68 = tensor.empty() : tensor<2x64x4x32xf16> loc(#loc8)
    %transposed_32 = linalg.transpose ins(%expanded_31 : tensor<2x4x64x32xf16>) outs(%68 : tensor<2x64x4x32xf16>) permutation = [0, 2, 1, 3]  loc(#loc8)
    %extracted_slice_33 = tensor.extract_slice %arg2[0, 384] [128, 128] [1, 1] : tensor<128x512xf16> to tensor<128x128xf16> loc(#loc9)
    %collapsed_34 = tensor.collapse_shape %transposed_32 [[0, 1], [2, 3]] : tensor<2x64x4x32xf16> into tensor<128x128xf16> loc(#loc9)
    %69 = tensor.empty() : tensor<128x128xf32> loc(#loc9)
    %70 = linalg.fill ins(%cst_0 : f32) outs(%69 : tensor<128x128xf32>) -> tensor<128x128xf32> loc(#loc9)
    %71 = linalg.matmul ins(%collapsed_34, %extracted_slice_33 : tensor<128x128xf16>, tensor<128x128xf16>) outs(%70 : tensor<128x128xf32>) -> tensor<128x128xf32> loc(#loc9)
    %72 = tensor.empty() : tensor<128x128xf16> loc(#loc9)
    %73 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%71 : tensor<128x128xf32>) outs(%72 : tensor<128x128xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":115:0), %out: f16 loc("examples/models.py":115:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc9)
      linalg.yield %106 : f16 loc(#loc9)
    } -> tensor<128x128xf16> loc(#loc9)
    %expanded_35 = tensor.expand_shape %73 [[0, 1], [2]] output_shape [2, 64, 128] : tensor<128x128xf16> into tensor<2x64x128xf16> loc(#loc9)
    %74 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_35 : tensor<2x64x128xf16>) outs(%23 : tensor<2x64x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":115:0), %out: f16 loc("examples/models.py":115:0)):
      %106 = arith.truncf %cst_9 : f64 to f16 loc(#loc9)
      %107 = arith.mulf %in, %106 : f16 loc(#loc9)
      linalg.yield %107 : f16 loc(#loc9)
    } -> tensor<2x64x128xf16> loc(#loc9)
    %75 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %74 : tensor<2x64x128xf16>, tensor<2x64x128xf16>) outs(%23 : tensor<2x64x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":108:0), %in_44: f16 loc("examples/models.py":115:0), %out: f16 loc("examples/models.py":115:0)):
      %106 = arith.addf %in, %in_44 : f16 loc(#loc9)
      linalg.yield %106 : f16 loc(#loc9)
    } -> tensor<2x64x128xf16> loc(#loc9)
    %extracted_slice_36 = tensor.extract_slice %arg1[2, 0] [1, 128] [1, 1] : tensor<4x128xf16> to tensor<1x128xf16> loc(#loc10)
    %collapsed_37 = tensor.collapse_shape %extracted_slice_36 [[0, 1]] : tensor<1x128xf16> into tensor<128xf16> loc(#loc10)
    %extracted_slice_38 = tensor.extract_slice %arg1[3, 0] [1, 128] [1, 1] : tensor<4x128xf16> to tensor<1x128xf16> loc(#loc10)
    %collapsed_39 = tensor.collapse_shape %extracted_slice_38 [[0, 1]] : tensor<1x128xf16> into tensor<128xf16> loc(#loc10)
    %76 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%75 : tensor<2x64x128xf16>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f16 loc("examples/models.py":115:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.extf %in : f16 to f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x128xf32> loc(#loc10)
    %77 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76 : tensor<2x64x128xf32>) outs(%2 : tensor<2x64x128xf64>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.extf %in : f32 to f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x128xf64> loc(#loc10)
    %78 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%77 : tensor<2x64x128xf64>) outs(%5 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.addf %in, %out : f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x1xf64> loc(#loc10)
    %79 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%78 : tensor<2x64x1xf64>) outs(%4 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.divf %in, %cst_11 : f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x1xf64> loc(#loc10)
    %80 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%77, %79 : tensor<2x64x128xf64>, tensor<2x64x1xf64>) outs(%2 : tensor<2x64x128xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %in_44: f64 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.subf %in, %in_44 : f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x128xf64> loc(#loc10)
    %81 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%80, %80 : tensor<2x64x128xf64>, tensor<2x64x128xf64>) outs(%2 : tensor<2x64x128xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %in_44: f64 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.mulf %in, %in_44 : f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x128xf64> loc(#loc10)
    %82 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%81 : tensor<2x64x128xf64>) outs(%5 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.addf %in, %out : f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x1xf64> loc(#loc10)
    %83 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%82 : tensor<2x64x1xf64>) outs(%4 : tensor<2x64x1xf64>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %out: f64 loc("examples/models.py":116:0)):
      %106 = arith.divf %in, %cst_11 : f64 loc(#loc10)
      linalg.yield %106 : f64 loc(#loc10)
    } -> tensor<2x64x1xf64> loc(#loc10)
    %84 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%83 : tensor<2x64x1xf64>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f64 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.truncf %in : f64 to f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x1xf32> loc(#loc10)
    %85 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%76 : tensor<2x64x128xf32>) outs(%14 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.addf %in, %out : f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x1xf32> loc(#loc10)
    %86 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%85 : tensor<2x64x1xf32>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.divf %in, %cst_12 : f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x1xf32> loc(#loc10)
    %87 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%84 : tensor<2x64x1xf32>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.truncf %cst_10 : f64 to f32 loc(#loc10)
      %107 = arith.addf %in, %106 : f32 loc(#loc10)
      linalg.yield %107 : f32 loc(#loc10)
    } -> tensor<2x64x1xf32> loc(#loc10)
    %88 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%87 : tensor<2x64x1xf32>) outs(%12 : tensor<2x64x1xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = math.rsqrt %in : f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x1xf32> loc(#loc10)
    %89 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76, %86 : tensor<2x64x128xf32>, tensor<2x64x1xf32>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %in_44: f32 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.subf %in, %in_44 : f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x128xf32> loc(#loc10)
    %90 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%89, %88 : tensor<2x64x128xf32>, tensor<2x64x1xf32>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %in_44: f32 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.mulf %in, %in_44 : f32 loc(#loc10)
      linalg.yield %106 : f32 loc(#loc10)
    } -> tensor<2x64x128xf32> loc(#loc10)
    %91 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%90, %collapsed_37 : tensor<2x64x128xf32>, tensor<128xf16>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %in_44: f16 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.extf %in_44 : f16 to f32 loc(#loc10)
      %107 = arith.mulf %in, %106 : f32 loc(#loc10)
      linalg.yield %107 : f32 loc(#loc10)
    } -> tensor<2x64x128xf32> loc(#loc10)
    %92 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%91, %collapsed_39 : tensor<2x64x128xf32>, tensor<128xf16>) outs(%0 : tensor<2x64x128xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %in_44: f16 loc("examples/models.py":116:0), %out: f32 loc("examples/models.py":116:0)):
      %106 = arith.extf %in_44 : f16 to f32 loc(#loc10)
      %107 = arith.addf %in, %106 : f32 loc(#loc10)
      linalg.yield %107 : f32 loc(#loc10)
    } -> tensor<2x64x128xf32> loc(#loc10)
    %93 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%92 : tensor<2x64x128xf32>) outs(%23 : tensor<2x64x128xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":116:0), %out: f16 loc("examples/models.py":116:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc10)
      linalg.yield %106 : f16 loc(#loc10)
    } -> tensor<2x64x128xf16> loc(#loc10)
    %collapsed_40 = tensor.collapse_shape %93 [[0, 1], [2]] : tensor<2x64x128xf16> into tensor<128x128xf16> loc(#loc4)
    %94 = tensor.empty() : tensor<128x512xf32> loc(#loc4)
    %95 = linalg.fill ins(%cst_0 : f32) outs(%94 : tensor<128x512xf32>) -> tensor<128x512xf32> loc(#loc4)
    %96 = linalg.matmul ins(%collapsed_40, %arg3 : tensor<128x128xf16>, tensor<128x512xf16>) outs(%95 : tensor<128x512xf32>) -> tensor<128x512xf32> loc(#loc4)
    %97 = tensor.empty() : tensor<128x512xf16> loc(#loc4)
    %98 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%96 : tensor<128x512xf32>) outs(%97 : tensor<128x512xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":117:0), %out: f16 loc("examples/models.py":117:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc4)
      linalg.yield %106 : f16 loc(#loc4)
    } -> tensor<128x512xf16> loc(#loc4)
    %expanded_41 = tensor.expand_shape %98 [[0, 1], [2]] output_shape [2, 64, 512] : tensor<128x512xf16> into tensor<2x64x512xf16> loc(#loc4)
    %99 = tensor.empty() : tensor<2x64x512xf16> loc(#loc4)
    %100 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_41 : tensor<2x64x512xf16>) outs(%99 : tensor<2x64x512xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":117:0), %out: f16 loc("examples/models.py":117:0)):
      %106 = arith.truncf %cst_9 : f64 to f16 loc(#loc4)
      %107 = arith.mulf %in, %106 : f16 loc(#loc4)
      linalg.yield %107 : f16 loc(#loc4)
    } -> tensor<2x64x512xf16> loc(#loc4)
    %101 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%100 : tensor<2x64x512xf16>) outs(%99 : tensor<2x64x512xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":117:0), %out: f16 loc("examples/models.py":117:0)):
      %106 = math.sqrt %cst_3 : f16 loc(#loc4)
      %107 = arith.divf %in, %106 : f16 loc(#loc4)
      %108 = math.erf %107 : f16 loc(#loc4)
      %109 = arith.addf %108, %cst_2 : f16 loc(#loc4)
      %110 = arith.mulf %109, %cst_4 : f16 loc(#loc4)
      %111 = arith.mulf %in, %110 : f16 loc(#loc4)
      linalg.yield %111 : f16 loc(#loc4)
    } -> tensor<2x64x512xf16> loc(#loc4)
    %collapsed_42 = tensor.collapse_shape %101 [[0, 1], [2]] : tensor<2x64x512xf16> into tensor<128x512xf16> loc(#loc4)
    %102 = linalg.matmul ins(%collapsed_42, %arg4 : tensor<128x512xf16>, tensor<512x128xf16>) outs(%70 : tensor<128x128xf32>) -> tensor<128x128xf32> loc(#loc4)
    %103 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%102 : tensor<128x128xf32>) outs(%72 : tensor<128x128xf16>) {
    ^bb0(%in: f32 loc("examples/models.py":117:0), %out: f16 loc("examples/models.py":117:0)):
      %106 = arith.truncf %in : f32 to f16 loc(#loc4)
      linalg.yield %106 : f16 loc(#loc4)
    } -> tensor<128x128xf16> loc(#loc4)
    %expanded_43 = tensor.expand_shape %103 [[0, 1], [2]] output_shape [2, 64, 128] : tensor<128x128xf16> into tensor<2x64x128xf16> loc(#loc4)
    %104 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_43 : tensor<2x64x128xf16>) outs(%23 : tensor<2x64x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":117:0), %out: f16 loc("examples/models.py":117:0)):
      %106 = arith.truncf %cst_7 : f64 to f16 loc(#loc4)
      %107 = arith.mulf %in, %106 : f16 loc(#loc4)
      linalg.yield %107 : f16 loc(#loc4)
    } -> tensor<2x64x128xf16> loc(#loc4)
    %105 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%75, %104 : tensor<2x64x128xf16>, tensor<2x64x128xf16>) outs(%23 : tensor<2x64x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":115:0), %in_44: f16 loc("examples/models.py":117:0), %out: f16 loc("examples/models.py":117:0)):
      %106 = arith.addf %in, %in_44 : f16 loc(#loc4)
      linalg.yield %106 : f16 loc(#loc4)
    } -> tensor<2x64x128xf16> loc(#loc4)
    return %105 : tensor<2x64x128xf16> loc(#loc4)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
#loc7 = loc("examples/models.py":110:0)
