"""Prints the counts in a profile."""

import json
import sys
from pathlib import Path

for kernel in json.loads(Path(sys.argv[1]).read_text())["kernels"]:
    print(f"{kernel['name']}: launches {kernel['launches']}, warps {kernel['warps']}")
    for scope in kernel["scopes"]:
        print(f"{scope['name']}: {scope['hits']}")
