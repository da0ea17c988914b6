"""Compiles the four-scope loop with Triton, without and with Proton's probes.

    proton.py FOLDER SM

Writes MODE.cubin, MODE.ptx and MODE.json for each mode. It needs neither a GPU nor PyTorch.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import triton
import triton.language as tl
import triton.profiler.language as pl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.profiler.hooks.instrumentation import InstrumentationHook

MODES = {"plain": None, "default": "default", "clock32": "default:optimizations=clock32"}
# Proton sizes its ring from this; it is an H100's.
MAX_SHARED_BYTES = 232448


@triton.jit
def four_scopes(x: tl.tensor, y: tl.tensor, trips: tl.tensor) -> None:
    thread = tl.program_id(0) * 128 + tl.arange(0, 128)
    total = tl.zeros([128], tl.float32)
    for i in tl.range(tl.load(trips), num_stages=1, loop_unroll_factor=1):
        # ptxas would unroll the plain loop alone; the other methods' loops are rolled too.
        tl.inline_asm_elementwise('.pragma "nounroll";', "=r", [], tl.int32, False, 1)
        with pl.scope("load"):
            v = tl.load(x + (i * 135168 + thread))
        with pl.scope("exp"):
            e = tl.exp(v)
        with pl.scope("polynomial"):
            p = (e * 0.25 + 0.5) * e + 1.0
        with pl.scope("sum"):
            total += p
    tl.store(y + thread, total)


def describe_device(target: GPUTarget) -> None:
    """Answers what Proton's hook asks of a GPU, so that it installs its own passes."""
    properties = {"max_shared_mem": MAX_SHARED_BYTES}
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_target=lambda: target,
            utils=SimpleNamespace(get_device_properties=lambda _: properties),
        )
    )


def main() -> None:
    folder, target = Path(sys.argv[1]), GPUTarget("cuda", int(sys.argv[2]), 32)
    describe_device(target)
    pl.enable_semantic("triton")
    for name, mode in MODES.items():
        hook = InstrumentationHook(mode) if mode else None
        if hook:
            hook.activate()
        kernel = triton.compile(
            ASTSource(four_scopes, {"x": "*fp32", "y": "*fp32", "trips": "*i32"}),
            target=target,
            options={
                "num_warps": 4,
                "enable_fp_fusion": True,
                "instrumentation_mode": triton.knobs.compilation.instrumentation_mode,
            },
        )
        if hook:
            hook.deactivate()
        (folder / f"{name}.cubin").write_bytes(kernel.asm["cubin"])
        (folder / f"{name}.ptx").write_text(kernel.asm["ptx"])
        needs = {
            "shared_bytes": kernel.metadata.shared,
            "profile_bytes_per_block": kernel.metadata.profile_scratch_size,
        }
        (folder / f"{name}.json").write_text(json.dumps(needs))


if __name__ == "__main__":
    main()
