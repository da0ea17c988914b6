// The timeline is the latest launch's: nothing is left of an earlier one's longer loop, taken
// branch, or larger grid and blocks.
// RUN: %{compare} %s --options=timeline=0,2,last | FileCheck %s --check-prefixes=CHECK,ALL
// RUN: %{compare} %s --options='timeline=0,2,last timeline-capacity=1 sample=2 wide=true' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FULL

// The collector gives the same.
// RUN: %opclock_opt %s -o %t.mlir --pass-pipeline='builtin.module(opclock-profile{timeline=last},%{nvvm})'
// RUN: env OPCLOCK_PROFILE=%t.json %{runner} --shared-libs=%build/lib/libopclock_collector.so \
// RUN:   --shared-libs=%build/lib/libopclock_mlir_runtime.so %t.mlir
// RUN: opclock report %t.json --format=json | FileCheck %s --check-prefix=COLLECTED

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @k(%trips: index, %extra: i1) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      scf.for %i = %c0 to %trips step %c1 {
        gpu.barrier {opclock.scope = "trip"}
      }
      scf.if %extra {
        gpu.barrier {opclock.scope = "extra"}
      }
      gpu.barrier {opclock.scope = "tail"}
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c5 = arith.constant 5 : index
    %c40 = arith.constant 40 : index
    %c96 = arith.constant 96 : index
    %true = arith.constant true
    %false = arith.constant false
    gpu.launch_func @kernels::@k blocks in (%c5, %c1, %c1) threads in (%c96, %c1, %c1)
        args(%c5 : index, %true : i1)
    gpu.launch_func @kernels::@k blocks in (%c1, %c2, %c1) threads in (%c40, %c1, %c1)
        args(%c2 : index, %false : i1)
    return
  }
}

// CHECK: 'tail' hits=
// ALL-NEXT: block 0 warp 0: life, trip, trip, tail;
// ALL-NEXT: block 0 warp 1: life, trip, trip, tail;
// ALL-NEXT: block 1 warp 0: life, trip, trip, tail;
// ALL-NEXT: block 1 warp 1: life, trip, trip, tail;
// ALL-NEXT: dropped=0;

// FULL-NEXT: block 0 warp 0: life, trip, tail;
// FULL-NEXT: block 0 warp 1: life, trip, tail;
// FULL-NEXT: block 1 warp 0: life, trip, tail;
// FULL-NEXT: block 1 warp 1: life, trip, tail;
// FULL-NEXT: dropped=4;

// COLLECTED: "timeline"
// COLLECTED: "dropped": 0
