"""Screening as a capable NumPy user writes it from scratch: a new pool on every core, whose jobs each open the file."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from multiprocessing import Pool

import h5py
import numpy as np
from serve import JOB, good_pixels, serve

FRAMES_PER_JOB, FRAMES_PER_READ = 2000, 16
TOTAL = 4  # Its place among the weights.


def reduce(link: str, start: int) -> tuple[np.ndarray, np.ndarray]:
    good = good_pixels()
    row, col = np.indices(good.shape)
    radii = np.hypot(row - good.shape[0] // 2, col - good.shape[1] // 2) / JOB["disk"]["radiusPx"]
    masks = [radii <= 1, (radii > 0.5) & (radii <= 1), (radii > 1) & (radii <= 2), radii > 1, radii >= 0]
    weights = (np.stack([*masks, row, col]) * good).reshape(7, -1).T.astype(np.float32)
    pattern, sums = np.zeros(good.size, np.float32), []
    with h5py.File(JOB["path"]) as f:
        data = f["entry/data"][link]
        for at in range(start, min(start + FRAMES_PER_JOB, len(data)), FRAMES_PER_READ):
            frames = data[at : at + FRAMES_PER_READ].reshape(-1, good.size).astype(np.float32)
            pattern += frames.sum(0)
            sums.append(frames @ weights)
    return pattern, np.concatenate(sums)


def screen() -> np.ndarray:
    with h5py.File(JOB["path"]) as f:
        shards = sorted((link, len(frames)) for link, frames in f["entry/data"].items())
    jobs = [(link, first) for link, count in shards for first in range(0, count, FRAMES_PER_JOB)]
    with Pool(JOB["threads"]) as pool:
        return np.vstack([sums for _, sums in pool.starmap(reduce, jobs, 1)])[:, TOTAL]


serve(f"baseline.py (NumPy {np.__version__})", screen)
