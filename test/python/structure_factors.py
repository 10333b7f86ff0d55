"""Prints fixtures/crystals/abtem-factors.json: abTEM's structure factors of each CIF, as ASE reads it, with its atoms at rest.

Each is h, k, l, real, imaginary. It needs abTEM, which is too large to install for the tests.
"""

import itertools
import json
import re
import sys
from pathlib import Path

import ase
import numpy as np
from abtem.bloch.dynamical import calculate_structure_factors
from ase.io.cif import parse_cif
from ase.spacegroup.spacegroup import parse_sitesym

HKL = np.array(list(itertools.product(range(-1, 4), range(4), range(5))))


def factors_of(path: str) -> list[list[float]]:
    [block] = parse_cif(path)
    turns, shifts = parse_sitesym(block.get("_space_group_symop_operation_xyz") or block["_symmetry_equiv_pos_as_xyz"])
    labels = block.get("_atom_site_type_symbol") or block["_atom_site_label"]
    shares = block.get("_atom_site_occupancy") or [1] * len(labels)
    total = np.zeros(len(HKL), complex)
    for label, share, place in zip(labels, shares, block._raw_scaled_positions()):
        images = turns @ place + shifts
        apart = np.abs((images[:, None] - images + 0.5) % 1 - 0.5).max(-1)
        places = images[~np.tril(apart < 1e-3, -1).any(1)]
        element = re.findall("[A-Z][a-z]?", label)[0]
        atoms = ase.Atoms([element] * len(places), scaled_positions=places, cell=block.get_cell())
        total += share * calculate_structure_factors(HKL, atoms, "lobato", g_max=9, cutoff="hard")
    return np.c_[HKL, total.real, total.imag].round(7).tolist()


print(json.dumps({Path(path).name: factors_of(path) for path in sys.argv[1:]}))
