"""Spells a function with dynamic shapes: every size but 1 is a `?`, and comes from tensor.dim."""

import re
from collections.abc import Iterator

Arguments = list[tuple[str, tuple[int, ...], str]]
FIXED = "fixed_"


def blur(line: str) -> str:
    """Constants, and the types marked as fixed, keep their shapes."""
    if "arith.constant dense" in line:
        return line
    return re.sub(
        r"\btensor<(\d+x)+", lambda m: re.sub(r"(?<=[<x])(?!1x)\d+", "?", m.group()), line
    )


def define_sizes(arguments: Arguments, lines: list[str]) -> Iterator[str]:
    """Defines each %sizeN of `lines`, and asserts that the arguments' equal sizes are equal."""
    known: set[int] = set()
    for name, shape, type in arguments:
        for axis, size in enumerate(shape):
            value = f"{name}_size{axis}" if size in known else f"%size{size}"
            yield f"{name}_axis{axis} = arith.constant {axis} : index"
            yield f"{value} = tensor.dim {name}, {name}_axis{axis} : {type}"
            if size in known:
                yield f"{value}_fits = arith.cmpi eq, {value}, %size{size} : index"
                yield f'cf.assert {value}_fits, "mismatched size"'
            known.add(size)
    base = max(known, default=None)
    for size in sorted(set(map(int, re.findall(r"%size(-?\d+)", "\n".join(lines)))) - known):
        if base is None:
            yield f"%size{size} = arith.constant {size} : index"
        else:
            yield f"%gap{size} = arith.constant {size - base} : index"
            yield f"%size{size} = arith.addi %size{base}, %gap{size} : index"
