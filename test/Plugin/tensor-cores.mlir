// The simulator can't run these, but they must instrument and assemble.
// RUN: %{scopes} %s | FileCheck %s
// RUN: %{assemble} %s --chip=sm_90a 2> %t.err | FileCheck %s --check-prefix=PTX
// RUN: not grep 'Performance Loss' %t.err

// PTX-DAG: cp.async.wait_group
// PTX-DAG: mma.sync.aligned.m16n8k16
// PTX-DAG: cp.async.bulk.tensor.2d
// PTX-DAG: wgmma.wait_group
// PTX-DAG: wmma.mma.sync

!map = !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!matrix = !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

module attributes {gpu.container_module} {
gpu.module @m {
  memref.global "private" @tile : memref<64x64xf16, 3> {alignment = 1024}

  // CHECK-LABEL: m::mma_sync
  // CHECK: nvgpu.device_async_wait [wait]
  // CHECK-NEXT: gpu.barrier [sync]
  // CHECK-NEXT: load shared [load]
  gpu.func @mma_sync(%a: memref<64x64xf16>, %out: memref<32xvector<2x2xf16>>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : index
    %s = memref.get_global @tile : memref<64x64xf16, 3>
    %copy = nvgpu.device_async_copy %a[%t, %zero], %s[%t, %zero], 8 : memref<64x64xf16> to memref<64x64xf16, 3>
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    gpu.barrier
    %x = nvgpu.ldmatrix %s[%t, %zero] {transpose = false, numTiles = 4 : i32} : memref<64x64xf16, 3> -> vector<4x2xf16>
    %y = nvgpu.ldmatrix %s[%t, %zero] {transpose = true, numTiles = 2 : i32} : memref<64x64xf16, 3> -> vector<2x2xf16>
    %z = nvgpu.mma.sync (%x, %y, %y) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    memref.store %z, %out[%t] : memref<32xvector<2x2xf16>>
    gpu.return
  }

  // CHECK-LABEL: m::wmma
  // CHECK-NEXT: load arg0 [load]
  // CHECK: store arg0 [store]
  gpu.func @wmma(%a: memref<16x16xf16>) kernel {
    %zero = arith.constant 0 : index
    %x = gpu.subgroup_mma_load_matrix %a[%zero, %zero] {leadDimension = 16 : index} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
    %y = gpu.subgroup_mma_load_matrix %a[%zero, %zero] {leadDimension = 16 : index} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "BOp">
    %c = gpu.subgroup_mma_load_matrix %a[%zero, %zero] {leadDimension = 16 : index} : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "COp">
    %z = gpu.subgroup_mma_compute %x, %y, %c : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %z, %a[%zero, %zero] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16>
    gpu.return
  }
}

// CHECK-LABEL: warpgroup_kernel::warpgroup_kernel
// CHECK: nvgpu.mbarrier.try_wait.parity [wait]
// CHECK: nvgpu.warpgroup.mma [wait]
memref.global "private" @tile : memref<64x64xf16, 3> {alignment = 1024}
memref.global "private" @result : memref<64x64xf32, 3>
func.func @warpgroup(%a: memref<*xf16>) {
  %one = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %map = nvgpu.tma.create.descriptor %a box[%c64, %c64] : memref<*xf16> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %one, %sz = %one) {
    %zero = arith.constant 0 : index
    %bytes = arith.constant 8192 : index
    %even = arith.constant false
    %s = memref.get_global @tile : memref<64x64xf16, 3>
    %out = memref.get_global @result : memref<64x64xf32, 3>
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%zero], %one : !barriers
    gpu.barrier
    %first = arith.cmpi eq, %tx, %zero : index
    scf.if %first {
      nvgpu.mbarrier.arrive.expect_tx %barriers[%zero], %bytes : !barriers
      nvgpu.tma.async.load %map[%zero, %zero], %barriers[%zero] to %s : !map, !barriers -> memref<64x64xf16, 3>
    }
    nvgpu.mbarrier.try_wait.parity %barriers[%zero], %even, %bytes : !barriers
    %matrix = nvgpu.warpgroup.generate.descriptor %s, %map : memref<64x64xf16, 3>, !map -> !matrix
    %start = nvgpu.warpgroup.mma.init.accumulator -> !sums
    %sums = nvgpu.warpgroup.mma %matrix, %matrix, %start {transposeB} : !matrix, !matrix, !sums -> !sums
    nvgpu.warpgroup.mma.store %sums, %out : !sums to memref<64x64xf32, 3>
    gpu.terminator
  }
  return
}
}
