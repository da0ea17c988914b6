"""What the check prints, and keeps in a file as it goes."""

from collections import Counter
from enum import Enum
from typing import TextIO


class Verdict(Enum):
    OK = "ok"
    FAILED = "FAILED"
    SKIPPED = "skipped"


class Report:
    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.verdicts: Counter[Verdict] = Counter()

    def line(self, text: str = "") -> None:
        print(text, flush=True)
        print(text, file=self.file, flush=True)

    def heading(self, text: str) -> None:
        self.line(f"\n== {text}")

    def verdict(self, verdict: Verdict, what: str, detail: str = "") -> None:
        self.verdicts[verdict] += 1
        detail = detail.strip().replace("\n", "\n" + " " * 11)
        self.line(f"  {verdict.value:7}  {what}{': ' if detail else ''}{detail}")

    def check(self, what: str, faults: list[str]) -> None:
        self.verdict(Verdict.FAILED if faults else Verdict.OK, what, "\n".join(faults))

    def table(self, rows: list[list[str]]) -> None:
        """The first column is names, and the rest are figures."""
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *figures in rows:
            cells = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
            self.line("  " + "  ".join(cells).rstrip())

    def summary(self) -> str:
        return ", ".join(f"{self.verdicts[verdict]} {verdict.value.lower()}" for verdict in Verdict)
