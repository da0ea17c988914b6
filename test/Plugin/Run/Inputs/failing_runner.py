"""Fails each driver call of the command, a run of a probed program, in turn."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

KINDS = [("memory", "OUT_OF_MEMORY"), ("launch", "LAUNCH_FAILED"), ("device", "ECC_UNCORRECTABLE")]
PROFILE = Path("profile.json")


def run(failure):
    PROFILE.write_text("earlier")
    done = subprocess.run(
        sys.argv[1:],
        env={**os.environ, "OPCLOCK_SIM_FAIL": failure, "OPCLOCK_PROFILE": str(PROFILE)},
        capture_output=True,
        text=True,
    )
    assert list(Path().iterdir()) == [PROFILE], failure
    return done


def results(done):
    (kernel,) = json.loads(PROFILE.read_text())["kernels"]
    hits = [scope["hits"] for scope in kernel["scopes"]]
    return done.stdout.splitlines()[-1], kernel["launches"], kernel["warps"], hits


done = run("memory:0")
assert done.returncode == 0, done
expected = results(done)
calls = int(re.search(r"^simulator: (\d+) calls", done.stderr, re.M)[1])

errors = 0
for call in range(1, calls + 1):
    for kind, status in KINDS:
        done = run(f"{kind}:{call}")
        if done.returncode == 0:
            assert results(done) == expected, (call, done)
            continue
        errors += 1
        assert done.returncode == 1, (call, done)
        assert re.search(rf"^opclock: error: cannot .*_{status}\)\n\Z", done.stderr, re.M), done
        # The module is unloaded after the report, which is then whole.
        assert PROFILE.read_text() == "earlier" or results(done) == expected, (call, done)
# The other calls give something back, or only inform.
assert errors > 2 * calls, (errors, calls)
