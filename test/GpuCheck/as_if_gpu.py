"""Takes a pack through the steps that only a GPU gets, with stand-ins for all they need."""

import os
import sys
from pathlib import Path

pack = Path(sys.argv[1])
sys.path.insert(0, str(pack / "python"))
import bandwidth  # noqa: E402
import cupti_routes  # noqa: E402
from check import Check  # noqa: E402
from report import Report  # noqa: E402

# It runs the program, and then finds a race in one of them.
script = pack / "bin" / "compute-sanitizer"
script.write_text("""#!/bin/sh
tool=$2
shift 6
"$@" || exit
case "$tool $3" in
racecheck*/sum.bundle) echo "========= Error: Race reported"; exit 1 ;;
esac
echo "========= ERROR SUMMARY: 0 errors"
""")
script.chmod(0o755)
# Its profile has a scope that lost a hit.
example = pack / "bin" / "cudart-example"
example.write_text("""#!/bin/sh
echo '{"kernels": [{"scopes": [{"name": "load", "hits": 312510},
                               {"name": "fma", "hits": 312509}]}]}' > "$OPCLOCK_PROFILE"
""")
example.chmod(0o755)
# PyTorch seems to be installed, and to take 2 us for the right model and shapes.
(pack / "python" / "torch.py").touch()
(pack / "python" / "torch_compile.py").write_text("""import sys
assert sys.argv[1:] == ["cuda", "sum", "1024x1024xf32"], sys.argv
print('{"time_us": 2}')
""")
os.environ["PATH"] = f"{script.parent}{os.pathsep}{os.environ['PATH']}"

with open(os.devnull, "w") as nowhere:
    check = Check("sim", Report(nowhere))
    check.simulated = False
    check.contents |= {"small": ["sum"], "sampled": [], "no_cudart_example": ""}
    check.results()
    check.cudart_example()
    check.sanitize()
    check.modelled_shares()

    os.environ["LD_LIBRARY_PATH"] = sys.argv[2]
    os.environ["OPCLOCK_CUPTI_LIBRARY"] = f"{sys.argv[2]}/libcuda.so.1"
    check.device = "cuda"
    cupti_routes.REPEATS = 1
    for os.environ["MOCK_CUPTI"] in ("", "taken", "silent"):
        cupti_routes.check(check, ["sum"])
    check.contents["large"] = ["sum"]
    check.measure = lambda *_: {"time_us": 3}
    bandwidth.compare(check, check.profiles)
    del check.measure
    check.deadline = 0
    check.latencies()
