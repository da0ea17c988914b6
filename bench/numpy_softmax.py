"""Prints the wall and CPU seconds of one softmax in NumPy: numpy_softmax.py SIZE."""

import sys
import time

import numpy as np

size = int(sys.argv[1])
x = np.random.default_rng(0).standard_normal((size, size), dtype=np.float32)
wall, cpu = time.perf_counter(), time.process_time()
y = x - x.max(axis=1, keepdims=True)
np.exp(y, out=y)
y /= y.sum(axis=1, keepdims=True)
print(time.perf_counter() - wall, time.process_time() - cpu)
