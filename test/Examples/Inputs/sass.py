"""A second reading of the machine code, which shares nothing with `opclock audit`."""

import re

INSTRUCTION = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w+\s+)?(.*?)\s*;")


def instructions(listing: str) -> list[str]:
    return INSTRUCTION.findall(listing)


def registers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\bR(\d+)", text)]


def unsettled_loads(code: list[str]) -> list[str]:
    """The 128-bit loads that reach a clock read before both a use and a settle's side effect."""
    late = []
    for start, load in enumerate(code):
        if not (load.startswith("LDG") and ".128" in load):
            continue
        first = registers(load)[0]
        used = settled = False
        for later in code[start + 1 :]:
            if "SR_CLOCK" in later:
                break
            sources = registers(later.partition(",")[2])
            used |= any(first <= source < first + 4 for source in sources)
            settled |= used and later.startswith("PMTRIG")
        if not settled:
            late.append(load)
    return late
