"""Write .npz archives with NumPy, and beside each the array that it must give. Prints their names.

write_npz.py FOLDER
"""

import itertools
import json
import sys
import zipfile
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
random = np.random.default_rng(1)
names = []


def counts(shape, dtype="<u2"):
    return random.integers(0, 120, shape).astype(dtype) * np.array(1 if dtype[-1] == "1" else 257, dtype)


def expect(name, array):
    np.save(folder / f"{name}.npy", np.ascontiguousarray(array, array.dtype.newbyteorder("<")))
    names.append(name)


def archive(name, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(folder / f"{name}.npz", "w", compression) as out:
        for key, array in members.items():
            with out.open(f"{key}.npy", "w") as member:
                np.lib.format.write_array(member, array)


others = {"note": "a remark", "settings": {"kV": 300}, "probe": np.ones((7, 9), "c16"), "kV": 300.0}
kinds = [("u1", (3, 5, 7, 9)), (">u2", (5, 3, 9, 7)), ("<f4", (16, 6, 11)), (">f8", (3, 4, 5, 6)), ("<i8", (1, 7, 4, 3))]
for save, order, (dtype, shape) in itertools.product([np.savez, np.savez_compressed], "CF", kinds):
    array = np.asarray(counts(shape, dtype).astype(dtype), order=order)
    name = f"{save.__name__}-{order}-{dtype[-2:]}"
    save(folder / f"{name}.npz", **others, frames=array)
    assert np.load(folder / f"{name}.npz")["frames"].dtype == dtype
    expect(name, array)

# Several blocks, and more than a reader goes on for when it stops near the end.
large = np.repeat(counts((13, 14, 160, 10)), 17, axis=3)
for order in "CF":
    np.savez_compressed(folder / f"large-{order}.npz", np.asarray(large, order=order))
np.save(folder / "large.npy", large)

small = counts((3, 5, 7, 9))
np.savez(folder / "scan-and-stack.npz", darks=counts((4, 7, 9)), scan=small)
expect("scan-and-stack", small)
np.savez_compressed(folder / "two.npz", before=counts((2, 2, 7, 9)), after=small)
np.savez(folder / "none.npz", **others)
np.savez(folder / "complex.npz", small.astype("c16"))
archive("bzip2", {"scan": small}, zipfile.ZIP_BZIP2)

# Every size and offset goes into zip64's own records, as they do past 4 GiB.
zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 1
for save in np.savez, np.savez_compressed:
    save(folder / f"zip64-{save.__name__}.npz", first=np.arange(5), scan=small)
    assert b"PK\x06\x06" in (folder / f"zip64-{save.__name__}.npz").read_bytes()
    expect(f"zip64-{save.__name__}", small)

print(json.dumps(names))
