// RUN: %{compare} %s --then=lower-affine | FileCheck %s
// RUN: %{compare} %s --then=lower-affine --options=sample=3 \
// RUN:   | FileCheck %s --check-prefix=SAMPLED

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // 3 x 4 trips, of which the 6 with j < i + 1 add.
    gpu.func @affine(%out: memref<4xi32>) kernel {
      %block = gpu.block_id x
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      memref.store %zero, %out[%block] : memref<4xi32>
      affine.for %i = 0 to 3 {
        affine.for %j = 0 to 4 {
          gpu.barrier
          affine.if affine_set<(i, j) : (i - j >= 0)>(%i, %j) {
            memref.atomic_rmw addi %one, %out[%block] : (i32, memref<4xi32>) -> i32
          }
        }
      }
      gpu.return
    }

    // Block b goes round b times, and block 0 leaves early.
    gpu.func @branches(%out: memref<4xi32>) kernel {
      %block = gpu.block_id x
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i32
      %first = arith.cmpi eq, %block, %c0 : index
      cf.cond_br %first, ^early, ^loop(%c0 : index)
    ^early:
      gpu.return
    ^loop(%i: index):
      %lanes = gpu.all_reduce add %one uniform {} : (i32) -> i32
      memref.atomic_rmw addi %lanes, %out[%block] : (i32, memref<4xi32>) -> i32
      %next = arith.addi %i, %c1 : index
      %more = arith.cmpi ult, %next, %block : index
      cf.cond_br %more, ^loop(%next : index), ^done
    ^done:
      gpu.return
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %out = gpu.alloc host_shared () : memref<4xi32>
    gpu.launch_func @kernels::@affine blocks in (%c4, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%out : memref<4xi32>)
    gpu.launch_func @kernels::@branches blocks in (%c4, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%out : memref<4xi32>)
    %all = vector.load %out[%c0] : memref<4xi32>, vector<4xi32>
    vector.print %all : vector<4xi32>
    return
  }
}

// 6 * 32 + b * 32 * 32
// CHECK: ( 192, 1216, 2240, 3264 )
// CHECK: kernel affine: launches=1 warps=4;
// CHECK: loop {{.*}} hits=4;
// CHECK: loop {{.*}} hits=12;
// CHECK: barrier{{.*}} hits=48;
// CHECK: kernel branches: launches=1 warps=4;
// CHECK: all_reduce{{.*}} hits=6;

// Blocks 0 and 3 record.
// SAMPLED: kernel affine: launches=1 warps=2;
// SAMPLED: barrier{{.*}} hits=24;
// SAMPLED: kernel branches: launches=1 warps=2;
// SAMPLED: all_reduce{{.*}} hits=3;
