// Upstream's pipeline takes a 32-bit index only if `arith` never sees one. Probes must keep it so.
// RUN: %{costs} %s --lower=index-bitwidth=32 | FileCheck %s
// RUN: %{costs} %s --lower=index-bitwidth=32 --profile='sample=3 wide=true' | FileCheck %s
// RUN: %{assemble} %s --lower=index-bitwidth=32 --profile='sample=3 timeline=auto' | grep st.global.v2.u64

// CHECK: global_atomics 0->1
gpu.module @m {
  gpu.func @swap(%a: memref<64xf32>, %i: index) workgroup(%s: memref<64xf32, #gpu.address_space<workgroup>>) kernel {
    %t = gpu.thread_id x
    %x = memref.load %a[%t] : memref<64xf32>
    memref.store %x, %s[%t] : memref<64xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %y = memref.load %s[%i] : memref<64xf32, #gpu.address_space<workgroup>>
    memref.store %y, %a[%t] : memref<64xf32>
    gpu.return
  }
}
