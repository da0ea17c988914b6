// What probes add to the machine code of a typical kernel, on upstream's route.
// RUN: %{costs} %s --profile=chip=sm_90 --max-write-out=40 --max-per-read=8 | FileCheck %s

// CHECK-LABEL: kernel normalise
// CHECK: fences 0->0
// CHECK-NEXT: stack_bytes 0->0
// CHECK-NEXT: global_atomics 0->1
// CHECK-NEXT: global_stores 1->2
// CHECK: order CLOCK {{(CLOCK )?}}LDG LDG PMTRIG CLOCK {{.*}}BAR LDS PMTRIG CLOCK
gpu.module @m {
  gpu.func @normalise(%in: memref<?x256xf32>, %scale: memref<256xf32>, %out: memref<?x256xf32>)
      workgroup(%s: memref<256xf32, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    %row = gpu.block_id x
    %t = gpu.thread_id x
    %x = memref.load %in[%row, %t] : memref<?x256xf32>
    %k = memref.load %scale[%t] : memref<256xf32>
    %square = arith.mulf %x, %x : f32
    memref.store %square, %s[%t] : memref<256xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %zero = arith.constant 0 : index
    %sum = memref.load %s[%zero] : memref<256xf32, #gpu.address_space<workgroup>>
    %scaled = arith.mulf %x, %k : f32
    %y = arith.mulf %scaled, %sum : f32
    memref.store %y, %out[%row, %t] : memref<?x256xf32>
    gpu.return
  }
}
