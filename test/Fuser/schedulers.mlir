// Each scheduler, at sizes that fill no tile.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=_kernel --check-prefix

// RUN: fuserc %s --entry=pointwise --emit=segments | %{check}=POINTWISE
// RUN: fuserc %s --entry=pointwise --verify
// RUN: fuserc %s --entry=pointwise --verify --kernel-profile --schedule=tile=4 | grep 'pointwise: 3737 elements'
// POINTWISE: _kernel0: tiled transpose: 1 x 37 x 101
// POINTWISE-NOT: tmp0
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

// All blocks need the whole result, so they wait for it.
// RUN: fuserc %s --entry=dependent --emit=segments | %{check}=DEPENDENT
// RUN: fuserc %s --entry=dependent --verify --kernel-profile --repeat=2
// DEPENDENT: _kernel0: cooperative: 1 x 100003
// DEPENDENT-NOT: tmp0
// DEPENDENT: why {{.*}} wait for each other
func.func @dependent(%x: tensor<100003xf32>) -> tensor<100003xf32> {
  %max_init = arith.constant dense<0xFF800000> : tensor<f32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<100003xf32>)
      outs(%max_init : tensor<f32>) dimensions = [0]
  %b = linalg.broadcast ins(%max : tensor<f32>) outs(%x : tensor<100003xf32>) dimensions = [0]
  %y = arith.subf %x, %b : tensor<100003xf32>
  return %y : tensor<100003xf32>
}

// The second reduction goes the other way, and needs all of the first.
// RUN: fuserc %s --entry=cut --emit=segments | %{check}=CUT
// RUN: fuserc %s --entry=cut --verify
// CUT: _kernel0: block reduction
// CUT: store tmp0: tensor<40xf32>
// CUT: _kernel1: block reduction, outer
// CUT: load tmp0
// CUT: cut its first reduction needs values that other threads of the kernel before compute
func.func @cut(%x: tensor<40x40xf32>) -> tensor<40xf32> {
  %zero = arith.constant dense<0.0> : tensor<40xf32>
  %rows = linalg.reduce { arith.addf } ins(%x : tensor<40x40xf32>)
      outs(%zero : tensor<40xf32>) dimensions = [1]
  %b = linalg.broadcast ins(%rows : tensor<40xf32>) outs(%x : tensor<40x40xf32>) dimensions = [1]
  %y = arith.mulf %x, %b : tensor<40x40xf32>
  %columns = linalg.reduce { arith.addf } ins(%y : tensor<40x40xf32>)
      outs(%zero : tensor<40xf32>) dimensions = [0]
  return %columns : tensor<40xf32>
}

// The transpose costs nothing, and the pointwise op after the product joins it.
// RUN: fuserc %s --entry=matmul --emit=segments | %{check}=MATMUL
// RUN: fuserc %s --entry=matmul --verify
// RUN: fuserc %s --entry=matmul --verify --kernel-profile --schedule=block=256 | grep 'squares of 64'
// MATMUL: _kernel0: matmul: 1 x 67 x 35 over 50
// MATMUL-NOT: tmp0
func.func @matmul(%a: tensor<67x50xbf16>, %w: tensor<35x50xbf16>, %c: tensor<67x35xf32>)
    -> tensor<67x35xf32> {
  %empty = tensor.empty() : tensor<50x35xbf16>
  %b = linalg.transpose ins(%w : tensor<35x50xbf16>) outs(%empty : tensor<50x35xbf16>)
      permutation = [1, 0]
  %p = linalg.matmul ins(%a, %b : tensor<67x50xbf16>, tensor<50x35xbf16>)
      outs(%c : tensor<67x35xf32>) -> tensor<67x35xf32>
  %y = math.absf %p : tensor<67x35xf32>
  return %y : tensor<67x35xf32>
}
