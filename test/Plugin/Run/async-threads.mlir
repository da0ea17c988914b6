// Launches from the async runtime's threads, joined by events.
// DEFINE: %{finish} = mlir-opt --convert-scf-to-cf --convert-gpu-to-nvvm \
// DEFINE:     --reconcile-unrealized-casts --nvvm-attach-target='chip=sm_90 features=+ptx80' \
// DEFINE:     --gpu-module-to-binary=format=isa --gpu-to-llvm --async-to-async-runtime \
// DEFINE:     --async-runtime-ref-counting --convert-async-to-llvm --convert-to-llvm \
// DEFINE:     --reconcile-unrealized-casts \
// DEFINE:   | %{run} -O0 --shared-libs=%llvm_lib/libmlir_async_runtime.so 2>&1
// RUN: mlir-opt %s --gpu-async-region -o %t.mlir
// RUN: cat %t.mlir | %{finish} | FileCheck %s
// RUN: %opclock_opt %t.mlir --pass-pipeline='builtin.module(opclock-profile)' | %{finish} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PROBED

// CHECK: [120]
// PROBED: 6 warps in 3 launches
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add(%total: memref<1xi32>, %step: i32) kernel {
      %c0 = arith.constant 0 : index
      gpu.barrier
      memref.atomic_rmw addi %step, %total[%c0] : (i32, memref<1xi32>) -> i32
      gpu.return
    }
  }
  func.func private @printMemrefI32(memref<*xi32>)
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c40 = arith.constant 40 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %total = memref.alloc() : memref<1xi32>
    %view = memref.cast %total : memref<1xi32> to memref<*xi32>
    memref.store %zero, %total[%c0] : memref<1xi32>
    gpu.host_register %view : memref<*xi32>
    %a = async.execute {
      gpu.launch_func @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c40, %c1, %c1)
          args(%total : memref<1xi32>, %one : i32)
      async.yield
    }
    %b = async.execute {
      gpu.launch_func @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c40, %c1, %c1)
          args(%total : memref<1xi32>, %one : i32)
      async.yield
    }
    %c = async.execute [%a, %b] {
      gpu.launch_func @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c40, %c1, %c1)
          args(%total : memref<1xi32>, %one : i32)
      async.yield
    }
    async.await %c : !async.token
    call @printMemrefI32(%view) : (memref<*xi32>) -> ()
    return
  }
}
