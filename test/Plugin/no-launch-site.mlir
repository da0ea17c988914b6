// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile)' -o probed.mlir 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s < probed.mlir
// RUN: cat in_func.manifest.json in_gpu.manifest.json in_llvm.manifest.json | FileCheck %s --check-prefix=JSON
// RUN: %{assemble} %s --profile=sample=5 > probed.ptx
// RUN: not grep '[.]local' probed.ptx

// REMARK: no-launch-site.mlir:[[#@LINE+10]]:3: remark: @in_gpu has no launch site; its manifest is in in_gpu.manifest.json
// JSON: "kernel":{{ ?}}"in_func"
// JSON: "kernel":{{ ?}}"in_gpu"
// JSON: "kernel":{{ ?}}"in_llvm"

// RUN: not %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{manifest-dir=probed.ptx/below})' 2>&1 | FileCheck %s --check-prefix=UNWRITABLE
// UNWRITABLE: error: can't write the manifest: {{.*}}probed.ptx/below

gpu.module @m {
  // CHECK: gpu.func @in_gpu(%{{.*}}: memref<64xf32> {llvm.noalias}, %{{.*}}: f32, %{{.*}}: !llvm.ptr) kernel
  gpu.func @in_gpu(%a: memref<64xf32> {llvm.noalias}, %x: f32) kernel {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : memref<64xf32>
    gpu.return
  }
  // CHECK: func.func @in_func(%{{.*}}: memref<64xf32>, %{{.*}}: f32, %{{.*}}: !llvm.ptr)
  func.func @in_func(%a: memref<64xf32>, %x: f32) attributes {gpu.kernel} {
    affine.for %i = 0 to 64 {
      affine.store %x, %a[%i] : memref<64xf32>
    }
    return
  }
  // CHECK: llvm.func @in_llvm(%{{.*}}: !llvm.ptr {llvm.noalias}, %{{.*}}: f32, %{{.*}}: !llvm.ptr)
  llvm.func @in_llvm(%a: !llvm.ptr {llvm.noalias}, %x: f32) attributes {nvvm.kernel} {
    llvm.store %x, %a : f32, !llvm.ptr
    llvm.return
  }
}
