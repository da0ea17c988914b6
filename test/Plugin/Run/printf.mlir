// RUN: %{compare} %s | FileCheck %s

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c33 = arith.constant 33 : index
  vector.print str "before\n"
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c33, %sy = %c1, %sz = %c1) {
    %x = arith.index_cast %tx : index to i32
    %real = arith.sitofp %x : i32 to f32
    gpu.printf "block %lld, thread %d, %.1f%%\n", %bx, %x, %real : index, i32, f32
    gpu.barrier
    %last = arith.cmpi eq, %tx, %c32 : index
    scf.if %last {
      gpu.printf "done\n"
    }
    gpu.terminator
  }
  vector.print str "after\n"
  return
}

// CHECK:      before
// CHECK-NEXT: block 0, thread 0, 0.0%
// CHECK:      block 0, thread 32, 32.0%
// CHECK-NEXT: done
// CHECK-NEXT: block 1, thread 0, 0.0%
// CHECK:      block 1, thread 32, 32.0%
// CHECK-NEXT: done
// CHECK-NEXT: after
// CHECK:      kernel main_kernel: launches=1 warps=4;
// CHECK:      barrier{{.*}} hits=4;
