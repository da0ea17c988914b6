"""Moves the first settle of some PTX to just after the clock read that follows it."""

import re
import sys

lines = sys.stdin.readlines()
settle = next(i for i, line in enumerate(lines) if "pmevent" in line)
read = next(i for i in range(settle, len(lines)) if "%clock" in lines[i])
# It takes its source lines along, as it does when an assembler moves it.
places = [line for line in lines[:settle] if re.match(r"\s*\.loc", line)][-2:]
lines[read + 1 : read + 1] = [*places, lines[settle]]
del lines[settle]
sys.stdout.writelines(lines)
