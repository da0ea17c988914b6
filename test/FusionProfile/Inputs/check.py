"""Holds `opclock run --fusion-profile` to closed forms, and its CUPTI route to its events."""

import json
import os
import subprocess
import sys
from math import isclose

bundle, mock = sys.argv[1:]
MATRIX, SUMS = 128 * 128 * 4, 128 * 4
# 2,619 MHz, 5,120 bits, and two transfers a clock.
PEAK = 2.619 * 640 * 2
ON_MOCK = {
    "OPCLOCK_DEVICE": "cuda",
    "LD_LIBRARY_PATH": mock,
    "OPCLOCK_CUPTI_LIBRARY": f"{mock}/libcuda.so.1",
}


def profile(*flags: str, **variables: str) -> dict:
    command = ["opclock", "run", bundle, "--profile-out=-", *flags]
    return json.loads(subprocess.check_output(command, env=os.environ | variables))


def times(result: dict) -> list[float]:
    return [segment["kernel_time_us"]["median"] for segment in result["fusion"]["segments"]]


def same(first: list[float], second: list[float], less: float = 0) -> bool:
    return all(isclose(a, b - less, abs_tol=0.002) for a, b in zip(first, second, strict=True))


def bytes_and_bandwidth_have_closed_forms() -> None:
    result = profile("--fusion-profile")
    assert result["probes"] == "none"
    assert not any(kernel["scopes"] or kernel["probed"] for kernel in result["kernels"])
    fusion = result["fusion"]
    assert isclose(fusion["kernel_time_us"]["median"], sum(times(result)))
    expected = [(MATRIX, MATRIX), (MATRIX, SUMS), (MATRIX + SUMS, MATRIX)]
    for work, moved in zip([fusion, *fusion["segments"]], expected, strict=True):
        assert (work["input_bytes"], work["output_bytes"]) == moved, (moved, work)
        rate = sum(moved) / work["kernel_time_us"]["median"] / 1e3
        assert isclose(work["gb_per_s"], rate)
        assert isclose(work["percent_of_peak"], 100 * rate / PEAK)


def segment_times_are_the_plain_kernels() -> None:
    both = profile("--fusion-profile", "--kernel-profile")
    assert same(times(both), [kernel["plain"]["time_us"] for kernel in both["kernels"]])
    assert not same(times(both), [kernel["probed"]["time_us"] for kernel in both["kernels"]])
    assert all(kernel["scopes"] for kernel in both["kernels"])


def a_flush_undoes_a_warm_up() -> None:
    cold = times(profile("--fusion-profile"))
    warm = times(profile("--fusion-profile", "--warm-up=1"))
    flushed = profile("--fusion-profile", "--warm-up=1", "--flush-l2", "--repeat=2")
    assert warm[0] < cold[0] - 0.1 < times(flushed)[0], (warm, cold, times(flushed))
    assert same(times(flushed), [kernel["time_us"] for kernel in flushed["kernels"]])
    assert flushed["kernels"][0]["plain"]["repeats"]["count"] == 2


def cupti_times_each_segment_or_says_why_not() -> None:
    events = profile("--fusion-profile=nocupti", "--repeat=4", **ON_MOCK)
    assert events["fusion"]["timer_note"] == "CUPTI was turned off"
    cupti = profile("--fusion-profile", "--repeat=4", **ON_MOCK)
    assert cupti["fusion"]["timer"] == "cupti"
    # The mock's records are half a microsecond shorter.
    assert same(times(cupti), times(events), less=0.5)
    for segment, kernel in zip(cupti["fusion"]["segments"], cupti["kernels"], strict=True):
        assert all(segment[key] == kernel[key] for key in ("name", "grid", "block", "registers"))
        assert (segment["kernels"], segment["stream"]) == (1, 7)
    dropped = profile("--fusion-profile", "--repeat=4", **ON_MOCK, MOCK_CUPTI="dropped")
    assert "CUPTI lost" in dropped["fusion"]["timer_note"]
    assert same(times(dropped), times(events))


bytes_and_bandwidth_have_closed_forms()
segment_times_are_the_plain_kernels()
a_flush_undoes_a_warm_up()
cupti_times_each_segment_or_says_why_not()
