// RUN: %{scopes} %s --profile='ops=math.exp,gpu.subgroup_reduce' | FileCheck %s --check-prefix=OPS
// OPS:      m::alpha sample=1
// OPS-NEXT:   math.exp [compute]
// OPS-NEXT:   gpu.subgroup_reduce [block_reduce]
// OPS-NEXT: m::marked
// OPS-NEXT:   mine [user]
// OPS-NEXT: end

// RUN: %{scopes} %s --profile='locations=model.py:3-4 kernels=al*' | FileCheck %s --check-prefix=LINES
// LINES:      m::alpha
// LINES-NEXT:   model.py:3-4 [user]
// LINES-NEXT: end

// RUN: %{scopes} %s --profile='kernels=m::alpha loop-depth=1 sample=4' | FileCheck %s --check-prefix=DEPTH
// DEPTH:      m::alpha sample=4
// DEPTH-NEXT:   scf.for [loop]
// DEPTH-NEXT:   scf.for/scf.for [loop]
// DEPTH-NEXT:   gpu.subgroup_reduce [block_reduce]
// DEPTH-NEXT:   store arg1 [store]
// DEPTH-NEXT: end

// RUN: %{scopes} %s --profile='presets=loops loop-depth=0 kernels=alpha' | FileCheck %s --check-prefix=LOOPS
// LOOPS:      m::alpha
// LOOPS-NEXT:   scf.for [loop]
// LOOPS-NEXT: end

// A kernel with marks gets those alone, and a grid of many waves is sampled.
// RUN: %{scopes} %s --profile='kernels=marked,beta' | FileCheck %s --check-prefix=MARKS
// MARKS:      m::beta sample=31
// MARKS-NEXT:   gpu.barrier [sync]
// MARKS-NEXT: m::marked sample=1
// MARKS-NEXT:   mine [user]
// MARKS-NEXT: end

gpu.module @m {
  gpu.func @alpha(%a: memref<64xf32>, %b: memref<i32>, %n: index, %k: i32) kernel {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    scf.for %i = %zero to %n step %one {
      scf.for %j = %zero to %n step %one {
        %x = memref.load %a[%j] : memref<64xf32> loc("src/model.py":2:1)
        %y = math.exp %x : f32 loc("src/model.py":3:1)
        %z = arith.addf %y, %x : f32 loc(callsite("src/model.py":4:1 at "main.py":9:1))
        memref.store %z, %a[%j] : memref<64xf32> loc("src/other_model.py":4:1)
      }
    }
    %sum = gpu.subgroup_reduce add %k uniform : (i32) -> i32
    memref.store %sum, %b[] : memref<i32>
    gpu.return
  }
  gpu.func @beta() kernel attributes {known_block_size = array<i32: 256, 1, 1>, known_grid_size = array<i32: 100000, 1, 1>} {
    gpu.barrier
    gpu.return
  }
  gpu.func @marked(%a: memref<f32>) kernel {
    %x = memref.load %a[] {opclock.scope = "mine"} : memref<f32>
    %y = arith.addf %x, %x {opclock.scope = "mine"} : f32
    memref.store %y, %a[] : memref<f32>
    gpu.return
  }
}
