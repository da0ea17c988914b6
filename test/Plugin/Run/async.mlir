// RUN: %{compare} %s | FileCheck %s

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add(%from: memref<4xi32>, %to: memref<4xi32>) kernel {
      %t = gpu.thread_id x
      %a = memref.load %from[%t] : memref<4xi32>
      %b = memref.load %to[%t] : memref<4xi32>
      %sum = arith.addi %a, %b : i32
      gpu.barrier
      memref.store %sum, %to[%t] : memref<4xi32>
      gpu.return
    }
  }
  func.func private @printMemrefI32(memref<*xi32>)
  memref.global constant @input : memref<4xi32> = dense<[1, 2, 3, 4]>

  // Two streams work apart, and then the first waits for the second.
  func.func @main() {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %ten = arith.constant 10 : i32
    %input = memref.get_global @input : memref<4xi32>
    %result = gpu.alloc host_shared () : memref<4xi32>

    %a0 = gpu.wait async
    %a, %a1 = gpu.alloc async [%a0] () : memref<4xi32>
    %a2 = gpu.memcpy async [%a1] %a, %input : memref<4xi32>, memref<4xi32>
    %a3 = gpu.launch_func async [%a2] @kernels::@add blocks in (%c1, %c1, %c1)
        threads in (%c4, %c1, %c1) args(%a : memref<4xi32>, %a : memref<4xi32>)

    %b0 = gpu.wait async
    %b, %b1 = gpu.alloc async [%b0] () : memref<4xi32>
    %b2 = gpu.memset async [%b1] %b, %ten : memref<4xi32>, i32
    %b3 = gpu.launch_func async [%b2] @kernels::@add blocks in (%c1, %c1, %c1)
        threads in (%c4, %c1, %c1) args(%b : memref<4xi32>, %b : memref<4xi32>)

    %j0 = gpu.wait async [%a3, %b3]
    %j1 = gpu.launch_func async [%j0] @kernels::@add blocks in (%c1, %c1, %c1)
        threads in (%c4, %c1, %c1) args(%b : memref<4xi32>, %a : memref<4xi32>)
    %j2 = gpu.memcpy async [%j1] %result, %a : memref<4xi32>, memref<4xi32>
    %j3 = gpu.dealloc async [%j2] %a : memref<4xi32>
    %j4 = gpu.dealloc async [%j3] %b : memref<4xi32>
    gpu.wait [%j4]

    %view = memref.cast %result : memref<4xi32> to memref<*xi32>
    call @printMemrefI32(%view) : (memref<*xi32>) -> ()
    return
  }
}

// CHECK: [22, 24, 26, 28]
// CHECK: kernel add: launches=3 warps=3;
// CHECK: barrier{{.*}} hits=3;
