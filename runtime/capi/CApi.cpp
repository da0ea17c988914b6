#include "opclock/opclock.h"

#include "CudaHeader.inc"
#include "ScopeList.h"
#include "opclock/Report/Table.h"
#include "opclock/Runtime/Calibrate.h"
#include "opclock/Runtime/Fail.h"
#include "opclock/Runtime/Files.h"
#include "opclock/Runtime/KernelProfiler.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>

using namespace opclock::rt;

struct OpclockKernel {
  OpclockSession &session;
  KernelProfiler profiler;
  bool fromScopes;
  /// Guarded by the session's mutex.
  std::optional<KernelProfile> collected;
};

struct OpclockSession {
  OpclockSession(std::string name, DeviceChoice choice)
      : name(std::move(name)), device(choice) {}

  const std::string name;
  const Device device;
  /// Guards what follows. It is not held while waiting for a user's stream.
  std::mutex mutex;
  /// Made at the first collection, when the clock is as the kernels left it.
  std::optional<Calibration> calibration;
  std::list<OpclockKernel> kernels;
};

namespace {

/// An array, so that reporting a failure can't fail.
thread_local char lastError[2048];

/// Runs `body`, which sets its argument to what a failure would mean as it
/// moves on from checking arguments.
template <typename Body>
OpclockStatus guarded(const char *function, Body body) noexcept {
  OpclockStatus blame = OPCLOCK_ERROR_ARGUMENT;
  auto note = [&](const char *reason) {
    std::snprintf(lastError, sizeof lastError, "%s: %s", function, reason);
  };
  try {
    body(blame);
    return OPCLOCK_OK;
  } catch (const std::bad_alloc &) {
    note("out of host memory");
    return OPCLOCK_ERROR_HOST_MEMORY;
  } catch (const std::exception &error) {
    note(error.what());
    return blame;
  }
}

template <typename T>
T *required(T *pointer, const char *name) {
  if (!pointer)
    fail("{} is null", name);
  return pointer;
}

/// Clears an output, so that it is null after any failure.
template <typename T>
T *&output(T **pointer, const char *name) {
  return *required(pointer, name) = nullptr;
}

char *duplicate(const std::string &text) {
  char *copy = ::strdup(text.c_str());
  if (!copy)
    throw std::bad_alloc();
  return copy;
}

OpclockKernel *addKernel(OpclockSession &session, Manifest manifest,
                         bool fromScopes, OpclockStatus &blame) {
  blame = OPCLOCK_ERROR_DEVICE;
  KernelProfiler profiler(session.device, std::move(manifest), {});
  std::scoped_lock lock(session.mutex);
  session.kernels.push_back({session, std::move(profiler), fromScopes});
  return &session.kernels.back();
}

Profile snapshot(OpclockSession *session) {
  std::scoped_lock lock(required(session, "session")->mutex);
  Profile profile{.name = session->name, .device = session->device.info()};
  for (const OpclockKernel &kernel : session->kernels)
    if (kernel.collected)
      profile.kernels.push_back(*kernel.collected);
  if (profile.kernels.empty() || !session->calibration)
    fail("no kernel of session {} has been collected; call "
         "opclockKernelCollect first",
         quote(session->name));
  profile.calibration = *session->calibration;
  return profile;
}

std::array<uint32_t, 3> checkedExtent(OpclockExtent extent, const char *name) {
  auto fits = [](unsigned size) { return size >= 1 && size <= INT32_MAX; };
  if (!fits(extent.x) || !fits(extent.y) || !fits(extent.z))
    fail("{} is {}x{}x{}; each size must be from 1 to {}", name, extent.x,
         extent.y, extent.z, INT32_MAX);
  return {extent.x, extent.y, extent.z};
}

} // namespace

const char *opclockLastError() { return lastError; }
const char *opclockVersion() { return OPCLOCK_VERSION; }
const char *opclockCudaHeader() { return CudaHeader; }
void opclockFree(char *text) { std::free(text); }

OpclockStatus opclockSessionCreate(const char *name, const char *device,
                                   OpclockSession **session) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    OpclockSession *&result = output(session, "session");
    required(name, "name");
    DeviceChoice choice =
        device ? parseDeviceChoice(device) : deviceChoiceFromEnvironment();
    blame = OPCLOCK_ERROR_DEVICE;
    result = new OpclockSession(name, choice);
  });
}

void opclockSessionDestroy(OpclockSession *session) { delete session; }

OpclockStatus opclockSessionJson(OpclockSession *session, char **json) {
  return guarded(__func__, [&](OpclockStatus &) {
    char *&result = output(json, "json");
    result = duplicate(toJson(snapshot(session)));
  });
}

OpclockStatus opclockSessionTable(OpclockSession *session, char **table) {
  return guarded(__func__, [&](OpclockStatus &) {
    char *&result = output(table, "table");
    result = duplicate(opclock::report::renderTable(snapshot(session)));
  });
}

OpclockStatus opclockSessionWrite(OpclockSession *session, const char *path) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    required(session, "session");
    const char *file = path ? path : std::getenv("OPCLOCK_PROFILE");
    if (!path && (!file || !*file))
      return;
    std::string json = toJson(snapshot(session));
    blame = OPCLOCK_ERROR_FILE;
    writeFile(file, json);
  });
}

OpclockStatus opclockKernelFromScopes(OpclockSession *session, const char *name,
                                      const OpclockScope *scopes, size_t count,
                                      OpclockKernel **kernel) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    OpclockKernel *&result = output(kernel, "kernel");
    if (count != 0)
      required(scopes, "scopes");
    result = addKernel(
        *required(session, "session"),
        manifestOfScopes(required(name, "name"), {scopes, count}), true, blame);
  });
}

OpclockStatus opclockKernelFromManifest(OpclockSession *session,
                                        const char *json, size_t size,
                                        OpclockKernel **kernel) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    OpclockKernel *&result = output(kernel, "kernel");
    result = addKernel(*required(session, "session"),
                       parseManifest({required(json, "json"), size}, "json"),
                       false, blame);
  });
}

OpclockStatus opclockKernelFromManifestFile(OpclockSession *session,
                                            const char *path,
                                            OpclockKernel **kernel) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    OpclockKernel *&result = output(kernel, "kernel");
    required(session, "session");
    required(path, "path");
    blame = OPCLOCK_ERROR_FILE;
    std::string json = readFile(path);
    blame = OPCLOCK_ERROR_ARGUMENT;
    result = addKernel(*session, parseManifest(json, path), false, blame);
  });
}

void opclockKernelDestroy(OpclockKernel *kernel) {
  if (!kernel)
    return;
  // Freeing the buffer may wait for the device, so it follows the unlock.
  std::list<OpclockKernel> removed;
  std::list<OpclockKernel> &kernels = kernel->session.kernels;
  std::scoped_lock lock(kernel->session.mutex);
  for (auto at = kernels.begin(); at != kernels.end(); ++at)
    if (&*at == kernel)
      return removed.splice(removed.end(), kernels, at);
}

OpclockStatus opclockKernelDeclaration(OpclockKernel *kernel, const char *type,
                                       char **source) {
  return guarded(__func__, [&](OpclockStatus &) {
    char *&result = output(source, "source");
    const Manifest &manifest = required(kernel, "kernel")->profiler.manifest();
    if (!kernel->fromScopes)
      fail("kernel {} was made from a manifest, not a list of scopes",
           quote(manifest.kernel));
    result = duplicate(declareScopes(manifest, required(type, "type")));
  });
}

OpclockStatus opclockKernelBuffer(OpclockKernel *kernel, void **buffer,
                                  size_t *words) {
  return guarded(__func__, [&](OpclockStatus &) {
    if (words)
      *words = 0;
    void *&result = output(buffer, "buffer");
    const KernelProfiler &profiler = required(kernel, "kernel")->profiler;
    result = reinterpret_cast<void *>(profiler.pointer());
    if (words)
      *words = profiler.manifest().bufferWords();
  });
}

OpclockStatus opclockKernelReset(OpclockKernel *kernel, CUstream_st *stream) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    required(kernel, "kernel");
    blame = OPCLOCK_ERROR_DEVICE;
    kernel->profiler.reset(stream);
  });
}

OpclockStatus opclockKernelCollect(OpclockKernel *kernel, CUstream_st *stream,
                                   OpclockExtent grid, OpclockExtent block) {
  return guarded(__func__, [&](OpclockStatus &blame) {
    OpclockSession &session = required(kernel, "kernel")->session;
    std::array<uint32_t, 3> gridSizes = checkedExtent(grid, "grid");
    std::array<uint32_t, 3> blockSizes = checkedExtent(block, "block");
    blame = OPCLOCK_ERROR_DEVICE;
    Records records = kernel->profiler.read(stream);

    std::scoped_lock lock(session.mutex);
    if (!session.calibration)
      session.calibration = calibrate(session.device);
    KernelProfile profile =
        decode(kernel->profiler.manifest(), records, *session.calibration);
    setLaunchShape(profile, gridSizes, blockSizes);
    kernel->collected = std::move(profile);
  });
}
