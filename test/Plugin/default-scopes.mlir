// RUN: %{scopes} %s | FileCheck %s
// RUN: %{costs} %s | FileCheck %s --check-prefix=SASS

!data = memref<4096xf32>
gpu.module @m {
  // Arithmetic gets no scope, and the barrier doesn't part a multiply from its add.
  // CHECK-LABEL: m::contracts
  // CHECK-NEXT: load arg0 [load]
  // CHECK-NEXT: gpu.barrier [sync]
  // CHECK-NEXT: store arg0 [store]
  // CHECK-NEXT: store arg0#2 [store]
  // SASS-LABEL: kernel contracts
  // SASS-NEXT: fmas 3->3
  gpu.func @contracts(%a: !data, %k: f32, %i: index) kernel {
    %t = gpu.thread_id x
    %x = memref.load %a[%t] : !data
    %p = arith.mulf %x, %k fastmath<contract> : f32
    %q = arith.mulf %x, %x fastmath<contract> : f32
    %minus = arith.negf %q fastmath<contract> : f32
    gpu.barrier
    %s = arith.addf %p, %k fastmath<contract> : f32
    %d = arith.addf %minus, %s fastmath<contract> : f32
    %r = arith.mulf %d, %d fastmath<contract> : f32
    memref.store %d, %a[%t] : !data
    %u = arith.subf %r, %k fastmath<contract> : f32
    memref.store %u, %a[%i] : !data
    gpu.return
  }

  // Arithmetic stands between these loads, but they were in flight together.
  // CHECK-LABEL: m::in_flight
  // CHECK-NEXT: load arg0, arg1 [load]
  // CHECK-NEXT: store arg0 [store]
  // SASS-LABEL: kernel in_flight
  // SASS-NEXT: fmas 1->1
  // SASS-NEXT: loads_in_flight 3->3
  // SASS: order CLOCK {{(CLOCK )?}}LDG LDG LDG PMTRIG CLOCK
  gpu.func @in_flight(%a: !data, %b: !data, %k: f32, %n: index) kernel {
    %t = gpu.thread_id x
    %x = memref.load %a[%t] : !data
    %p = arith.mulf %x, %k fastmath<contract> : f32
    %y = memref.load %b[%t] : !data
    %s = arith.addf %p, %y fastmath<contract> : f32
    %j = arith.addi %t, %n : index
    %z = memref.load %b[%j] : !data
    %m = arith.maxnumf %s, %z : f32
    memref.store %m, %a[%t] : !data
    gpu.return
  }

  // The trips of a loop that only reads overlap, so it is timed whole.
  // CHECK-LABEL: m::reads
  // CHECK-NEXT: scf.for [loop]
  // CHECK-NEXT: gpu.all_reduce [block_reduce]
  // CHECK-NEXT: store arg0 [store]
  // SASS-LABEL: kernel reads
  // SASS: loads_in_flight [[LOADS:[0-9]+]]->[[LOADS]]{{$}}
  gpu.func @reads(%a: !data, %k: f32) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : index
    %step = arith.constant 128 : index
    %end = arith.constant 1024 : index
    %sum = scf.for %i = %zero to %end step %step iter_args(%s = %k) -> f32 {
      %j = arith.addi %i, %t : index
      %x = memref.load %a[%j] : !data
      %next = arith.addf %s, %x : f32
      scf.yield %next : f32
    }
    %total = gpu.all_reduce add %sum uniform {} : (f32) -> f32
    memref.store %total, %a[%t] : !data
    gpu.return
  }

  // Loads are in flight past a store to shared memory, which can't alias them.
  // CHECK-LABEL: m::staged
  // SASS-LABEL: kernel staged
  // SASS: loads_in_flight 2->2
  gpu.func @staged(%a: !data, %b: !data, %n: index)
      workgroup(%s: memref<256xf32, #gpu.address_space<workgroup>>) kernel {
    %t = gpu.thread_id x
    %c128 = arith.constant 128 : index
    %x = memref.load %a[%t] : !data
    memref.store %x, %s[%t] : memref<256xf32, #gpu.address_space<workgroup>>
    %y = memref.load %b[%t] : !data
    %j = arith.addi %t, %c128 : index
    memref.store %y, %s[%j] : memref<256xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %z = memref.load %s[%n] : memref<256xf32, #gpu.address_space<workgroup>>
    memref.store %z, %a[%t] : !data
    gpu.return
  }
}
