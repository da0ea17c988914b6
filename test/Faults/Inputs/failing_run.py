"""Fails each driver call of `opclock run BUNDLE` in turn."""

import os
import re
import subprocess
import sys
from pathlib import Path

KINDS = [("memory", "OUT_OF_MEMORY"), ("launch", "LAUNCH_FAILED"), ("device", "ECC_UNCORRECTABLE")]
FLAGS = "--kernel-profile --fusion-profile --verify --profile-out=profile.json --output-dir=."
FILES = [Path("profile.json"), Path("output0.npy")]


def run(failure):
    for file in FILES:
        file.write_bytes(b"earlier")
    done = subprocess.run(
        ["opclock", "run", sys.argv[1], *FLAGS.split()],
        env={**os.environ, "OPCLOCK_SIM_FAIL": failure},
        capture_output=True,
        text=True,
    )
    counts = re.search(r"^simulator: (\d+) calls, 0 objects left$", done.stderr, re.M)
    assert counts, (failure, done)
    assert sorted(Path().iterdir()) == sorted(FILES), failure
    return done, int(counts[1])


done, calls = run("memory:0")
assert done.returncode == 0, done
expected = FILES[1].read_bytes()

errors = 0
for call in range(1, calls + 1):
    # The unit tests try every kind at every call.
    kind, status = KINDS[call % len(KINDS)]
    done, _ = run(f"{kind}:{call}")
    if done.returncode == 0:
        assert FILES[1].read_bytes() == expected and "verified" in done.stderr, (call, done)
        continue
    errors += 1
    assert done.returncode == 1 and done.stdout == "", (call, done)
    assert re.fullmatch(rf"opclock: error: cannot .*_{status}\)\nsimulator.*\n", done.stderr), done
    assert all(file.read_bytes() == b"earlier" for file in FILES), call
# The other calls give something back, or only inform.
assert errors > calls * 2 / 3, (errors, calls)
