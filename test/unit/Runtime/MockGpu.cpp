// Stands in for both libcuda.so.1 and libcupti. The simulator does the driver's
// work, and each launch leaves the records that CUPTI would, in CUPTI's
// structs.
//
// A kernel's record lasts 500 ns less than events find. MOCK_CUPTI makes it
// misbehave: taken, denied, dropped, untimed, incomplete, silent or ancient.
// With cuda12 it gives that release's shorter records.

#include <cupti_activity.h>
#include <cupti_version.h>

#include <cmath>
#include <cstdlib>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#define SIMULATOR(function)                                                    \
  reinterpret_cast<decltype(&(function))>(::dlsym(RTLD_NEXT, #function))

namespace {

using Kernel = CUpti_ActivityKernel9;
#if CUPTI_API_VERSION >= 130000
using NewestKernel = CUpti_ActivityKernel10;
#else
using NewestKernel = Kernel;
#endif

struct State {
  std::recursive_mutex mutex;
  bool subscribed = false;
  std::set<CUpti_ActivityKind> enabled;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::vector<std::string> records;
  size_t dropped = 0;
  uint32_t lastCorrelation = 0;
  uint64_t nowNs = 1000;
  std::map<CUfunction, std::string> names;
  std::vector<Kernel> captured;
  std::map<CUgraphExec, std::vector<Kernel>> graphs;
};
/// Never freed, as clients flush during exit.
State &state = *new State;
thread_local std::map<CUpti_ExternalCorrelationKind, std::vector<uint64_t>>
    externalIds;

bool mode(std::string_view name) {
  const char *chosen = std::getenv("MOCK_CUPTI");
  return chosen && name == chosen;
}

size_t sizeOf(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    return mode("cuda12") ? sizeof(Kernel) : sizeof(NewestKernel);
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
    return sizeof(CUpti_ActivityMemcpy5);
  return kind == CUPTI_ACTIVITY_KIND_DRIVER
             ? sizeof(CUpti_ActivityAPI)
             : sizeof(CUpti_ActivityExternalCorrelation);
}

template <typename Record>
void add(const Record &record) {
  if (!state.enabled.contains(record.kind) || mode("silent"))
    return;
  state.records
      .emplace_back(reinterpret_cast<const char *>(&record), sizeof record)
      .resize(sizeOf(record.kind), '\xee');
}

template <typename Launch>
CUresult record(std::vector<Kernel> kernels, CUstream stream, Launch launch) {
  std::scoped_lock lock(state.mutex);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  cuStreamIsCapturing(stream, &capture);
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
    state.captured.insert(state.captured.end(), kernels.begin(), kernels.end());
    return launch();
  }
  CUevent before = nullptr, after = nullptr;
  cuEventCreate(&before, 0);
  cuEventCreate(&after, 0);
  cuEventRecord(before, stream);
  CUresult result = launch();
  cuEventRecord(after, stream);
  cuEventSynchronize(after);
  float ms = 0;
  cuEventElapsedTime(&ms, before, after);
  cuEventDestroy(before);
  cuEventDestroy(after);

  uint32_t correlation = ++state.lastCorrelation;
  // As in CUPTI, external ids come only with a record of the call.
  for (const auto &[kind, stack] : externalIds)
    if (!stack.empty() && state.enabled.contains(CUPTI_ACTIVITY_KIND_DRIVER))
      add(CUpti_ActivityExternalCorrelation{
          CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind, stack.back(),
          correlation});
  add(CUpti_ActivityAPI{.kind = CUPTI_ACTIVITY_KIND_DRIVER,
                        .correlationId = correlation});
  for (Kernel &kernel : kernels) {
    kernel.correlationId = correlation;
    kernel.streamId = 7;
    kernel.start = state.nowNs + 500;
    state.nowNs += std::llround(ms * 1e6) / kernels.size();
    kernel.end = state.nowNs;
    if (mode("untimed"))
      kernel.start = kernel.end = 0;
    if (mode("dropped") && correlation % 2 == 0)
      ++state.dropped;
    else
      add(kernel);
  }
  return result;
}

Kernel describe(CUfunction function, unsigned grid, unsigned block,
                unsigned shared) {
  std::scoped_lock lock(state.mutex);
  int registers = 0, staticShared = 0;
  cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
  cuFuncGetAttribute(&staticShared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                     function);
  return {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
          .registersPerThread = static_cast<uint16_t>(registers),
          .gridX = static_cast<int32_t>(grid),
          .gridY = 1,
          .gridZ = 1,
          .blockX = static_cast<int32_t>(block),
          .blockY = 1,
          .blockZ = 1,
          .staticSharedMemory = staticShared,
          .dynamicSharedMemory = static_cast<int32_t>(shared),
          .name = state.names[function].c_str()};
}

} // namespace

CUresult cuInit(unsigned flags) {
  static bool injected = false;
  const char *path = std::getenv("CUDA_INJECTION64_PATH");
  if (path && !std::exchange(injected, true))
    if (void *library = ::dlopen(path, RTLD_NOW))
      reinterpret_cast<int (*)()>(::dlsym(library, "InitializeInjection"))();
  return SIMULATOR(cuInit)(flags);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  std::scoped_lock lock(state.mutex);
  CUresult result = SIMULATOR(cuModuleGetFunction)(function, module, name);
  if (result == CUDA_SUCCESS)
    state.names.emplace(*function, name);
  return result;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz,
                        unsigned bx, unsigned by, unsigned bz, unsigned shared,
                        CUstream stream, void **arguments, void **extra) {
  return record({describe(f, gx * gy * gz, bx * by * bz, shared)}, stream, [&] {
    return SIMULATOR(cuLaunchKernel)(f, gx, gy, gz, bx, by, bz, shared, stream,
                                     arguments, extra);
  });
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gx, unsigned gy,
                                   unsigned gz, unsigned bx, unsigned by,
                                   unsigned bz, unsigned shared,
                                   CUstream stream, void **arguments) {
  return record({describe(f, gx * gy * gz, bx * by * bz, shared)}, stream, [&] {
    return SIMULATOR(cuLaunchCooperativeKernel)(f, gx, gy, gz, bx, by, bz,
                                                shared, stream, arguments);
  });
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes,
                              CUstream stream) {
  std::scoped_lock lock(state.mutex);
  add(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                            .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                            .start = state.nowNs + 100,
                            .end = state.nowNs + 200,
                            .streamId = 7});
  return SIMULATOR(cuMemcpyDtoHAsync_v2)(to, from, bytes, stream);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
  std::scoped_lock lock(state.mutex);
  CUresult result =
      SIMULATOR(cuGraphInstantiateWithFlags)(executable, graph, flags);
  state.graphs[*executable] = std::exchange(state.captured, {});
  return result;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  std::scoped_lock lock(state.mutex);
  return record(state.graphs[executable], stream,
                [&] { return SIMULATOR(cuGraphLaunch)(executable, stream); });
}

CUptiResult cuptiGetVersion(uint32_t *version) {
  *version = mode("ancient") ? 14 : mode("cuda12") ? 26 : CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char **text) {
  *text = "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *, CUpti_CallbackFunc,
                           void *) {
  return mode("taken") || std::exchange(state.subscribed, true)
             ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
             : CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  state.subscribed = false;
  return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                               CUpti_BuffersCallbackCompleteFunc complete) {
  state.request = request;
  state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (mode("denied") && !state.enabled.empty())
    return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  state.enabled.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  state.enabled.erase(kind);
  return CUPTI_SUCCESS;
}

/// The newest first, and five to a buffer, as CUPTI promises no order.
CUptiResult cuptiActivityFlushAll(uint32_t) {
  std::scoped_lock lock(state.mutex);
  while (!state.records.empty()) {
    uint8_t *buffer = nullptr;
    size_t size = 0, most = 0, used = 0;
    state.request(&buffer, &size, &most);
    for (int i = 0; i < 5 && !state.records.empty(); ++i) {
      used += state.records.back().copy(reinterpret_cast<char *>(buffer) + used,
                                        size - used);
      state.records.pop_back();
    }
    state.complete(nullptr, 0, buffer, size, used);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size,
                                       CUpti_Activity **record) {
  if (*record && mode("incomplete"))
    return CUPTI_ERROR_INVALID_KIND;
  uint8_t *next =
      *record ? reinterpret_cast<uint8_t *>(*record) + sizeOf((*record)->kind)
              : buffer;
  *record = reinterpret_cast<CUpti_Activity *>(next);
  return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t,
                                              size_t *dropped) {
  *dropped = std::exchange(state.dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                       uint64_t id) {
  externalIds[kind].push_back(id);
  return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                      uint64_t *id) {
  if (externalIds[kind].empty())
    return CUPTI_ERROR_QUEUE_EMPTY;
  *id = externalIds[kind].back();
  externalIds[kind].pop_back();
  return CUPTI_SUCCESS;
}
