// The reflections of the crystals, and how strongly each couples to the beam.
import { type Crystal, familiesOf, structureFactorOf } from "../../core/crystal/crystal.ts";
import { determinant3, inverse3, transposed } from "../../core/crystal/rotations.ts";
import { scatteringFactorOf } from "../../core/crystal/scattering.ts";
import { sum } from "../../core/maths.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { REFLECTION_VALUES, type Setting } from "./matching/rules.ts";

export type Library = Pick<
  Setting,
  "wavelength" | "reflections" | "reflectionStarts" | "toIndices" | "fromIndices" | "symmetries" | "symmetryStarts"
> & {
  /** In 1/Å. No reflection is longer. */
  readonly reach: number;
};

/** In 1/Å. Thermal motion leaves little beyond this. */
const FURTHEST = 2.5;
/** A large cell is matched on its inner reflections, of which it has plenty. */
const MOST_REFLECTIONS = 12_000;
const REST_ENERGY_KV = 510.99895;
/**
 * Double diffraction can light any point of the lattice, forbidden or not, by the first share of a usual amplitude. It
 * need not, so a spot that is absent is expected to have only the second.
 */
const DOUBLE_DIFFRACTION = [0.25, 0.06];
/** The Debye-Waller B of that usual amplitude, in Å². */
const USUAL_B = 0.5;

function reflectionsOf(crystal: Crystal, reach: number, voltageKv: number): number[] {
  // Half the inverse of the extinction distance.
  const toCoupling = ((1 + voltageKv / REST_ENERGY_KV) * wavelengthAngstrom(voltageKv)) / (2 * Math.PI);
  const factorAt = structureFactorOf(crystal);
  const elements = [...Map.groupBy(crystal.atoms, ({ element }) => element)].map(([element, atoms]) => ({
    curve: scatteringFactorOf(element),
    density: sum(atoms.map(({ occupancy }) => occupancy ** 2)) / crystal.volume,
  }));
  return familiesOf(crystal, reach).flatMap(({ length, members }) => {
    // Wilson's mean square, of atoms at random in the primitive cell.
    const usual =
      sum(elements.map(({ curve, density }) => density * curve(length) ** 2)) /
      Math.abs(determinant3(crystal.primitive));
    const amplitude = Math.sqrt(usual) * Math.exp((-USUAL_B * length ** 2) / 4);
    const factor = Math.hypot(...factorAt(members[0]));
    const couplings = DOUBLE_DIFFRACTION.map((share) => toCoupling * Math.hypot(factor, share * amplitude));
    return members.flatMap((g, i) => [...g, length, ...couplings, Number(i === 0)]);
  });
}

function startsOf(lists: readonly (readonly number[])[], each: number): number[] {
  return [0, ...lists.map((_, i) => sum(lists.slice(0, i + 1).map(({ length }) => length)) / each)];
}

export function libraryOf(crystals: readonly Crystal[], voltageKv: number): Library {
  const volume = Math.max(...crystals.map(({ primitive }) => Math.abs(determinant3(primitive))));
  const reach = Math.min(FURTHEST, Math.cbrt((3 * MOST_REFLECTIONS) / (4 * Math.PI * volume)));
  const lists = crystals.map((crystal) => reflectionsOf(crystal, reach, voltageKv));
  const symmetries = crystals.map((crystal) => crystal.symmetries);
  return {
    reach,
    wavelength: wavelengthAngstrom(voltageKv),
    reflections: new Float64Array(lists.flat()),
    reflectionStarts: startsOf(lists, REFLECTION_VALUES),
    toIndices: crystals.flatMap(({ primitive }) => transposed(primitive)),
    fromIndices: crystals.flatMap(({ primitive }) => inverse3(transposed(primitive))),
    symmetries: symmetries.flat(),
    symmetryStarts: startsOf(symmetries, 9),
  };
}
