"""NVRTC by itself, with the options that fuserc gives it: nvrtc.py LIBRARY SOURCE ARCH."""

import ctypes
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from harness import BenchError, run_main


class Nvrtc:
    def __init__(self, library: Path) -> None:
        # NVRTC opens these by bare name, which fails outside the loader's path.
        for builtins in library.resolve().parent.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(builtins))
        self.library = ctypes.CDLL(str(library))
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.call("Version", ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, f"nvrtc{name}")(*arguments):
            raise BenchError(f"nvrtc{name} failed with status {status}")

    def fetch(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        self.call(f"Get{what}Size", program, ctypes.byref(size))
        data = ctypes.create_string_buffer(size.value)
        self.call(f"Get{what}", program, data)
        return data.raw

    def compile(self, source: Path, arch: str, flags: Sequence[str] = ()) -> tuple[bytes, bytes]:
        """Gives the PTX and the cubin."""
        options = [f"--gpu-architecture={arch}", "--std=c++17", "--fmad=false", "-lineinfo", *flags]
        if self.version >= (12, 9):
            options.append("--no-cache")
        array = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        program = ctypes.c_void_p()
        text, name = source.read_bytes(), source.name.encode()
        self.call("CreateProgram", ctypes.byref(program), text, name, 0, None, None)
        try:
            if self.library.nvrtcCompileProgram(program, len(options), array):
                log = self.fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
                raise BenchError(f"NVRTC can't compile {source}:\n{log}")
            return self.fetch(program, "PTX").rstrip(b"\0"), self.fetch(program, "CUBIN")
        finally:
            self.call("DestroyProgram", ctypes.byref(program))


def main() -> None:
    """Prints the wall and CPU seconds that loading NVRTC and compiling once take."""
    library, source, arch = sys.argv[1:]
    wall, cpu = time.perf_counter(), time.process_time()
    Nvrtc(Path(library)).compile(Path(source), arch)
    print(time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    run_main(main)
