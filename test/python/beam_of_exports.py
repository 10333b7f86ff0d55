"""Prints where each reader puts the direct beam, as [row, column] in pixels, for the exports named."""

import json
import sys
from pathlib import Path

import py4DSTEM
import zarr
from rsciio import hspy, zspy


def beam_of(path: str) -> list[float]:
    ending = Path(path).suffix
    if ending == ".emd":
        return [float(at) for at in py4DSTEM.read(path).calibration.get_origin_mean()]
    if ending == ".zarr":
        attributes = zarr.open(path, mode="r").attrs
        return [-attributes["axis_starts"][axis] / attributes["axis_steps"][axis] for axis in (2, 3)]
    signals = (hspy if ending == ".hspy" else zspy).file_reader(path)
    signal = next(each for each in signals if each["metadata"]["General"]["title"] in ("frames", "mean_dp"))
    return [-axis["offset"] / axis["scale"] for axis in signal["axes"][-2:]]


print(json.dumps([beam_of(path) for path in sys.argv[1:]]))
