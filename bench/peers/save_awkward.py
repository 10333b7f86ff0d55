"""Simulated scans, saved in ways that are slow to read. Each has a bright disk that moves a little from frame to frame.

save_awkward.py KIND OUT
"""

import os
import sys
from typing import Any

import numcodecs
import numpy as np
import tifffile
import zarr

TIFF: dict[str, dict[str, Any]] = {
    "packbits": {"compression": "packbits"},
    "lzw": {"compression": "lzw"},
    "predictor": {"compression": "zlib", "predictor": True, "compressionargs": {"level": 1}},
    "strips": {"compression": "packbits", "rowsperstrip": 1},
}
DISTINCT_FRAMES = 61


def scan_of(rows: int, cols: int, side: int) -> Any:
    random = np.random.default_rng(1)
    down, across = np.indices((side, side), np.float32) - side / 2
    count = min(rows * cols, DISTINCT_FRAMES)
    disks = (np.hypot(down - y, across - x) < side / 5 for y, x in random.normal(0, 0.2, (count, 2)))
    frames = np.stack([random.poisson(0.1 + 20 * disk).astype(np.uint16) for disk in disks])
    return frames[np.resize(random.permutation(count), (rows, cols))]


def save_zarr(scan: Any, path: str) -> None:
    """A file for each frame. zarr itself would take a minute to write so many."""
    chunks, zstd = (1, 1, *scan.shape[2:]), numcodecs.Zstd()
    zarr.create_array(
        path, shape=scan.shape, dtype=scan.dtype, chunks=chunks, compressors=zstd, zarr_format=2, overwrite=True
    )
    for row, col in np.ndindex(scan.shape[:2]):
        with open(f"{path}/{row}.{col}.0.0", "wb") as out:
            out.write(zstd.encode(scan[row, col]))


def save(kind: str, path: str) -> None:
    if kind == "zarr":
        return save_zarr(scan_of(200, 250, 32), path)
    with open(path, "wb") as out:
        if kind == "large":
            np.save(out, scan_of(4, 4, 2048))
        elif kind == "fortran":
            np.save(out, np.asfortranarray(scan_of(128, 128, 128)))
        else:
            tifffile.imwrite(out, scan_of(80, 80, 128), photometric="minisblack", **TIFF[kind])


if __name__ == "__main__":
    kind, path = sys.argv[1:]
    save(kind, f"{path}.partial")
    os.rename(f"{path}.partial", path)
