// Threads past the data's end return, and the rest of their warp goes on to wait for them to leave.
// RUN: %{compare} %s | FileCheck %s
// RUN: %{compare} %s --options='sample=2 wide=true' | FileCheck %s --check-prefix=SAMPLED

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @reverse(%out: memref<2x45xi32>)
        workgroup(%tile: memref<45xi32, #gpu.address_space<workgroup>>) kernel {
      %t = gpu.thread_id x
      %block = gpu.block_id x
      %last = arith.constant 44 : index
      %beyond = arith.cmpi ugt, %t, %last : index
      cf.cond_br %beyond, ^gone, ^stay
    ^gone:
      gpu.return
    ^stay:
      %x = arith.index_cast %t : index to i32
      memref.store %x, %tile[%t] : memref<45xi32, #gpu.address_space<workgroup>>
      gpu.barrier
      %other = arith.subi %last, %t : index
      %y = memref.load %tile[%other] : memref<45xi32, #gpu.address_space<workgroup>>
      memref.store %y, %out[%block, %t] : memref<2x45xi32>
      gpu.return
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c96 = arith.constant 96 : index
    %out = gpu.alloc host_shared () : memref<2x45xi32>
    scf.for %i = %c0 to %c2 step %c1 {
      gpu.launch_func @kernels::@reverse blocks in (%c2, %c1, %c1) threads in (%c96, %c1, %c1)
          args(%out : memref<2x45xi32>)
    }
    %some = vector.load %out[%c1, %c0] : memref<2x45xi32>, vector<4xi32>
    vector.print %some : vector<4xi32>
    return
  }
}

// Two of each block's three warps reach the barrier.
// CHECK: ( 44, 43, 42, 41 )
// CHECK: kernel reverse: launches=2 warps=12;
// CHECK: barrier{{.*}} hits=8;

// SAMPLED: kernel reverse: launches=2 warps=6;
// SAMPLED: barrier{{.*}} hits=4;
