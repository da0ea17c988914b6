// RUN: %{compare} %s | FileCheck %s

!shared = memref<32x4xf16, #gpu.address_space<workgroup>>

// Thread t copies the first t % 4 values of a row of ones, and sums the row as f16.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %in = gpu.alloc host_shared () : memref<4xf16>
  %out = gpu.alloc host_shared () : memref<32xi32>
  %ones = arith.constant dense<1.0> : vector<4xf16>
  vector.store %ones, %in[%c0] : memref<4xf16>, vector<4xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile: !shared) {
    %count = arith.remui %tx, %c4 : index
    %copy = nvgpu.device_async_copy %in[%c0], %tile[%tx, %c0], 4, %count
        : memref<4xf16> to !shared
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    %row = vector.load %tile[%tx, %c0] : !shared, vector<4xf16>
    %sum = vector.reduction <add>, %row : vector<4xf16> into f16
    %whole = arith.fptosi %sum : f16 to i32
    memref.store %whole, %out[%tx] : memref<32xi32>
    gpu.terminator
  }
  %first = vector.load %out[%c0] : memref<32xi32>, vector<6xi32>
  vector.print %first : vector<6xi32>
  return
}

// CHECK: ( 0, 1, 2, 3, 0, 1 )
// CHECK: kernel main_kernel: launches=1 warps=1;
// CHECK: wait {{.*}} hits=1;
