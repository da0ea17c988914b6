import gzip
import json
import lzma
import random
import struct
import zipfile
from pathlib import Path

import binaries as b

cubin, kernels = b.cubin("k.cubin", "sm_80")
fatbins = [b.fatbin(f"{m}.fatbin", m, ("elf", 80, cubin)) for m in ("none", "speed", "size")]
unit = b.host_object("unit.o", {".nv_fatbin": fatbins})
library = b.library("libk.so", unit)
b.run("llvm-ar", "qc", "libk.a", unit)
members = {"libk.so": library.read_bytes()}
wheel = b.write("k.whl", b.zipped(members))
packed = [b.write(f"k.tar.{method}", b.tarred(members, method)) for method in ("gz", "xz", "bz2")]
generator = random.Random(1)


def patched(path, offset, replacement):
    data = bytearray(path.read_bytes())
    data[offset : offset + len(replacement)] = replacement
    return b.write("bad", data)


# Whatever is cut off, there is an error and no number.
for path in [cubin, *fatbins, library, Path("libk.a"), wheel, *packed]:
    data = path.read_bytes()
    end = len(data) - 2
    for length in [20, 70, end, *generator.sample(range(20, end), 8)]:
        b.refused("bad.*(cut short|damaged)", b.write("bad", data[:length]))
b.refused("PTX is cut short", b.write("bad", Path("k.cubin.ptx").read_bytes()[:2000]))

# Damage anywhere gives a report or one error. Under a checksum it never gives another number.
for path in [cubin, *fatbins, library, wheel, *packed]:
    total = b.report(path)["total_bytes"]
    for _ in range(20):
        offset = generator.randrange(16, path.stat().st_size)
        done = b.size("--format=json", patched(path, offset, generator.randbytes(4)))
        assert (done.returncode, done.stderr.count(b"error: bad")) in [(0, 0), (1, 1)], done
        if done.returncode == 0 and path in (wheel, packed[0]):
            assert json.loads(done.stdout)["total_bytes"] == total, (path, offset)

second = library.read_bytes().index(fatbins[1].read_bytes())
b.refused(f"bad: section .nv_fatbin .* damaged at {second:#x}", patched(library, second, b"?"))
b.refused("entry at 0x10: its compressed data is damaged", patched(fatbins[2], 16 + 56, b"\1"))
b.refused("entry at 0x10: its compressed data is damaged", patched(fatbins[1], 16 + 56, b"\1"))
b.refused("compressed in an unknown way", patched(fatbins[2], 16 + 41, b"\0"))
b.refused("damaged at 0x", b.write("bad", fatbins[0].read_bytes() + b"junk"))
stored = b.write("stored.zip", b.zipped(members, zipfile.ZIP_STORED))
b.refused("damaged in libk.so: .*CRC", patched(stored, 37, b"?"))
b.refused(
    "outer.zip/libk.so: .*cut short",
    b.write("outer.zip", b.zipped({"libk.so": members["libk.so"][:-9]})),
)
b.refused("cannot read missing.so: No such file", "missing.so")
b.refused("bad: the file is empty", b.write("bad", b""))
b.run("llvm-ar", "qc", "--thin", "thin.a", unit)
b.refused("thin archive", "thin.a")

# The limits.
b.refused("limit for one image is 2 GiB", patched(fatbins[2], 16 + 56, struct.pack("<Q", 1 << 40)))
b.refused(
    "unpacks to more than 1,073,741,824", patched(fatbins[2], 16 + 56, struct.pack("<Q", 3 << 29))
)
data = bytearray(wheel.read_bytes())
for offset in (22, data.rindex(b"PK\1\2") + 24):
    struct.pack_into("<I", data, offset, 3 << 30)
b.refused("bad/libk.so: .*--max-unpacked raises it", b.write("bad", data))
zeros = b.write("zeros.gz", gzip.compress(members["libk.so"] + bytes(4 << 20)))
b.refused("unpacks to more than 1,073,741 bytes", zeros, "--max-unpacked=0.001")
assert b.report(zeros, "--max-unpacked=0.01")["kernel_count"] == 3
nested = cubin.read_bytes()
for _ in range(6):
    nested = b.zipped({"z": nested})
assert b.kernels_of(b.report(b.write("nested.zip", nested))) == kernels
b.refused("nested more than 6 deep", b.write("bad", gzip.compress(nested)))
b.refused("compressed twice", b.write("bad", lzma.compress(lzma.compress(nested))))

# A failure leaves earlier results alone, unless the rest is asked for.
b.write("tree/good.cubin", cubin.read_bytes())
b.write("tree/bad.so", patched(library, second, b"?").read_bytes())
earlier = b.write("out/size.json", b"earlier")
b.refused("tree/bad.so", "tree", "-o", "out")
assert earlier.read_bytes() == b"earlier"
done = b.size("tree", "--keep-going", "-o", "out")
assert done.returncode == 1 and b"error: tree/bad.so" in done.stderr
assert b"1 unreadable and left out" in done.stdout
result = json.loads(earlier.read_text())
assert b.kernels_of(result) == kernels and len(result["errors"]) == 1
