"""Trains for three steps, then for three more under its own profiler, to check opclock by."""

import json
import subprocess
import sys

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU(), torch.nn.LayerNorm(8))


def train():
    for _ in range(3):
        model(torch.ones(4, 8)).sum().backward()


train()
with torch.profiler.profile() as profiler:
    train()
profiler.export_chrome_trace(sys.argv[1])
report = json.loads(
    subprocess.check_output(["opclock", "hot", "--by=op", "--format=json", sys.argv[1]])
)
ours = {op["name"]: op for op in report["operators"]}
theirs = {row.key: row for row in profiler.key_averages()}
assert ours.keys() == theirs.keys(), ours.keys() ^ theirs.keys()
for name, row in theirs.items():
    assert ours[name]["calls"] == row.count, (ours[name], row)
    assert abs(ours[name]["cpu_ns"] - 1000 * row.self_cpu_time_total) < 50, (ours[name], row)
print(f"agrees on {len(ours)} operators")
sys.exit(3)
