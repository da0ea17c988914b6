#loc1 = loc("examples/models.py":49:0)
#loc2 = loc("examples/models.py":50:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @swiglu(%arg0: tensor<5120x8192xbf16> loc("examples/models.py":49:0)) -> tensor<5120x4096xbf16> {
    %cst = arith.constant 1.000000e+00 : f32 loc(#loc)
    %extracted_slice = tensor.extract_slice %arg0[0, 0] [5120, 4096] [1, 1] : tensor<5120x8192xbf16> to tensor<5120x4096xbf16> loc(#loc1)
    %extracted_slice_0 = tensor.extract_slice %arg0[0, 4096] [5120, 4096] [1, 1] : tensor<5120x8192xbf16> to tensor<5120x4096xbf16> loc(#loc1)
    %0 = tensor.empty() : tensor<5120x4096xf32> loc(#loc2)
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice : tensor<5120x4096xbf16>) outs(%0 : tensor<5120x4096xf32>) {
    ^bb0(%in: bf16 loc("examples/models.py":49:0), %out: f32 loc("examples/models.py":50:0)):
      %7 = arith.extf %in : bf16 to f32 loc(#loc2)
      linalg.yield %7 : f32 loc(#loc2)
    } -> tensor<5120x4096xf32> loc(#loc2)
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<5120x4096xf32>) outs(%0 : tensor<5120x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":50:0), %out: f32 loc("examples/models.py":50:0)):
      %7 = arith.negf %in : f32 loc(#loc2)
      %8 = math.exp %7 : f32 loc(#loc2)
      %9 = arith.addf %8, %cst : f32 loc(#loc2)
      %10 = arith.divf %cst, %9 : f32 loc(#loc2)
      linalg.yield %10 : f32 loc(#loc2)
    } -> tensor<5120x4096xf32> loc(#loc2)
    %3 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %2 : tensor<5120x4096xf32>, tensor<5120x4096xf32>) outs(%0 : tensor<5120x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":50:0), %in_1: f32 loc("examples/models.py":50:0), %out: f32 loc("examples/models.py":50:0)):
      %7 = arith.mulf %in, %in_1 : f32 loc(#loc2)
      linalg.yield %7 : f32 loc(#loc2)
    } -> tensor<5120x4096xf32> loc(#loc2)
    %4 = tensor.empty() : tensor<5120x4096xbf16> loc(#loc2)
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<5120x4096xf32>) outs(%4 : tensor<5120x4096xbf16>) {
    ^bb0(%in: f32 loc("examples/models.py":50:0), %out: bf16 loc("examples/models.py":50:0)):
      %7 = arith.truncf %in : f32 to bf16 loc(#loc2)
      linalg.yield %7 : bf16 loc(#loc2)
    } -> tensor<5120x4096xbf16> loc(#loc2)
    %6 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%5, %extracted_slice_0 : tensor<5120x4096xbf16>, tensor<5120x4096xbf16>) outs(%4 : tensor<5120x4096xbf16>) {
    ^bb0(%in: bf16 loc("examples/models.py":50:0), %in_1: bf16 loc("examples/models.py":49:0), %out: bf16 loc("examples/models.py":50:0)):
      %7 = arith.mulf %in, %in_1 : bf16 loc(#loc2)
      linalg.yield %7 : bf16 loc(#loc2)
    } -> tensor<5120x4096xbf16> loc(#loc2)
    return %6 : tensor<5120x4096xbf16> loc(#loc2)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
