// A kernel that is already in the LLVM dialect, outside any gpu.module, stays in it.
// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{chip=sm_90 manifest-dir=%t.d})' \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -O3 -mtriple=nvptx64-nvidia-cuda -S -o %t.ll
// RUN: FileCheck %s --implicit-check-not=alloca < %t.ll
// RUN: llc %t.ll -mcpu=sm_90 -mattr=+ptx80 -o %t.ptx && %ptxas -arch=sm_90 %t.ptx -o %t.cubin
// RUN: %{scopes} %s | FileCheck %s --check-prefix=SCOPES
// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{sample=7 sum-registers=0 manifest-dir=%t.d})' \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -O3 -mtriple=nvptx64-nvidia-cuda -S | FileCheck %s --implicit-check-not=alloca
// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{sample=7 timeline=auto manifest-dir=%t.d})' \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -O3 -mtriple=nvptx64-nvidia-cuda -S | FileCheck %s --implicit-check-not=alloca

// CHECK: define {{.*}} @scale(ptr addrspace(1) {{.*}}, i32 {{.*}}, ptr
// CHECK: %clock64
// CHECK: red.global.add.u64
// SCOPES: load arg0 [load]
// SCOPES-NEXT: nvvm.barrier0 [sync]
// SCOPES-NEXT: store arg0 [store]
// SCOPES-NEXT: end
llvm.func @scale(%a: !llvm.ptr<1>, %n: i32) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 128>} {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %step = llvm.mlir.constant(128 : i32) : i32
  %t = nvvm.read.ptx.sreg.tid.x : i32
  llvm.br ^loop(%zero : i32)
^loop(%i: i32):
  %at = llvm.add %i, %t : i32
  %p = llvm.getelementptr %a[%at] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
  %x = llvm.load %p : !llvm.ptr<1> -> f32
  %y = llvm.fadd %x, %x : f32
  nvvm.barrier0
  llvm.store %y, %p : f32, !llvm.ptr<1>
  %next = llvm.add %i, %step : i32
  %more = llvm.icmp "slt" %next, %n : i32
  llvm.cond_br %more, ^loop(%next : i32), ^done
^done:
  llvm.return
}
