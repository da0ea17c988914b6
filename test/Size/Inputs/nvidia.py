import os
import struct

import binaries as b

old, old_kernels = b.cubin("80.cubin", "sm_80")
new, new_kernels = b.cubin("90a.cubin", "sm_90a")
both = old_kernels | new_kernels
ptx = b.ptx("kernels.ptx")

# A bare cubin. A kernel's section holds its helpers, which are not counted again.
result = b.report(new)
assert b.kernels_of(result) == new_kernels
assert result["function_bytes"] == 0
assert result["mean_bytes"] == sum(size for size, _ in new_kernels.values()) / 3
assert [(group["name"], group["count"]) for group in result["groups"]] == [
    ("ns::scale", 2),
    ("fill", 1),
]
assert result["kernels"][0]["name"] == "void ns::scale<40>(float*)"

# With -rdc they are apart.
relocatable, kernels = b.cubin("rdc.cubin", "sm_80", "-c")
result = b.report(relocatable)
assert b.kernels_of(result) == kernels
assert (
    result["function_bytes"] == sum(b.text_sections(relocatable).values()) - result["total_bytes"]
)
assert result["function_bytes"] > 0

# Each version of the format has its own place for the target.
for abi, flags, arch in [(7, 0x55A, "sm_90"), (7, 0xD5A, "sm_90a"), (8, 0x640A, "sm_100a")]:
    data = bytearray(old.read_bytes())
    data[8] = abi
    struct.pack_into("<I", data, 48, flags)
    assert b.report(b.write("abi.cubin", data))["archs"][0]["name"] == arch

# Hand-written kernels have their registers only in their section's header.
data = old.read_bytes()
assert data.count(b"\4\x2f\x08\0") >= 3
unlisted = b.write("unlisted.cubin", data.replace(b"\4\x2f\x08\0", b"\4\x7f\x08\0"))
assert b.kernels_of(b.report(unlisted)) == old_kernels

# Very many sections are counted in the first one's header.
data = bytearray(old.read_bytes())
(table,) = struct.unpack_from("<Q", data, 40)
struct.pack_into("<QI", data, table + 32, *struct.unpack_from("<HH", data, 60))
struct.pack_into("<HH", data, 60, 0, 0xFFFF)
assert b.kernels_of(b.report(b.write("extended.cubin", data))) == old_kernels

cubin_bytes = old.stat().st_size + new.stat().st_size
for mode, flag in [("none", 0), ("speed", 0x2000), ("size", 0x8000)]:
    images = [("elf", 80, old), ("elf", "90a", new), ("ptx", 80, ptx)]
    fatbin = b.fatbin(f"{mode}.fatbin", mode, *images)
    assert struct.unpack_from("<Q", fatbin.read_bytes(), 16 + 40)[0] & 0xA000 == flag
    result = b.report(fatbin)
    machine = result["images"]["machine"]
    assert b.kernels_of(result) == both
    assert machine["count"] == 2 and 0 <= machine["bytes"] - cubin_bytes < 16
    assert (machine["stored_bytes"] == machine["bytes"]) == (mode == "none")
    # The rest of the file is headers and padding.
    assert 0 < fatbin.stat().st_size - result["stored_bytes"] < 512
    assert ptx.stat().st_size / 2 < result["ptx_bytes"] < 2 * ptx.stat().st_size
    assert {row["mangled"] for row in b.report(fatbin, "--ptx")["kernels"]} == set(b.KERNELS)

if "sm_100f" in b.run(os.environ["TEST_PTXAS"], "--help"):
    family, kernels = b.cubin("100f.cubin", "sm_100f")
    assert b.kernels_of(b.report(b.fatbin("f.fatbin", "size", ("elf", "100f", family)))) == kernels

# Wherever a library keeps them, and however they are aligned.
for section, alignment in [(".nv_fatbin", 8), ("__nv_relfatbin", 256), (".ldata", 1)]:
    unit = b.host_object("unit.o", {section: ["speed.fatbin", "size.fatbin"]}, alignment)
    for binary in (unit, b.library("libunit.so.1.2", unit)):
        result = b.report(binary)
        assert b.kernels_of(result) == {key: (2 * n, regs) for key, (n, regs) in both.items()}
        assert {row["copies"] for row in result["kernels"]} == {2}

# Cubins as arrays, after data that only starts as the containers do.
decoys = b"\x50\xed\x55\xba\1\0\x10\0__CLANG_OFFLOAD_BUNDLE__CCOB\2\0\1\0" + old.read_bytes()[:20]
unit = b.host_object("arrays.o", {".rodata": [b.write("decoys", decoys), old, new]}, 1)
assert b.kernels_of(b.report(unit)) == both

# A magic number is found across the ends of the blocks that are read.
for length in [*range(4028, 4033), *range(262076, 262081)]:
    padding = b.write("padding", b"x" * length)
    unit = b.host_object("split.o", {".data": [padding, "size.fatbin"]}, 1)
    assert b.kernels_of(b.report(unit)) == both

# LTO IR is only weighed.
data = bytearray(b.fatbin("lto.fatbin", "speed", ("elf", 80, old)).read_bytes())
data[16] = 8
data[-200:] = b"?" * 200
result = b.report(b.write("lto.fatbin", data))
assert result["kernels"] == [] and result["images"]["other"]["bytes"] == old.stat().st_size

# PTX alone is no machine code, but is not reported as nothing.
result = b.report(ptx)
assert (result["total_bytes"], result["ptx_bytes"], result["skipped"]) == (0, ptx.stat().st_size, 0)
assert "--ptx lists the kernels" in b.output(ptx)
assert b.kernels_of(b.report(ptx, "--ptx")) == {
    (name, "sm_80"): (len(b.ptx_kernel(name, steps)), None) for name, steps in b.KERNELS.items()
}
saved = b.write("windows.ptx", b"\xef\xbb\xbf" + ptx.read_bytes().replace(b"\n", b"\r\n"))
assert b.kernels_of(b.report(saved, "--ptx")).keys() == old_kernels.keys()

# Names that the demangler can't read, such as clang's for `template <auto>`, are still grouped.
names = {f"_ZN2ns1kITnDaLi{i}EEEvv": 0 for i in range(2)}
groups = b.report(b.cubin("auto.cubin", "sm_80", kernels=names)[0])["groups"]
assert [(group["name"], group["count"]) for group in groups] == [("ns::k", 2)]

# A name that __cxa_demangle gives up on.
name = "_Z4longI" + "".join(f"12argument{i:04}" for i in range(600)) + "Evv"
result = b.report(b.cubin("long.cubin", "sm_80", kernels={name: 0})[0])
assert result["kernels"][0]["name"] == b.run("llvm-cxxfilt", name).strip()
assert result["groups"][0]["name"] == "long"
