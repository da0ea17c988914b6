// RUN: opclock-opt %s --kir-expand \
// RUN:   | FileCheck %s --implicit-check-not=gpu.shuffle --implicit-check-not=gpu.barrier \
// RUN:       --implicit-check-not=opclock.scope --implicit-check-not='{{kir\.[a-z]}}'

gpu.module @m {
  // CHECK-LABEL: @within_a_warp(%arg0: f32) kernel
  // CHECK-COUNT-3: gpu.shuffle xor
  gpu.func @within_a_warp(%x: f32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %sum = kir.block_reduce ["add"] %x size 8 stride 1 : f32
    gpu.return
  }

  // CHECK-LABEL: @across_warps
  // CHECK-SAME: workgroup(%[[SHARED:.*]] : memref<4xf32
  // CHECK-COUNT-5: gpu.shuffle xor
  // CHECK: memref.store %{{.*}}, %[[SHARED]]
  // CHECK: gpu.barrier
  // CHECK-COUNT-4: memref.load %[[SHARED]]
  // CHECK-COUNT-3: arith.maximumf
  gpu.func @across_warps(%x: f32) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %max = kir.block_reduce ["maximumf"] %x size 128 stride 1 : f32
    gpu.return
  }

  // The next trip's store must wait for this one's loads, at any depth in the loop.
  // CHECK-LABEL: @in_a_loop_of_branches
  // CHECK: gpu.barrier
  // CHECK: memref.load
  // CHECK: gpu.barrier
  gpu.func @in_a_loop_of_branches(%x: f32, %again: i1) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    cf.br ^loop
  ^loop:
    scf.if %again {
      %sum = kir.block_reduce ["add"] %x size 2 stride 32 : f32
    }
    cf.cond_br %again, ^loop, ^end
  ^end:
    gpu.return
  }

  // No two members of a team share a warp, and one barrier serves both values.
  // CHECK-LABEL: @strided_pair
  // CHECK-SAME: memref<64xf32{{.*}}memref<64xi32
  // CHECK: gpu.barrier
  // CHECK: arith.addf
  // CHECK: arith.minsi
  gpu.func @strided_pair(%x: f32, %n: i32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %r:2 = kir.block_reduce ["add", "minsi"] %x, %n size 2 stride 32 : f32, i32
    gpu.return
  }

  // A second barrier keeps the next trip from overwriting what is being read.
  // CHECK-LABEL: @in_a_loop
  // CHECK: scf.for
  // CHECK: gpu.barrier
  // CHECK: memref.load
  // CHECK: gpu.barrier
  gpu.func @in_a_loop(%x: f32, %n: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 {
      %sum = kir.block_reduce ["add"] %x size 2 stride 32 : f32
    }
    gpu.return
  }

  // No block waits for another, so the kernel isn't cooperative.
  // CHECK-LABEL: @grid
  // CHECK: memref.store %{{.*}}, %arg1
  // CHECK: gpu.barrier
  // CHECK: kir.arrive %arg2
  // CHECK: gpu.barrier
  // CHECK: scf.if
  // CHECK-COUNT-4: memref.load %arg1
  gpu.func @grid(%x: f32, %partials: memref<128xi64>, %tickets: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    %last, %sum = kir.grid_reduce ["add"] %x size 1 stride 1 blocks 4
        using %partials, %tickets : memref<128xi64>, memref<1xi64> : f32
    gpu.return
  }

  // CHECK-LABEL: @phases
  // CHECK: opclock.scope "sum"
  // CHECK:   opclock.scope "block reduce" kind "block_reduce"
  // CHECK:     gpu.shuffle
  // CHECK:   opclock.scope "write partials" kind "store"
  // CHECK:   opclock.scope "grid wait" kind "sync"
  // CHECK:     gpu.barrier
  // CHECK:     kir.arrive
  // CHECK:     gpu.barrier
  // CHECK:   scf.if
  // CHECK-NEXT: opclock.scope "final reduce" kind "block_reduce"
  // CHECK:       gpu.shuffle
  gpu.func @phases(%x: f32, %partials: memref<64xi64>, %tickets: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    opclock.scope "sum" {
      %last, %sum = kir.grid_reduce ["add"] %x size 2 stride 1 blocks 4
          using %partials, %tickets : memref<64xi64>, memref<1xi64> : f32
    }
    gpu.return
  }

  // Every block waits, and then reduces.
  // CHECK-LABEL: @broadcast
  // CHECK-SAME: kir.cooperative
  // CHECK: gpu.shuffle
  // CHECK: gpu.barrier
  // CHECK: kir.arrive
  // CHECK: kir.acquire
  // CHECK: gpu.barrier
  // CHECK-NOT: scf.if
  // CHECK: gpu.shuffle
  gpu.func @broadcast(%x: f32, %partials: memref<64xi64>, %tickets: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    %last, %sum = kir.grid_reduce ["add"] %x size 2 stride 1 blocks 4 broadcast
        using %partials, %tickets : memref<64xi64>, memref<1xi64> : f32
    gpu.return
  }

  // A constant count is neither exchanged nor divided by.
  // CHECK-LABEL: @equal_counts
  // CHECK-COUNT-4: gpu.shuffle
  // CHECK-NOT: {{gpu.shuffle|arith.divf}}
  gpu.func @equal_counts(%mean: f32, %squares: f32) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %count = arith.constant 8.0 : f32
    %r:3 = kir.block_reduce ["welford"] %mean, %squares, %count size 4 stride 1 : f32, f32, f32
    gpu.return
  }

  // CHECK-LABEL: @sync
  // CHECK-SAME: kir.cooperative
  // CHECK: gpu.barrier
  // CHECK: kir.arrive
  // CHECK: scf.while
  // CHECK: kir.acquire
  // CHECK: gpu.barrier
  gpu.func @sync(%tickets: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    kir.grid_sync %tickets : memref<1xi64>
    gpu.return
  }
}
