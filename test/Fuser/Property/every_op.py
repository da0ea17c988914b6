"""Check fuserc on each op of arith and math, for each type, on ordinary and extreme values."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from check import check
from program import FLOATS, HALVES, INTEGERS, NUMPY_TYPES, Program, tensor_type, typed
from scalar import WIDTHS

FLOAT_OPS = {
    "%a": """arith.negf math.absf math.acos math.acosh math.asin math.asinh math.atan math.atanh
        math.cbrt math.ceil math.cos math.cosh math.erf math.erfc math.exp math.exp2 math.expm1
        math.floor math.log math.log10 math.log1p math.log2 math.round math.roundeven math.rsqrt
        math.sin math.sinh math.sqrt math.tan math.tanh math.trunc""",
    "%a, %b": """arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf
        arith.minimumf arith.maxnumf arith.minnumf math.atan2 math.copysign math.powf""",
    "%a, %b, %small": "math.fma",
}
INTEGER_OPS = {
    "%a, %b": """arith.addi arith.subi arith.muli arith.andi arith.ori arith.xori arith.maxsi
        arith.minsi arith.maxui arith.minui""",
    "%a, %count": "arith.shli arith.shrsi arith.shrui",
    "%a, %divisor": "arith.divui arith.remui arith.ceildivui",
}
FIXED_WIDTHS = ("i1", "i8", "i16", "i32", "i64")
SIGNED_DIVISIONS = ("divsi", "remsi", "ceildivsi", "floordivsi")
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"


class Case(NamedTuple):
    text: str
    results: list[str]
    before: str = ""


def same_type(table: dict[str, str], t: str) -> Iterator[Case]:
    for operands, ops in table.items():
        yield from (Case(f"{op} {operands} : {t}", [t]) for op in ops.split())
    yield Case(f"arith.select %flag, %a, %b : {t}", [t])


def cast(op: str, operand: str, t: str, to: str) -> Case:
    return Case(f"arith.{op} {operand} : {t} to {to}", [to])


def float_cases(t: str) -> Iterator[Case]:
    yield from same_type(FLOAT_OPS, t)
    for predicate in FLOAT_PREDICATES.split():
        yield Case(f"arith.cmpf {predicate}, %a, %b : {t}", ["i1"])
    for op in ("isfinite", "isinf", "isnan", "isnormal"):
        yield Case(f"math.{op} %a : {t}", ["i1"])
    yield Case(f"math.sincos %a : {t}", [t, t])
    yield Case(f"math.clampf %small to [%negative, %positive] : {t}", [t])
    yield Case(f"math.fpowi %small, %power : {t}, i32", [t])
    for power in (-2, 0, 1, 2, 3, 5):
        constant = f"%n = arith.constant {power} : i64"
        yield Case(f"math.fpowi %small, %n : {t}, i64", [t], constant)
    for to in FLOATS:
        if WIDTHS[to] != WIDTHS[t]:
            yield cast("extf" if WIDTHS[to] > WIDTHS[t] else "truncf", "%a", t, to)
    if t not in HALVES:
        yield cast("bitcast", "%small", t, f"i{WIDTHS[t]}")
    for to in FIXED_WIDTHS[1:]:
        yield cast("fptosi", "%small", t, to)
        yield cast("fptoui", "%positive", t, to)


def half_cases(t: str) -> Iterator[Case]:
    """The math library only ever sees f32, so a few of its ops stand for all."""
    kept = ("arith.", "math.is", "math.exp ", "math.absf", "math.copysign", "math.fma")
    return (case for case in float_cases(t) if case.text.startswith(kept))


def integer_cases(t: str) -> Iterator[Case]:
    yield from same_type(INTEGER_OPS, t)
    for predicate in INTEGER_PREDICATES.split():
        yield Case(f"arith.cmpi {predicate}, %a, %b : {t}", ["i1"])
    # The only divisor in i1 is -1, by which -1 overflows.
    if t != "i1":
        yield from (Case(f"arith.{op} %a, %divisor : {t}", [t]) for op in SIGNED_DIVISIONS)
    if t == "index":
        for op, to in itertools.product(("index_cast", "index_castui"), FIXED_WIDTHS):
            yield cast(op, "%a", t, to)
        return

    yield from (Case(f"math.{op} %a : {t}", [t]) for op in ("absi", "ctlz", "cttz", "ctpop"))
    yield from (Case(f"arith.mul{sign}i_extended %a, %b : {t}", [t, t]) for sign in "su")
    yield Case(f"arith.addui_extended %a, %b : {t}, i1", [t, "i1"])
    yield from (cast(op, "%a", t, "index") for op in ("index_cast", "index_castui"))
    for op, to in itertools.product(("sitofp", "uitofp"), FLOATS):
        yield cast(op, "%a", t, to)
    for to in FIXED_WIDTHS:
        if WIDTHS[to] > WIDTHS[t]:
            yield from (cast(op, "%a", t, to) for op in ("extsi", "extui"))
        elif to != t:
            yield cast("trunci", "%a", t, to)
    if t != "i1":
        yield Case(f"math.ipowi %a, %count : {t}", [t])
        yield Case(f"math.ipowi %divisor, %b : {t}", [t])
    if WIDTHS[t] >= 32:
        yield cast("bitcast", "%a", t, f"f{WIDTHS[t]}")


def operands(t: str) -> dict[str, tuple[str, np.ndarray]]:
    """%a and %b hold every pair of extreme values, then three times as many ordinary ones."""
    random, dtype = np.random.default_rng(0), NUMPY_TYPES[t]
    if t in FLOATS:
        real = np.finfo(dtype)
        largest = 255 * 2.0**120 if t == "bf16" else real.max
        sizes = [0, 0.5, 1, 2.5, 3, 1e-10, 100, real.tiny / 4, largest, np.inf]
        extremes = [*sizes, *(-float(size) for size in sizes), np.nan]
    elif t == "i1":
        extremes = [0, 1]
    else:
        whole = np.iinfo(dtype)
        extremes = [
            0,
            1,
            -1,
            2,
            -2,
            7,
            -7,
            1 << (whole.bits - 2),
            whole.max,
            whole.min,
            whole.min + 1,
        ]
    pairs = np.array(list(itertools.product(extremes, repeat=2)), dtype=dtype).T
    size = 4 * pairs.shape[1] + 1
    ordinary = random.normal(size=(2, size - pairs.shape[1]))
    ordinary = (
        ordinary > 0 if t == "i1" else ordinary * (2 if t in FLOATS else 25 if t == "i8" else 1000)
    )
    a, b = np.concatenate([pairs, ordinary.astype(dtype)], axis=1)

    data = {"%a": (t, a), "%b": (t, b), "%flag": ("i1", random.integers(0, 2, size))}
    if t in FLOATS:
        data["%small"] = (t, random.uniform(-9, 9, size))
        data["%positive"] = (t, random.uniform(0, 9, size))
        data["%negative"] = (t, random.uniform(-9, 0, size))
        data["%power"] = ("i32", random.integers(-4, 6, size))
    else:
        data["%count"] = (t, random.integers(0, WIDTHS[t], size))
        undefined = (b == 0) | ((b == -1) & (a == min(extremes)))
        data["%divisor"] = (t, np.where(undefined, 3, b))
    return {name: (of, values.astype(NUMPY_TYPES[of])) for name, (of, values) in data.items()}


def build(t: str, cases: list[Case]) -> Program:
    """One linalg.generic for each case."""
    program, data = Program(), operands(t)
    for element, values in data.values():
        program.data[program.argument(values.shape, element)] = values
    shape, inputs = program.arguments[0].shape, program.arguments
    for case in cases:
        outputs = [program.empty(shape, element) for element in case.results]
        maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(inputs) + len(outputs)))
        block = [f"{name}: {element}" for name, (element, _) in data.items()]
        block += [f"%out{i}: {element}" for i, element in enumerate(case.results)]
        names = ", ".join(f"%r{i}" for i in range(len(outputs)))
        program.results += program.add(
            f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}\n'
            f"    ins({typed(inputs)}) outs({typed(outputs)}) {{\n"
            f"^bb0({', '.join(block)}):\n  {case.before}\n  {names} = {case.text}\n"
            f"  linalg.yield {names} : {', '.join(case.results)}\n"
            f"}} -> ({', '.join(tensor_type(shape, element) for element in case.results)})",
            inputs + outputs,
            [(shape, element) for element in case.results],
        )
    return program


def failures(t: str, cases: list[Case], folder: Path) -> int:
    """Runs the cases together, and halves them to find those that fail."""
    # Threads share nothing here, so their order can't matter.
    problem = check(build(t, cases), folder, order=0, reorder=False).problem
    if not problem:
        return 0
    half = len(cases) // 2
    if half and (found := sum(failures(t, c, folder) for c in (cases[:half], cases[half:]))):
        return found
    print(f"{'; '.join(case.text for case in cases)}\n{problem}", flush=True)
    return len(cases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    total = wrong = 0
    for t in (*FLOATS, *INTEGERS, "i1"):
        make = half_cases if t in HALVES else float_cases if t in FLOATS else integer_cases
        cases = list(make(t))
        total += len(cases)
        wrong += failures(t, cases, folder / t)
    print(f"{total - wrong} of {total} ops are right")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
