"""Times the Python package, and h5py beside it.  python_scans.py frames|steps|whole MASTER.h5 ROUNDS|OPTIONS"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import stemkit


def milliseconds(work: Callable[[], Any]) -> float:
    """Freeing what it made is not timed."""
    began = time.perf_counter()
    _kept = work()
    return 1e3 * (time.perf_counter() - began)


def with_h5py(path: str, scan: stemkit.Scan) -> np.ndarray:
    """The quickest way: each shard is decoded straight into its place."""
    frames = np.empty((scan.shape[0] * scan.shape[1], *scan.shape[2:]), scan.dtype)
    first = 0
    with h5py.File(path) as file:
        for _, shard in sorted(file["entry/data"].items()):
            shard.read_direct(frames[first : first + len(shard)])
            first += len(shard)
    return frames.reshape(scan.shape)


def frames(path: str, rounds: int) -> dict[str, float]:
    scan = stemkit.open(path)
    places = np.random.default_rng(0).integers(scan.shape[:2], size=(rounds, 2)).tolist()
    return {"ours": statistics.median(milliseconds(partial(scan.__getitem__, tuple(at))) for at in places)}


def steps(path: str, options: dict[str, Any]) -> dict[str, float]:
    with stemkit.prepare_ssb(path, **options["calibration"]) as session:
        sweep = [{"rotation": options["rotation"], "aberrations": {"C10": defocus}} for defocus in options["defoci"]]
        return {
            "ours": statistics.median(milliseconds(partial(session.reconstruct, **each)) for each in sweep)
        }


def whole(path: str, rounds: int) -> dict[str, float]:
    scan = stemkit.open(path, bad_pixels="keep")
    ways = {"ours": lambda: np.asarray(scan), "theirs": lambda: with_h5py(path, scan)}
    ours, theirs = (way() for way in ways.values())
    assert all(np.array_equal(*rows) for rows in zip(ours, theirs))
    del ours, theirs
    samples = [{name: milliseconds(way) for name, way in ways.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in samples) for name in ways}


warnings.simplefilter("ignore", stemkit.StemkitWarning)
measures: dict[str, Callable[..., Any]] = {"frames": frames, "steps": steps, "whole": whole}
print(json.dumps(measures[sys.argv[1]](sys.argv[2], json.loads(sys.argv[3]))))
