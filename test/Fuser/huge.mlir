// Positions past 2^31 and 2^32.

// RUN: fuserc %s --entry=copy --emit=segments | FileCheck %s --check-prefix=COPY
// RUN: fuserc %s --entry=copy --emit=cuda | FileCheck %s --check-prefix=WIDE --implicit-check-not='i32 v'
// COPY: pointwise: 6442450944 elements
// WIDE: blockIdx.x
func.func @copy(%x: tensor<3x2147483648xi8>) -> tensor<3x2147483648xi8> {
  %y = arith.addi %x, %x : tensor<3x2147483648xi8>
  return %y : tensor<3x2147483648xi8>
}

// RUN: rm -rf %t && fuserc %s --entry=far --kernel-profile --output-dir=%t
// RUN: %python %S/Inputs/show.py %t | FileCheck %s --check-prefix=FAR
// FAR: [2147483647, 4294967295, 6442450943]
func.func @far() -> tensor<3xi64> {
  %empty = tensor.empty() : tensor<6442450944xi64>
  %all = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%empty : tensor<6442450944xi64>) {
  ^bb0(%unused: i64):
    %i = linalg.index 0 : index
    %v = arith.index_cast %i : index to i64
    linalg.yield %v : i64
  } -> tensor<6442450944xi64>
  %y = tensor.extract_slice %all[2147483647] [3] [2147483648] : tensor<6442450944xi64> to tensor<3xi64>
  return %y : tensor<3xi64>
}
