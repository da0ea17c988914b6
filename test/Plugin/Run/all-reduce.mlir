// RUN: %{compare} %s | FileCheck %s

func.func private @printMemrefI32(memref<*xi32>)

// Two blocks of 70 threads, so the third warp is partial. A thread's value is
// 3 * thread + block + 1.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c70 = arith.constant 70 : index
  %out = memref.alloc() : memref<2x7xi32>
  %view = memref.cast %out : memref<2x7xi32> to memref<*xi32>
  gpu.host_register %view : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c70, %sy = %c1, %sz = %c1) {
    %index = affine.apply affine_map<(t, b) -> (3 * t + b + 1)>(%tx, %bx)
    %x = arith.index_cast %index : index to i32
    %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
    memref.store %sum, %out[%bx, %c0] : memref<2x7xi32>
    %least = gpu.all_reduce minsi %x uniform {} : (i32) -> i32
    memref.store %least, %out[%bx, %c1] : memref<2x7xi32>
    %any = gpu.all_reduce or %x uniform {} : (i32) -> i32
    memref.store %any, %out[%bx, %c2] : memref<2x7xi32>
    %every = gpu.all_reduce and %x uniform {} : (i32) -> i32
    memref.store %every, %out[%bx, %c3] : memref<2x7xi32>
    %real = arith.sitofp %x : i32 to f32
    %total = gpu.all_reduce add %real uniform {} : (f32) -> f32
    %whole = arith.fptosi %total : f32 to i32
    memref.store %whole, %out[%bx, %c4] : memref<2x7xi32>
    %most = gpu.all_reduce %x uniform {
    ^bb(%a: i32, %b: i32):
      %greater = arith.cmpi sgt, %a, %b : i32
      %picked = arith.select %greater, %a, %b : i32
      gpu.yield %picked : i32
    } : (i32) -> i32
    memref.store %most, %out[%bx, %c5] : memref<2x7xi32>
    %odd = gpu.all_reduce xor %x uniform {} : (i32) -> i32
    memref.store %odd, %out[%bx, %c6] : memref<2x7xi32>
    gpu.terminator
  }
  call @printMemrefI32(%view) : (memref<*xi32>) -> ()
  gpu.host_unregister %view : memref<*xi32>
  return
}

// CHECK: [7315, 1, 255, 0, 7315, 208, 149]
// CHECK: [7385, 2, 255, 0, 7385, 209, 91]
// CHECK: kernel main_kernel: launches=1 warps=6;
// CHECK-COUNT-7: all_reduce{{.*}} hits=6;
