import csv
import os
import random
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import traces
from traces import Launch, as_json, event, kineto_of, opclock, save


def short_names(*names):
    save(traces.rocprof_stats([Launch(name, 0, 999 - i) for i, name in enumerate(names)]))
    return [kernel["short_name"] for kernel in as_json("hot", "trace")["kernels"]]


tensile = "Cijk_Ailk_Bljk_SB_MT128x64x16_MI32x32x2x1_SN_GSU1_ISA942_IU1_WGM"
assert short_names(tensile + "5") == ["Cijk_Ailk_Bljk MT128x64x16 ISA942"]
assert short_names(tensile + "5", tensile + "8")[1].endswith("ISA942 [WGM8]")
assert short_names(traces.NORM, "void cutlass::Kernel2<cutlass_80_gemm>(Params)") == [
    "vectorized_layer_norm_kernel<float, float>",
    "cutlass_80_gemm",
]
assert short_names("a::f(int)", "b::f(int)", "g(int)", "g(float)") == [
    *("f [a]", "f [b]"),
    *("g [int]", "g [float]"),
]
rng = random.Random(0)
parts = ["int", "float*", "ns::Functor<4>", "ns::Functor<8>", "{lambda()#1}", "{lambda()#2}"]
alike = {f"void ns::kernel<{', '.join(rng.choices(parts, k=12))}>(int)" for _ in range(300)}
short = short_names(*sorted(alike))
assert len(set(short)) == len(alike) and max(map(len, short)) < 90

# Shares of 60, 30, 5, 4, 0.6 and 0.4 percent.
times = {"big": 6000, "=cmd|<b>&": 3000, "five": 500, "red\x1b[31m\uffff": 400, "e": 60, "f": 40}
save(traces.nsys_trace([Launch(name, 0, ns * 500) for name, ns in times.items()] * 2))
table = opclock("hot", "trace").stdout
for line in (
    r"Total GPU time 10\.00 ms in 12 launches",
    r"6 kernels, 4 hot \(1% or more\)",
    r"Left out of the input: 2 rows",
    r"1 \* +2 +6\.00 ms +3\.00 ms +60\.0% +60\.0% +big",
    r"3 \* .* 5\.0% +95\.0% +five",
    r"4   .* 4\.0% +99\.0% +red\\x1b\[31m",
    r"1\.0% +100\.0% +2 more kernels, not shown",
):
    assert re.search(line, table), (line, table)
assert "4 more kernels" in opclock("hot", "trace", "--top=2").stdout
assert "more kernel" not in opclock("hot", "trace", "--threshold=0").stdout
assert len(as_json("hot", "trace", "--top=1")["kernels"]) == 6
for flag in ("--top=0", "--threshold=101", "--threshold=nan", "--by=x"):
    opclock("hot", "trace", flag, status=2)

opclock("hot", "trace", "--threshold=5%", "-o", "new/out")
rows = list(csv.DictReader(Path("new/out/kernels.csv").read_text().splitlines()))
assert [row["name"] for row in rows[:2]] == ["big", "'=cmd|<b>&"] and len(rows) == 6
assert (rows[0]["short_name"], rows[0]["total_ns"], rows[0]["percent"]) == ("big", "6000000", "60")
assert Path("new/out/hot_kernels.txt").read_text().split() == [
    *("60.00%", "big", "30.00%", "=cmd|<b>&", "5.00%", "five")
]
assert as_json("hot", "new/out/kernels.csv")["total_ns"] == 10_000_000
assert "would overwrite" in opclock("hot", "new/out/kernels.csv", "-o", "new/out", status=2).stderr
assert "cannot make the folder" in opclock("hot", "trace", "-o", "trace/x", status=1).stderr

# The bars' lengths are as their shares.
opclock("hot", "trace", "-o", "out")
assert struct.unpack(">4s8xI", Path("out/pareto.png").read_bytes()[4:20])[1] == 1800
svg = ElementTree.parse("out/pareto.svg")
assert "=cmd|<b>&: 30.0%" in svg.find("{*}desc").text
bars = []
for path in svg.iterfind(".//{*}path"):
    numbers = [float(word) for word in re.findall(r"[-\d.]+", path.get("d", ""))]
    if len(numbers) == 10 and numbers[0] == 500:
        bars.append(round((numbers[2] - numbers[0]) / 5, 1))
assert bars == [60, 30, 5, 4, 1], bars

# Without cairo, all but the chart is written.
os.mkdir("broken")
save("", "broken/libcairo.so.2")
result = opclock(
    "hot", "trace", "-o", "bare", status=1, env={**os.environ, "LD_LIBRARY_PATH": "broken"}
)
assert "without cairo" in result.stderr and "big" in result.stdout
assert sorted(os.listdir("bare")) == ["hot_kernels.txt", "kernels.csv"]

host = [
    event("user_annotation", "ProfilerStep#1", 0, 900_000),
    event("cpu_op", "aten::addmm", 20_000, 50_000),
    event("cpu_op", "aten::linear", 10_000, 100_000),
    event("cpu_op", "aten::empty", 20_000, 5_000),
    event("cpu_op", "aten::sum", 200_000, 30_000),
    event("cpu_op", "aten::sum", 201_000, 20_000),
    event("cpu_op", "aten::mul", 15_000, 40_000, tid=2, **{"External id": 77}),
]
device = [
    event("cuda_runtime", "cudaLaunchKernel", 30_000, 1_000, correlation=1),
    event("cuda_runtime", "cudaLaunchKernel", 500_000, 1_000, correlation=3),
    event("kernel", "gemm", 600_000, 7_000, correlation=1),
    event("kernel", "mul", 700_000, 2_000, correlation=2, **{"External id": 77}),
    event("kernel", "loose", 800_000, 1_000, correlation=3),
]


def operators(events):
    report = as_json("hot", "--by=op", save(kineto_of(events)), "-o", "ops")
    return {op["name"]: (op["calls"], op["cpu_ns"], op["gpu_ns"]) for op in report["operators"]}


assert operators(host + device) == {
    "aten::addmm": (1, 45_000, 7_000),
    "aten::mul": (1, 40_000, 2_000),
    "(kernels outside any operator)": (1, 0, 1_000),
    "aten::linear": (1, 50_000, 0),
    "aten::sum": (1, 30_000, 0),
    "aten::empty": (1, 5_000, 0),
}
assert "aten::addmm,1,45," in Path("ops/operators.csv").read_text()
assert next(iter(operators(host))) == "aten::linear"
assert "aten::linear" in Path("ops/operators.svg").read_text()
traces.fails(traces.nsys_trace([Launch("k", 0, 1)]), "needs a PyTorch trace", "--by=op")
