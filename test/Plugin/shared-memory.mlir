// A barrier is settled by a load from shared memory. A kernel may have all there
// is, or rely on where its dynamic part starts, so probes must add none to it.
// RUN: %{costs} %s | FileCheck %s

!shared = memref<12288xf32, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
gpu.module @m {
  // CHECK-LABEL: kernel attribution
  // CHECK: shared_bytes [[BYTES:[0-9]+]]->[[BYTES]]{{$}}
  // CHECK: order {{.*}} BAR LDS PMTRIG CLOCK
  gpu.func @attribution(%a: memref<64xf32>, %x: f32, %i: index) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    memref.store %x, %s[%t] : !shared
    gpu.barrier
    %y = memref.load %s[%i] : !shared
    memref.store %y, %a[%t] : memref<64xf32>
    gpu.return
  }

  memref.global "private" @tile : !shared
  func.func @swap(%x: f32, %i: index) -> f32 {
    %s = memref.get_global @tile : !shared
    %t = gpu.thread_id x
    memref.store %x, %s[%t] : !shared
    gpu.barrier
    %y = memref.load %s[%i] : !shared
    return %y : f32
  }
  // CHECK-LABEL: kernel callee
  // CHECK: shared_bytes [[BYTES:[0-9]+]]->[[BYTES]]{{$}}
  gpu.func @callee(%a: memref<64xf32>, %x: f32, %i: index) kernel {
    %y = func.call @swap(%x, %i) : (f32, index) -> f32
    memref.store %y, %a[%i] : memref<64xf32>
    gpu.return
  }

  // CHECK-LABEL: kernel dynamic
  // CHECK: shared_bytes [[BYTES:[0-9]+]]->[[BYTES]]{{$}}
  // CHECK: order {{.*}} BAR LDS PMTRIG CLOCK
  gpu.func @dynamic(%a: memref<64xf32>, %x: f32, %i: index) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : index
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %s = memref.view %bytes[%zero][] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
    memref.store %x, %s[%t] : !shared
    gpu.barrier
    %y = memref.load %s[%i] : !shared
    memref.store %y, %a[%t] : memref<64xf32>
    gpu.return
  }

  llvm.mlir.global internal @words() {addr_space = 3 : i32} : !llvm.array<12288 x f32>
  // CHECK-LABEL: kernel lowered
  // CHECK: shared_bytes [[BYTES:[0-9]+]]->[[BYTES]]{{$}}
  // CHECK: order {{.*}} BAR LDS PMTRIG CLOCK
  llvm.func @lowered(%a: !llvm.ptr<1>, %x: f32, %i: i32) attributes {gpu.kernel, nvvm.kernel} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %s = llvm.mlir.addressof @words : !llvm.ptr<3>
    %mine = llvm.getelementptr %s[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
    llvm.store %x, %mine : f32, !llvm.ptr<3>
    nvvm.barrier0
    %other = llvm.getelementptr %s[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
    %y = llvm.load %other : !llvm.ptr<3> -> f32
    llvm.store %y, %a : f32, !llvm.ptr<1>
    llvm.return
  }
}
}
