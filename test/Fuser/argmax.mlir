// As in PyTorch and NumPy, the first of equal values wins, and so does the first NaN.

// RUN: %python -c "import numpy as np, sys; x = np.zeros((4, 40000), 'f4'); \
// RUN:   x[0, [39999, 20001, 777]] = 1; x[1, [5, 30000, 30001]] = 9, np.nan, np.nan; \
// RUN:   x[2] = -np.inf; x[3, 39999] = 1; np.save(sys.argv[1], x)" %t.npy
// DEFINE: %{run} = rm -rf %t && fuserc %s --input=%t.npy --verify --kernel-profile --output-dir=%t
// DEFINE: %{check} = %python %S/Inputs/show.py %t | FileCheck %s
// RUN: %{run} | grep 'grid reduction' && %{check}
// RUN: %{run} --schedule=split=1,block=1024,tile=3 | grep 'block reduction' && %{check}
// CHECK: [1.0, nan, -inf, 1.0]
// CHECK: [777, 30000, 0, 39999]

func.func @f(%x: tensor<4x40000xf32>) -> (tensor<4xf32>, tensor<4xi64>) {
  %lowest = arith.constant dense<0xFF800000> : tensor<4xf32>
  %first = arith.constant dense<0> : tensor<4xi64>
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x40000xf32>) outs(%lowest, %first : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%v: f32, %best: f32, %where: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %max = arith.maximumf %v, %best : f32
    %better = arith.cmpf ogt, %v, %best : f32
    %next = arith.select %better, %here, %where : i64
    linalg.yield %max, %next : f32, i64
  } -> (tensor<4xf32>, tensor<4xi64>)
  return %r#0, %r#1 : tensor<4xf32>, tensor<4xi64>
}
