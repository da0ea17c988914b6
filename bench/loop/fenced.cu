// The four-scope loop, timed as nvFuser times a grid reduction: one thread of
// the last block fences and reads clock64() at each end of a scope, then adds
// to the scope's cycles and count in global memory. PROBED=0 is the baseline.

constexpr int kBlockThreads = 128;
constexpr int kGridThreads = 135168;

__device__ __forceinline__ long long fencedClock() {
  __threadfence();
  return clock64();
}

template <class Work>
__device__ __forceinline__ float timed(long long *entry, Work work) {
  bool records = PROBED && threadIdx.x == 0 && blockIdx.x == gridDim.x - 1;
  long long start = 0;
  if (records)
    start = fencedClock();
  float result = work();
  if (records) {
    entry[0] += fencedClock() - start;
    entry[1] += 1;
  }
  return result;
}

extern "C" __global__ void __launch_bounds__(kBlockThreads)
    four_scopes(float *x, float *y, int *trips, long long *profile) {
  int thread = blockIdx.x * kBlockThreads + threadIdx.x;
  int n = *trips;
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    float v = timed(profile, [&] { return x[i * kGridThreads + thread]; });
    float e = timed(profile + 2, [&] { return expf(v); });
    float p =
        timed(profile + 4, [&] { return fmaf(fmaf(e, 0.25F, 0.5F), e, 1.0F); });
    sum = timed(profile + 6, [&] { return sum + p; });
  }
  y[thread] = sum;
}
