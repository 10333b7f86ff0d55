"""Writes folders with a file for each frame of counts.npy, as tifffile and NumPy save them.

write_frame_folders.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import tifffile

folder = Path(sys.argv[1])
counts = np.load(folder / "counts.npy")
STYLES = ({}, {"compression": "zlib"}, {"compression": "zlib", "predictor": True}, {"byteorder": ">"}, {"tile": (16, 16)})
for name in ("plain", "mixed", "fortran"):
    (folder / name).mkdir()
for number, frame in enumerate(counts.reshape(-1, *counts.shape[2:])):
    tifffile.imwrite(folder / "plain" / f"dp_{number:04}.tif", frame, description="x" * number)
    tifffile.imwrite(folder / "mixed" / f"{number + 1}.TIF", frame, **STYLES[number % len(STYLES)])
    np.save(folder / "fortran" / f"{number}.npy", np.asfortranarray(frame))
