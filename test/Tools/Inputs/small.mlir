// Two kernels: a grid reduction, and a pointwise one that needs its result.
func.func @small(%x: tensor<40000xf32>, %y: tensor<2x3xf32>) -> (tensor<f32>, tensor<2x3xf32>) {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<40000xf32>) outs(%zero : tensor<f32>)
      dimensions = [0]
  %each = linalg.broadcast ins(%sum : tensor<f32>) outs(%y : tensor<2x3xf32>) dimensions = [0, 1]
  %scaled = arith.mulf %y, %each : tensor<2x3xf32>
  return %sum, %scaled : tensor<f32>, tensor<2x3xf32>
}
