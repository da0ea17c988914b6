// RUN: opclock-opt %s --split-input-file --verify-diagnostics

gpu.module @m {
  gpu.func @more_kinds_than_values(%x: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{and 2 values for them, but got 1}}
    %r = kir.block_reduce ["add", "mul"] %x size 64 stride 1 : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @unknown_kind(%x: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{can't combine 'f32' by 'mean'}}
    %r = kir.block_reduce ["mean"] %x size 64 stride 1 : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @kind_of_another_type(%x: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{can't combine 'f32' by 'xor'}}
    %r = kir.block_reduce ["xor"] %x size 64 stride 1 : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @odd_team(%x: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{powers of two, but got 48 and 1}}
    %r = kir.block_reduce ["add"] %x size 48 stride 1 : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @team_beyond_block(%x: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{a multiple of 32 and of 128}}
    %r = kir.block_reduce ["add"] %x size 128 stride 1 : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @unknown_block(%x: f32) kernel {
    // expected-error @below {{1-D known_block_size}}
    %r = kir.block_reduce ["add"] %x size 32 stride 1 : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @ragged_runs(%x: f32, %p: memref<4xi64>, %t: memref<2xi64>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{known_grid_size that is a multiple of 3}}
    %last, %r = kir.grid_reduce ["add"] %x size 64 stride 1 blocks 3
        using %p, %t : memref<4xi64>, memref<2xi64> : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @too_few_partials(%x: f32, %p: memref<3xi64>, %t: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{expects partials of rank 1 with at least 4 words, but got 'memref<3xi64>'}}
    %last, %r = kir.grid_reduce ["add"] %x size 64 stride 1 blocks 4
        using %p, %t : memref<3xi64>, memref<1xi64> : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @too_few_tickets(%x: f32, %p: memref<4xi64>, %t: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 4, 1, 1>} {
    // expected-error @below {{expects tickets of rank 1 with at least 2 words}}
    %last, %r = kir.grid_reduce ["add"] %x size 64 stride 1 blocks 2
        using %p, %t : memref<4xi64>, memref<1xi64> : f32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @sync_of_unknown_grid(%t: memref<1xi64>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{1-D known_block_size and known_grid_size}}
    kir.grid_sync %t : memref<1xi64>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @moments(%x: f32, %n: i32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{can't combine 'f32', 'f32', 'i32' by 'welford'}}
    %r:3 = kir.block_reduce ["welford"] %x, %x, %n size 64 stride 1 : f32, f32, i32
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @no_order(%x: f32, %n: i32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{by 'arg_add'}}
    %r = kir.block_reduce ["arg_add"] %x size 64 stride 1 : f32
    gpu.return
  }
}
