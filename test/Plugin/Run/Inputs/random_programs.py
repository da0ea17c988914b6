"""Runs random kernels through the plugin and mlir-runner.

Usage: random_programs.py [FIRST_SEED [COUNT]]
"""

import re
import sys
from collections import Counter
from dataclasses import replace

from compare import Json, execute, profile
from harness import Kernel
from random_kernels import Node, expected, generate

KERNELS_A_RUN = 4
# Above the id of any node.
ENTRY = 1000


def program(kernels: list[Kernel]) -> str:
    host = "".join(
        k.host_code().replace("gpu.alloc", "gpu.alloc host_shared")
        + f"%{k.name}_view = memref.cast %{k.name} : {k.out_type} to memref<*xi32>\n"
        f"call @printMemrefI32(%{k.name}_view) : (memref<*xi32>) -> ()\n"
        for k in kernels
    )
    return f"""module attributes {{gpu.container_module}} {{
gpu.module @kernels {{
{"".join(k.device_code() for k in kernels)}}}
func.func private @printMemrefI32(memref<*xi32>)
func.func @main() {{
{host}return
}}
}}
"""


def unmarked(kernel: Kernel) -> Kernel:
    """The same kernel in upstream's dialects alone."""

    def strip(code: str) -> str:
        pieces, is_scope = [], []
        for piece in re.split(r'(opclock\.scope "\w+" \{|[{}])', code):
            if piece.endswith("{"):
                is_scope.append(piece != "{")
                pieces.append("scf.execute_region {" if is_scope[-1] else piece)
            else:
                pieces.append("scf.yield }" if piece == "}" and is_scope.pop() else piece)
        return "".join(pieces)

    return replace(kernel, body=strip(kernel.body), functions=strip(kernel.functions))


def counting_entries(nodes: list[Node]) -> list[Node]:
    """Puts each loop and call in a scope, for the interpreter to count."""
    result = []
    for node in nodes:
        copy = replace(
            node, body=counting_entries(node.body), otherwise=counting_entries(node.otherwise)
        )
        counted = node.kind in ("for", "while", "call")
        result.append(Node("scope", ENTRY + node.id, node.value, [copy]) if counted else copy)
    return result


def picked_hits(kernel: Json, source: str) -> Counter[str]:
    """By the interpreter's names, which the scopes' source lines give."""
    lines = source.splitlines()
    hits: Counter[str] = Counter()
    for scope in kernel["scopes"]:
        if scope["kind"] in ("loop", "call"):
            line = lines[int(scope["location"].split(":")[-2]) - 1]
            node = re.search(r"(?:scf.for %i|scf.while \(%at|func.call @\w+_f)(\d+)", line)
            assert node, (scope, line)
            # The interpreter sums a function's calls, and the plugin needn't pick them all.
            if scope["kind"] == "call" and source.count(node[0] + "(") > 1:
                continue
            hits[f"s{ENTRY + int(node[1])}"] += scope["hits"]
    return hits


def check(seeds: range, sample: int) -> tuple[list[str], int]:
    """Returns what is wrong, and how many picked scopes were checked."""
    cases = [generate(seed) for seed in seeds]
    truths = [expected(kernel, counting_entries(nodes), sample) for kernel, nodes in cases]
    source = program([unmarked(kernel) for kernel, _ in cases])
    plain, _ = execute(source, [], "")
    rows = re.findall(r"^\[(.*)\]$", plain, re.MULTILINE)
    wrong, checked = [], 0
    if [[int(x) % 2**32 for x in row.split(",")] for row in rows] != [out for _, out in truths]:
        wrong.append(f"{seeds}: without probes, the output isn't the interpreter's")

    passes = [f"opclock-profile{{sample={sample}}}"]
    for marked in (False, True):
        text = program([kernel for kernel, _ in cases]) if marked else source
        out, result = profile(text, passes, OPCLOCK_SIM_SEED=str(seeds[0]))
        if out != plain:
            wrong.append(f"{seeds}, marked={marked}: the probes change the output")
        for kernel, (truth, _) in zip(result["kernels"], truths, strict=True):
            got = picked_hits(kernel, text)
            checked += len(got)
            names = set(got)
            if marked:
                names |= {name for name in truth if int(name[1:]) < ENTRY}
                for scope in kernel["scopes"]:
                    got[scope["name"]] += scope["hits"]
            if differ := {s: (truth[s], got[s]) for s in names if truth[s] != got[s]}:
                wrong.append(f"{kernel['name']}, marked={marked}: (expected, got) {differ}")
    return wrong, checked


def main(first: int = 100, count: int = 3 * KERNELS_A_RUN) -> int:
    failures = checked = 0
    for batch, start in enumerate(range(first, first + count, KERNELS_A_RUN)):
        wrong, scopes = check(range(start, start + KERNELS_A_RUN), 2 if batch % 3 == 2 else 1)
        failures += len(wrong)
        checked += scopes
        print(*wrong, sep="\n", end="\n" * bool(wrong), flush=True)
    print(f"{count} kernels, {checked} picked scopes, {failures} failures")
    return 1 if failures or checked < count else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
