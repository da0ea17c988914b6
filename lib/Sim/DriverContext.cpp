// The driver API: initialisation, errors and the primary context.
#include "Driver.h"

#include <cstdio>
#include <mutex>

using namespace opclock::sim;

namespace {

/// The driver API has no handle for itself, so its state is the process's.
struct Process {
  std::mutex lock;
  const Device device;
  bool initialised = false;
  unsigned retains = 0;
  std::unique_ptr<Context> context;
  /// The time at which the last context ended.
  uint64_t cycle = 0;
  /// The small numbers are special streams.
  uintptr_t lastHandle = 0x100;
  /// Callers may keep an error string for ever.
  std::set<std::string> messages;

  CUcontext handle() { return reinterpret_cast<CUcontext>(this); }
  void endContext() {
    if (context)
      cycle = context->gpu.cycle;
    context.reset();
  }
};

/// Never destroyed: other libraries release their contexts at exit.
Process &process() {
  static auto *const Instance = new Process;
  return *Instance;
}

// These have no destructors, as the main thread still calls after its have run.
/// The depth of the stack of contexts, which are all the primary one.
thread_local size_t contextDepth = 0;
thread_local CUresult lastStatus = CUDA_SUCCESS;
thread_local std::array<char, 2048> lastCause;

CUresult remember(CUresult status, const char *cause) {
  std::snprintf(lastCause.data(), lastCause.size(), "%s", cause);
  return lastStatus = status;
}

template <typename Call>
CUresult guarded(Call call) {
  const std::lock_guard lock(process().lock);
  try {
    if (!process().initialised)
      fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    call(process());
    return CUDA_SUCCESS;
  } catch (const Failure &failure) {
    return remember(failure.status, failure.what());
  } catch (const std::bad_alloc &) {
    return remember(CUDA_ERROR_OUT_OF_MEMORY, "the host has none to spare");
  } catch (const std::exception &error) {
    return remember(CUDA_ERROR_UNKNOWN, error.what());
  }
}

void requireCurrent() {
  if (contextDepth == 0)
    fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
}

void requireValid(CUcontext context) {
  if (context != process().handle())
    fail(CUDA_ERROR_INVALID_CONTEXT, "it is not the primary context");
}

} // namespace

uintptr_t opclock::sim::newHandle() { return process().lastHandle += 8; }

CUresult opclock::sim::withContext(const std::function<void(Context &)> &call) {
  return guarded([&](Process &state) {
    requireCurrent();
    if (!state.context)
      fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "it was released or reset");
    if (const std::optional<Failure> &fault = state.context->fault)
      throw Failure(*fault);
    call(*state.context);
  });
}

CUresult
opclock::sim::withDevice(CUdevice ordinal,
                         const std::function<void(const Device &)> &call) {
  return guarded([&](Process &state) {
    if (ordinal != 0)
      fail(CUDA_ERROR_INVALID_DEVICE, "the simulator has only device 0");
    call(state.device);
  });
}

CUresult cuInit(unsigned flags) {
  if (flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  const std::lock_guard lock(process().lock);
  process().initialised = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  if (!version)
    return CUDA_ERROR_INVALID_VALUE;
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult status, const char **name) {
  if (!name)
    return CUDA_ERROR_INVALID_VALUE;
  const std::optional<StatusText> text = describeStatus(status);
  *name = text ? text->name : nullptr;
  return text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult status, const char **message) {
  if (!message)
    return CUDA_ERROR_INVALID_VALUE;
  const std::optional<StatusText> text = describeStatus(status);
  *message = text ? text->meaning : nullptr;
  if (!text)
    return CUDA_ERROR_INVALID_VALUE;
  Process &state = process();
  const std::lock_guard lock(state.lock);
  const bool isFault = state.context && state.context->fault &&
                       state.context->fault->status == status;
  const char *cause = isFault ? state.context->fault->what() : lastCause.data();
  if (isFault || (lastStatus == status && status != CUDA_SUCCESS))
    *message =
        state.messages.insert(fmt::format("{}: {}", text->meaning, cause))
            .first->c_str();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice ordinal) {
  return withDevice(ordinal, [&](const Device &device) {
    Process &state = process();
    required(context) = state.handle();
    if (!state.context)
      state.context = std::make_unique<Context>(device, state.cycle);
    ++state.retains;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal) {
  return withDevice(ordinal, [](const Device &) {
    if (process().retains == 0)
      fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (--process().retains == 0)
      process().endContext();
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice ordinal) {
  return withDevice(ordinal, [](const Device &) { process().endContext(); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return guarded([&](Process &) {
    requireValid(context);
    ++contextDepth;
  });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return guarded([&](Process &) {
    requireCurrent();
    if (context)
      *context = process().handle();
    --contextDepth;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return guarded([&](Process &) {
    if (context)
      requireValid(context);
    if (contextDepth != 0)
      --contextDepth;
    if (context)
      ++contextDepth;
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return guarded([&](Process &) {
    required(context) = contextDepth == 0 ? nullptr : process().handle();
  });
}

CUresult cuCtxGetDevice(CUdevice *ordinal) {
  return guarded([&](Process &) {
    requireCurrent();
    required(ordinal) = 0;
  });
}
