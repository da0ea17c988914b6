// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile)' -o %t.once
// RUN: FileCheck %s < %t.once
// RUN: %{assemble} %s > %t
// RUN: %{assemble} %s --chip=sm_75 --lower='kernel-bare-ptr-calling-convention=1' > %t

// A second run changes nothing and says nothing.
// RUN: %opclock_opt %t.once -pass-pipeline='builtin.module(opclock-profile)' 2>&1 | diff - %t.once
// RUN: %opclock_opt %t.once -pass-pipeline='builtin.module(opclock-profile{ops=memref.store})' 2>&1 | diff - %t.once

// What follows needs no plugin.
// RUN: mlir-opt %t.once -o %t -gpu-lower-to-nvvm-pipeline='cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=isa'

module attributes {gpu.container_module} {
// CHECK: gpu.func @fill(%{{.*}}: memref<64xi32>, %{{.*}}: !llvm.ptr) kernel
gpu.module @first {
  gpu.func @fill(%a: memref<64xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    memref.store %x, %a[%t] : memref<64xi32>
    gpu.return
  }
}
gpu.module @second {
  gpu.func @fill(%a: memref<64xi32>) kernel {
    %t = gpu.thread_id x
    %x = arith.constant 7 : i32
    memref.store %x, %a[%t] : memref<64xi32>
    gpu.return
  }
}

// CHECK-LABEL: func.func @here
// CHECK: %[[M:.*]] = llvm.mlir.addressof @[[FIRST:opclock_manifest[_0-9]*]] :
// CHECK: %[[B:.*]] = llvm.call @opclockLaunchBuffer(%[[M]],
// CHECK-NEXT: gpu.launch_func @first::@fill {{.*}} %[[B]] : !llvm.ptr)
// CHECK-NOT: addressof @[[FIRST]] :
// CHECK: gpu.launch_func @second::@fill {{.*}} : !llvm.ptr)
func.func @here(%a: memref<64xi32>) {
  %one = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch_func @first::@fill blocks in (%one, %one, %one) threads in (%c64, %one, %one) args(%a : memref<64xi32>)
  gpu.launch_func @second::@fill blocks in (%one, %one, %one) threads in (%c64, %one, %one) args(%a : memref<64xi32>)
  return
}

// CHECK-LABEL: func.func @there
// CHECK: llvm.mlir.addressof @[[FIRST]] :
// CHECK: gpu.launch_func async [%{{.*}}] @first::@fill {{.*}} : !llvm.ptr)
// CHECK: gpu.launch_func async [%{{.*}}] @there_kernel::@there_kernel {{.*}} dynamic_shared_memory_size {{.*}} : !llvm.ptr)
func.func @there(%a: memref<64xi32>, %n: index, %bytes: i32) {
  %one = arith.constant 1 : index
  %t0 = gpu.wait async
  %t1 = gpu.launch_func async [%t0] @first::@fill blocks in (%one, %one, %one) threads in (%n, %one, %one) args(%a : memref<64xi32>)
  %t2 = gpu.launch async [%t1] blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %n, %sy = %one, %sz = %one) dynamic_shared_memory_size %bytes {
    %x = memref.load %a[%tx] : memref<64xi32>
    %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
    memref.store %sum, %a[%tx] : memref<64xi32>
    gpu.terminator
  }
  gpu.wait [%t2]
  return
}
}
