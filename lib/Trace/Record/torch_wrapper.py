"""Runs a script as `python SCRIPT ARGUMENTS` would, but under torch.profiler.

opclock runs this text as: python -c TEXT TRACE stacks|no-stacks SCRIPT [ARGUMENT ...]
"""

import os
import sys

# `python -c` looks for modules in the working folder, and a script in its own.
if sys.path and sys.path[0] == "":
    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[3]))

import signal
import threading
import types
from typing import Any, NoReturn


def start_profiler(stacks: bool) -> Any:  # noqa: ANN401
    try:
        import torch.profiler
    except ImportError as error:
        sys.exit(
            f"opclock: {sys.executable} cannot import PyTorch ({error}); "
            "activate its environment, or name its interpreter with --python"
        )
    activities = [torch.profiler.ProfilerActivity.CPU]
    if torch.cuda.is_available():
        activities.append(torch.profiler.ProfilerActivity.CUDA)
    profiler = torch.profiler.profile(activities=activities, record_shapes=True, with_stack=stacks)
    profiler.start()
    return profiler


class Session:
    """Writes the trace once, however the script ends, and not from a forked child."""

    def __init__(self, trace: str, stacks: bool) -> None:
        self.trace = trace
        self.owner = os.getpid()
        self.open = True
        self.profiler = start_profiler(stacks)
        self.exit_at_once = os._exit
        os._exit = self.on_exit
        signal.signal(signal.SIGTERM, self.on_terminate)
        torch = sys.modules["torch"]
        self.give_way_before(torch.profiler.profile, "start")
        self.give_way_before(torch.autograd.profiler.profile, "__enter__")

    def give_way_before(self, profiler_class: type, method: str) -> None:
        """A process has room for one profiler; with two, PyTorch crashes."""
        original = getattr(profiler_class, method)

        def start(profiler: object) -> object:
            if self.is_ours() and getattr(profiler, "enabled", True):
                print(
                    "opclock: the script starts its own profiler, so this trace ends here; "
                    "'opclock hot' reads the script's trace too",
                    file=sys.stderr,
                )
                self.close()
            return original(profiler)

        setattr(profiler_class, method, start)

    def is_ours(self) -> bool:
        on_main_thread = threading.current_thread() is threading.main_thread()
        return self.open and os.getpid() == self.owner and on_main_thread

    def close(self) -> None:
        if not self.is_ours():
            return
        self.open = False
        handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            self.profiler.stop()
            self.profiler.export_chrome_trace(self.trace)
        except Exception as error:
            print(f"opclock: cannot write the trace: {error}", file=sys.stderr)
        signal.signal(signal.SIGTERM, handler or signal.SIG_DFL)

    def on_exit(self, status: int) -> NoReturn:
        self.close()
        self.exit_at_once(status)

    def on_terminate(self, number: int, frame: object) -> None:
        self.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def run(script: str) -> None:
    """Runs the script as the module __main__, which is where pickle looks for its classes."""
    path = os.path.abspath(script)
    module = types.ModuleType("__main__")
    module.__file__ = path
    sys.modules["opclock_wrapper"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    try:
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec")
        exec(code, module.__dict__)
    except Exception as error:
        own_frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
        sys.exit(1)


def main() -> None:
    trace, stacks = sys.argv[1:3]
    del sys.argv[:3]
    session = Session(trace, stacks == "stacks")
    try:
        run(sys.argv[0])
    finally:
        session.close()


if __name__ == "__main__":
    main()
