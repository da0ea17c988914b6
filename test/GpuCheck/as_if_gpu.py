"""Takes a pack through the steps that only a GPU gets, with stand-ins for it and the sanitizer."""

import os
import sys
from pathlib import Path

pack = Path(sys.argv[1])
sys.path.insert(0, str(pack / "python"))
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
os.environ["PATH"] = f"{script.parent}{os.pathsep}{os.environ['PATH']}"

with open(os.devnull, "w") as nowhere:
    check = Check("sim", Report(nowhere))
    check.simulated = False
    check.contents |= {"small": ["sum"], "sampled": [], "no_cudart_example": ""}
    check.results()
    check.cudart_example()
    check.sanitize()
    check.modelled_shares()
    check.deadline = 0
    check.latencies()
