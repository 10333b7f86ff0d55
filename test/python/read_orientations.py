"""What orix makes of each .ang or .ctf. Prints JSON: the map's shape, and each position's phase, rotation and colours."""

import contextlib
import json
import sys

import numpy as np
from orix import io
from orix.plot import IPFColorKeyTSL
from orix.vector import Vector3d


def contents_of(path: str) -> dict[str, object]:
    with contextlib.redirect_stdout(sys.stderr):
        found = io.load(path)
    colours = np.zeros((3, found.size, 3))
    for number, phase in found.phases_in_data:
        if number < 0:
            continue
        for axis, direction in enumerate(np.eye(3)):
            key = IPFColorKeyTSL(phase.point_group, Vector3d(direction))
            colours[axis, found.phase_id == number] = key.orientation2color(found[phase.name].orientations)
    matrices = (~found.rotations).to_matrix().reshape(-1, 9)
    return dict(shape=found.shape, phases=found.phase_id.tolist(), matrices=matrices.tolist(), colours=colours.tolist())


print(json.dumps([contents_of(path) for path in sys.argv[1:]]))
