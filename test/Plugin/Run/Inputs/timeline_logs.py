"""Gives the collector logs made by hand, and a kernel a log that is in use.

Usage: timeline_logs.py MOCK_HIP
"""

import ctypes
import json
import re
import subprocess
import sys
from ctypes import byref, c_uint64, c_void_p
from pathlib import Path

from compare import BUILD_LIB, Json, tool

# From opclock/buffer.h, for records of up to 16 words and logs of up to 8 slots.
SUMS = 16 * 65 * 256
STRIDE = 32
WRITERS, TICK, MIXED = 0, 10, 13
EPOCH_NS = 1_700_000_000_000_000_000

HOST = """
import ctypes, json, sys
ctypes.CDLL(sys.argv[1])
entry = ctypes.CDLL(sys.argv[2]).opclockLaunchBuffer
entry.argtypes, entry.restype = [ctypes.c_char_p, *[ctypes.c_int64] * 6], ctypes.c_void_p
manifest, first, words = json.load(sys.stdin)
buffer = entry(json.dumps(manifest).encode(), 1, 1, 1, 64, 1, 1)
(ctypes.c_uint64 * len(words)).from_address(buffer + 8 * first)[:] = words
"""


def log(block: int, start_ns: int, end_ns: int, ghz: float, tag: int = 1) -> list[int]:
    """A warp with one event, over its second half. The timer steps by 1 us, at `end_ns`."""

    def clock(ns: int) -> int:
        return 2**60 + block * 10**15 + round(ns * ghz)

    times = [EPOCH_NS + start_ns // 1000 * 1000, clock(start_ns), EPOCH_NS + end_ns, clock(end_ns)]
    life = [clock(end_ns) - clock(start_ns), clock(end_ns)]
    event = [tag << 48 | clock((start_ns + end_ns) // 2) % 2**32, clock(end_ns) % 2**32]
    words = [0, 1, block, block, 9, 64, *times, 1000, *life, 0, 0, 0, *event]
    return words + [0] * (STRIDE - len(words))


def collect(*logs: list[int], **layout: int) -> subprocess.CompletedProcess[str]:
    scope = {"id": 0, "name": "s", "kind": "user", "word": 4, "hits": {"word": 0, "times": 1}}
    manifest = {"format": "opclock-manifest", "version": 1, "kernel": "k", "words": 5}
    timeline = {"blocks": len(logs), "warps": 1, "lanes": 1, "slots": 1} | layout
    words = [word for each in logs for word in each]
    return subprocess.run(
        [sys.executable, "-c", HOST, sys.argv[1], BUILD_LIB / "libopclock_collector.so"],
        input=json.dumps([manifest | {"scopes": [scope], "timeline": timeline}, SUMS, words]),
        env={"OPCLOCK_DEVICE": "hip", "OPCLOCK_PROFILE": "profile.json"},
        capture_output=True,
        text=True,
        check=False,
    )


def expect(logs: list[list[int]], times: list[int], within_ns: float, dropped: int = 0) -> None:
    done = collect(*logs)
    assert done.returncode == 0, done.stderr
    timeline: Json = json.loads(Path("profile.json").read_text())["kernels"][0]["timeline"]
    got = [ns for event in timeline["events"] for ns in event[4:]]
    assert all(abs(a - b) <= within_ns for a, b in zip(got, times, strict=True)), got
    assert timeline["dropped"] == dropped


def decoding() -> None:
    # Both blocks start in one step of the timer, 700 ns apart. The device's clock is 2 GHz.
    logs = [log(0, 200, 3000, 2), log(1, 900, 5000, 2)]
    expect(logs, [0, 2800, 1400, 2800, 700, 4800, 2750, 4800], 0)
    slowed = [log(0, 0, 1_000_000, 1.5), log(1, 600_000, 800_000, 1.5)]
    expect(slowed, [1000 * us for us in (0, 1000, 500, 1000, 600, 800, 700, 800)], 1)
    logs[1][MIXED] = 1
    expect(logs, [0, 2800, 1400, 2800], 0, dropped=1)

    for done, error in (
        (collect(log(0, 0, 1000, 2, tag=7)), "names scope 6 of 1"),
        (collect(logs[0], blocks=1024, slots=2**20), "the logs take"),
    ):
        assert done.returncode == 1 and error in done.stderr, done.stderr


KERNEL = """gpu.module @m {
  gpu.func @k() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    gpu.barrier
    gpu.return
  }
}"""


def log_in_use() -> None:
    """A launch on another stream is writing the second warp's log. The first's was mixed before."""
    plugin = BUILD_LIB / "libOpclockPlugin.so"
    loads = [f"--load-dialect-plugin={plugin}", f"--load-pass-plugin={plugin}"]
    nvvm = "gpu-lower-to-nvvm-pipeline{cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=isa}"
    passes = f"--pass-pipeline=builtin.module(opclock-profile{{timeline=0}},{nvvm})"
    (text,) = re.findall(r'assembly = "([^"]*)"', tool(["mlir-opt", *loads, passes], KERNEL).stdout)
    ptx = re.sub(r"\\([0-9A-F]{2})", lambda m: chr(int(m[1], 16)), text).encode()

    driver = ctypes.CDLL(str(BUILD_LIB / "libopclock_sim.so"))

    def call(name: str, *arguments: object) -> None:
        assert getattr(driver, name)(*arguments) == 0, name

    context, module, kernel, buffer = c_void_p(), c_void_p(), c_void_p(), c_uint64()
    words = (c_uint64 * (SUMS + 2 * STRIDE))()
    size = ctypes.c_size_t(ctypes.sizeof(words))
    words[SUMS + MIXED] = words[SUMS + STRIDE + WRITERS] = 1
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", byref(module), ptx)
    call("cuModuleGetFunction", byref(kernel), module, b"k")
    call("cuMemAlloc_v2", byref(buffer), size)
    call("cuMemcpyHtoD_v2", buffer, words, size)
    arguments = (c_void_p * 1)(ctypes.addressof(buffer))
    call("cuLaunchKernel", kernel, 1, 1, 1, 64, 1, 1, 0, None, arguments, None)
    call("cuMemcpyDtoH_v2", words, buffer, size)
    assert [words[SUMS + STRIDE + word] for word in (WRITERS, MIXED)] == [1, 1]
    # The first thread waited for the simulator's timer to step.
    assert [words[SUMS + word] for word in (WRITERS, MIXED, TICK)] == [0, 0, 32]


decoding()
log_in_use()
