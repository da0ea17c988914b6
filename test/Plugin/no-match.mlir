// A selection that matches nothing warns, and doesn't even outline the launch.
// RUN: mlir-opt %s -o %t.before
// DEFINE: %{options} =
// DEFINE: %{try} = %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{%{options}})' 2> %t.err \
// DEFINE:   | diff - %t.before && FileCheck %s --input-file=%t.err --check-prefix

// REDEFINE: %{options} = ops=math.exp locations=model.py:3 presets=loops
// RUN: %{try} OPS
// OPS: warning: {{.*}}'math.exp' matches no op
// OPS: warning: {{.*}}'loops' matches no op
// OPS: warning: {{.*}}'model.py:3' matches no op

// REDEFINE: %{options} = kernels=gemm*
// RUN: %{try} KERNELS
// KERNELS: warning: {{.*}}'gemm*' matches no kernel

// REDEFINE: %{options} = presets=default
// RUN: %{try} NOTHING
// REDEFINE: %{options} = loop-depth=0
// RUN: %{try} NOTHING
// NOTHING: warning: {{.*}}found nothing to time

func.func @main(%n: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    %unused = arith.addi %tx, %bx : index
    gpu.terminator
  }
  return
}
