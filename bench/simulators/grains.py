"""Write a nanobeam or precession scan of a polycrystal, by Bloch waves, with a known answer.

Grains of random orientation and thickness bend slightly, overlap at their borders, and lie on an amorphous film with
a hole in it. Structure factors are abTEM's. Disks are evenly lit, and absorption only feeds the background.
NAME.npy holds the counts, NAME_PHASE.cif each structure, and NAME_truth.json every parameter. For each position,

    NAME_matrix.npy   is the 3 x 3 rotation from the crystal's Cartesian frame to the specimen's
    NAME_phase.npy    is the index of its phase, or -1 in the hole
    NAME_grain.npy    is the number of its grain, or -1 in the hole
    NAME_alone.npy    is 1 where no second grain adds to the pattern

    grains.py DIR/NAME gold --precession 0.7 --rotation 20
    grains.py DIR/NAME ferrite austenite --descan 2
"""

from argparse import Namespace
from fractions import Fraction
from pathlib import Path

import numpy as np
from abtem.bloch import StructureFactor
from abtem.core.constants import kappa
from abtem.core.energy import energy2sigma
from ase.spacegroup import Spacegroup, crystal
from common import parser, save_scan, turned, wavelength
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

Site = tuple[str, float, float, float]

# Space group, its symbol, the cell, and the asymmetric unit.
PHASES: dict[str, tuple[int, str, tuple[float, ...], list[Site]]] = {
    "gold": (225, "F m -3 m", (4.078, 4.078, 4.078, 90, 90, 90), [("Au", 0, 0, 0)]),
    "aluminium": (225, "F m -3 m", (4.05, 4.05, 4.05, 90, 90, 90), [("Al", 0, 0, 0)]),
    "austenite": (225, "F m -3 m", (3.59, 3.59, 3.59, 90, 90, 90), [("Fe", 0, 0, 0)]),
    "ferrite": (229, "I m -3 m", (2.866, 2.866, 2.866, 90, 90, 90), [("Fe", 0, 0, 0)]),
    "titanium": (194, "P 63/m m c", (2.951, 2.951, 4.684, 90, 90, 120), [("Ti", 1 / 3, 2 / 3, 0.25)]),
    "rutile": (136, "P 42/m n m", (4.594, 4.594, 2.959, 90, 90, 90), [("Ti", 0, 0, 0), ("O", 0.305, 0.305, 0)]),
    "zirconia": (
        14, "P 1 21/c 1", (5.151, 5.212, 5.317, 90, 99.23, 90),
        [("Zr", 0.2754, 0.0395, 0.2083), ("O", 0.07, 0.3317, 0.3447), ("O", 0.4496, 0.7569, 0.4792)],
    ),
}  # fmt: skip
# In 1/angstrom. A beam that is always further than this from the Ewald sphere is left out.
MOST_EXCITATION = 0.1
BRAGG_SHARE = 0.75


def cif_of(name: str) -> str:
    number, symbol, cell, sites = PHASES[name]

    def coordinate(row: np.ndarray, shift: float) -> str:
        axes = "".join(f"{'+' if factor > 0 else '-'}{axis}" for factor, axis in zip(row, "xyz") if factor)
        return axes.lstrip("+") + (f"+{Fraction(shift).limit_denominator(12)}" if shift else "")

    tags = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    lines = [f"data_{name}", *(f"_cell_{tag} {value}" for tag, value in zip(tags, cell))]
    lines += [f"_symmetry_space_group_name_H-M '{symbol}'", f"_symmetry_Int_Tables_number {number}"]
    lines += ["loop_", "_symmetry_equiv_pos_as_xyz"]
    lines += [",".join(map(coordinate, turn, shift)) for turn, shift in Spacegroup(number).get_symop()]
    lines += [
        "loop_",
        *(f"_atom_site_{tag}" for tag in ["label", "type_symbol", "fract_x", "fract_y", "fract_z", "occupancy"]),
    ]
    lines += [f"{element}{n} {element} {x:.5f} {y:.5f} {z:.5f} 1" for n, (element, x, y, z) in enumerate(sites, 1)]
    return "\n".join(lines) + "\n"


class Bloch:
    def __init__(self, name: str, voltage_kv: float, reach: float) -> None:
        number, _, cell, sites = PHASES[name]
        atoms = crystal([site[0] for site in sites], [site[1:] for site in sites], spacegroup=number, cellpar=cell)
        self.wavelength = wavelength(voltage_kv)
        factors = StructureFactor(atoms, g_max=2.2 * reach, thermal_sigma=0.08, cutoff="hard").build(lazy=False)
        self.coupling = np.zeros(2 * np.abs(factors.hkl).max(0) + 1, complex)
        self.coupling[tuple(factors.hkl.T)] = factors.array * energy2sigma(1e3 * voltage_kv) / (2 * np.pi * kappa)
        self.coupling[0, 0, 0] = 0
        g = factors.hkl @ atoms.cell.reciprocal()[:]
        near = np.argsort(np.linalg.norm(g, axis=1))[: np.sum(np.linalg.norm(g, axis=1) < reach)]
        self.hkl, self.g = factors.hkl[near], g[near]

    def beams(self, matrix: np.ndarray, thickness: float, tilts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each beam's (x, y) in 1/angstrom, and its intensity averaged over the incident directions."""
        g = self.g @ matrix.T
        errors = -g[:, 2] - tilts @ g[:, :2].T - self.wavelength / 2 * (g**2).sum(1)
        lit = np.abs(errors).min(0) < MOST_EXCITATION
        hkl, errors = self.hkl[lit], errors[:, lit]
        between = self.coupling[tuple(np.moveaxis(hkl[:, None] - hkl, -1, 0))]
        rates, waves = np.linalg.eigh(between + errors[:, None] * np.eye(len(hkl)))
        exits = np.einsum("tgj,tj->tg", waves, np.exp(2j * np.pi * thickness * rates) * waves[:, 0].conj())
        return g[lit, :2], (np.abs(exits) ** 2).mean(0)


def draw(options: Namespace, pattern: np.ndarray, center: np.ndarray, xy: np.ndarray, intensities: np.ndarray) -> None:
    radius = options.radius
    places = xy[:, ::-1] @ turned(options.rotation) / options.pixel
    for (row, col), intensity in zip(center + (places[:, ::-1] if options.transposed else places), intensities):
        box = tuple(slice(max(0, int(at - radius - 2)), max(0, int(at + radius + 3))) for at in (row, col))
        rows, cols = np.arange(pattern.shape[0])[box[0], None], np.arange(pattern.shape[1])[box[1]]
        pattern[box] += intensity / (np.pi * radius**2) * np.clip(radius + 0.5 - np.hypot(rows - row, cols - col), 0, 1)


def film(options: Namespace, center: np.ndarray) -> np.ndarray:
    k = options.pixel * np.hypot(*(np.indices(options.detector) - center[:, None, None]))
    glow = 1 / (1 + (k / 0.12) ** 2) + 0.03 * np.exp(-(((k - 0.47) / 0.07) ** 2))
    return glow / glow.sum()


def incident_tilts(options: Namespace) -> np.ndarray:
    """Around the cone of precession, or else within the aperture."""
    around = np.exp(2j * np.pi * np.arange(24) / 24) * np.radians(options.precession)
    within = np.r_[0, np.exp(2j * np.pi * np.arange(6) / 6) * 0.75e-3 * options.semiangle]
    return (around if options.precession else within).view(float).reshape(-1, 2)


def arguments() -> Namespace:
    p = parser(__doc__)
    p.add_argument("prefix")
    p.add_argument("phases", nargs="+", choices=PHASES)
    p.add_argument("--grains", type=int, default=40)
    p.add_argument("--thickness", type=float, nargs=2, default=(10, 40), help="range, nm")
    p.add_argument("--bend", type=float, default=0.1, help="degrees for each step within a grain")
    p.add_argument("--precession", type=float, default=0, help="degrees")
    p.add_argument("--voltage", type=float, default=200, help="kV")
    p.add_argument("--semiangle", type=float, default=1.5, help="mrad")
    p.add_argument("--pixel", type=float, default=0.018, help="1/angstrom")
    p.add_argument("--step", type=float, default=20, help="angstrom")
    p.add_argument("--scan", type=int, nargs=2, default=(40, 48))
    p.add_argument("--detector", type=int, nargs=2, default=(160, 160))
    p.add_argument("--rotation", type=float, default=0, help="degrees, detector frame to scan frame")
    p.add_argument("--transposed", action="store_true")
    p.add_argument("--offset", type=float, nargs=2, default=(1.3, -2.1), help="direct beam from the middle pixel")
    p.add_argument("--descan", type=float, default=0, help="how far the pattern wanders over the scan, pixels")
    p.add_argument("--dose", type=float, default=1e5, help="electrons per pattern")
    p.add_argument("--seed", type=int, default=1)
    return p.parse_args()


def main() -> None:
    options = arguments()
    scan, detector = np.array(options.scan), np.array(options.detector)
    random = np.random.default_rng(options.seed)
    options.radius = options.semiangle * 1e-3 / wavelength(options.voltage) / options.pixel
    solvers = [Bloch(name, options.voltage, max(2, 0.75 * options.pixel * detector.max())) for name in options.phases]
    tilts = incident_tilts(options)
    seeds, turns = random.uniform(0, scan, (options.grains, 2)), Rotation.random(options.grains, random_state=random)
    bends = random.normal(0, np.radians(options.bend) / 3**0.5, (options.grains, 2, 3))
    thicknesses = 10 * random.uniform(options.thickness[0], options.thickness[1], options.grains)
    counts = np.empty((*scan, *detector), np.uint16)
    matrices, phases, alone = np.empty((*scan, 3, 3)), np.empty(scan, np.int32), np.empty(scan, np.uint8)
    numbers = np.empty_like(phases)

    for at in np.ndindex(*scan):
        distances = np.hypot(*(seeds - at).T)
        grains = np.argsort(distances)[:2]
        share = min(1, 0.5 + (distances[grains[1]] - distances[grains[0]]) / 2)
        is_hole = np.hypot(*(at - 0.15 * scan)) < 0.1 * scan.min()
        center = detector // 2 + options.offset + options.descan * (at / scan - 0.5) * (1, -1)
        bent = [
            (Rotation.from_rotvec((at - seeds[grain]) @ bends[grain]) * turns[grain]).as_matrix() for grain in grains
        ]
        pattern = np.zeros(detector) if is_hole else (1 - BRAGG_SHARE) * film(options, center)
        if is_hole:
            draw(options, pattern, center, np.zeros((1, 2)), np.ones(1))
        for grain, matrix, weight in zip(grains, bent, (share, 1 - share)):
            if weight and not is_hole:
                xy, intensities = solvers[grain % len(solvers)].beams(matrix, thicknesses[grain], tilts)
                draw(options, pattern, center, xy, BRAGG_SHARE * weight * intensities)
        counts[at] = random.poisson(options.dose * gaussian_filter(pattern, 0.6))
        matrices[at], phases[at], alone[at] = bent[0], -1 if is_hole else grains[0] % len(solvers), share == 1
        numbers[at] = -1 if is_hole else grains[0]

    Path(options.prefix).parent.mkdir(parents=True, exist_ok=True)
    for name in options.phases:
        Path(f"{options.prefix}_{name}.cif").write_text(cif_of(name))
    save_scan(options, {"": counts, "_matrix": matrices, "_phase": phases, "_grain": numbers, "_alone": alone})


if __name__ == "__main__":
    main()
