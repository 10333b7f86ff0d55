"""Single patterns, and frames of float16, in every container.

    write_patterns.py FOLDER
"""

import os
import sys

import h5py
import hdf5plugin
import numpy as np
import zarr
from rsciio import emd, hspy, zspy

os.chdir(sys.argv[1])
for folder in ("single", "half", "mixed"):
    os.mkdir(folder)
pattern = np.arange(12 * 10, dtype=np.uint16).reshape(12, 10)

np.save("single/c.npy", pattern)
np.save("single/fortran.npy", np.asfortranarray(pattern.astype(">u2")))
np.savez("single/stored.npz", pattern=pattern, angles=np.arange(5), positions=np.zeros((20000, 2)))
np.savez_compressed("single/deflated.npz", pattern=np.asfortranarray(pattern))
zarr.array(pattern, chunks=(5, 4), store="single/tiled.zarr")
for name, storage in (("plain", {}), ("tiled", {"chunks": (5, 4), "compression": "gzip"})):
    with h5py.File(f"single/{name}.h5", "w") as f:
        f.create_dataset("probe", data=pattern, **storage)
        f["labels"] = np.array([[b"a", b"b"], [b"c", b"d"]])
for writer, name in ((hspy, "calibrated.hspy"), (zspy, "calibrated.zspy"), (emd, "calibrated.emd")):
    axes = [{"name": None, "offset": 0, "scale": 0.2, "units": "1/nm", "navigate": False, "size": n} for n in pattern.shape]
    signal = {
        "data": pattern,
        "axes": axes,
        "metadata": {"General": {"title": "probe"}, "Signal": {}},
        "original_metadata": {"preview": {"data": np.ones((4, 4))}},
        "attributes": {"_lazy": False},
        "package_info": {"name": "hyperspy", "version": "2"},
        "learning_results": {},
        "models": {},
        "tmp_parameters": {},
    }
    writer.file_writer(f"single/{name}", signal)

arrays = {"dark": pattern, "gain": pattern, "frames": np.ones((2, 3, 12, 10), np.uint16)}
np.savez("mixed/scan.npz", **arrays)
zarr.save_group("mixed/scan.zarr", **arrays)
with h5py.File("mixed/scan.h5", "w") as f:
    f.update(arrays)
np.savez("mixed/corrections.npz", dark=pattern, gain=pattern)
np.save("mixed/mask.npy", pattern > 3)

# Every value that float16 has.
half = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(4, 4, 64, 64)
np.save("half.npy", half.astype(np.float32))
np.save("half/c.npy", half)
np.save("half/fortran.npy", np.asfortranarray(half.astype(">f2")))
np.savez("half/stored.npz", half)
np.savez_compressed("half/deflated.npz", half.astype(">f2"))
zarr.array(half, chunks=(1, 2, 32, 64), store="half/blosc.zarr")
zarr.array(half.astype(">f2"), chunks=(1, 1, 64, 64), compressor=None, store="half/plain.zarr")
zarr.full((2, 2, 4, 4), 1.5, dtype=">f2", store="filled.zarr")
for name, storage in {
    "plain": {"dtype": ">f2"},
    "gzip": {"chunks": (2, 2, 24, 64), "compression": "gzip", "shuffle": True, "fletcher32": True},
    "bitshuffle": {"chunks": (1, 1, 64, 64), **hdf5plugin.Bitshuffle()},
    "bzip2": {"chunks": (1, 1, 64, 64), **hdf5plugin.BZip2()},
}.items():
    with h5py.File(f"half/{name}.h5", "w") as f:
        f.create_dataset("data", data=half, **storage)
