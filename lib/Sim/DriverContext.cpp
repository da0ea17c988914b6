// The driver API: initialisation, errors and the primary context.
#include "Driver.h"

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

thread_local std::vector<CUcontext> contextStack;
thread_local std::optional<Failure> lastFailure;

template <typename Call>
CUresult guarded(Call call) {
  const std::lock_guard lock(process().lock);
  try {
    if (!process().initialised)
      fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    call(process());
    return CUDA_SUCCESS;
  } catch (const Failure &failure) {
    lastFailure = failure;
  } catch (const std::bad_alloc &) {
    lastFailure.emplace(CUDA_ERROR_OUT_OF_MEMORY, "the host has none to spare");
  } catch (const std::exception &error) {
    lastFailure.emplace(CUDA_ERROR_UNKNOWN, error.what());
  }
  return lastFailure->status;
}

void requireCurrent() {
  if (contextStack.empty())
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
  const std::optional<Failure> &cause =
      state.context && state.context->fault &&
              state.context->fault->status == status
          ? state.context->fault
          : lastFailure;
  if (cause && cause->status == status)
    *message = state.messages
                   .insert(fmt::format("{}: {}", text->meaning, cause->what()))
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
    contextStack.push_back(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return guarded([&](Process &) {
    requireCurrent();
    if (context)
      *context = contextStack.back();
    contextStack.pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return guarded([&](Process &) {
    if (context)
      requireValid(context);
    if (!contextStack.empty())
      contextStack.pop_back();
    if (context)
      contextStack.push_back(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return guarded([&](Process &) {
    required(context) = contextStack.empty() ? nullptr : contextStack.back();
  });
}

CUresult cuCtxGetDevice(CUdevice *ordinal) {
  return guarded([&](Process &) {
    requireCurrent();
    required(ordinal) = 0;
  });
}
