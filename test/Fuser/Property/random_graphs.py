"""Check fuserc on random fusions, and shrink those on which it fails."""

import argparse
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from generate import generate
from program import Program, check


def without_dead_code(program: Program) -> Program:
    live, ops = set(program.results), []
    for op in reversed(program.ops):
        if live.intersection(op.results):
            ops.insert(0, op)
            live.update(op.operands)
    return replace(program, ops=ops, arguments=[v for v in program.arguments if v in live])


def smaller(program: Program) -> Iterator[Program]:
    if without_dead_code(program) != program:
        yield without_dead_code(program)
    # Stop at an earlier op.
    for op in program.ops[:-1]:
        if op.operands and "linalg.fill" not in op.text:
            yield without_dead_code(replace(program, results=op.results))
    if len(program.results) > 1:
        for i in range(len(program.results)):
            results = program.results[:i] + program.results[i + 1 :]
            yield without_dead_code(replace(program, results=results))
    # Take an op's results as arguments.
    for op in reversed(program.ops):
        if op.operands:
            ops = [other for other in program.ops if other is not op]
            arguments = program.arguments + op.results
            yield without_dead_code(replace(program, ops=ops, arguments=arguments))


def shrink(program: Program, folder: Path, seed: int) -> Program:
    while failing := next((p for p in smaller(program) if check(p, folder, seed)), None):
        program = failing
    return program


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the files of each failure")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--no-shrink", action="store_true")
    args = parser.parse_args()

    failures = 0
    for seed in range(args.first, args.first + args.count):
        folder, program = args.folder / f"seed{seed}", generate(seed)
        problem = check(program, folder, seed)
        if not problem:
            shutil.rmtree(folder)
            continue
        failures += 1
        if not args.no_shrink:
            program = shrink(program, folder, seed)
            problem = check(program, folder, seed) or problem
        (folder / "problem.txt").write_text(problem)
        print(f"in {folder}: {problem}\n{program}", flush=True)
    print(f"{args.count - failures} of {args.count} random fusions are right")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
