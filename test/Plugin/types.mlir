// Whatever its type, a loaded value is waited for before the read that closes its scope.
// RUN: %{assemble} %s | FileCheck %s
// RUN: %{assemble} %s --profile='ops=arith.addf,arith.addi,memref.load' > %t

module attributes {gpu.container_module} {
gpu.module @m {
  // CHECK-LABEL: .entry of_bf16(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_bf16(%a: memref<64xbf16>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xbf16>
    %y = arith.addf %x, %x : bf16
    memref.store %y, %a[%i] : memref<64xbf16>
    gpu.return
  }
  // CHECK-LABEL: .entry of_complex(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_complex(%a: memref<64xcomplex<f32>>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xcomplex<f32>>
    %y = complex.add %x, %x : complex<f32>
    memref.store %y, %a[%i] : memref<64xcomplex<f32>>
    gpu.return
  }
  // CHECK-LABEL: .entry of_f16(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_f16(%a: memref<64xf16>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xf16>
    %y = arith.addf %x, %x : f16
    memref.store %y, %a[%i] : memref<64xf16>
    gpu.return
  }
  // CHECK-LABEL: .entry of_f64(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_f64(%a: memref<64xf64>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xf64>
    %y = arith.addf %x, %x : f64
    memref.store %y, %a[%i] : memref<64xf64>
    gpu.return
  }
  // CHECK-LABEL: .entry of_i1(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_i1(%a: memref<64xi1>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xi1>
    %y = arith.andi %x, %x : i1
    memref.store %y, %a[%i] : memref<64xi1>
    gpu.return
  }
  // CHECK-LABEL: .entry of_i8(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_i8(%a: memref<64xi8>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xi8>
    %y = arith.addi %x, %x : i8
    memref.store %y, %a[%i] : memref<64xi8>
    gpu.return
  }
  // CHECK-LABEL: .entry of_i128(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_i128(%a: memref<64xi128>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xi128>
    %y = arith.addi %x, %x : i128
    memref.store %y, %a[%i] : memref<64xi128>
    gpu.return
  }
  // CHECK-LABEL: .entry of_index(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_index(%a: memref<64xindex>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xindex>
    %y = arith.addi %x, %x : index
    memref.store %y, %a[%i] : memref<64xindex>
    gpu.return
  }
  // CHECK-LABEL: .entry of_v2x2f32(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_v2x2f32(%a: memref<64xvector<2x2xf32>>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xvector<2x2xf32>>
    %y = arith.addf %x, %x : vector<2x2xf32>
    memref.store %y, %a[%i] : memref<64xvector<2x2xf32>>
    gpu.return
  }
  // CHECK-LABEL: .entry of_v3bf16(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_v3bf16(%a: memref<64xvector<3xbf16>>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xvector<3xbf16>>
    %y = arith.addf %x, %x : vector<3xbf16>
    memref.store %y, %a[%i] : memref<64xvector<3xbf16>>
    gpu.return
  }
  // CHECK-LABEL: .entry of_v4i8(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_v4i8(%a: memref<64xvector<4xi8>>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xvector<4xi8>>
    %y = arith.addi %x, %x : vector<4xi8>
    memref.store %y, %a[%i] : memref<64xvector<4xi8>>
    gpu.return
  }
  // CHECK-LABEL: .entry of_v8f16(
  // CHECK: ld.global
  // CHECK-NOT: %clock
  // CHECK: pmevent
  gpu.func @of_v8f16(%a: memref<64xvector<8xf16>>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<64xvector<8xf16>>
    %y = arith.addf %x, %x : vector<8xf16>
    memref.store %y, %a[%i] : memref<64xvector<8xf16>>
    gpu.return
  }
}
}
