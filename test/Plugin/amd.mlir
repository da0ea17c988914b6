// DEFINE: %{chip} =
// DEFINE: %{first} =
// DEFINE: %{compile} = %opclock_opt %s -pass-pipeline='builtin.module(%{first},gpu.module(convert-scf-to-cf, \
// DEFINE:     convert-gpu-to-rocdl{chipset=%{chip} use-bare-ptr-memref-call-conv=true},reconcile-unrealized-casts))' \
// DEFINE:   | sed 's/gpu.module @m .*{$/module {/' | sed '/^module/d; /^}/d' | mlir-translate --mlir-to-llvmir \
// DEFINE:   | opt -O3 -mtriple=amdgcn-amd-amdhsa -mcpu=%{chip} | llc -mcpu=%{chip} -filetype=obj -o %t.o \
// DEFINE:   && llvm-objdump -d %t.o | FileCheck %s --implicit-check-not=buffer_wb --implicit-check-not=buffer_inv \
// DEFINE:     --implicit-check-not=scratch_ --implicit-check-not=buffer_store --implicit-check-not=_atomic

// REDEFINE: %{chip} = gfx90a
// REDEFINE: %{first} = opclock-profile{chip=gfx90a manifest-dir=%t.d}
// RUN: %{compile} --check-prefixes=CHECK,MI200

// The chip may come from an attached target.
// REDEFINE: %{chip} = gfx942
// REDEFINE: %{first} = rocdl-attach-target{chip=gfx942},opclock-profile{manifest-dir=%t.d}
// RUN: %{compile} --check-prefixes=CHECK,MI300

// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{chip=gfx942 manifest-dir=%t.d})' | FileCheck %s --check-prefix=IR

// An event is one store, and a timeline adds no cache control either.
// RUN: %opclock_opt %s -pass-pipeline='builtin.module(opclock-profile{chip=gfx942 timeline=auto manifest-dir=%t.d}, \
// RUN:     gpu.module(convert-scf-to-cf,convert-gpu-to-rocdl{chipset=gfx942},reconcile-unrealized-casts))' \
// RUN:   | sed 's/gpu.module @m .*{$/module {/' | sed '/^module/d; /^}/d' | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 | llc -mcpu=gfx942 \
// RUN:   | FileCheck %s --check-prefix=LOG --implicit-check-not=buffer_wb --implicit-check-not=buffer_inv --implicit-check-not=scratch_store
// LOG-LABEL: whole_waves:
// LOG-COUNT-3: global_store_dwordx4
// LOG: s_endpgm

gpu.module @m {
  // CHECK-LABEL: <whole_waves>:
  // CHECK:      s_memtime
  // CHECK:      global_load_dword
  // CHECK-NOT:  s_memtime
  // CHECK:      s_waitcnt vmcnt(0)
  // CHECK:      s_memtime
  // CHECK:      s_barrier
  // CHECK:      s_memtime
  // CHECK:      global_store_dword
  // CHECK:      s_memtime
  // CHECK-DAG:  s_memrealtime
  // CHECK-DAG:  hwreg(HW_REG_HW_ID, 0, 6)
  // MI200-DAG:  hwreg(HW_REG_HW_ID, 8, 8)
  // MI300-DAG:  hwreg(HW_REG_HW_ID, 8, 4)
  // MI300-DAG:  hwreg(HW_REG_HW_ID, 13, 2)
  // MI300-DAG:  hwreg(HW_REG_XCC_ID, 0, 2)
  // MI300-DAG:  hwreg(HW_REG_XCC_ID, 2, 1)
  // CHECK:      global_atomic_add_x2 {{[^g]*}}//
  // CHECK:      s_endpgm
  // IR-LABEL: @whole_waves
  // IR-SAME: kind = "lane"
  gpu.func @whole_waves(%a: memref<128xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %a[%t] : memref<128xf32>
    gpu.barrier
    %y = arith.mulf %x, %x : f32
    memref.store %y, %a[%t] : memref<128xf32>
    gpu.return
  }

  // 96 threads are not whole waves, and `thread < 32` parts a wave.
  // CHECK-LABEL: <partial_wave>:
  // CHECK: v_readfirstlane_b32
  // CHECK: s_bcnt1_i32_b64
  // CHECK: global_atomic_add_x2
  // IR-LABEL: @partial_wave
  // IR-NOT: kind = "lane"
  // IR-SAME: divergent = true
  gpu.func @partial_wave(%a: memref<128xvector<3xf16>>, %b: memref<128xbf16>, %x: bf16) kernel
      attributes {known_block_size = array<i32: 96, 1, 1>} {
    %t = gpu.thread_id x
    %c32 = arith.constant 32 : index
    %low = arith.cmpi ult, %t, %c32 : index
    scf.if %low {
      %v = memref.load %a[%t] : memref<128xvector<3xf16>>
      %w = arith.mulf %v, %v : vector<3xf16>
      memref.store %w, %a[%t] : memref<128xvector<3xf16>>
      memref.store %x, %b[%t] : memref<128xbf16>
    }
    gpu.return
  }
}
