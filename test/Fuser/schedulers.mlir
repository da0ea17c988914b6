// Each scheduler, at sizes that fill no tile.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=_kernel --check-prefix

// RUN: fuserc %s --entry=pointwise --emit=segments | %{check}=POINTWISE
// RUN: fuserc %s --entry=pointwise --verify
// POINTWISE: _kernel0: pointwise: 3737 elements
// POINTWISE-NOT: tmp
func.func @pointwise(%x: tensor<101x37xf32>, %bias: tensor<37xf32>) -> tensor<37x101xf32> {
  %empty = tensor.empty() : tensor<37x101xf32>
  %t = linalg.transpose ins(%x : tensor<101x37xf32>) outs(%empty : tensor<37x101xf32>)
      permutation = [1, 0]
  %b = linalg.broadcast ins(%bias : tensor<37xf32>) outs(%empty : tensor<37x101xf32>)
      dimensions = [1]
  %y = linalg.map { arith.addf } ins(%t, %b : tensor<37x101xf32>, tensor<37x101xf32>)
      outs(%empty : tensor<37x101xf32>)
  return %y : tensor<37x101xf32>
}

// RUN: fuserc %s --entry=rows --emit=segments | %{check}=ROWS
// RUN: fuserc %s --entry=rows --verify
// ROWS: _kernel0: block reduction: 37 x 1009
func.func @rows(%x: tensor<37x1009xf32>) -> tensor<37xf32> {
  %r_init = arith.constant dense<0.0> : tensor<37xf32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<37x1009xf32>)
      outs(%r_init : tensor<37xf32>) dimensions = [1]
  return %r : tensor<37xf32>
}

// RUN: fuserc %s --entry=columns --emit=segments | %{check}=COLUMNS
// RUN: fuserc %s --entry=columns --verify
// COLUMNS: _kernel0: block reduction, outer: 101 x 37
func.func @columns(%x: tensor<37x101xf32>) -> tensor<101xf32> {
  %r_init = arith.constant dense<0.0> : tensor<101xf32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<37x101xf32>)
      outs(%r_init : tensor<101xf32>) dimensions = [0]
  return %r : tensor<101xf32>
}

// RUN: fuserc %s --entry=scattered_axes --emit=segments | %{check}=SCATTERED-AXES
// RUN: fuserc %s --entry=scattered_axes --verify
// SCATTERED-AXES: _kernel0: block reduction{{.*}}: 5 x 77
func.func @scattered_axes(%x: tensor<7x5x11xi64>) -> tensor<5xi64> {
  %r_init = arith.constant dense<-9> : tensor<5xi64>
  %r = linalg.reduce { arith.maxsi } ins(%x : tensor<7x5x11xi64>)
      outs(%r_init : tensor<5xi64>) dimensions = [0, 2]
  return %r : tensor<5xi64>
}

// RUN: fuserc %s --entry=grid --emit=segments | %{check}=GRID
// RUN: fuserc %s --entry=grid --verify
// GRID: _kernel0: grid reduction: 3 x 50021
func.func @grid(%x: tensor<3x50021xf32>) -> tensor<3xf32> {
  %r_init = arith.constant dense<0.0> : tensor<3xf32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<3x50021xf32>)
      outs(%r_init : tensor<3xf32>) dimensions = [1]
  return %r : tensor<3xf32>
}

// RUN: fuserc %s --entry=grid_columns --emit=segments | %{check}=GRID-COLUMNS
// RUN: fuserc %s --entry=grid_columns --verify
// GRID-COLUMNS: _kernel0: grid reduction, outer: 5 x 20011
func.func @grid_columns(%x: tensor<20011x5xf32>) -> tensor<5xf32> {
  %r_init = arith.constant dense<0.0> : tensor<5xf32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<20011x5xf32>)
      outs(%r_init : tensor<5xf32>) dimensions = [0]
  return %r : tensor<5xf32>
}

// RUN: fuserc %s --entry=siblings --emit=segments | %{check}=SIBLINGS
// RUN: fuserc %s --entry=siblings --verify
// SIBLINGS: _kernel0: grouped grid reduction: 1 x 100003
// SIBLINGS: reduce sum in pass 1
// SIBLINGS-NEXT: reduce max in pass 1
func.func @siblings(%x: tensor<100003xf32>) -> (tensor<f32>, tensor<f32>) {
  %sum_init = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<100003xf32>)
      outs(%sum_init : tensor<f32>) dimensions = [0]
  %max_init = arith.constant dense<0xFF800000> : tensor<f32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<100003xf32>)
      outs(%max_init : tensor<f32>) dimensions = [0]
  return %sum, %max : tensor<f32>, tensor<f32>
}

// The second kernel needs the whole of the first one's result.
// RUN: fuserc %s --entry=dependent --emit=segments | %{check}=DEPENDENT
// RUN: fuserc %s --entry=dependent --verify
// DEPENDENT: _kernel0: grid reduction
// DEPENDENT: store tmp0: tensor<f32>
// DEPENDENT: _kernel1: pointwise
// DEPENDENT: load tmp0
func.func @dependent(%x: tensor<100003xf32>) -> tensor<100003xf32> {
  %max_init = arith.constant dense<0xFF800000> : tensor<f32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<100003xf32>)
      outs(%max_init : tensor<f32>) dimensions = [0]
  %b = linalg.broadcast ins(%max : tensor<f32>) outs(%x : tensor<100003xf32>) dimensions = [0]
  %y = arith.subf %x, %b : tensor<100003xf32>
  return %y : tensor<100003xf32>
}
