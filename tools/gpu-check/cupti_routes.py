"""Checks the routes that go through CUPTI against events, which don't."""

import re

from hits import Json
from report import Verdict
from steps import Steps

# An event takes a few microseconds of the device's time, which CUPTI leaves out.
SLACK_US = 5
SLACK_SHARE = 0.1
REPEATS = 15
LAUNCH_KEYS = ("grid", "block", "registers", "static_shared_bytes", "dynamic_shared_bytes")
# The machine's doing, not opclock's.
UNAVAILABLE = re.compile("was not found|is taken|INSUFFICIENT_PRIVILEGES|NOT_SUPPORTED")


def agree(cupti_us: float, events_us: float) -> bool:
    return cupti_us > 0 and abs(cupti_us - events_us) <= SLACK_US + SLACK_SHARE * events_us


def disagreements(cupti: Json, events: Json) -> list[str]:
    """Between two profiles of one fusion."""
    found = []
    for got, expected in zip(cupti["segments"], events["segments"], strict=True):
        times = [segment["kernel_time_us"]["median"] for segment in (got, expected)]
        wrong = [
            f"{key} is {got[key]}, not {expected[key]}"
            for key in LAUNCH_KEYS
            if expected[key] is not None and got[key] != expected[key]
        ]
        if not agree(*times):
            wrong.append(f"{times[0]:.2f} us by CUPTI, {times[1]:.2f} by events")
        if got["kernels"] != 1 or "kernel_name" in got:
            wrong.append(f"it got {got['kernels']} kernels, {got.get('kernel_name', got['name'])}")
        found += [f"{got['name']}: {fault}" for fault in wrong]
    return found


def fusion_profiler(steps: Steps, names: list[str]) -> None:
    # The flush also keeps the device busy while the host launches.
    flags = ["--flush-l2", "--warm-up=1", f"--repeat={REPEATS}"]
    for name in names:
        with steps.step(f"--fusion-profile, {name}"):
            cupti = steps.profile(name, "--fusion-profile", *flags)["fusion"]
            if cupti["timer"] != "cupti" and UNAVAILABLE.search(cupti["timer_note"]):
                steps.report.verdict(Verdict.SKIPPED, "--fusion-profile", cupti["timer_note"])
                return
            events = steps.profile(name, "--fusion-profile=nocupti", *flags)["fusion"]
            faults = [cupti["timer_note"]] if cupti["timer_note"] else disagreements(cupti, events)
            times = [fusion["kernel_time_us"]["median"] for fusion in (cupti, events)]
            steps.report.verdict(
                Verdict.FAILED if faults else Verdict.OK,
                f"--fusion-profile, {name}",
                "\n".join(faults) or f"{times[0]:.2f} us by CUPTI, {times[1]:.2f} by events",
            )


def check(steps: Steps, names: list[str]) -> None:
    steps.report.heading(f"CUPTI against events, within {SLACK_SHARE:.0%} and {SLACK_US} us")
    if steps.simulated:
        steps.report.verdict(Verdict.SKIPPED, "CUPTI", "it needs a real GPU")
        return
    fusion_profiler(steps, names)
