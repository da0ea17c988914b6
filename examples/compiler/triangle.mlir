// Two blocks of 64 threads each sum their thread numbers, and print 2016.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %sums = memref.alloc() : memref<2xi32>
  %unranked = memref.cast %sums : memref<2xi32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %number = arith.index_cast %tx : index to i32
    %sum = gpu.all_reduce add %number uniform {} : (i32) -> i32
    memref.store %sum, %sums[%bx] : memref<2xi32>
    gpu.terminator
  }
  call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
  return
}

func.func private @printMemrefI32(memref<*xi32>)
