import csv
import io
import json
import os
import pty
import subprocess
import time
from pathlib import Path

import binaries as b

old, old_kernels = b.cubin("80.cubin", "sm_80")
new, new_kernels = b.cubin("90a.cubin", "sm_90a")
fatbin = b.fatbin(
    "k.fatbin", "size", ("elf", 80, old), ("elf", "90a", new), ("ptx", 80, b.ptx("k.ptx"))
)
whole = b.report(fatbin)

for arch in ("sm_80", "80", "compute_80", "SM80"):
    assert b.kernels_of(b.report("--arch", arch, fatbin)) == old_kernels
assert b.report(fatbin, "--arch=sm_90a")["ptx_bytes"] == 0
assert b.report(fatbin, "--arch=sm_90a,sm_80") == whole
b.refused("no code for sm_90, only for sm_80, sm_90a", fatbin, "--arch=sm_90")

for text, count in [("SCALE", 4), ("^fill$|<2>", 4), ("<40>(float*)", 2), ("ILi2E", 2), ("no", 0)]:
    result = b.report(fatbin, "--filter", text)
    assert (result["kernel_count"], result["unfiltered_bytes"]) == (count, whole["total_bytes"])
    assert abs(sum(row["percent"] for row in result["kernels"]) - 100 * bool(count)) < 1e-4
assert "No kernel matches the filter." in b.output(fatbin, "--filter=no")
assert "Kernels (the largest 2 of 6)" in b.output(fatbin, "--top=2")
assert b.output(fatbin, "--top=2").count("ns::scale<") == 2
assert b.output(fatbin, "--top=0").count("ns::scale<") == 4
assert b.report(fatbin, "--top=1") == whole
for flag in ("--filter=(", "--top=-1", "--format=pdf", "--max-unpacked=0", "--max-unpacked=nan"):
    b.refused(flag.split("=")[0], fatbin, flag, status=2)

# One run gives every format, each as it is alone.
assert b.output(fatbin, "-o", "new/out") == b.output(fatbin)
files = {"table": "size.txt", "json": "size.json", "csv": "kernels.csv", "html": "size.html"}
for form, name in files.items():
    assert b.output(fatbin, f"--format={form}", "-o", "single") == ""
    assert Path("new/out", name).read_text() == Path("single").read_text()
for name in ("kernels", "groups", "files"):
    rows = list(csv.DictReader(io.StringIO(Path(f"new/out/{name}.csv").read_text())))
    assert [(row["name"], int(row["bytes"])) for row in rows] == [
        (row["name"], row["bytes"]) for row in whole[name]
    ]
b.refused("would overwrite the input", fatbin, "--format=json", "-o", fatbin, status=2)
b.refused("cannot make the folder single", fatbin, "-o", "single")

# Names stay text, and long ones fit the terminal.
hostile = '=1+1,"</script><b>\x1b[2J\n'
long_name = "_Z1kI" + "8Argument" * 50 + "Evv"
odd, _ = b.cubin("odd.cubin", "sm_80", kernels={"x" * len(hostile): 1, long_name: 0})
b.write("odd/<i>\x1b.cubin", odd.read_bytes().replace(b"x" * len(hostile), hostile.encode()))
table = b.output("odd", "-o", "odd-out", env=os.environ | {"COLUMNS": "80"})
assert "\x1b" not in table and max(map(len, table.splitlines())) <= 80
assert "Argument, " * 49 in b.output("odd", "--full-names")
assert json.loads(Path("odd-out/size.json").read_text())["kernels"][0]["name"] == hostile
assert next(csv.DictReader(io.StringIO(b.output("odd", "--format=csv"))))["name"].startswith("'=1")
assert "</script><b>" not in Path("odd-out/size.html").read_text()

# Slow input shows progress, but only on a terminal.
screen, terminal = pty.openpty()
for stderr in (terminal, subprocess.PIPE):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(["opclock", "size", "/dev/stdin"], env=environment, **streams) as child:
        # More than a pipe holds, so that it is reading by the time this returns.
        child.stdin.write(fatbin.read_bytes() + bytes(1 << 20))
        time.sleep(0.6)
        out, err = child.communicate(fatbin.read_bytes())
    assert b"6 kernels" in out and not err
os.set_blocking(screen, False)
assert b"reading /dev/stdin" in os.read(screen, 4096)
