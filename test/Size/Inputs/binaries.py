"""Builds small real binaries in the current folder, and reads them with LLVM's tools."""

import io
import json
import os
import re
import subprocess
import tarfile
import zipfile
from pathlib import Path

# Each kernel's mangled name, and how many steps it has.
KERNELS = {"_ZN2ns5scaleILi2EEEvPf": 2, "_ZN2ns5scaleILi40EEEvPf": 40, "fill": 0}
HIP = """
#define KERNEL __attribute__((global)) void
__attribute__((device, noinline)) float helper(float x) { return x * x + 1; }
template <int N> KERNEL scale(float *p) { for (int i = 0; i < N; ++i) p[i] = helper(p[i]); }
template KERNEL scale<2>(float *);
template KERNEL scale<9>(float *);
extern "C" KERNEL fill(int *p) { *p = 1; }
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout + done.stderr


def write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def ptx_kernel(name, steps):
    body = "".join(
        f"ld.volatile.global.f32 %f, [%p+{4 * i}];\ncall (%f), helper, (%f);\n"
        f"st.global.f32 [%p+{4 * i}], %f;\n"
        for i in range(steps)
    )
    return (
        f".entry {name}(.param .u64 p)\n{{\n// not the end: }}\n.reg .u64 %p;\n.reg .f32 %f;\n"
        f"ld.param.u64 %p, [p];\n{{ {body} }}\nret;\n}}"
    )


def ptx(path, kernels=KERNELS):
    text = (
        "// .entry not_a_kernel\n.version 8.0\n.target sm_80\n.address_size 64\n"
        ".visible .func (.reg .f32 %y) helper(.reg .f32 %x)\n{\ndiv.rn.f32 %y, 1.5, %x;\nret;\n}\n"
    )
    text += "".join(f".visible {ptx_kernel(*kernel)}\n" for kernel in kernels.items())
    return write(path, text.encode())


def cubin(path, arch, *flags, kernels=KERNELS):
    """Returns its path, and each kernel's size and registers as readelf and ptxas give them."""
    source = ptx(f"{path}.ptx", kernels)
    log = run(os.environ["TEST_PTXAS"], "-v", f"-arch={arch}", *flags, source, "-o", path)
    registers = dict(re.findall(r"entry function '(\S+)'.*?Used (\d+) registers", log, re.DOTALL))
    sizes = text_sections(path)
    return Path(path), {(name, arch): (sizes[name], int(registers[name])) for name in kernels}


def text_sections(path):
    listing = run("llvm-readelf", "-SW", path)
    found = re.findall(r"\] \.text\.(\S+) +PROGBITS +\w+ \w+ (\w+)", listing)
    return {name: int(size, 16) for name, size in found}


def fatbin(path, mode, *images):
    """An image is a kind, an SM number and a file. The modes are none, speed (LZ4) and size."""
    specs = [f"--image3=kind={kind},sm={sm},file={file}" for kind, sm, file in images]
    packing = (
        ["--compress=false"] if mode == "none" else ["--compress-all", f"-compress-mode={mode}"]
    )
    run("fatbinary", f"--create={path}", "-64", *packing, *specs)
    return Path(path)


def host_object(path, sections, alignment=8):
    source = "".join(
        f'.section {name},"a"\n' + "".join(f'.balign {alignment}\n.incbin "{f}"\n' for f in files)
        for name, files in sections.items()
    )
    run("clang-22", "-c", "-x", "assembler", "-", "-o", path, input=source)
    return Path(path)


def library(path, *objects):
    run("ld.lld", "-shared", *objects, "-o", path)
    return Path(path)


def code_object(path, arch, *flags):
    """Returns its path, and each kernel's size and registers as readelf gives them."""
    source = write("kernels.hip", HIP.encode())
    only_device = ["-nogpulib", "-nogpuinc", "--cuda-device-only", "--no-gpu-bundle-output"]
    run("clang-22", f"--offload-arch={arch}", *only_device, "-O2", *flags, source, "-o", path)
    listing = run("llvm-readelf", "-snW", path)
    sizes = {name: int(size) for size, name in re.findall(r"(\d+) FUNC .* (\S+)", listing)}
    found = re.findall(r"\.symbol: +(\S+)\.kd.*?\.vgpr_count: +(\d+)", listing, re.DOTALL)
    assert len(found) == 3
    return Path(path), {(name, arch): (sizes[name], int(count)) for name, count in found}


def bundle(path, objects, *flags, **environment):
    targets = ["host-x86_64-unknown-linux-gnu"]
    targets += [f"hipv4-amdgcn-amd-amdhsa--{arch}" for arch in objects]
    inputs = [f"--input={file}" for file in ["/dev/null", *objects.values()]]
    command = ["clang-offload-bundler", "--type=o", "--bundle-align=4096", f"--output={path}"]
    run(*command, "--targets=" + ",".join(targets), *inputs, *flags, env=os.environ | environment)
    return Path(path)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members, compression=""):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def size(*arguments, **options):
    command = ["opclock", "size", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=60, **options)


def output(*arguments, **options):
    done = size(*arguments, **options)
    assert done.returncode == 0, (arguments, done.stderr)
    return done.stdout.decode()


def report(*arguments, **options):
    """The JSON, once its lists are seen to add up."""
    result = json.loads(output("--format=json", *arguments, **options))
    rows = result["kernels"]
    assert len({(row["mangled"], row["file"], row["arch"]) for row in rows}) == len(rows)
    for name in ("kernels", "groups", "files", "archs"):
        sizes = [row["bytes"] for row in result[name]]
        assert sum(sizes) == result["total_bytes"] and sizes == sorted(sizes, reverse=True)
        assert sum(row.get("count", 1) for row in result[name]) == result["kernel_count"]
    return result


def kernels_of(result, file=None):
    return {
        (row["mangled"], row["arch"]): (row["bytes"], row["registers"])
        for row in result["kernels"]
        if file in (None, row["file"])
    }


def refused(pattern, *arguments, status=1):
    done = size(*arguments)
    message = done.stderr.decode()
    assert (done.returncode, done.stdout) == (status, b""), (arguments, done.returncode, message)
    assert message.count("opclock: error:") == 1 and re.search(pattern, message), (
        arguments,
        message,
    )
