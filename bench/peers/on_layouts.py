"""Screen or convert one 4D array with h5py, zarr or tifffile, and NumPy, decoding each chunk once.

Screening runs on every core, is given the disk, sums in float32, and makes no pictures.

on_layouts.py screen FILE OUT.npy DISK_ROW DISK_COL DISK_RADIUS
on_layouts.py convert FILE OUT.npy
"""

import os
import sys
from functools import cache
from multiprocessing import Pool
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

# As floats, this many frames stay in the cache.
FRAMES_AT_ONCE = 16
TASKS_PER_CORE = 8


@cache
def whole_tiff(path: str) -> Any:
    """tifffile decodes on every core, and the pool's processes inherit the result."""
    import tifffile

    return tifffile.imread(path, maxworkers=len(os.sched_getaffinity(0)))


def opened(path: str) -> Any:
    if path.endswith(".tif"):
        return whole_tiff(path)
    if path.endswith(".npy"):
        return np.load(path, mmap_mode="r")
    if path.endswith(".zarr"):
        import zarr

        return zarr.open_array(path, mode="r")
    import h5py

    return h5py.File(path)["data"]


def patch_of(data: Any) -> tuple[int, int]:
    """Scan rows and columns to read at a time: whole chunks."""
    rows, cols = (getattr(data, "chunks", None) or (1, 1))[:2]
    return rows, cols * max(1, FRAMES_AT_ONCE // (rows * cols))


def weights_of(shape: tuple[int, int], disk: list[float]) -> Any:
    """Bright field, ABF, ADF, dark field, total and the two moments."""
    down, across = np.indices(shape)
    radii = np.hypot(down - disk[0], across - disk[1]) / disk[2]
    bands = [radii <= 1, (radii > 0.5) & (radii <= 1), (radii > 1) & (radii <= 2), radii > 1, radii >= 0, down, across]
    return np.stack(bands).reshape(len(bands), -1).T.astype(np.float32)


def screen_rows(path: str, disk: list[float], first: int, end: int) -> tuple[Any, Any]:
    data = opened(path)
    rows, cols = patch_of(data)
    weights = weights_of(data.shape[2:], disk)
    pattern = np.zeros(len(weights))
    images = np.empty((end - first, data.shape[1], weights.shape[1]), np.float32)
    for top in range(first, end, rows):
        for left in range(0, data.shape[1], cols):
            patch = data[top : top + rows, left : left + cols]
            frames = patch.reshape(-1, len(weights))
            sums = []
            for at in range(0, len(frames), FRAMES_AT_ONCE):
                floats = frames[at : at + FRAMES_AT_ONCE].astype(np.float32, copy=False)
                pattern += floats.sum(0)
                sums.append(floats @ weights)
            images[top - first : top - first + rows, left : left + cols] = np.vstack(sums).reshape(*patch.shape[:2], -1)
    return pattern, images


def screen_columns(path: str, disk: list[float], columns: range) -> tuple[Any, Any]:
    """In Fortran order, each pixel is a run over the whole scan."""
    data = opened(path)
    weights = weights_of(data.shape[2:], disk).reshape(*data.shape[2:], -1)
    pattern = np.zeros(data.shape[2:])
    images = np.zeros((weights.shape[2], data.shape[1] * data.shape[0]), np.float32)
    for col in columns:
        floats = data.T[col].reshape(data.shape[2], -1).astype(np.float32)
        pattern[:, col] = floats.sum(1)
        images += weights[:, col].T @ floats
    return pattern.ravel(), images.reshape(-1, data.shape[1], data.shape[0]).T


def screen(path: str, out: str, disk: list[float]) -> None:
    data = opened(path)
    cores = len(os.sched_getaffinity(0))
    is_fortran = isinstance(data, np.ndarray) and np.isfortran(data)
    chunk_rows = patch_of(data)[0]
    height = chunk_rows * max(1, data.shape[0] // (chunk_rows * cores * TASKS_PER_CORE))
    tasks = [(path, disk, top, min(top + height, data.shape[0])) for top in range(0, data.shape[0], height)]
    with Pool(cores) as pool:
        shares = [(path, disk, range(core, data.shape[3], cores)) for core in range(cores)]
        parts = pool.starmap(screen_columns, shares, 1) if is_fortran else pool.starmap(screen_rows, tasks, 1)
        # Processes that are not waited for would be left out of this one's CPU time.
        pool.close()
        pool.join()
    images = [part[1] for part in parts]
    np.save(out, np.ascontiguousarray(sum(images)) if is_fortran else np.concatenate(images))
    np.save(f"{out}.pattern.npy", sum(pattern for pattern, _ in parts))


def convert(path: str, out: str) -> None:
    data = opened(path)
    height = patch_of(data)[0]
    with open(out, "wb") as file:
        header = {"descr": data.dtype.str, "fortran_order": False, "shape": data.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for top in range(0, len(data), height):
            data[top : top + height].tofile(file)


if __name__ == "__main__":
    if sys.argv[1] == "screen":
        screen(sys.argv[2], sys.argv[3], [float(word) for word in sys.argv[4:]])
    else:
        convert(sys.argv[2], sys.argv[3])
