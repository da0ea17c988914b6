"""Runs a pack's programs within the check's time, and reports the steps that fail."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hits import Json
from report import Report, Verdict

PACK = Path(__file__).resolve().parent.parent
BUDGET_SECONDS = 470
STEP_SECONDS = 120


class StepError(Exception):
    pass


def bundle(name: str) -> str:
    return str(PACK / "bundles" / f"{name}.bundle")


class Steps:
    def __init__(self, device: str, report: Report) -> None:
        self.deadline = time.monotonic() + BUDGET_SECONDS
        self.device = device
        self.report = report
        self.contents = json.loads((PACK / "contents.json").read_text())
        self.info = self.measure("device")["device"]
        self.simulated = bool(self.info["simulated"])
        self.how = "modelled" if self.simulated else "measured"

    def execute(self, command: list[str], device: str = "") -> "subprocess.CompletedProcess[str]":
        seconds = min(STEP_SECONDS, self.deadline - time.monotonic())
        if seconds <= 0:
            raise StepError(f"not run, as the check's {BUDGET_SECONDS} s are spent")
        environment = os.environ | {"OPCLOCK_DEVICE": device or self.device, "OPCLOCK_PROFILE": ""}
        with subprocess.Popen(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                out, errors = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise StepError(f"stopped after {seconds:.0f} s") from None
            finally:
                # The whole group, since the sanitizer's child would keep the GPU busy.
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(command, process.returncode, out, errors)

    def output(self, program: str, *arguments: str, device: str = "") -> str:
        done = self.execute([str(PACK / "bin" / program), *arguments], device)
        if done.returncode != 0:
            raise StepError(done.stderr.strip() or f"{program} ended with {done.returncode}")
        return done.stdout

    def measure(self, *arguments: str, device: str = "") -> Any:  # noqa: ANN401
        return json.loads(self.output("opclock-measure", *arguments, device=device))

    def profile(self, name: str, *flags: str, device: str = "") -> Json:
        """`opclock run` fails if the probes change an output bit."""
        text = self.output("opclock", "run", bundle(name), "--profile-out=-", *flags, device=device)
        return dict(json.loads(text))

    @contextmanager
    def step(self, what: str) -> Iterator[None]:
        """A step that fails is reported, and the others still run."""
        try:
            yield
        except (StepError, OSError, json.JSONDecodeError) as error:
            self.report.verdict(Verdict.FAILED, what, str(error))
