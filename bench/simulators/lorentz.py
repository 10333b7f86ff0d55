"""Write a low-magnification scan through magnetic or electric fields, with a known answer.

200 kV, 0.5 mrad and a step of 10 nm. Grains shade the disk unevenly, which a centre of mass takes for a field.
NAME.npy holds the counts, NAME_vacuum.npy the same scan without the specimen, and NAME_deflection.npy the true
(row, column) deflection in microradians, in the scan's frame. At 200 kV, 1 T nm is 0.6065 microradians.

    lorentz.py DIR/NAME wall --rotation 30
    lorentz.py DIR/NAME vortex --grains 0.06 --descan 2
"""

import argparse

import numpy as np
from common import parser, save_scan, turned
from scipy.ndimage import gaussian_filter
from scipy.special import erfc

SIDE, DETECTOR, RADIUS = 56, 80, 28
CENTRE = np.array([39.3, 41.1])
SEMIANGLE_MICRORAD = 500
DOMAIN_MICRORAD = 12.13  # 20 T nm.
GRAINS = 300


def specimen(kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The deflection, and the share of electrons that the specimen scatters."""
    row, col = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    if kind == "vortex":  # The induction circles in a disc on a bare membrane.
        distance = np.hypot(row, col)
        inside = distance < 22
        return -DOMAIN_MICRORAD * np.stack([row, col]) / distance * np.tanh(distance / 1.5) * inside, 0.25 * inside
    if kind == "wall":  # Two domains, at 180 degrees.
        return np.stack([0 * row, DOMAIN_MICRORAD * np.tanh(col / 2)]), np.full_like(row, 0.25)
    # A p-n junction, with 21.9 rad across it.
    return np.stack([0 * row, 58.2 * np.clip(1 - abs(col + 10) / 15, 0, 1)]), np.full_like(row, 0.5)


def record(
    options: argparse.Namespace, deflection: np.ndarray, scattered: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    shift = np.tensordot(turned(options.rotation).T, deflection, 1) * RADIUS / SEMIANGLE_MICRORAD
    wander = options.descan * (np.indices((SIDE, SIDE)) / SIDE - 0.5)
    centres = CENTRE[:, None, None] + (shift[::-1] if options.transpose else shift) + wander + 0.3 * wander[::-1] ** 2
    seeds = rng.uniform(0, SIDE, (2, GRAINS, 1, 1))
    grain = np.hypot(*(np.indices((SIDE, SIDE))[:, None] - seeds)).argmin(0)
    slope = gaussian_filter(rng.standard_normal((2, GRAINS))[:, grain], (0, 0.5, 0.5)) * options.grains * (scattered > 0)
    counts = np.empty((SIDE, SIDE, DETECTOR, DETECTOR), np.uint16)
    pixels = np.arange(DETECTOR)
    for row in range(SIDE):
        down, across = (pixels - centres[axis, row, :, None] for axis in (0, 1))
        squared = down[:, :, None] ** 2 + across[:, None, :] ** 2
        shade = np.exp(slope[0, row, :, None] * down / RADIUS)[:, :, None]
        shade = shade * np.exp(slope[1, row, :, None] * across / RADIUS)[:, None, :]
        disk = erfc((np.sqrt(squared) - RADIUS) / 1.1) / 2 * shade
        share = scattered[row, :, None, None]
        counts[row] = rng.poisson(40 * (disk * (1 - share) + 0.03 * share / (1 + squared / 1600)))
    return counts


def main() -> None:
    command = parser(__doc__)
    command.add_argument("prefix")
    command.add_argument("kind", choices=("wall", "vortex", "junction"))
    command.add_argument("--rotation", type=float, default=0, help="degrees, from the detector's frame to the scan's")
    command.add_argument("--transpose", action="store_true", help="swap the detector's rows and columns")
    command.add_argument("--grains", type=float, default=0, help="how unevenly they shade the disk, such as 0.06")
    command.add_argument("--descan", type=float, default=0, help="pixels across the scan, a little curved")
    command.add_argument("--no-vacuum", action="store_true", help="leave out the scan of vacuum")
    command.add_argument("--seed", type=int, default=1)
    options = command.parse_args()
    rng = np.random.default_rng(options.seed)
    deflection, scattered = specimen(options.kind)
    arrays = {"": record(options, deflection, scattered, rng), "_deflection": deflection}
    if not options.no_vacuum:
        arrays["_vacuum"] = record(options, 0 * deflection, 0 * scattered, rng)
    save_scan(options, arrays)


if __name__ == "__main__":
    main()
