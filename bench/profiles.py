"""Made-up profiles of any size, for the benchmark of the views and for their tests."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

CLOCK_MHZ = 1000
PEAK_GB_PER_S = 2000
OPS = [
    ("load arg0", "load"),
    ("mul", "compute"),
    ("add", "compute"),
    ("exp", "compute"),
    ("block sum", "block_reduce"),
    ("grid wait", "sync"),
    ("loop along row", "loop"),
    ("store out0", "store"),
]


@dataclass
class Op:
    """A scope. `cycles` is its own time in a mean warp, and `last` in the last one."""

    name: str
    cycles: int
    kind: str = "compute"
    parent: int | None = None
    last: int | None = None
    line: int | None = None


def statistics(median: float, spread: float = 0.0, count: int = 21) -> Json:
    """`spread` is the distance between the quartiles."""
    offsets = {"min": -1, "q1": -0.5, "median": 0, "q3": 0.5, "max": 1}
    return {"count": count} | {key: median + n * spread for key, n in offsets.items()}


def kernel(name: str, time_us: float, ops: Sequence[Op], warps: int = 1024) -> Json:
    """A warp lives for its ops' cycles, and 10 more each for probes and for the rest."""
    scopes: list[Json] = []
    for at, op in enumerate(ops):
        last = op.cycles if op.last is None else op.last
        line = op.line or at + 1
        scopes.append(
            {"id": at, "parent": op.parent, "name": op.name, "kind": op.kind}
            | {"location": f"model.py:{line}:0", "input_line": line, "status": "ok"}
            | {"hits": warps, "cycles": op.cycles * warps, "self_cycles": op.cycles * warps}
            | {"last_hits": 1, "last_cycles": last, "last_self_cycles": last}
        )
    for scope in reversed(scopes):
        mean = scope["cycles"] / warps
        scope["spread"] = {"sms": 132, "min": 0.9 * mean, "mean": mean, "max": 1.2 * mean}
        for view in ("", "last_"):
            scope[view + "raw_cycles"] = scope[view + "cycles"]
            scope[view + "raw_self_cycles"] = scope[view + "self_cycles"]
            if scope["parent"] is not None:
                scopes[scope["parent"]][view + "cycles"] += scope[view + "cycles"]
    cost = {"time_us": time_us, "registers": 32, "repeats": statistics(time_us)}
    return {
        "name": name,
        "schedule": "pointwise: tile 4",
        "shapes": [{"name": "arg0", "type": "512x1024xf32"}],
        "grid": [max(1, warps // 4), 1, 1],
        "block": [128, 1, 1],
        "launches": 1,
        "time_us": time_us,
        "registers": 32,
        "plain": cost,
        "probed": dict(cost),
        "warps": warps,
        "cycles": sum(scope["self_cycles"] for scope in scopes) + 20 * warps,
        "probe_cycles": 10 * warps,
        "last_cycles": sum(scope["last_self_cycles"] for scope in scopes) + 20,
        "last_probe_cycles": 10,
        "scopes": scopes,
    }


def add_code(into: Json) -> None:
    """Gives each scope a line of CUDA and of PTX, with a line of probe code after it."""
    cuda, ptx, lines = [], [], []
    for scope in into["scopes"]:
        for role, text in (("work", f"op{scope['id']}"), ("read", "clock")):
            cuda.append(f"  {text}();")
            ptx += [f"\t.loc\t1 {len(cuda)} 3", f"\t{text}.f32 %f1;"]
            lines.append(
                {"first": len(cuda), "last": len(cuda), "role": role, "scope": scope["id"]}
            )
    into["code"] = {"cuda": "\n".join(cuda), "ptx": "\n".join(ptx), "lines": lines}


def segment(at: int, name: str, time_us: float, of_peak: float) -> Json:
    return {
        "id": at,
        "name": name,
        "kernel_time_us": statistics(time_us),
        "input_bytes": round(of_peak * PEAK_GB_PER_S * 1000 * time_us),
        "peak_gb_per_s": PEAK_GB_PER_S,
    }


def profile(kernels: Sequence[Json], of_peak: float | None = None) -> Json:
    """With `of_peak`, the kernels are also segments that reach this part of the bandwidth."""
    result: Json = {
        "format": "opclock-profile",
        "version": 1,
        "name": "made_up",
        "device": {"name": "Made-up GPU", "simulated": False, "sms": 132},
        "calibration": {"clock_mhz": CLOCK_MHZ, "clock_measured": True},
        "kernels": list(kernels),
    }
    if of_peak is not None:
        total = sum(one["time_us"] for one in kernels)
        result["fusion"] = segment(0, "made_up", total, of_peak) | {
            "timer": "cupti",
            "segments": [
                segment(at, one["name"], one["time_us"], of_peak) for at, one in enumerate(kernels)
            ],
        }
    return result


def random_ops(rng: random.Random, count: int) -> list[Op]:
    """A tree, depth first, in which a few ops take most of the time."""
    ops: list[Op] = []
    open_scopes: list[int] = []
    for at in range(count):
        while open_scopes and rng.random() < 0.3:
            open_scopes.pop()
        name, kind = rng.choice(OPS)
        cycles = min(round(20 * rng.paretovariate(1)), 100_000)
        parent = open_scopes[-1] if open_scopes else None
        ops.append(Op(name, cycles, kind, parent, round(cycles * rng.uniform(0.8, 1.5))))
        if kind == "loop":
            open_scopes.append(at)
    return ops


def random_profile(seed: int, kernels: int, scopes: int, with_code: bool = False) -> Json:
    rng = random.Random(seed)
    made = [
        kernel(f"kernel{at}", round(rng.uniform(2, 200), 3), random_ops(rng, scopes))
        for at in range(kernels)
    ]
    result = profile(made, 0.5)
    if with_code:
        for one in made:
            add_code(one)
        text = "".join(f"%{at} = made.up\n" for at in range(scopes))
        result["source"] = {"path": "made_up.mlir", "text": text}
    return result
