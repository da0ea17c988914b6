#!/usr/bin/env python3
"""Check that fuserc computes what PyTorch computes, for each example.

Needs the packages in examples/requirements.txt. Other options go to fuserc.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from models import EXAMPLES

HERE = Path(__file__).resolve().parent
# Of the largest error, relative to the element's size plus the output's rms. A half type
# may be this many times as far off as PyTorch is in that type.
LIMIT = 1e-5
HALF_FACTOR = 2


def run_fuserc(command: list[str], inputs: list[torch.Tensor], outputs: int) -> list[torch.Tensor]:
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--output-dir={folder}"]
        for i, tensor in enumerate(inputs):
            # NumPy has no bf16, and fuserc takes float32 for it.
            exact = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
            np.save(f"{folder}/input{i}.npy", exact.numpy())
            options.append(f"--input={folder}/input{i}.npy")
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
        return [torch.from_numpy(np.load(f"{folder}/output{i}.npy")) for i in range(outputs)]


def run_pytorch(model: torch.nn.Module, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    result = model(*inputs)
    return list(result) if isinstance(result, tuple) else [result]


def relative_error(actual: torch.Tensor, exact: torch.Tensor) -> float:
    if actual.shape != exact.shape:
        return float("inf")
    return float(((actual - exact).abs() / (exact.abs() + exact.square().mean().sqrt())).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuserc", default=str(HERE.parent / "build/bin/fuserc"))
    args, options = parser.parse_known_args()

    print(f"{'error against PyTorch in f64':30} {'fuserc':>9} {'PyTorch':>12}")
    failed = False
    for name, example in EXAMPLES.items():
        inputs = example.inputs()
        wide = [tensor.double() if tensor.is_floating_point() else tensor for tensor in inputs]
        exact = run_pytorch(example.model(), wide)
        theirs = run_pytorch(example.model(), inputs)
        try:
            command = [args.fuserc, str(HERE / f"{name}.mlir"), *options]
            ours = run_fuserc(command, inputs, len(exact))
        except (OSError, subprocess.CalledProcessError) as problem:
            print(f"error: {name}: {problem}", file=sys.stderr)
            return 1
        for i, expected in enumerate(exact):
            error = relative_error(ours[i], expected)
            peer = relative_error(theirs[i], expected)
            right = error <= (LIMIT if example.dtype == torch.float32 else HALF_FACTOR * peer)
            failed |= not right
            print(
                f"{f'{name} output{i}':30} {error:9.1e} {peer:12.1e}  {'ok' if right else 'WRONG'}"
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
