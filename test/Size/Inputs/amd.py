import re
import struct
import zlib

import binaries as b

objects, expected = {}, {}
for arch, version in [("gfx942", 6), ("gfx90a:xnack+", 4), ("gfx1100", 5)]:
    objects[arch], kernels = b.code_object(
        f"{arch[:6]}.co", arch, f"-mcode-object-version={version}"
    )
    assert b.kernels_of(b.report(objects[arch])) == kernels
    expected |= kernels
object_bytes = sum(path.stat().st_size for path in objects.values())

helper = re.findall(r"(\d+) FUNC .* _Z6helperf", b.run("llvm-readelf", "-sW", objects["gfx942"]))
assert b.report(objects["gfx942"])["function_bytes"] == int(helper[0])
b.run("llvm-strip", objects["gfx942"], "-o", "stripped.co")
assert b.kernels_of(b.report("stripped.co")) == b.kernels_of(b.report(objects["gfx942"]))

plain = b.bundle("plain.hipfb", objects)
bundles = [plain]
for version in (2, 3):
    path = f"v{version}.hipfb"
    bundles.append(
        b.bundle(path, objects, "--compress", COMPRESSED_BUNDLE_FORMAT_VERSION=str(version))
    )
    assert bundles[-1].read_bytes()[:6] == b"CCOB" + struct.pack("<H", version)

# Older releases wrote version 1, and some zlib. The bundler still reads both.
v2 = bundles[1].read_bytes()
bundles.append(b.write("v1.hipfb", b"CCOB\1\0" + v2[6:8] + v2[12:]))
bundles.append(
    b.write("zlib.hipfb", b"CCOB\1\0\0\0" + v2[12:24] + zlib.compress(plain.read_bytes()))
)
for path in bundles:
    assert "gfx942" in b.run("clang-offload-bundler", "--type=o", "--list", f"--input={path}")
    result = b.report(path)
    assert b.kernels_of(result) == expected
    assert result["images"]["machine"]["bytes"] == object_bytes
    assert result["stored_bytes"] == (object_bytes if path == plain else path.stat().st_size)

library = b.library("libhip.so", b.host_object("unit.o", {".hip_fatbin": bundles}, 4096))
assert b.kernels_of(b.report(library)) == {
    key: (5 * n, regs) for key, (n, regs) in expected.items()
}
assert [arch["name"] for arch in b.report(library, "--arch=gfx90a")["archs"]] == ["gfx90a:xnack+"]

# A bundle's magic number within a payload starts no bundle.
outer = b.write("outer.co", objects["gfx942"].read_bytes() + plain.read_bytes())
assert b.report(b.bundle("outer.hipfb", {"gfx942": outer}))["kernel_count"] == 3

# Bitcode, as -fgpu-rdc leaves it, is only weighed.
result = b.report(b.bundle("rdc.hipfb", {"gfx942": b.write("rdc.bc", b"BC\xc0\xde" + bytes(96))}))
assert (result["images"]["other"]["bytes"], result["archs"][0]["name"]) == (100, "gfx942")

# Kernels in assembly, as Tensile writes them, may declare no size and have no metadata.
source = "".join(
    f".text\n.globl {name}\n.type {name},@function\n.p2align 8\n{name}:\n"
    f".rept {count}\ns_endpgm\n.endr\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n"
    ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.end_amdhsa_kernel\n"
    for name, count in [("first", 128), ("second", 3)]
)
for arch in ("gfx803", "gfx908", "gfx1030", "gfx1151", "gfx1201", "gfx11-generic"):
    assemble = ["llvm-mc", "-triple=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-filetype=obj"]
    b.run(*assemble, "-o", "tensile.o", input=source)
    assert b.kernels_of(b.report(b.library("tensile.co", "tensile.o"))) == {
        ("first", arch): (512, None),
        ("second", arch): (12, None),
    }

for path in bundles:
    data = path.read_bytes()
    for length in (30, 200, len(data) - 1):
        b.refused("cut.hipfb: .*cut short", b.write("cut.hipfb", data[:length]))
damaged = bytearray(library.read_bytes())
damaged[damaged.index(v2)] = 0x20
b.refused("section .hip_fatbin is cut short or damaged at 0x", b.write("damaged.so", damaged))
b.refused("limit for one image", b.write("huge.hipfb", v2[:12] + b"\xff" * 4 + v2[16:]))
