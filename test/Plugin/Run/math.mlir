// Functions from libdevice, in a called function and at both precisions.
// RUN: %{compare} %s | FileCheck %s

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func @single(%x: f32) {
      %exp = math.exp %x : f32
      %log = math.log %x : f32
      %sin = math.sin %x : f32
      %tanh = math.tanh %x : f32
      %erf = math.erf %x : f32
      %pow = math.powf %x, %x : f32
      gpu.printf "%.4f %.4f %.4f %.4f %.4f %.4f\n", %exp, %log, %sin, %tanh, %erf, %pow
          : f32, f32, f32, f32, f32, f32
      return
    }

    gpu.func @functions(%x: f32, %y: f64) kernel {
      func.call @single(%x) : (f32) -> ()
      %exp = math.exp %y : f64
      %cos = math.cos %y : f64
      %root = math.sqrt %y : f64
      %atan = math.atan %y : f64
      gpu.printf "%.10f %.10f %.10f %.10f\n", %exp, %cos, %root, %atan : f64, f64, f64, f64
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %x = arith.constant 0.5 : f32
    %y = arith.constant 2.0 : f64
    gpu.launch_func @kernels::@functions blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%x : f32, %y : f64)
    return
  }
}

// CHECK: 1.6487 -0.6931 0.4794 0.4621 0.5205 0.7071
// CHECK: 7.3890560989 -0.4161468365 1.4142135624 1.1071487178
// CHECK: kernel functions: launches=1 warps=1;
// CHECK: call {{.*}} hits=1;
