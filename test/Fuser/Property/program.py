"""A function on tensors that prints as MLIR, and checks of what fuserc makes of it."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

FLOATS = ("f32", "f64")
INTEGERS = ("i32", "i64", "index")
NUMPY_TYPES = {
    "f32": np.float32,
    "f64": np.float64,
    "i1": np.bool_,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
}
Shape = tuple[int, ...]


def tensor_type(shape: Shape, element: str) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    element: str

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.element)


def typed(values: list[Value]) -> str:
    return f"{', '.join(v.name for v in values)} : {', '.join(v.type for v in values)}"


@dataclass(frozen=True)
class Op:
    results: list[Value]
    operands: list[Value]
    text: str


@dataclass
class Program:
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    # The inputs that aren't random.
    data: dict[Value, np.ndarray] = field(default_factory=dict)
    resources: dict[str, bytes] = field(default_factory=dict)
    names: int = 0

    def name(self) -> str:
        self.names += 1
        return f"%v{self.names}"

    def argument(self, shape: Shape, element: str) -> Value:
        self.arguments.append(Value(self.name(), shape, element))
        return self.arguments[-1]

    def add(
        self, text: str, operands: list[Value], types: list[tuple[Shape, str]], before: str = ""
    ) -> list[Value]:
        results = [Value(self.name(), *t) for t in types]
        names = ", ".join(v.name for v in results)
        self.ops.append(Op(results, operands, f"{before}{names} = {text}"))
        return results

    def empty(self, shape: Shape, element: str) -> Value:
        text = f"tensor.empty() : {tensor_type(shape, element)}"
        return self.add(text, [], [(shape, element)])[0]

    def __str__(self) -> str:
        arguments = ", ".join(f"{v.name}: {v.type}" for v in self.arguments)
        lines = [f"func.func @main({arguments}) -> ({', '.join(v.type for v in self.results)}) {{"]
        lines += [f"  {line}" for op in self.ops for line in op.text.splitlines()]
        lines += [f"  return {typed(self.results)}", "}"]
        blobs = [
            f'{key}: "0x08000000{blob.hex()}"'
            for key, blob in self.resources.items()
            if any(f"<{key}>" in op.text for op in self.ops)
        ]
        if blobs:
            lines.append(f"{{-# dialect_resources: {{ builtin: {{ {', '.join(blobs)} }} }} #-}}")
        return "\n".join(lines) + "\n"


def random_data(value: Value) -> np.ndarray:
    """Depends on the name alone, so it stays the same while a program is shrunk."""
    random = np.random.default_rng(list(value.name.encode()))
    if value.element in FLOATS:
        data = random.normal(size=value.shape)
    else:
        data = random.integers(*((0, 2) if value.element == "i1" else (-50, 50)), size=value.shape)
    return np.asarray(data).astype(NUMPY_TYPES[value.element])


def check(program: Program, folder: Path, order: int) -> str | None:
    """Says what is wrong, if anything, and leaves the input files in `folder`.

    The probed kernels must match the CPU reference. The plain kernels must give
    the same bits, though their blocks and warps run in another order.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "input.mlir").write_text(str(program))
    command = ["fuserc", "input.mlir", "--device=sim"]
    for i, value in enumerate(program.arguments):
        np.save(folder / f"input{i}.npy", program.data.get(value, random_data(value)))
        command.append(f"--input=input{i}.npy")

    runs = {"probed": ["--verify", "--kernel-profile"], "plain": []}
    for seed, (name, options) in enumerate(runs.items(), start=2 * order):
        full = [*command, *options, f"--output-dir={name}"]
        shown = f"OPCLOCK_SIM_SEED={seed} {' '.join(full)}"
        environment = os.environ | {"OPCLOCK_SIM_SEED": str(seed)}
        try:
            run = subprocess.run(
                full, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
            )
        except subprocess.TimeoutExpired:
            return f"{shown}\nnever ends"
        if run.returncode:
            return f"{shown}\nexits with {run.returncode}\n{run.stderr}"

    for i, value in enumerate(program.results):
        probed, plain = (np.load(folder / name / f"output{i}.npy") for name in runs)
        if (probed.shape, probed.dtype) != (value.shape, NUMPY_TYPES[value.element]):
            return f"output {i} is {probed.shape} of {probed.dtype}, expected {value.type}"
        if probed.tobytes() != plain.tobytes():
            return f"output {i} differs between probed/ and plain/"
    return None
