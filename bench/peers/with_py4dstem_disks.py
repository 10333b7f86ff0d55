"""py4DSTEM's disk search on a simulated nanobeam scan, with its vacuum probe. Prints JSON.

with_py4dstem_disks.py PREFIX tune        the settings that give the least error on a sample of the scan
with_py4dstem_disks.py PREFIX SETTINGS    the seconds of the search alone, and the error of the strain from its disks

The lattice fit favours it: the disks are indexed by the true lattice, and the best of three weightings is taken.
"""

import itertools
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import py4DSTEM

PREFIX = sys.argv[1]
TRUTH = json.loads(Path(f"{PREFIX}_truth.json").read_text())
SILICON_ANGSTROM = 5.43


def turned(degrees: float) -> Any:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def search(frames: Any, settings: dict[str, float]) -> tuple[Any, float]:
    vacuum = np.load(f"{PREFIX}_probe.npy")
    radius, *origin = py4DSTEM.process.calibration.get_probe_size(vacuum)
    radii = (radius, settings["surround"] * radius)
    template = py4DSTEM.Probe(vacuum).get_kernel(mode="sigmoid", origin=tuple(origin), radii=radii)
    cube = py4DSTEM.DataCube(frames)
    began = time.perf_counter()
    found = cube.find_Bragg_disks(
        template=template,
        corrPower=settings["corrPower"],
        sigma_cc=0,
        subpixel="poly",
        minPeakSpacing=2 * radius,
        edgeBoundary=int(radius) + 1,
        minRelativeIntensity=settings["least"],
        maxNumPeaks=50,
    )
    return found, time.perf_counter() - began


def basis_of(peaks: Any, power: float) -> Any:
    """Of silicon [110], in the scan's frame."""
    cell = np.array([[1, 1], [2**0.5, -(2**0.5)]]) / SILICON_ANGSTROM / TRUTH["pixel"]
    guess = turned(TRUTH["lattice"] - TRUTH["rotation"]) @ cell
    places = np.stack([peaks["qx"], peaks["qy"]], 1) - (np.array(TRUTH["detector"]) // 2 + TRUTH["offset"])
    design = np.c_[np.ones(len(places)), np.round(places @ np.linalg.inv(guess).T)]
    fitted = np.r_[[[0, 0]], guess.T]
    for reach in (5, 2, 1):
        near = np.hypot(*(places - design @ fitted).T) < reach
        if near.sum() < 3 or np.linalg.matrix_rank(design[near]) < 3:
            return np.full((2, 2), np.nan)
        weights = (near * peaks["intensity"] ** (power / 2))[:, None]
        fitted = np.linalg.lstsq(design * weights, places * weights, rcond=None)[0]
    return turned(TRUTH["rotation"]) @ fitted[1:].T


def judged(found: Any, truth: Any) -> dict[str, Any]:
    rows, cols = truth.shape[1:]
    verdicts = []
    for power in (0.5, 1, 2):
        bases = np.array([[basis_of(found.raw[row, col].data, power) for col in range(cols)] for row in range(rows)])
        reference = np.nanmean(bases[: rows // 4], (0, 1))
        d = np.swapaxes(reference @ np.linalg.inv(bases), 2, 3) - np.eye(2)
        maps = [d[..., 0, 0], d[..., 1, 1], (d[..., 0, 1] + d[..., 1, 0]) / 2, (d[..., 1, 0] - d[..., 0, 1]) / 2]
        errors = np.sqrt(np.nanmean((np.array(maps) - truth) ** 2, (1, 2)))
        verdicts.append({"errors": errors.tolist(), "leftOut": float(np.isnan(maps[0]).mean())})
    return min(verdicts, key=lambda verdict: np.linalg.norm(verdict["errors"]))


def main() -> None:
    frames, truth = np.load(f"{PREFIX}.npy"), np.load(f"{PREFIX}_strain.npy")
    if sys.argv[2] != "tune":
        found, seconds = search(frames, json.loads(sys.argv[2]))
        print(json.dumps({"seconds": seconds, "version": py4DSTEM.__version__, **judged(found, truth)}))
        return
    grid = {"corrPower": (0.25, 0.5, 0.75), "surround": (2, 4), "least": (0.005, 0.05)}
    trials = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    errors = [judged(search(frames[::4, ::5], trial)[0], truth[:, ::4, ::5])["errors"] for trial in trials]
    print(json.dumps(trials[int(np.nanargmin(np.linalg.norm(errors, axis=1)))]))


main()
