import gzip
import lzma
import os
import shutil
import zipfile
from pathlib import Path

import binaries as b

cubin, kernels = b.cubin("k.cubin", "sm_80")
unit = b.host_object("unit.o", {".nv_fatbin": [b.fatbin("k.fatbin", "size", ("elf", 80, cubin))]})
host = b.host_object("a_host_object_with_a_long_name.o", {".rodata": ["k.cubin.ptx"]})
library = b.library("libk.so", unit).read_bytes()
b.run("llvm-ar", "qc", "libk.a", unit, host, unit)


def check(result, files, skipped):
    assert sorted(file["name"] for file in result["files"]) == sorted(files), result["files"]
    assert all(b.kernels_of(result, file) == kernels for file in files)
    assert sorted(result["skipped_files"]) == sorted(skipped), result["skipped_files"]
    assert result["skipped"] == len(skipped)


check(b.report("libk.a"), ["libk.a/unit.o", "libk.a/unit.o (2)"], [f"libk.a/{host}"])

members = {
    "pkg/libk.so.1": library,
    "pkg/größe/no extension": cubin.read_bytes(),
    "pkg/libk.a": Path("libk.a").read_bytes(),
    "pkg/inner.zip": b.zipped({"../../k.cubin.xz": lzma.compress(cubin.read_bytes())}),
    "pkg/__init__.py": b"",
    "pkg/fake.so": b"INPUT(libk.so.1)",
}
found = ["libk.so.1", "größe/no extension", "libk.a/unit.o", "libk.a/unit.o (2)"]
found.append("inner.zip/../../k.cubin.xz")
tar = b.tarred(members)
archives = {
    "k.whl": b.zipped(members),
    "stored.zip": b.zipped(members, zipfile.ZIP_STORED),
    "k.tar": tar,
    "two-parts.tgz": gzip.compress(tar[:5000]) + gzip.compress(tar[5000:]),
    "padded.tgz": b"".join(gzip.compress(part) + bytes(700) for part in (tar[:5000], tar[5000:])),
    # A zstd frame of one raw block.
    "k.tar.zst": b"\x28\xb5\x2f\xfd\0\x50" + (len(tar) << 3 | 1).to_bytes(3, "little") + tar,
    **{f"k.tar.{method}": b.tarred(members, method) for method in ("gz", "bz2", "xz")},
}
# Nothing is written, and no other program is found.
alone = {"env": {"PATH": "alone", "TMPDIR": "missing", "LC_ALL": "C"}}
os.mkdir("alone")
os.symlink(shutil.which("opclock"), "alone/opclock")
for name, data in archives.items():
    path = b.write(name, data)
    before = sorted(os.listdir()), path.stat().st_mtime_ns
    skipped = [f"{name}/pkg/{file}" for file in ("__init__.py", "fake.so", f"libk.a/{host}")]
    check(b.report(path, **alone), [f"{name}/pkg/{file}" for file in found], skipped)
    assert (sorted(os.listdir()), path.stat().st_mtime_ns) == before and path.read_bytes() == data
    assert b.report("/dev/stdin", input=data)["kernel_count"] == 3 * len(found)

# A folder counts a library once under its real name, and follows no link to a folder.
b.write("tree/lib/libk.so.1.0", library)
b.write("tree/share/notes.txt.gz", gzip.compress(b"notes"))
os.symlink("libk.so.1.0", "tree/lib/libk.so")
os.link("tree/lib/libk.so.1.0", "tree/share/hard.so")
os.symlink("../k.cubin", "tree/outside")
os.symlink("..", "tree/lib/loop")
os.symlink("nowhere", "tree/dangling")
os.mkfifo("tree/fifo")
result = b.report("tree/", "tree/lib/libk.so")
skipped = ["tree/share/notes.txt.gz", "tree/lib/loop", "tree/dangling", "tree/fifo"]
check(result, ["tree/lib/libk.so.1.0", "tree/outside"], skipped)
assert "2 files with device code, 4 skipped with none, 2 links not counted" in b.output("tree")
assert "No device code was found." in b.output(host)
