"""ARINA acquisitions with the faults that other tools have been reported to misread.

    write_faults.py FOLDER     Every pixel of frame n holds n, but for one count of 70,000.
"""

import os
import sys

import h5py
import hdf5plugin
import numpy as np

os.chdir(sys.argv[1])


def arina(stem, frames, shape=None, expected=None, shard=6):
    data = np.arange(frames, dtype="u4")[:, None, None] * np.ones((8, 9), "u4")
    data[0, 1, 2] = 70_000
    with h5py.File(f"{stem}_master.h5", "w") as f:
        f["entry/instrument/detector/detectorSpecific/ntrigger"] = expected or frames
        for number, start in enumerate(range(0, frames, shard), 1):
            name = f"{stem}_data_{number:06d}.h5"
            f[f"entry/data/data_{number:06d}"] = h5py.ExternalLink(name, "entry/data/data")
            with h5py.File(name, "w") as out:
                out.create_dataset("entry/data/data", data=data[start : start + shard], chunks=(1, 8, 9), **hdf5plugin.Bitshuffle())
    if shape:
        with h5py.File(f"{stem}.h5", "w") as f:
            f.create_group("STEM Metadata").attrs.update({"NumPixelsY": shape[0], "NumPixelsX": shape[1]})


arina("two-by-eight", 16, (2, 8))
arina("square", 16)
arina("oblong", 24)
arina("flyback", 257 * 256, (256, 256), shard=40_000)
arina("aborted", 14, (4, 4), expected=16)
arina("many", 400, shard=1)
with h5py.File("huge.h5", "w") as f:
    f.create_dataset("data", (2**20, 2**20, 64, 64), "u2", chunks=(1, 1, 64, 64))
with h5py.File("loop.h5", "w") as f:
    f["a"], f["b"] = h5py.SoftLink("/b"), h5py.SoftLink("/a")
with h5py.File("unwritten.h5", "w") as f:
    f.create_dataset("data", (4, 4, 8, 9), "u2", chunks=(1, 1, 8, 9))[:2] = 1
