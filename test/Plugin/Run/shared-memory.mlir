// RUN: %{compare} %s | FileCheck %s

!shared = memref<64xi32, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>

// Reverses through the end of 64 KiB of dynamic memory, which a kernel must be
// allowed to have, and then rotates through static memory.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %size = arith.constant 65536 : i32
  %out = gpu.alloc host_shared () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %size workgroup(%static: !shared) {
    %bytes = gpu.dynamic_shared_memory : !bytes
    %offset = arith.constant 65280 : index
    %dynamic = memref.view %bytes[%offset][] : !bytes to !shared
    %x = arith.index_cast %tx : index to i32
    memref.store %x, %dynamic[%tx] : !shared
    gpu.barrier
    %opposite = affine.apply affine_map<(t) -> (63 - t)>(%tx)
    %reversed = memref.load %dynamic[%opposite] : !shared
    memref.store %reversed, %static[%tx] : !shared
    gpu.barrier
    %next = affine.apply affine_map<(t) -> ((t + 62) mod 64)>(%tx)
    %rotated = memref.load %static[%next] : !shared
    memref.store %rotated, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  %first = vector.load %out[%c0] : memref<64xi32>, vector<4xi32>
  vector.print %first : vector<4xi32>
  return
}

// CHECK: ( 1, 0, 63, 62 )
// CHECK: kernel main_kernel: launches=1 warps=2;
// CHECK-COUNT-2: barrier{{.*}} hits=2;
