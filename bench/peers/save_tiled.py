"""Repeats a scan until it has a given shape, as a virtual HDF5 dataset that takes no more room than the scan.

save_tiled.py SCAN.npy OUT.h5 ROWS COLS
"""

import sys

import h5py
import numpy as np

frames = np.load(sys.argv[1])
rows, cols = int(sys.argv[3]), int(sys.argv[4])
tile_rows, tile_cols, *detector = frames.shape
with h5py.File(f"{sys.argv[2]}.frames", "w") as stored, h5py.File(sys.argv[2], "w") as tiled:
    source = h5py.VirtualSource(
        stored.create_dataset("data", data=frames.reshape(-1, *detector), chunks=(1, *detector))
    )
    layout = h5py.VirtualLayout((rows * cols, *detector), frames.dtype)
    for row in range(rows):
        for col in range(0, cols, tile_cols):
            count, first = min(tile_cols, cols - col), row % tile_rows * tile_cols
            layout[row * cols + col : row * cols + col + count] = source[first : first + count]
    tiled.create_virtual_dataset("data", layout)
