"""Write an atomic-resolution scan of a real crystal, by abTEM's multislice, with a known answer.

NAME.npy holds the counts. NAME_phase.npy is the true projected phase at each scan position, in radians,
NAME_slices.npy the same for each slice, and NAME_truth.json every parameter, in stemkit's conventions.
Needs abtem. A sheet takes under a minute, and 4 nm of SrTiO3 a few.

    crystal.py DIR/NAME mos2 --aberrations C10=-8,C12=1,phi12=0.4 --rotation 140 --descan 0.5
    crystal.py DIR/NAME srtio3 --thickness 8 --step 0.45 --aberrations C10=-10 --dopants 6
"""

from argparse import Namespace
from typing import Any

import abtem
import ase
import numpy as np
from cells import unit_cell
from common import coefficients, fill_in, parser, save_scan, turned
from scipy.fft import fft2, fftshift
from scipy.ndimage import map_coordinates

DEFAULTS: dict[str, dict[str, Any]] = {
    "graphene": dict(voltage=80, semiangle=30, step=0.23, box=21.7, grid=128, detector=(80, 80)),
    "mos2": dict(voltage=80, semiangle=25, step=0.29, box=22.1, grid=128, detector=(80, 80)),
    "srtio3": dict(voltage=300, semiangle=20, step=0.22, box=19.5, grid=160, detector=(96, 96)),
    "silicon": dict(voltage=200, semiangle=24, step=0.21, box=22.4, grid=160, detector=(96, 96)),
}

GOLD = 79
BEAMS_AT_ONCE = 32
THERMAL_SIGMA_ANGSTROM = 0.07


def specimen(options: Namespace, rng: np.random.Generator) -> ase.Atoms:
    """The crystal in a square periodic box, squeezed to fit so that detector pixels are square."""
    cell = unit_cell(options.material)
    x, y, z = cell.cell.lengths()
    layers = max(1, round(10 * options.thickness / z))
    atoms = cell * (round(options.box / x), round(options.box / y), layers)
    atoms.set_cell([options.box, options.box, layers * z], scale_atoms=True)
    atoms.numbers[rng.choice(len(atoms), options.dopants, replace=False)] = GOLD
    return atoms


def scan_positions(options: Namespace) -> np.ndarray:
    """Where each probe falls in the box, whose axes are the detector's."""
    cos, sin = turned(options.rotation)[:, 0]
    row, col = np.indices(options.scan) * options.step
    col = col + options.shear * row
    return np.stack([cos * row + sin * col, cos * col - sin * row], -1) + 1.0


def entrance_aberrations(options: Namespace) -> dict[str, float]:
    terms = {k: 10 * v if k[0] == "C" else v - np.radians(options.rotation) for k, v in options.aberrations.items()}
    terms["C10"] = terms.get("C10", 0) - 10 * options.thickness / 2
    return terms


def diffract(probe: abtem.Probe, potential: Any, positions: np.ndarray) -> np.ndarray:
    """A probe is a sum of plane waves, and there are fewer of those than positions. So only they go through the crystal."""
    probe.grid.match(potential)
    origin = probe.build(abtem.CustomScan([(0, 0)]), lazy=False)
    side = origin.shape[-1]
    spectrum = np.fft.fft2(origin.array.reshape(side, side))
    beams = np.argwhere(np.abs(spectrum) > 1e-4 * np.abs(spectrum).max())
    exits = []
    for some in np.array_split(beams, len(beams) // BEAMS_AT_ONCE):
        down, across = np.exp(2j * np.pi * some.T[..., None] * np.arange(side) / side).astype(np.complex64)
        waves = abtem.Waves(
            down[:, :, None] * across[:, None],
            energy=probe.energy,
            extent=potential.extent,
            ensemble_axes_metadata=[abtem.core.axes.UnknownAxis()],
            metadata=origin.metadata,
        )
        exits.append(fftshift(fft2(waves.multislice(potential).array, norm="forward"), (1, 2)))
    frequencies = np.fft.fftfreq(side, potential.sampling[0])[beams]
    weights = spectrum[tuple(beams.T)] * np.exp(-2j * np.pi * positions @ frequencies.T)
    return np.abs(np.tensordot(weights.astype(np.complex64), np.concatenate(exits), 1)) ** 2


def record(options: Namespace, patterns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Resample to the detector, with its offset, descan and stretch, and count electrons."""
    side = patterns.shape[-1]
    from_center = np.indices(options.detector) - (np.array(options.detector) // 2 + options.offset)[:, None, None]
    counts = np.empty((*options.scan, *options.detector), np.uint16)
    for row, col in np.ndindex(*options.scan):
        drift = options.descan * np.array(
            [row / options.scan[0] + 0.3 * col / options.scan[1] - 0.65, 0.5 - col / options.scan[1]]
        )
        at = (from_center - drift[:, None, None]) * np.array([1, 1 / options.stretch])[:, None, None] + side // 2
        counts[row, col] = rng.poisson(options.dose * map_coordinates(patterns[row, col], at, order=1))
    return counts.swapaxes(2, 3) if options.transposed else counts


def arguments() -> Namespace:
    flags = parser(__doc__)
    flags.add_argument("prefix")
    flags.add_argument("material", choices=DEFAULTS)
    flags.add_argument("--thickness", type=float, default=0, help="nm; default: one cell")
    flags.add_argument("--dopants", type=int, default=0, help="atoms replaced by gold, at random depths")
    flags.add_argument("--phonons", type=int, default=2, help="frozen configurations to average")
    flags.add_argument("--box", type=float, help="side of the periodic box, angstrom")
    flags.add_argument("--grid", type=int, help="samples across the box")
    flags.add_argument("--voltage", type=float, help="kV")
    flags.add_argument("--semiangle", type=float, help="mrad")
    flags.add_argument("--step", type=float, help="angstrom")
    flags.add_argument("--aberrations", type=coefficients, default={}, help="nm and radians, scan frame, mid-depth")
    flags.add_argument("--scan", type=int, nargs=2, default=(56, 64))
    flags.add_argument(
        "--shear", type=float, default=0, help="of the scan, as steady drift gives: along a row for each step down"
    )
    flags.add_argument(
        "--tilt", type=float, nargs=2, default=(0, 0), help="mrad, along the detector's rows and columns"
    )
    flags.add_argument(
        "--source", type=float, default=0, help="sigma of the source's image, angstrom; needs --phonons 3 or more"
    )
    flags.add_argument("--jitter", type=float, default=0, help="random error of each position, angstrom")
    flags.add_argument("--rotation", type=float, default=0, help="degrees, detector frame to scan frame")
    flags.add_argument("--transposed", action="store_true")
    flags.add_argument("--detector", type=int, nargs=2)
    flags.add_argument(
        "--offset", type=float, nargs=2, default=(0, 0), help="disk centre from pixel (rows//2, cols//2)"
    )
    flags.add_argument("--descan", type=float, default=0, help="how far the disk wanders over the scan, pixels")
    flags.add_argument("--stretch", type=float, default=1, help="the pattern's width over its height")
    flags.add_argument("--dose", type=float, default=1e5, help="electrons per pattern")
    flags.add_argument("--seed", type=int, default=1)
    options = flags.parse_args()
    fill_in(options, DEFAULTS[options.material])
    return options


def main() -> None:
    options = arguments()
    abtem.config.set(
        {"diagnostics.progress_bar": False, "dask.chunk-size": "4 MB", "fftw.planning_effort": "FFTW_ESTIMATE"}
    )
    rng = np.random.default_rng(options.seed)
    atoms, energy = specimen(options, rng), options.voltage * 1e3
    options.thickness = atoms.cell[2, 2] / 10
    positions = scan_positions(options) + rng.normal(0, options.jitter, (*options.scan, 2))
    probe = abtem.Probe(
        energy=energy, semiangle_cutoff=options.semiangle, tilt=tuple(options.tilt), **entrance_aberrations(options)
    )
    at = np.moveaxis(positions, -1, 0) * options.grid / options.box
    patterns: Any = 0
    slices: Any = 0
    for number in range(options.phonons):
        around = 2 * np.pi * number / options.phonons
        shifted = positions.reshape(-1, 2) + 2**0.5 * options.source * np.array([np.cos(around), np.sin(around)])
        frozen = atoms.copy()
        frozen.positions[:, :2] += rng.normal(0, THERMAL_SIGMA_ANGSTROM, (len(atoms), 2))
        frozen.wrap()
        potential = abtem.Potential(frozen, gpts=options.grid, slice_thickness=4).build(lazy=False)
        patterns = patterns + diffract(probe, potential, shifted) / options.phonons
        phases = potential.array * abtem.core.energy.energy2sigma(energy)
        slices = slices + np.array([map_coordinates(s, at, mode="grid-wrap") for s in phases]) / options.phonons

    counts = record(options, patterns.reshape(*options.scan, options.grid, options.grid), rng)
    options.radius = options.semiangle * 1e-3 / abtem.core.energy.energy2wavelength(energy) * options.box
    save_scan(options, {"": counts, "_slices": slices.astype(np.float32), "_phase": slices.sum(0).astype(np.float32)})


if __name__ == "__main__":
    main()
