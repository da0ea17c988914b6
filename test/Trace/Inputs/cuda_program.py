"""A CUDA program on the driver API. It runs three steps of two kernels and a copy."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

KERNELS = [b"_Z8bias_addPf", b"relu_kernel"]
PTX = b".version 8.0\n.target sm_80\n.address_size 64\n" + b"".join(
    b".visible .entry %s() { ret; }\n" % name for name in KERNELS
)
cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def make(name, *arguments):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


call("cuInit", 0)
call("cuCtxPushCurrent_v2", make("cuDevicePrimaryCtxRetain", 0))
module = make("cuModuleLoadData", PTX)
size = ctypes.c_size_t(4)
memory = make("cuMemAlloc_v2", size)
for _ in range(3):
    for name in KERNELS:
        function = make("cuModuleGetFunction", module, name)
        call("cuLaunchKernel", function, 1, 1, 1, 32, 1, 1, 0, None, None, None)
    call("cuMemcpyDtoHAsync_v2", ctypes.create_string_buffer(4), memory, size, None)

if sys.argv[1:] == ["fork"] and os.fork() != 0:
    os.wait()
if sys.argv[1:] == ["crash"]:
    trace = Path(os.environ["OPCLOCK_RECORD_FOLDER"], f"cupti-{os.getpid()}.csv")
    while trace.read_text().count("\nkernel,") < 6:
        time.sleep(0.05)
    with trace.open("a") as file:
        file.write("kernel,12")
    os.kill(os.getpid(), signal.SIGKILL)
