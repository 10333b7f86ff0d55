"""Reads files with other tools, and saves what each holds.

    read_with_peer.py OUT READER:FILE[:DATASET]...     writes OUT/0.npy, OUT/1.npy, ...
"""

import sys

import h5py
import hdf5plugin  # noqa: F401
import numpy as np


def with_h5py(path, dataset):
    with h5py.File(path) as f:
        node = f[dataset]
        return node[()] if isinstance(node, h5py.Dataset) else np.concatenate([node[name][()] for name in sorted(node)])


def with_py4dstem(path):
    import py4DSTEM

    cube = py4DSTEM.read(path)
    print(cube.calibration.get_R_pixel_size(), cube.calibration.get_R_pixel_units())
    return cube.data


def with_rosettasciio(path):
    from rsciio.quantumdetector import load_mib_data

    return load_mib_data(path)


READERS = {"h5py": with_h5py, "py4dstem": with_py4dstem, "merlin": with_rosettasciio, "numpy": np.load}
for number, request in enumerate(sys.argv[2:]):
    reader, *names = request.split(":")
    np.save(f"{sys.argv[1]}/{number}.npy", READERS[reader](*names))
