import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import traces
from traces import ADD, NORM, Launch, event, kineto_of, opclock, save, totals

MOCK_GPU = os.environ["MOCK_GPU"]
CUPTI = [
    *("--profiler=cupti", "--env", f"LD_LIBRARY_PATH={MOCK_GPU}"),
    *("--env", f"OPCLOCK_CUPTI_LIBRARY={MOCK_GPU}/libcuda.so.1"),
]
PROGRAM = [sys.executable, str(Path(__file__).with_name("cuda_program.py"))]
WORDS = ["a b", "", "[1,2]", "--timeout", "-o", "--help", "--", "++", "hot", "$(x)", "é'\"\n"]


def record(*words, status=0, **options):
    shutil.rmtree("opclock-record", ignore_errors=True)
    return opclock("record", *words, status=status, timeout=100, **options)


def calls():
    found = totals(*Path("opclock-record/trace").rglob("*.*"))
    return {name: count for name, (count, _) in found.items()}


def check_cupti():
    once = {"bias_add(float*)": 3, "relu_kernel": 3}
    result = record(*CUPTI, "--", *PROGRAM)
    assert calls() == once and "did not exit normally" not in result.stderr
    # The copies keep the three steps apart.
    assert "bias_add → relu_kernel\n    3 times" in result.stdout, result
    assert "copies and memsets 3" in result.stdout
    assert sorted(os.listdir("opclock-record")) == [
        *("hot_kernels.txt", "kernels.csv", "pareto.png", "pareto.svg", "suggestions.txt", "trace")
    ]
    # A second run keeps the first, and doesn't count it.
    opclock("record", *CUPTI, "--env=MOCK_CUPTI=cuda12", *PROGRAM, "fork")
    assert calls() == once and Path("opclock-record/trace.1/kernels.csv").exists()

    record(*CUPTI, "--", "sh", "-c", 'cd / && "$@" && "$@"; exit 7', "sh", *PROGRAM, status=7)
    assert calls() == {name: 6 for name in once}
    result = record(*CUPTI, "--", *PROGRAM, "crash", status=128 + signal.SIGKILL)
    assert calls() == once and "did not exit normally" in result.stderr

    assert "dropped 3 records" in record(*CUPTI, "--env=MOCK_CUPTI=dropped", *PROGRAM).stderr
    for setting, message in {
        "MOCK_CUPTI=taken": "taken by another profiler",
        "MOCK_CUPTI=untimed": "6 kernels were unfinished",
        "OPCLOCK_CUPTI_LIBRARY=/missing": "OPCLOCK_CUPTI_LIBRARY: /missing",
    }.items():
        assert message in record(*CUPTI, "--env", setting, *PROGRAM, status=1).stderr
    assert "never started CUDA" in record(*CUPTI, "true", status=1).stderr
    taken = record(*CUPTI, "--env=CUDA_INJECTION64_PATH=x", "true", status=1)
    assert "one profiler only" in taken.stderr

    # The library is found beside a copy of the program.
    built = Path(shutil.which("opclock"))
    Path("moved/bin").mkdir(parents=True)
    moved = {"executable": shutil.copy(built, "moved/bin")}
    assert "is in neither" in record(*CUPTI, *PROGRAM, status=1, **moved).stderr
    shutil.copy(built.parent.parent / "lib/libopclock_injection.so", "moved/bin")
    record(*CUPTI, *PROGRAM, **moved)


def check_process():
    echo = "import json, os, sys; print(json.dumps([sys.argv[1:], input(), dict(os.environ)]))"
    flags = ["--profiler=cupti", "--env", "A=[1,2] =x", "--env=B="]
    result = record(*flags, "--", sys.executable, "-c", echo, *WORDS, input=b"typed", status=1)
    words, typed, environment = json.loads(result.stdout)
    assert (words, typed) == (WORDS, "typed")
    assert {**os.environ, "A": "[1,2] =x", "B": ""}.items() <= environment.items()

    # The timeout reaches a process that has left its session and lost its parent.
    hang = "(setsid sleep 1000 & echo $!); sleep 1000"
    result = record("--profiler=cupti", "--timeout=1", "sh", "-c", hang, status=124)
    assert "timeout of 1 s" in result.stderr and not Path(f"/proc/{int(result.stdout)}").exists()

    command = ["opclock", "record", "--profiler=cupti", "sh", "-c", "echo up; exec sleep 1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        running.stdout.readline()
        running.terminate()
        assert running.wait() == 128 + signal.SIGTERM

    assert "not on the PATH" in record("--profiler=cupti", "no-such-program", status=1).stderr
    assert "cannot use" in record("--profiler=cupti", "-o", save(""), "true", status=1).stderr
    for words in ([], ["--env=A", "true"], ["--timeout=0", "true"], ["--stacks", "true"]):
        record(*words, status=2)


def check_rocprof():
    nowhere = ["--profiler=rocprofv3", "--env=PATH=/missing", "--env=ROCM_PATH=rocm"]
    assert "rocprofiler-sdk" in record(*nowhere, "/bin/true", status=1).stderr
    launches = [Launch(name, 9_000 * i, 5_000) for i, name in enumerate([ADD, NORM] * 3)]
    save(traces.rocprof_trace(launches), "kernels")
    Path("rocm/bin").mkdir(parents=True)
    mock = """
import json, os, shutil, sys
split = sys.argv.index("--")
flags, command = sys.argv[1:split], sys.argv[split + 1:]
assert "--kernel-trace" in flags and flags[flags.index("--output-format") + 1] == "csv"
folder = flags[flags.index("--output-directory") + 1] + "/host"
os.makedirs(folder)
shutil.copy("kernels", folder + "/12_kernel_trace.csv")
print(json.dumps(command))
sys.exit(5)
"""
    save(mock, "mock.py")
    os.chmod(save(f'#!/bin/sh\nexec "{sys.executable}" mock.py "$@"', "rocm/bin/rocprofv3"), 0o755)
    result = record(*nowhere, "--", "/bin/true", *WORDS, status=5)
    assert json.loads(result.stdout.splitlines()[0]) == ["/bin/true", *WORDS]
    assert calls() == {ADD: 3, NORM: 3} and "3 times" in result.stdout


def check_script():
    save(kineto_of([event("cpu_op", "aten::add", 0, 9), event("kernel", "k", 1, 2)]), "made.json")
    Path("site/torch").mkdir(parents=True)
    save("from . import profiler\n", "site/torch/__init__.py")
    save(
        f"""import shutil, sys, types
class ProfilerActivity: CPU, CUDA = "CPU", "CUDA"
class profile:
    def __init__(self, **options): print(options, file=sys.stderr)
    def start(self): print("start", file=sys.stderr)
    def stop(self): print("stop", file=sys.stderr)
    def __enter__(self): self.start()
    def export_chrome_trace(self, path): shutil.copy({os.path.abspath("made.json")!r}, path)
sys.modules["torch"].cuda = types.SimpleNamespace(is_available=lambda: True)
sys.modules["torch"].autograd = sys.modules["torch"]
""",
        "site/torch/profiler.py",
    )
    Path("app").mkdir()
    save("", "app/neighbour.py")
    # A script doesn't look for modules in the working folder.
    save("raise RuntimeError", "torch.py")
    flags = ["--python", sys.executable, "--env", f"PYTHONPATH={os.path.abspath('site')}"]

    def run(text, *words, status=0):
        script = save("import json, os, pickle, sys\n" + text, "app/train.py")
        result = record(*flags, "--script", script, *words, status=status)
        assert calls() == {"k": 1} and result.stderr.count("stop\n") == 1, result
        return result

    text = """import neighbour
class Model: pass
pickle.dumps(Model())
os.chdir("/")
print(json.dumps([__name__, sys.argv]))"""
    result = run(text, *WORDS)
    assert json.loads(result.stdout.splitlines()[0]) == ["__main__", ["app/train.py", *WORDS]]
    assert "['CPU', 'CUDA'], 'record_shapes': True, 'with_stack': False" in result.stderr
    assert "aten::add" in result.stdout and Path("opclock-record/operators.png").exists()

    result = run("1 / 0", status=1)
    assert 'last):\n  File "' + os.path.abspath("app/train.py") in result.stderr, result
    run("sys.exit(3)", status=3)
    run("os._exit(4)", status=4)
    run("os.kill(os.getpid(), 15); input()", status=128 + signal.SIGTERM)
    run("os.fork() and os.wait()")
    result = run("import torch; torch.profiler.profile().start()")
    assert "stop\nstart\n" in result.stderr and "its own profiler" in result.stderr

    crash = save("import os; os.kill(os.getpid(), 9)", "app/crash.py")
    assert "crashed or was killed" in record(*flags, f"--script={crash}", status=137).stderr
    assert "cannot read no.py" in record(*flags, "--script", "no.py", status=1).stderr
    save(kineto_of([]), "made.json")
    assert "no PyTorch operator" in record(*flags, "--script", "app/neighbour.py", status=1).stderr
    save("raise ImportError('gone')", "site/torch/__init__.py")
    assert "cannot import PyTorch (gone)" in record(*flags, "--script", crash, status=1).stderr


check_cupti()
check_process()
check_rocprof()
check_script()
