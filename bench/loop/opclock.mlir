// The four-scope loop with opclock's probes. fenced.cu and proton.py hold the same loop.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @four_scopes(%x: memref<8650752xf32>, %y: memref<135168xf32>, %trips: memref<1xi32>)
        kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %first = arith.constant 0 : index
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c128 = arith.constant 128 : i32
      %threads = arith.constant 135168 : i32
      %zero = arith.constant 0.0 : f32
      %quarter = arith.constant 0.25 : f32
      %half = arith.constant 0.5 : f32
      %one = arith.constant 1.0 : f32
      %tx = gpu.thread_id x
      %bx = gpu.block_id x
      %t = arith.index_cast %tx : index to i32
      %b = arith.index_cast %bx : index to i32
      %start = arith.muli %b, %c128 overflow<nsw> : i32
      %thread = arith.addi %start, %t overflow<nsw> : i32
      %n = memref.load %trips[%first] : memref<1xi32>
      %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 : i32 {
        %v = opclock.scope "load" kind "load" -> f32 {
          %row = arith.muli %i, %threads overflow<nsw> : i32
          %offset = arith.addi %row, %thread overflow<nsw> : i32
          %at = arith.index_cast %offset : i32 to index
          %r = memref.load %x[%at] : memref<8650752xf32>
          opclock.yield %r : f32
        }
        %e = opclock.scope "exp" kind "compute" -> f32 {
          %r = math.exp %v : f32
          opclock.yield %r : f32
        }
        %p = opclock.scope "polynomial" kind "compute" -> f32 {
          %q = math.fma %e, %quarter, %half : f32
          %r = math.fma %q, %e, %one : f32
          opclock.yield %r : f32
        }
        %next = opclock.scope "sum" kind "compute" -> f32 {
          %r = arith.addf %sum, %p : f32
          opclock.yield %r : f32
        }
        scf.yield %next : f32
      }
      %out = arith.index_cast %thread : i32 to index
      memref.store %total, %y[%out] : memref<135168xf32>
      gpu.return
    }
  }

  func.func @main(%x: memref<8650752xf32>, %trips: memref<1xi32>) -> memref<135168xf32> {
    %c1 = arith.constant 1 : index
    %block = arith.constant 128 : index
    %grid = arith.constant 1056 : index
    %y = gpu.alloc () : memref<135168xf32>
    gpu.launch_func @kernels::@four_scopes blocks in (%grid, %c1, %c1) threads in (%block, %c1, %c1)
        args(%x : memref<8650752xf32>, %y : memref<135168xf32>, %trips : memref<1xi32>)
    return %y : memref<135168xf32>
  }
}
