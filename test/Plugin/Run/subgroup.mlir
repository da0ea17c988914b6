// The NVVM pipeline has no lowering of its own for gpu.subgroup_reduce.
// RUN: %{compare} %s --then=gpu-kernel-outlining,convert-scf-to-cf \
// RUN:   --then='gpu.module(convert-gpu-to-nvvm{has-redux=1})' | FileCheck %s

func.func private @printMemrefI32(memref<*xi32>)

// Each warp's lane 5 reports; a thread's value is its index.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %out = memref.alloc() : memref<2x6xi32>
  %view = memref.cast %out : memref<2x6xi32> to memref<*xi32>
  gpu.host_register %view : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %x = arith.index_cast %tx : index to i32
    %three = arith.constant 3 : i32
    %width = arith.constant 32 : i32
    %sum = gpu.subgroup_reduce add %x uniform : (i32) -> i32
    %most = gpu.subgroup_reduce maxsi %x uniform : (i32) -> i32
    %up, %p0 = gpu.shuffle up %x, %three, %width : i32
    %down, %p1 = gpu.shuffle down %x, %three, %width : i32
    %xor, %p2 = gpu.shuffle xor %x, %three, %width : i32
    %picked, %p3 = gpu.shuffle idx %x, %three, %width : i32
    %lane = arith.remui %tx, %c32 : index
    %warp = arith.divui %tx, %c32 : index
    %reports = arith.cmpi eq, %lane, %c5 : index
    scf.if %reports {
      memref.store %sum, %out[%warp, %c0] : memref<2x6xi32>
      memref.store %most, %out[%warp, %c1] : memref<2x6xi32>
      memref.store %up, %out[%warp, %c2] : memref<2x6xi32>
      memref.store %down, %out[%warp, %c3] : memref<2x6xi32>
      memref.store %xor, %out[%warp, %c4] : memref<2x6xi32>
      memref.store %picked, %out[%warp, %c5] : memref<2x6xi32>
    }
    gpu.terminator
  }
  call @printMemrefI32(%view) : (memref<*xi32>) -> ()
  return
}

// CHECK: [496, 31, 2, 8, 6, 3]
// CHECK: [1520, 63, 34, 40, 38, 35]
// CHECK: kernel main_kernel: launches=1 warps=2;
// CHECK-COUNT-2: subgroup_reduce{{.*}} hits=2;
