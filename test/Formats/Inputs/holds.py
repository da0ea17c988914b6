"""Checks that the first JSON file holds all of the second; it may have more keys."""

import json
import sys
from pathlib import Path


def check(new, old, place):
    if isinstance(old, dict):
        for key, value in old.items():
            check(new[key], value, f"{place}.{key}")
    elif isinstance(old, list):
        for i, (a, b) in enumerate(zip(new, old, strict=True)):
            check(a, b, f"{place}[{i}]")
    else:
        assert new == old, (place, new, old)


check(*(json.loads(Path(path).read_text()) for path in sys.argv[1:]), "")
