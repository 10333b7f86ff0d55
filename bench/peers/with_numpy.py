"""Screening with h5py and NumPy: a pool on every core, already started, and one matrix product for a few frames at a time."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from multiprocessing import Pool

import h5py
import numpy as np
from serve import JOB, screening_masks, serve

WEIGHTS = np.ascontiguousarray(screening_masks().reshape(7, -1).T)
TASK, BATCH = 2048, 16


def reduce_part(shard, first):
    with h5py.File(JOB["path"]) as f:
        frames = f["entry/data"][shard]
        batches = (frames[at : at + BATCH].reshape(-1, len(WEIGHTS)).astype(np.float32) for at in range(first, min(first + TASK, len(frames)), BATCH))
        parts = [(batch @ WEIGHTS, batch.sum(axis=0)) for batch in batches]
    return np.vstack([sums for sums, _ in parts]), sum(pattern for _, pattern in parts)


def screen():
    with h5py.File(JOB["path"]) as f:
        tasks = [(name, first) for name, shard in sorted(f["entry/data"].items()) for first in range(0, len(shard), TASK)]
    return np.vstack([sums for sums, _ in pool.starmap(reduce_part, tasks, chunksize=1)])[:, 0]


with Pool(JOB["threads"]) as pool:
    serve(f"h5py {h5py.__version__}, NumPy {np.__version__}", screen)
