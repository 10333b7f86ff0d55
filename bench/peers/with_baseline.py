"""An independent NumPy script, named in STEMKIT_BASELINE, run as its own main runs it: a new pool on every core.

It has FRAMES_PER_JOB and reduce(master, radius, link, start), which gives a pattern and sums whose fifth column is the total.
"""

import os
import sys

folder, name = os.path.split(os.environ["STEMKIT_BASELINE"])
sys.path.insert(0, folder)
script = __import__(name.removesuffix(".py"))

from multiprocessing import Pool

import h5py
import numpy as np
from serve import JOB, serve


def screen():
    with h5py.File(JOB["path"]) as f:
        shards = sorted((link, len(frames)) for link, frames in f["entry/data"].items())
    tasks = [(JOB["path"], JOB["disk"]["radiusPx"], link, first) for link, count in shards for first in range(0, count, script.FRAMES_PER_JOB)]
    with Pool(JOB["threads"]) as pool:
        return np.vstack([sums for _, sums in pool.starmap(script.reduce, tasks, 1)])[:, 4]


serve(f"{name} (NumPy {np.__version__})", screen)
