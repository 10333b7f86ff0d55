// A foil's fringes lie across each disk's g. A blurred rim follows the last fringe inside it, so as the thickness changes
// the disks move in or out, much alike. What they have in common leaves no miss, and reads as a swelling of the lattice.
import type { NdArray } from "../../core/arrays.ts";
import { lengthOf, type Sighting, type Witnesses } from "./shells.ts";

/** Of a disk's height, the steepest fall from one pixel to the next under a blur of about a pixel. A sharper rim stays apart from the fringes. */
const BLURRED_STEP = 0.45;
/** It takes so many patterns to tell them from noise. */
export const SWELLING_POSITIONS = 96;
/** In Bloch-wave wedges, the variance that the reflections have in common is about so many times that by which they differ. */
const COMMON = 3;
const NORMAL_ERRORS = ["rr", "cc", "uu", "vv"].map((part) => `strain_${part}_error`);

export function hasBlurredRim({ data, shape: [side] }: NdArray<"float32">): boolean {
  const middle = data.subarray(side * (side >> 1), side * ((side >> 1) + 1));
  return middle.every((level, at) => at === 0 || Math.abs(level - middle[at - 1]) < BLURRED_STEP);
}

const outward = ({ missPx, placePx }: Sighting): number => missPx[0] * placePx[0] + missPx[1] * placePx[1];

/** The variance of the swelling that each reflection shows beyond the fit's. Opposite disks share it, and not their noise. */
function varianceAmong(witnesses: Witnesses): number {
  let [together, squares, levers] = [0, 0, 0];
  for (const sightings of witnesses.values()) {
    const all = new Map(sightings.map((sighting) => [sighting.reflection, sighting]));
    for (const one of sightings) {
      const other = one.opposite > one.reflection && all.get(one.opposite);
      if (!other) continue;
      const weight = 1 / (1 / one.weight + 1 / other.weight);
      const product = weight * outward(one) * outward(other);
      together += product;
      squares += product ** 2;
      levers += weight * lengthOf(one) ** 4;
    }
  }
  // A standard error of it may be chance.
  return (together - Math.sqrt(squares)) / levers;
}

/** Adds it to the `_error` of each normal strain among `maps`. */
export function allowForSwelling(maps: Record<string, Float32Array>, witnesses: Witnesses): void {
  const variance = COMMON * varianceAmong(witnesses);
  for (const name of NORMAL_ERRORS.filter((each) => variance > 0 && each in maps))
    maps[name] = maps[name].map((error) => Math.sqrt(error ** 2 + variance));
}
