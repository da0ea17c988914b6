"""Leaves a small file of each kind in the current folder."""

import binaries as b

old, _ = b.cubin("kernels.cubin", "sm_80")
new, _ = b.cubin("sm_90a.cubin", "sm_90a")
images = [("elf", 80, old), ("elf", "90a", new), ("ptx", 80, b.ptx("kernels.ptx"))]
fatbins = [b.fatbin(f"{mode}.fatbin", mode, *images) for mode in ("none", "speed", "size")]
objects = {"gfx942": b.code_object("kernels.co", "gfx942")[0]}
b.bundle("plain.hipfb", objects)
bundle = b.bundle("compressed.hipfb", objects, "--compress")
unit = b.host_object("kernels.o", {".nv_fatbin": fatbins[2:], ".hip_fatbin": [bundle]})
members = {"libkernels.so": b.library("libkernels.so", unit).read_bytes(), "__init__.py": b""}
b.run("llvm-ar", "qc", "libkernels.a", unit)
b.write("kernels.whl", b.zipped(members))
b.write("kernels.tar", b.tarred({"kernels.fatbin": fatbins[1].read_bytes()}))
for method in ("gz", "bz2", "xz"):
    b.write(f"kernels.tar.{method}", b.tarred(members, method))
