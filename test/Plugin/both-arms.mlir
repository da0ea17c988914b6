// Each arm of a divergent branch finds its own first lane, also after LLVM has optimised it.
// RUN: %{assemble} %s | FileCheck %s

// CHECK: bra
// CHECK-COUNT-2: activemask
gpu.module @m {
  gpu.func @arms(%a: memref<64xi32>, %b: memref<64xf32>, %x: i32, %y: f32) kernel {
    %t = gpu.thread_id x
    %five = arith.constant 5 : index
    %low = arith.cmpi ult, %t, %five : index
    scf.if %low {
      memref.store %x, %a[%t] : memref<64xi32>
    } else {
      memref.store %y, %b[%t] : memref<64xf32>
    }
    gpu.return
  }
}
