"""pyxem's template matching on a simulated polycrystal, from the file to its map.

with_pyxem.py PREFIX OUT.npy    writes each position's phase, and then the nine values of its rotation

It is given the true origin and pixel size, and templates 1 degree apart. Its settings were the best of ten on gold.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyxem
from diffsims.generators.simulation_generator import SimulationGenerator
from orix.crystal_map import Phase
from orix.sampling import get_sample_reduced_fundamental

PREFIX, OUT = sys.argv[1:]
TRUTH = json.loads(Path(f"{PREFIX}_truth.json").read_text())
RADIUS_PX = min(TRUTH["detector"]) // 2
# The penalty makes a template pay for spots that are not there.
POWER, PENALTY = 0.25, 0.3

signal = pyxem.signals.ElectronDiffraction2D(np.load(f"{PREFIX}.npy"))
row, col = np.array(TRUTH["detector"]) // 2 + TRUTH["offset"]
signal.calibration(scale=TRUTH["pixel"], center=(col, row), units="k_A^-1")
polar = signal.get_azimuthal_integral2d(
    npt=RADIUS_PX, npt_azim=360, radial_range=(0, RADIUS_PX * TRUTH["pixel"]), mean=True
)
counts = np.nan_to_num(polar.data)
polar.data = (counts - np.median(counts, axis=-1, keepdims=True)).clip(0) ** POWER - PENALTY

phases = [Phase.from_cif(f"{PREFIX}_{name}.cif") for name in TRUTH["phases"]]
zones = [get_sample_reduced_fundamental(resolution=1, point_group=phase.point_group) for phase in phases]
generator = SimulationGenerator(TRUTH["voltage"], minimum_intensity=1e-4)
templates = generator.calculate_diffraction2d(
    phase=phases if len(phases) > 1 else phases[0],
    rotation=zones if len(phases) > 1 else zones[0],
    reciprocal_radius=RADIUS_PX * TRUTH["pixel"],
    max_excitation_error=0.1,
    with_direct_beam=False,
)
found = polar.get_orientation(templates, n_best=1, frac_keep=1)

matrices = (~found.to_rotation()).to_matrix().reshape(-1, 9)
numbers = found.to_phase_index() if len(phases) > 1 else np.zeros(len(matrices))
np.save(OUT, np.c_[np.ravel(numbers), matrices])
