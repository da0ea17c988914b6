// Profiles a kernel of a cudart program. Without -DOPCLOCK_ENABLE=1 the same
// source has no probes and needs no library.
#include "opclock/opclock.hpp"
#include "opclock/scopes.cuh"

#include <cstdio>

#define SAXPY_SCOPES(X)                                                        \
  X(element, kernel, "loop", 0)                                                \
  X(load, element, "load", OPCLOCK_SETTLES)                                    \
  X(fma, element, "compute", 0)                                                \
  X(store, element, "store", 0)
OPCLOCK_SCOPES(SaxpyScopes, SAXPY_SCOPES);

extern "C" __global__ void saxpy(float a, const float *x, float *y,
                                 int n OPCLOCK_PARAMETER) {
  OPCLOCK_KERNEL(SaxpyScopes) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
         i += gridDim.x * blockDim.x) {
      OPCLOCK_SCOPE(element);
      float xi, yi;
      {
        OPCLOCK_SCOPE(load);
        xi = x[i];
        yi = y[i];
        OPCLOCK_SETTLE(xi, yi);
      }
      {
        OPCLOCK_SCOPE(fma);
        OPCLOCK_PIN(xi, yi);
        yi += a * xi;
        OPCLOCK_PIN(yi);
      }
      {
        OPCLOCK_SCOPE(store);
        y[i] = yi;
      }
    }
  };
}

static void check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(error));
}

static void run() {
  // Each scope is entered Launches x ceil(N / 32) = 312,510 times.
  constexpr int N = 1000003, Launches = 10;
  constexpr unsigned Blocks = 264, Threads = 256;
  constexpr size_t Bytes = N * sizeof(float);
  std::vector<float> host(N, 1);
  float *x = nullptr, *y = nullptr;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&x, Bytes));
  check(cudaMalloc(&y, Bytes));
  check(cudaMemcpy(x, host.data(), Bytes, cudaMemcpyHostToDevice));
  check(cudaMemset(y, 0, Bytes));

#if OPCLOCK_ENABLE
  opclock::Session session("cudart example", "cuda");
  opclock::Kernel kernel = session.fromScopes<SaxpyScopes>("saxpy");
#endif
  for (int i = 0; i < Launches; ++i)
    saxpy<<<Blocks, Threads, 0, stream>>>(2, x, y,
                                          N OPCLOCK_ARGUMENT(kernel.buffer()));
  check(cudaGetLastError());
#if OPCLOCK_ENABLE
  kernel.collect(stream, {Blocks, 1, 1}, {Threads, 1, 1});
  std::fputs(session.table().c_str(), stdout);
  session.write();
#endif

  check(cudaMemcpy(host.data(), y, Bytes, cudaMemcpyDeviceToHost));
  if (host != std::vector<float>(N, 2 * Launches))
    throw std::runtime_error("the kernel's results are wrong");
}

int main() {
  try {
    run();
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
