"""Exactly the documented blocks record, and all blocks do their work."""

import math

from harness import Kernel, equal, mark, run, scope

GRIDS = [(17, 1, 1), (3, 2, 3), (2, 1, 1)]


# Block b enters a scope of its own, so the hits say which blocks recorded.
def body(blocks: int) -> str:
    return "".join(
        f"%is{b} = arith.cmpi eq, %block, %c{b} : index\n"
        f"scf.if %is{b} {{ {scope(f'block {b}', mark(100 + b))} }}\n"
        for b in range(blocks)
    )


kernels = [
    Kernel(f"k{i}", body(math.prod(grid)), (40 if i == 1 else 64, 1, 1), grid)
    for i, grid in enumerate(GRIDS)
]
for sample, launches in ((4, 1), (5, 3)):
    results = run(kernels, f"--sample={sample}", f"--repeat={launches}")
    for kernel, result in zip(kernels, results, strict=True):
        blocks = math.prod(kernel.grid)
        recording = range(blocks - 1, -1, -sample)
        equal((result.profile["sample"], result.profile["launches"]), (sample, launches))
        equal(result.profile["warps"], 2 * len(recording) * launches)
        equal(result.hits(), {f"block {b}": 2 * launches * (b in recording) for b in range(blocks)})
        equal(list(result.out), [100 + b for b in range(blocks) for _ in range(kernel.threads)])
