"""Checks one of the real layers, in the current folder.

Usage: layer.py EXAMPLE.mlir PTXAS SCHEDULER...
"""

import json
import subprocess
import sys
from pathlib import Path

SOURCE, PTXAS, *SCHEDULERS = sys.argv[1:]


def run(*command):
    done = subprocess.run(command, text=True, capture_output=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


run("fuserc", SOURCE, "--emit=bundle", "-o", "layer.bundle")
# It fails unless the probed kernels give the plain ones' bits.
flags = "--verify", "--kernel-profile", "--fusion-profile", "--profile-out=layer.json"
assert "verified: output0" in run("opclock", "run", "layer.bundle", *flags)
run("opclock", "audit", "layer.bundle")

profile = json.loads(Path("layer.json").read_text())
segments = profile["fusion"]["segments"]
assert [segment["scheduler"] for segment in segments] == SCHEDULERS, segments
lines = Path(SOURCE).read_text().splitlines()
for kernel, segment in zip(profile["kernels"], segments, strict=True):
    scopes = kernel["scopes"]
    assert kernel["plain"]["spill_bytes"] == kernel["probed"]["spill_bytes"] == 0
    assert sum(scope["self_cycles"] for scope in scopes) >= 0.85 * kernel["cycles"], kernel["name"]
    assert all(" = " in lines[scope["input_line"] - 1] for scope in scopes)
    # No tensor is loaded or stored by two scopes.
    moved = sum(scope.get("bytes") or 0 for scope in scopes)
    assert moved == segment["input_bytes"] + segment["output_bytes"], kernel["name"]

run("fuserc", SOURCE, "--emit=ptx", "--arch=sm_80", "-o", "plain.ptx")
for arch in ("sm_80", "sm_100"):
    log = run(PTXAS, "-v", f"-arch={arch}", "plain.ptx", "-o", "plain.cubin")
    assert log.count(" 0 bytes spill stores") == len(SCHEDULERS), log
