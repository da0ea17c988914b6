// RUN: opclock-opt %s | opclock-opt | FileCheck %s
// RUN: opclock-opt %s --mlir-print-op-generic | opclock-opt | FileCheck %s

// All threads take part in a collective, so one with unused results stays.
// RUN: opclock-opt %s --cse --canonicalize | FileCheck %s

gpu.module @m {
  // CHECK-LABEL: @collectives
  // CHECK-NEXT: kir.block_reduce ["add", "maxsi"] %arg0, %arg1 size 16 stride 4 : f32, i64
  // CHECK-NEXT: kir.grid_reduce ["mul"] %arg0 size 64 stride 1 blocks 4 using %arg2, %arg3 : memref<8xi64>, memref<2xi64> : f32
  // CHECK-NEXT: kir.grid_sync %arg3 : memref<2xi64>
  gpu.func @collectives(%x: f32, %n: i64, %partials: memref<8xi64>, %tickets: memref<2xi64>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 8, 1, 1>} {
    %sum, %max = kir.block_reduce ["add", "maxsi"] %x, %n size 16 stride 4 : f32, i64
    %last, %product = kir.grid_reduce ["mul"] %x size 64 stride 1 blocks 4
        using %partials, %tickets : memref<8xi64>, memref<2xi64> : f32
    kir.grid_sync %tickets : memref<2xi64>
    gpu.return
  }

  // CHECK-LABEL: @forms
  // CHECK-NEXT: kir.grid_reduce ["welford", "arg_minimumf"] {{.*}} blocks 4 broadcast using {{.*}} : f32, f32, f32, f32, i64
  gpu.func @forms(%x: f32, %n: i64, %partials: memref<20xi64>, %tickets: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    %r:6 = kir.grid_reduce ["welford", "arg_minimumf"] %x, %x, %x, %x, %n size 64 stride 1 blocks 4
        broadcast using %partials, %tickets : memref<20xi64>, memref<1xi64> : f32, f32, f32, f32, i64
    gpu.return
  }

  // CHECK-LABEL: @primitives
  // CHECK-NEXT: kir.arrive %arg0[%arg1] : memref<2xi64>
  // CHECK-NEXT: kir.acquire %arg0[%arg1] : memref<2xi64>
  // CHECK-NEXT: %[[HIDDEN:.*]] = kir.opaque %arg2 : i32
  // CHECK-NEXT: kir.sleep %[[HIDDEN]]
  gpu.func @primitives(%tickets: memref<2xi64>, %i: index, %n: i32) kernel {
    %ticket = kir.arrive %tickets[%i] : memref<2xi64>
    %count = kir.acquire %tickets[%i] : memref<2xi64>
    %hidden = kir.opaque %n : i32
    kir.sleep %hidden
    gpu.return
  }
}
