"""Fails each driver call of a session of the C API in turn. Takes the libraries' folder."""

import os
import sys
from ctypes import CDLL, Structure, byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

KINDS = {"memory": "OUT_OF_MEMORY", "launch": "LAUNCH_FAILED", "device": "ECC_UNCORRECTABLE"}
ERROR_DEVICE = 2

api = CDLL(f"{sys.argv[1]}/libopclock.so")
api.opclockLastError.restype = c_char_p
simulator = CDLL(f"{sys.argv[1]}/libopclock_sim.so")
profile = Path("profile.json")


class Scope(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("parent", c_int),
        ("kind", c_char_p),
        ("flags", c_int),
        ("location", c_char_p),
    )


class Extent(Structure):
    _fields_ = (("x", c_uint), ("y", c_uint), ("z", c_uint))


def use(failure):
    """Returns the first status that is not OPCLOCK_OK."""
    os.environ["OPCLOCK_SIM_FAIL"] = failure
    profile.write_text("earlier")
    session, kernel, one = c_void_p(), c_void_p(), Extent(1, 1, 1)
    scope = byref(Scope(b"all", -1))
    status = (
        api.opclockSessionCreate(b"faults", b"sim", byref(session))
        or api.opclockKernelFromScopes(session, b"k", scope, c_size_t(1), byref(kernel))
        or api.opclockKernelReset(kernel, None)
        or api.opclockKernelCollect(kernel, None, one, one)
        or api.opclockSessionWrite(session, bytes(profile))
    )
    api.opclockSessionDestroy(session)
    assert simulator.opclockSimulatorObjects() == 0, failure
    assert ("opclock-profile" if status == 0 else "earlier") in profile.read_text(), failure
    return status


assert use("memory:0") == 0, api.opclockLastError()
calls = simulator.opclockSimulatorCalls()
for kind, name in KINDS.items():
    errors = 0
    for call in range(1, calls + 1):
        if status := use(f"{kind}:{call}"):
            errors += 1
            message = api.opclockLastError().decode()
            assert status == ERROR_DEVICE and ": cannot " in message and name in message, message
    assert errors > calls * 2 / 3, (kind, errors, calls)
