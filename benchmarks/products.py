"""The most arithmetic that large matrix products get from a core."""

import os
from pathlib import Path


def matrix_products(size=1024, repeats=40):
    # OpenBLAS falls back to half-width kernels on processors newer than it knows.
    if "avx512vl" in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    import numpy as np

    a, b, out = np.random.default_rng(0).random((3, size, size), np.float32)

    def run_round():
        for _ in range(repeats):
            np.matmul(a, b, out=out)
        return {"work": repeats * 2 * size**3}

    return run_round
