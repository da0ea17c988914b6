#loc1 = loc("examples/models.py":56:0)
#loc2 = loc("examples/models.py":57:0)
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
module {
  func.func @rotary(%arg0: tensor<8x32x1024x128xf16> loc("examples/models.py":56:0), %arg1: tensor<1024x128xf16> loc("examples/models.py":56:0), %arg2: tensor<1024x128xf16> loc("examples/models.py":56:0)) -> tensor<8x32x1024x128xf16> {
    %extracted_slice = tensor.extract_slice %arg0[0, 0, 0, 64] [8, 32, 1024, 64] [1, 1, 1, 1] : tensor<8x32x1024x128xf16> to tensor<8x32x1024x64xf16> loc(#loc1)
    %0 = tensor.empty() : tensor<8x32x1024x64xf16> loc(#loc1)
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice : tensor<8x32x1024x64xf16>) outs(%0 : tensor<8x32x1024x64xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":56:0), %out: f16 loc("examples/models.py":56:0)):
      %6 = arith.negf %in : f16 loc(#loc1)
      linalg.yield %6 : f16 loc(#loc1)
    } -> tensor<8x32x1024x64xf16> loc(#loc1)
    %extracted_slice_0 = tensor.extract_slice %arg0[0, 0, 0, 0] [8, 32, 1024, 64] [1, 1, 1, 1] : tensor<8x32x1024x128xf16> to tensor<8x32x1024x64xf16> loc(#loc1)
    %concat = tensor.concat dim(3) %1, %extracted_slice_0 : (tensor<8x32x1024x64xf16>, tensor<8x32x1024x64xf16>) -> tensor<8x32x1024x128xf16> loc(#loc1)
    %2 = tensor.empty() : tensor<8x32x1024x128xf16> loc(#loc2)
    %3 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0, %arg1 : tensor<8x32x1024x128xf16>, tensor<1024x128xf16>) outs(%2 : tensor<8x32x1024x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":56:0), %in_1: f16 loc("examples/models.py":57:0), %out: f16 loc("examples/models.py":57:0)):
      %6 = arith.mulf %in, %in_1 : f16 loc(#loc2)
      linalg.yield %6 : f16 loc(#loc2)
    } -> tensor<8x32x1024x128xf16> loc(#loc2)
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat, %arg2 : tensor<8x32x1024x128xf16>, tensor<1024x128xf16>) outs(%2 : tensor<8x32x1024x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":56:0), %in_1: f16 loc("examples/models.py":57:0), %out: f16 loc("examples/models.py":57:0)):
      %6 = arith.mulf %in, %in_1 : f16 loc(#loc2)
      linalg.yield %6 : f16 loc(#loc2)
    } -> tensor<8x32x1024x128xf16> loc(#loc2)
    %5 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%3, %4 : tensor<8x32x1024x128xf16>, tensor<8x32x1024x128xf16>) outs(%2 : tensor<8x32x1024x128xf16>) {
    ^bb0(%in: f16 loc("examples/models.py":57:0), %in_1: f16 loc("examples/models.py":57:0), %out: f16 loc("examples/models.py":57:0)):
      %6 = arith.addf %in, %in_1 : f16 loc(#loc2)
      linalg.yield %6 : f16 loc(#loc2)
    } -> tensor<8x32x1024x128xf16> loc(#loc2)
    return %5 : tensor<8x32x1024x128xf16> loc(#loc2)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
