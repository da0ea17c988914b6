"""Writes good and bad inputs for small.mlir into the current folder."""

from pathlib import Path

import numpy as np

y = np.arange(6, dtype=np.float32).reshape(2, 3)
np.save("x.npy", np.full(40000, 0.25, np.float32))
np.save("y.npy", y)
np.save("foreign.npy", np.asfortranarray(y.astype(">f4")))
np.save("double.npy", y.astype(np.float64))
np.save("turned.npy", y.T)
Path("cut.npy").write_bytes(Path("y.npy").read_bytes()[:-4])
