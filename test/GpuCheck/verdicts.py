"""The check's judgements that a correct run on the simulator never reaches."""

import copy
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(sys.argv[1])
import sanitizer
from cupti_routes import disagreements
from hits import wrong_hits
from known_answers import within_tolerance
from report import Verdict


def any_miscounted_scope_is_named() -> None:
    command = ["fuserc", sys.argv[2], "--device=sim", "--profile-out=-", "--repeat=2"]
    profile = json.loads(subprocess.check_output(command))
    assert wrong_hits(profile) == []
    assert len(wrong_hits(profile, launches=3)) == len(profile["kernels"][0]["scopes"])
    for i, scope in enumerate(profile["kernels"][0]["scopes"]):
        wrong = copy.deepcopy(profile)
        wrong["kernels"][0]["scopes"][i]["hits"] += 1
        (fault,) = wrong_hits(wrong)
        assert scope["name"] in fault, fault
    profile["kernels"][0]["scopes"] = []
    assert wrong_hits(profile)


def cupti_must_agree_with_events() -> None:
    command = ["fuserc", sys.argv[2], "--device=sim", "--profile-out=-", "--fusion-profile"]
    events = json.loads(subprocess.check_output(command))["fusion"]
    events["segments"][0] |= {"kernels": 1, "kernel_time_us": {"median": 100}}

    def faults(**changes: object) -> list[str]:
        return disagreements({"segments": [events["segments"][0] | changes]}, events)

    assert not faults(kernel_time_us={"median": 86})
    assert faults(kernel_time_us={"median": 84}) and faults(kernel_time_us={"median": 116})
    assert faults(kernels=2) and faults(kernel_name="other") and faults(grid=[1, 2, 3])


def tolerance_is_two_percent_or_ten_cycles() -> None:
    assert within_tolerance(110, 100) and within_tolerance(980, 1000)
    assert not within_tolerance(111, 100) and not within_tolerance(979, 1000)


def sanitizer_says(text: str, status: int) -> tuple[Verdict, str]:
    """Of a stand-in for the sanitizer that prints `text`."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "compute-sanitizer")
        script.write_text(f"#!/bin/sh\necho '{text}'\nexit {status}\n")
        script.chmod(0o755)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
        assert sanitizer.find() == str(script)
        command = sanitizer.command(str(script), "memcheck", ["true"])
        return sanitizer.judge(subprocess.run(command, capture_output=True, text=True, check=False))


def only_a_clean_summary_passes_the_sanitizer() -> None:
    clean = "========= ERROR SUMMARY: 0 errors"
    no_race = "========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"
    race = "========= RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"
    for text, status, expected in [
        (clean, 0, Verdict.OK),
        (no_race, 0, Verdict.OK),
        (race, 0, Verdict.FAILED),
        (clean, 1, Verdict.FAILED),
        ("", 0, Verdict.FAILED),
        ("========= Error: Device not supported.", 1, Verdict.SKIPPED),
    ]:
        assert sanitizer_says(text, status)[0] == expected, (text, status)
    verdict, detail = sanitizer_says("========= Invalid __global__ write of size 4 bytes", 1)
    assert verdict == Verdict.FAILED and "Invalid __global__ write" in detail


any_miscounted_scope_is_named()
cupti_must_agree_with_events()
tolerance_is_two_percent_or_ten_cycles()
only_a_clean_summary_passes_the_sanitizer()
