// RUN: %opclock_opt %s -split-input-file -verify-diagnostics -pass-pipeline='builtin.module(opclock-profile)'

// The module is left as it was.
// RUN: not %opclock_opt %s -split-input-file -pass-pipeline='builtin.module(opclock-profile)' \
// RUN:   -mlir-print-ir-after-failure 2>&1 | FileCheck %s --implicit-check-not=llvm.

// DEFINE: %{bad} = not %opclock_opt %S/options.mlir 2>&1 -pass-pipeline
// RUN: %{bad}='builtin.module(opclock-profile{chip=gfx1100})' | grep "gfx90a or gfx942, but got 'gfx1100'"
// RUN: %{bad}='builtin.module(opclock-profile{chip=sm_90x!})' | grep "gfx90a or gfx942, but got 'sm_90x!'"
// RUN: %{bad}='builtin.module(opclock-profile{locations=a.py:9-3})' | grep "FILE:FIRST-LAST, but got 'a.py:9-3'"
// RUN: %{bad}='builtin.module(opclock-profile{presets=loop})' | grep "or calls, but got 'loop'"
// RUN: %{bad}='builtin.module(opclock-profile{sample=40000})' | grep "from 1 to 32768, but got 40000"

// CHECK: IR Dump After OpclockProfile Failed
// CHECK: gpu.barrier {opclock.scope = "wait"}
gpu.module @m {
  func.func @again() {
    gpu.barrier {opclock.scope = "wait"}
    // expected-error @below {{can't time scopes under the recursive call of @again}}
    func.call @again() : () -> ()
    return
  }
  gpu.func @kernel() kernel {
    func.call @again() : () -> ()
    gpu.return
  }
}

// -----

// CHECK: IR Dump After OpclockProfile Failed
// CHECK: func.func @answer() -> i32
gpu.module @m {
  // expected-error @below {{can't add a buffer to the kernel @answer, which returns a value}}
  func.func @answer() -> i32 attributes {gpu.kernel} {
    gpu.barrier
    %x = arith.constant 42 : i32
    return %x : i32
  }
}

// -----

// CHECK: IR Dump After OpclockProfile Failed
// expected-error @below {{one set of probes can't serve the chips gfx942, sm_90}}
module {
  gpu.module @m [#nvvm.target<chip = "sm_90">, #rocdl.target<chip = "gfx942">] {
  }
}

// -----

// A target that names no chip is NVIDIA's all the same.
// CHECK: IR Dump After OpclockProfile Failed
// expected-error @below {{one set of probes can't serve the chips gfx942, sm_50}}
module {
  gpu.module @m [#nvvm.target, #rocdl.target<chip = "gfx942">] {
  }
}

// -----

// CHECK: IR Dump After OpclockProfile Failed
// CHECK: gpu.launch blocks
func.func @host(%n: index) {
  // expected-error @below {{must be in a function of a gpu.module}}
  opclock.scope "host" {
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.barrier
    gpu.terminator
  }
  return
}
