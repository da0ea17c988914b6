"""Fetch the parts of the CUDA Toolkit that this machine lacks into .deps/cuda.

They come from NVIDIA's wheels, in the version of the installed toolkit.
cmake/OpclockCuda.cmake looks for them in the same places, in the same order.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

FETCHED = Path(__file__).resolve().parent.parent / ".deps/cuda"
Version = tuple[int, int]
DEFAULT_VERSION = (13, 0)


@dataclass(frozen=True)
class Part:
    # Any of these, under a toolkit's root, shows that the part is there.
    marks: tuple[str, ...]
    wheel: str
    # What to take from the wheel.
    files: tuple[str, ...]
    # CUDA 12's wheels are split differently, and lack some tools.
    wheel_12: str = ""
    # Older toolkits get this version, which reads their output.
    oldest: Version = (12, 0)


PARTS = {
    "driver and runtime headers": Part(
        ("include/cuda.h",), "nvidia-cuda-runtime", ("include/*",), "nvidia-cuda-runtime-cu12"
    ),
    "NVRTC's header": Part(
        ("include/nvrtc.h",), "nvidia-cuda-nvrtc", ("include/*",), "nvidia-cuda-nvrtc-cu12"
    ),
    "NVRTC": Part(
        ("lib64/libnvrtc.so*", "lib/libnvrtc.so*", "lib/*-linux-gnu/libnvrtc.so*"),
        "nvidia-cuda-nvrtc",
        ("lib/libnvrtc-builtins.so*", "lib/libnvrtc.so*"),
        "nvidia-cuda-nvrtc-cu12",
    ),
    "the compiler's headers": Part(
        ("include/crt/host_defines.h",),
        "nvidia-cuda-crt",
        ("include/crt",),
        "nvidia-cuda-nvcc-cu12",
    ),
    "CUPTI": Part(
        ("include/cupti_activity.h", "extras/CUPTI/include/cupti_activity.h"),
        "nvidia-cuda-cupti",
        ("include/*", "lib/libcupti.so*"),
        "nvidia-cuda-cupti-cu12",
    ),
    "ptxas": Part(("bin/ptxas",), "nvidia-cuda-nvcc", ("bin/ptxas",), "nvidia-cuda-nvcc-cu12"),
    "fatbinary": Part(("bin/fatbinary",), "nvidia-cuda-nvcc", ("bin/fatbinary",), oldest=(13, 0)),
    "libdevice": Part(
        ("nvvm/libdevice/libdevice.10.bc",),
        "nvidia-nvvm",
        ("nvvm/libdevice",),
        "nvidia-cuda-nvcc-cu12",
    ),
    "nvdisasm": Part(("bin/nvdisasm",), "nvidia-cuda-nvdisasm", ("bin/nvdisasm",), oldest=(13, 2)),
}


def find_toolkit() -> Path:
    """The folder need not exist."""
    for variable in ("CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"):
        if os.environ.get(variable):
            return Path(os.environ[variable])
    usual = Path("/usr/local/cuda")
    nvcc = shutil.which("nvcc")
    return Path(nvcc).resolve().parent.parent if nvcc and not usual.is_dir() else usual


def toolkit_version(toolkit: Path) -> Version:
    header, ptxas = toolkit / "include/cuda.h", toolkit / "bin/ptxas"
    if header.is_file():
        text = header.read_text(errors="replace")
        if match := re.search(r"#define CUDA_VERSION\s+(\d+)", text):
            return int(match[1]) // 1000, int(match[1]) % 1000 // 10
    if ptxas.is_file():
        text = subprocess.run([ptxas, "--version"], capture_output=True, text=True).stdout
        if match := re.search(r"release (\d+)\.(\d+)", text):
            return int(match[1]), int(match[2])
    return DEFAULT_VERSION


def is_in(part: Part, root: Path) -> bool:
    return any(any(root.glob(mark)) for mark in part.marks)


def unpack(part: Part, version: Version, scratch: Path) -> Path:
    """Returns the folder of the part's wheel that is laid out like a toolkit."""
    major, minor = max(version, part.oldest)
    wheel = part.wheel_12 if major == 12 else part.wheel
    target = scratch / wheel
    if not target.exists():
        requirement = f"{wheel}=={major}.{minor}.*"
        pip = [sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        options = ["--no-deps", "--only-binary=:all:", "--target", str(target)]
        if subprocess.run([*pip, *options, requirement]).returncode:
            sys.exit(f"setup: error: pip could not fetch {requirement}")
    for root in target.glob("nvidia/*"):
        if is_in(part, root):
            return root
    sys.exit(f"setup: error: {wheel} {major}.{minor} has no {part.marks[0]}")


def move_into_place(part: Part, root: Path) -> None:
    paths = [path for pattern in part.files for path in root.glob(pattern)]
    marks = {path for mark in part.marks for path in root.glob(mark)}
    # The mark goes last, so that an interrupted run is not taken for a finished one.
    for path in sorted(paths, key=lambda path: path in marks):
        destination = FETCHED / path.relative_to(root)
        destination.parent.mkdir(parents=True, exist_ok=True)
        if destination.is_dir():
            shutil.rmtree(destination)
        path.replace(destination)


def main() -> None:
    toolkit = find_toolkit()
    version = toolkit_version(toolkit)
    if version[0] not in (12, 13):
        sys.exit(
            f"setup: error: {toolkit} holds CUDA {version[0]}.{version[1]}, expected 12 or 13; "
            "set CUDA_HOME to another toolkit, or to an empty folder to fetch one"
        )

    # Parts fetched for another toolkit would not match this one.
    stamp, wanted = FETCHED / "version", f"{version[0]}.{version[1]}\n"
    if stamp.is_file() and stamp.read_text() != wanted:
        shutil.rmtree(FETCHED)
    FETCHED.mkdir(parents=True, exist_ok=True)
    stamp.write_text(wanted)

    with tempfile.TemporaryDirectory(dir=FETCHED) as scratch:
        for name, part in PARTS.items():
            if not is_in(part, toolkit) and not is_in(part, FETCHED):
                print(f"setup: fetching {name} into .deps/cuda", file=sys.stderr)
                move_into_place(part, unpack(part, version, Path(scratch)))


if __name__ == "__main__":
    main()
