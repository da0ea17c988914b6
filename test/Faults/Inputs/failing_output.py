"""Makes each command's writes fail. Takes the folder of the stored bundle and profile."""

import fcntl
import os
import resource
import signal
import subprocess
import sys
from ctypes import CDLL
from functools import partial
from pathlib import Path

BUNDLE, PROFILE, SOURCE = (
    f"{sys.argv[1]}/{name}" for name in ("v1.bundle", "v1-profile.json", "doubled_sum.mlir")
)
Path("trace.csv").write_text("Name,Start (ns),Duration (ns),Stream\na,0,5,7\nb,6,5,7\n")
# Each command, and the flag with which it writes into out/.
COMMANDS = [
    (["fuserc", SOURCE, "--emit=kir"], "-o out/result"),
    (["fuserc", SOURCE], "--output-dir=out"),
    (["opclock", "run", BUNDLE], "--profile-out=out/result"),
    (["opclock", "report", PROFILE, "--format=html"], "-o out/result"),
    (["opclock", "diff", PROFILE, PROFILE, "--allow-modelled"], "-o out/result"),
    (["opclock", "hot", "trace.csv"], "-o out"),
    (["opclock", "suggest", "trace.csv"], "-o out/result"),
    (["opclock", "size", "k.cubin"], "-o out"),
]
folder = Path("out")
folder.mkdir()


def run(command, stdout=subprocess.DEVNULL, prepare=None):
    return subprocess.run(
        command,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=prepare,
        close_fds=False,
    )


def expect_error(done, message):
    assert done.returncode == 1 and done.stderr.count("error: ") == 1, done
    assert message in done.stderr, done


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))


def signal_at_first_file(number):
    """Has Linux send this process a signal as soon as a file is created in the folder."""
    signal.signal(number, signal.SIG_DFL)
    libc, created = CDLL(None), 0x100
    watch = libc.inotify_init()
    assert libc.inotify_add_watch(watch, bytes(folder), created) >= 0
    fcntl.fcntl(watch, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(watch, fcntl.F_SETFL, os.O_ASYNC)
    fcntl.fcntl(watch, fcntl.F_SETSIG, number)


def contents():
    return {file: file.read_bytes() for file in folder.iterdir()}


subprocess.run(["fuserc", SOURCE, "--emit=cubin", "-o", "k.cubin"], check=True)
for command, flag in COMMANDS:
    with open("/dev/full", "w") as full:
        expect_error(run(command, full), "cannot write to standard output: No space left")
    reader, writer = os.pipe()
    os.close(reader)
    expect_error(run(command, writer), "cannot write to standard output: Broken pipe")

    to_file = command + flag.split()
    done = run(to_file)
    assert done.returncode == 0, done
    whole = contents()
    earlier = dict.fromkeys(whole, b"earlier")
    for file in whole:
        file.write_bytes(b"earlier")
    expect_error(run(to_file, prepare=limit_file_size), ": File too large")
    assert contents() == earlier, command

    for number in (signal.SIGINT, signal.SIGTERM):
        done = run(to_file, prepare=partial(signal_at_first_file, number))
        assert done.returncode == -number, done
        assert contents().keys() == whole.keys(), command
        assert all(data in (b"earlier", whole[file]) for file, data in contents().items()), command
    for file in whole:
        file.unlink()
