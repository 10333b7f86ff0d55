"""Read a recording of `stemkit live` with other software, and save what each reader gives as .npy files."""

import sys
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
from rsciio import arina, quantumdetector

path, out, rows = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
if path.endswith(".mib"):
    # It turns each frame upside down.
    frames = quantumdetector.file_reader(path)[0]["data"][..., ::-1, :]
else:
    frames = arina.file_reader(path, navigation_shape=(rows, "auto"))[0]["data"]
    with h5py.File(path) as master:
        np.save(out / "h5py.npy", np.concatenate([shard[:] for shard in master["entry/data"].values()]))
        if "pixel_mask" in (settings := master["entry/instrument/detector/detectorSpecific"]):
            np.save(out / "mask.npy", settings["pixel_mask"][:])
np.save(out / "rosetta.npy", frames.astype(frames.dtype.newbyteorder("<")))
