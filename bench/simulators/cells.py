"""Rectangular unit cells, with the beam along their third axis."""

import abtem
import ase
import ase.build


def unit_cell(material: str) -> ase.Atoms:
    if material == "graphene":
        return abtem.orthogonalize_cell(ase.build.graphene(vacuum=1))
    if material == "mos2":
        return abtem.orthogonalize_cell(ase.build.mx2(vacuum=1))
    if material == "silicon":
        cell = ase.build.bulk("Si", orthorhombic=True)  # Turned so that the beam is along [110].
        return ase.Atoms(cell.symbols, cell.positions[:, ::-1], cell=cell.cell.lengths()[::-1], pbc=True)
    places = [(0, 0, 0), (0.5, 0.5, 0.5), (0.5, 0.5, 0), (0.5, 0, 0.5), (0, 0.5, 0.5)]
    return ase.Atoms("SrTiO3", scaled_positions=places, cell=[3.905] * 3, pbc=True)
