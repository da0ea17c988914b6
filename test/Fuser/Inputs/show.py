"""Prints the outputs that `--output-dir` wrote, one a line."""

import sys
from pathlib import Path

import numpy as np

for path in sorted(Path(sys.argv[1]).glob("output*.npy")):
    array = np.load(path)
    print(array.dtype, array.shape, array.tolist())
