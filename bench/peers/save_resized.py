"""A simulated scan in another size, or with its scan turned by a right angle.

save_resized.py resize SCAN.npy PREFIX ROWS COLS SIDE    bins the polycrystal's frames, and mirrors its scan at the edges
save_resized.py turn SCAN.npy OUT.npy
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np


def resize(path: str, prefix: str, rows: int, cols: int, side: int) -> None:
    frames, source = np.load(path), path.removesuffix(".npy")
    factor = frames.shape[2] // side
    binned = frames.reshape(*frames.shape[:2], side, factor, side, factor).sum((3, 5), np.uint16)
    more = [(0, rows - len(frames)), (0, cols - frames.shape[1]), (0, 0), (0, 0)]
    np.save(f"{prefix}.npy", np.pad(binned, more, "symmetric"))
    truth = json.loads(Path(f"{source}_truth.json").read_text())
    truth |= {
        "detector": [side, side],
        "pixel": truth["pixel"] * factor,
        "radius": truth["radius"] / factor,
        "offset": [(offset - (factor - 1) / 2) / factor for offset in truth["offset"]],
    }
    Path(f"{prefix}_truth.json").write_text(json.dumps(truth))
    for phase in truth["phases"]:
        shutil.copy(f"{source}_{phase}.cif", f"{prefix}_{phase}.cif")


if sys.argv[1] == "turn":
    np.save(sys.argv[3], np.ascontiguousarray(np.rot90(np.load(sys.argv[2]))))
else:
    resize(sys.argv[2], sys.argv[3], *map(int, sys.argv[4:]))
