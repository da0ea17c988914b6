"""Runs a command under NVIDIA's compute-sanitizer, and reads its verdict."""

import os
import re
import shutil
import subprocess

from report import Verdict

TOOLS = ("memcheck", "racecheck", "synccheck")
_REFUSAL = "Device not supported"
_CLEAN = re.compile(r"ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards displayed \(0 errors")


def find() -> str | None:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return shutil.which("compute-sanitizer") or shutil.which(f"{toolkit}/bin/compute-sanitizer")


def command(program: str, tool: str, target: list[str]) -> list[str]:
    # The runtime may try a cubin that is for another GPU, and then take the PTX.
    return [program, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no", *target]


def judge(done: "subprocess.CompletedProcess[str]") -> tuple[Verdict, str]:
    """Only a summary that says so counts as clean: silence may mean that nothing was checked."""
    output = done.stdout + done.stderr
    if _REFUSAL in output:
        return Verdict.SKIPPED, "compute-sanitizer refuses this device"
    if done.returncode == 0 and _CLEAN.search(output):
        return Verdict.OK, ""
    findings = [line for line in output.splitlines() if line.startswith("=====") or "error" in line]
    return Verdict.FAILED, "\n".join([f"exit status {done.returncode}", *findings[:20]])
