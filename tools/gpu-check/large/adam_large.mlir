#loc1 = loc("examples/models.py":93:0)
#loc2 = loc("examples/models.py":98:0)
#loc3 = loc("examples/models.py":96:0)
#loc4 = loc("examples/models.py":95:0)
#loc5 = loc("examples/models.py":94:0)
#loc6 = loc("examples/models.py":99:0)
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
#map2 = affine_map<() -> ()>
module {
  func.func @adam(%arg0: tensor<2048x4096xf32> loc("examples/models.py":93:0), %arg1: tensor<2048x4096xf32> loc("examples/models.py":93:0), %arg2: tensor<2048x4096xf32> loc("examples/models.py":93:0), %arg3: tensor<2048x4096xf32> loc("examples/models.py":93:0)) -> (tensor<2048x4096xf32>, tensor<2048x4096xf32>, tensor<2048x4096xf32>) {
    %cst = arith.constant 0.000000e+00 : f32 loc(#loc)
    %cst_0 = arith.constant 1.000000e+00 : f32 loc(#loc)
    %cst_1 = arith.constant 1.000000e-08 : f64 loc(#loc2)
    %cst_2 = arith.constant 0.0099551197902517651 : f64 loc(#loc2)
    %cst_3 = arith.constant 0.65132155989999996 : f64 loc(#loc2)
    %cst_4 = arith.constant 1.000000e-03 : f64 loc(#loc3)
    %cst_5 = arith.constant 0.99899999999999999 : f64 loc(#loc3)
    %cst_6 = arith.constant 1.000000e-01 : f64 loc(#loc4)
    %cst_7 = arith.constant 9.000000e-01 : f64 loc(#loc4)
    %cst_8 = arith.constant 9.9999999999999995E-7 : f64 loc(#loc5)
    %cst_9 = arith.constant 2.000000e+00 : f32 loc(#loc)
    %cst_10 = arith.constant 5.000000e-01 : f32 loc(#loc1)
    %0 = tensor.empty() : tensor<f32> loc(#loc1)
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<f32>) -> tensor<f32> loc(#loc1)
    %2 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%arg1 : tensor<2048x4096xf32>) outs(%1 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":93:0), %out: f32 loc("examples/models.py":93:0)):
      %24 = math.absf %in : f32 loc(#loc1)
      %25 = math.powf %24, %cst_9 : f32 loc(#loc1)
      %26 = arith.addf %25, %out : f32 loc(#loc1)
      linalg.yield %26 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    %3 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%2 : tensor<f32>) outs(%0 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":93:0), %out: f32 loc("examples/models.py":93:0)):
      %24 = math.powf %in, %cst_10 : f32 loc(#loc1)
      linalg.yield %24 : f32 loc(#loc1)
    } -> tensor<f32> loc(#loc1)
    %4 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%3 : tensor<f32>) outs(%0 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":93:0), %out: f32 loc("examples/models.py":94:0)):
      %24 = arith.truncf %cst_8 : f64 to f32 loc(#loc5)
      %25 = arith.addf %in, %24 : f32 loc(#loc5)
      linalg.yield %25 : f32 loc(#loc5)
    } -> tensor<f32> loc(#loc5)
    %5 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%4 : tensor<f32>) outs(%0 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":94:0), %out: f32 loc("examples/models.py":94:0)):
      %24 = arith.cmpf one, %in, %cst : f32 loc(#loc5)
      cf.assert %24, "unimplemented: tensor with zero element" loc(#loc5)
      %25 = arith.divf %cst_0, %in : f32 loc(#loc5)
      linalg.yield %25 : f32 loc(#loc5)
    } -> tensor<f32> loc(#loc5)
    %6 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%5 : tensor<f32>) outs(%0 : tensor<f32>) {
    ^bb0(%in: f32 loc("examples/models.py":94:0), %out: f32 loc("examples/models.py":94:0)):
      %24 = arith.cmpf ugt, %in, %cst_0 : f32 loc(#loc5)
      %25 = arith.select %24, %cst_0, %in : f32 loc(#loc5)
      linalg.yield %25 : f32 loc(#loc5)
    } -> tensor<f32> loc(#loc5)
    %7 = tensor.empty() : tensor<2048x4096xf32> loc(#loc5)
    %8 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1, %6 : tensor<2048x4096xf32>, tensor<f32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":93:0), %in_11: f32 loc("examples/models.py":94:0), %out: f32 loc("examples/models.py":94:0)):
      %24 = arith.mulf %in, %in_11 : f32 loc(#loc5)
      linalg.yield %24 : f32 loc(#loc5)
    } -> tensor<2048x4096xf32> loc(#loc5)
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg2 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":95:0), %out: f32 loc("examples/models.py":95:0)):
      %24 = arith.truncf %cst_7 : f64 to f32 loc(#loc4)
      %25 = arith.mulf %in, %24 : f32 loc(#loc4)
      linalg.yield %25 : f32 loc(#loc4)
    } -> tensor<2048x4096xf32> loc(#loc4)
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":94:0), %out: f32 loc("examples/models.py":95:0)):
      %24 = arith.truncf %cst_6 : f64 to f32 loc(#loc4)
      %25 = arith.mulf %in, %24 : f32 loc(#loc4)
      linalg.yield %25 : f32 loc(#loc4)
    } -> tensor<2048x4096xf32> loc(#loc4)
    %11 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%9, %10 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":95:0), %in_11: f32 loc("examples/models.py":95:0), %out: f32 loc("examples/models.py":95:0)):
      %24 = arith.addf %in, %in_11 : f32 loc(#loc4)
      linalg.yield %24 : f32 loc(#loc4)
    } -> tensor<2048x4096xf32> loc(#loc4)
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg3 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":96:0), %out: f32 loc("examples/models.py":96:0)):
      %24 = arith.truncf %cst_5 : f64 to f32 loc(#loc3)
      %25 = arith.mulf %in, %24 : f32 loc(#loc3)
      linalg.yield %25 : f32 loc(#loc3)
    } -> tensor<2048x4096xf32> loc(#loc3)
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":94:0), %out: f32 loc("examples/models.py":96:0)):
      %24 = arith.truncf %cst_4 : f64 to f32 loc(#loc3)
      %25 = arith.mulf %in, %24 : f32 loc(#loc3)
      linalg.yield %25 : f32 loc(#loc3)
    } -> tensor<2048x4096xf32> loc(#loc3)
    %14 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%13, %8 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":96:0), %in_11: f32 loc("examples/models.py":94:0), %out: f32 loc("examples/models.py":96:0)):
      %24 = arith.mulf %in, %in_11 : f32 loc(#loc3)
      linalg.yield %24 : f32 loc(#loc3)
    } -> tensor<2048x4096xf32> loc(#loc3)
    %15 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%12, %14 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":96:0), %in_11: f32 loc("examples/models.py":96:0), %out: f32 loc("examples/models.py":96:0)):
      %24 = arith.addf %in, %in_11 : f32 loc(#loc3)
      linalg.yield %24 : f32 loc(#loc3)
    } -> tensor<2048x4096xf32> loc(#loc3)
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":95:0), %out: f32 loc("examples/models.py":98:0)):
      %24 = arith.truncf %cst_3 : f64 to f32 loc(#loc2)
      %25 = arith.divf %in, %24 : f32 loc(#loc2)
      linalg.yield %25 : f32 loc(#loc2)
    } -> tensor<2048x4096xf32> loc(#loc2)
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%15 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":96:0), %out: f32 loc("examples/models.py":98:0)):
      %24 = math.absf %in : f32 loc(#loc2)
      linalg.yield %24 : f32 loc(#loc2)
    } -> tensor<2048x4096xf32> loc(#loc2)
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%17 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":98:0), %out: f32 loc("examples/models.py":98:0)):
      %24 = arith.truncf %cst_2 : f64 to f32 loc(#loc2)
      %25 = arith.divf %in, %24 : f32 loc(#loc2)
      linalg.yield %25 : f32 loc(#loc2)
    } -> tensor<2048x4096xf32> loc(#loc2)
    %19 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":98:0), %out: f32 loc("examples/models.py":98:0)):
      %24 = math.sqrt %in : f32 loc(#loc2)
      linalg.yield %24 : f32 loc(#loc2)
    } -> tensor<2048x4096xf32> loc(#loc2)
    %20 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%19 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":98:0), %out: f32 loc("examples/models.py":98:0)):
      %24 = arith.truncf %cst_1 : f64 to f32 loc(#loc2)
      %25 = arith.addf %in, %24 : f32 loc(#loc2)
      linalg.yield %25 : f32 loc(#loc2)
    } -> tensor<2048x4096xf32> loc(#loc2)
    %21 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%16, %20 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":98:0), %in_11: f32 loc("examples/models.py":98:0), %out: f32 loc("examples/models.py":98:0)):
      %24 = arith.divf %in, %in_11 : f32 loc(#loc2)
      linalg.yield %24 : f32 loc(#loc2)
    } -> tensor<2048x4096xf32> loc(#loc2)
    %22 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%21 : tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":98:0), %out: f32 loc("examples/models.py":99:0)):
      %24 = arith.truncf %cst_4 : f64 to f32 loc(#loc6)
      %25 = arith.mulf %in, %24 : f32 loc(#loc6)
      linalg.yield %25 : f32 loc(#loc6)
    } -> tensor<2048x4096xf32> loc(#loc6)
    %23 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %22 : tensor<2048x4096xf32>, tensor<2048x4096xf32>) outs(%7 : tensor<2048x4096xf32>) {
    ^bb0(%in: f32 loc("examples/models.py":99:0), %in_11: f32 loc("examples/models.py":99:0), %out: f32 loc("examples/models.py":99:0)):
      %24 = arith.subf %in, %in_11 : f32 loc(#loc6)
      linalg.yield %24 : f32 loc(#loc6)
    } -> tensor<2048x4096xf32> loc(#loc6)
    return %23, %11, %15 : tensor<2048x4096xf32>, tensor<2048x4096xf32>, tensor<2048x4096xf32> loc(#loc6)
  } loc(#loc1)
} loc(#loc)
#loc = loc(unknown)
