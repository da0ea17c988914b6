"""Writes the files that the guide's commands name."""

import os
import sys
from pathlib import Path

from traces import ADD, GEMM, NORM, event, kineto_of, save

events = []
steps = [("aten::mm", GEMM), ("aten::add", ADD), ("aten::layer_norm", NORM)]
for number, (op, kernel) in enumerate(steps * 4, 1):
    at = number * 10_000
    events.append(event("cpu_op", op, at, 5_000, **{"External id": number}))
    events.append(event("kernel", kernel, at, 8_000, **{"External id": number}))
save(kineto_of(events), "trace.json")

program = Path(__file__).with_name("cuda_program.py")
script = f"""#!/bin/sh
export LD_LIBRARY_PATH="$MOCK_GPU" OPCLOCK_CUPTI_LIBRARY="$MOCK_GPU/libcuda.so.1"
exec "{sys.executable}" "{program}" "$@"
"""
os.chmod(save(script, "app"), 0o755)
