// Kernels of one name in two modules, launched from several places, with both
// calling conventions for memrefs.
// RUN: %{compare} %s | FileCheck %s
// RUN: %{compare} %s --lowering=kernel-bare-ptr-calling-convention=1 | FileCheck %s

module attributes {gpu.container_module} {
  gpu.module @first {
    memref.global "private" constant @steps : memref<2xi32> = dense<[1, 100]>
    gpu.func @step(%total: memref<1xi32>) kernel {
      %c0 = arith.constant 0 : index
      %block = gpu.block_id x
      %steps = memref.get_global @steps : memref<2xi32>
      %step = memref.load %steps[%block] : memref<2xi32>
      gpu.barrier
      memref.atomic_rmw addi %step, %total[%c0] : (i32, memref<1xi32>) -> i32
      gpu.return
    }
  }
  gpu.module @second {
    gpu.func @step(%total: memref<1xi32>) kernel {
      %c0 = arith.constant 0 : index
      %old = memref.load %total[%c0] : memref<1xi32>
      %new = arith.addi %old, %old : i32
      gpu.barrier
      memref.store %new, %total[%c0] : memref<1xi32>
      gpu.return
    }
  }

  func.func @wide(%total: memref<1xi32>, %blocks: index) {
    %c1 = arith.constant 1 : index
    %c40 = arith.constant 40 : index
    gpu.launch_func @first::@step blocks in (%blocks, %c1, %c1) threads in (%c40, %c1, %c1)
        args(%total : memref<1xi32>)
    return
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c50 = arith.constant 50 : index
    %zero = arith.constant 0 : i32
    %total = memref.alloc() : memref<1xi32>
    %view = memref.cast %total : memref<1xi32> to memref<*xi32>
    gpu.host_register %view : memref<*xi32>
    memref.store %zero, %total[%c0] : memref<1xi32>
    scf.for %i = %c0 to %c50 step %c1 {
      gpu.launch_func @first::@step blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%total : memref<1xi32>)
    }
    gpu.launch_func @second::@step blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%total : memref<1xi32>)
    call @wide(%total, %c2) : (memref<1xi32>, index) -> ()
    %result = memref.load %total[%c0] : memref<1xi32>
    vector.print %result : i32
    return
  }
}

// 50 * 2 + 40 * (1 + 100)
// CHECK: 4140
// CHECK: kernel first::step: launches=51 warps=54;
// CHECK: barrier{{.*}} hits=54;
// CHECK: kernel second::step: launches=1 warps=1;
// CHECK: barrier{{.*}} hits=1;
