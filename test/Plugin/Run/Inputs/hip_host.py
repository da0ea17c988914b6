"""Plays a JIT and its kernels, on the mock of HIP. Usage: hip_host.py MOCK COLLECTOR"""

import ctypes
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

hip = ctypes.CDLL(sys.argv[1])
entry = ctypes.CDLL(sys.argv[2]).opclockLaunchBuffer
entry.argtypes = [ctypes.c_void_p, *[ctypes.c_int64] * 6]
entry.restype = ctypes.c_void_p


def manifest(kernel: str) -> bytes:
    scope = {"id": 0, "name": "call f", "kind": "call", "key": "f", "word": 4}
    counts = {"hits": {"word": 0, "times": 5}, "probes": [{"kind": "lane", "word": 0, "times": 5}]}
    head = {"format": "opclock-manifest", "version": 1, "kernel": kernel, "module": "m"}
    return json.dumps(head | {"words": 5, "scopes": [scope | counts]}).encode()


def launch(text: ctypes.Array[ctypes.c_char]) -> int:
    return int(entry(text, 1, 1, 1, 64, 1, 1))


def record(buffer: int) -> None:
    """A wave that lived 1,000 cycles, 600 of them in the scope."""
    words = (ctypes.c_uint64 * 32).from_address(buffer)
    assert not any(words), "the buffer isn't zero"
    words[0:5] = words[16:21] = [1, 1000, 0, 77, 600]


# Equal manifests at two addresses are two kernels.
first, second = (ctypes.create_string_buffer(manifest("k")) for _ in range(2))
with ThreadPoolExecutor(4) as pool:
    buffers = list(pool.map(launch, [first] * 1000 + [second] * 500))
assert set(buffers[:1000]) == {buffers[0]} and set(buffers[1000:]) == {buffers[-1]}
assert hip.mockWaits() == 2, "only a kernel's first launch may wait"

# So is a new manifest at an old address.
first.value = manifest("n")
for buffer in (buffers[0], buffers[-1], launch(first)):
    record(buffer)
first.value = second.value = b""
os.chdir("/")
