// The lattice of the reference region, or the reason why it has none.
import { StemkitError } from "../../core/errors.ts";
import { area, type Region, shapeOfRegion } from "../../core/geometry.ts";
import { thinned } from "../../core/maths.ts";
import type { WithDisks } from "../disks/disks.ts";
import { gridOf } from "../disks/origins.ts";
import type { Lattice, Patterns } from "./fit.ts";
import { basisOf, commonestLattice, latticeNear, SAMPLED_POSITIONS } from "./lattice.ts";
import type { StrainOptions } from "./options.ts";

export function refusal({ source }: WithDisks, reason: string, nextStep: string): StemkitError {
  return new StemkitError("no-signal", reason, { file: source.path, nextStep });
}

export function chooseLattice(found: WithDisks, patterns: Patterns, region: Region, options: StrainOptions): Lattice {
  const { offsets } = patterns.peaks;
  const where = options.reference ? "the reference region" : "the scan";
  const sampleOf = (most: number): number[] =>
    gridOf(shapeOfRegion(region), most)
      .map(([row, col]) => (region.rows[0] + row) * found.source.scanShape[1] + region.cols[0] + col)
      .filter((position) => offsets[position + 1] - offsets[position] >= 3);
  // A small particle in a wide field needs a finer sample.
  let positions = sampleOf(SAMPLED_POSITIONS);
  if (positions.length < SAMPLED_POSITIONS / 8) {
    const all = sampleOf(area(shapeOfRegion(region)));
    positions = thinned(all, SAMPLED_POSITIONS);
  }
  const elsewhere = options.reference ? "Give a --reference on the crystal. " : "";
  const look = "Run stemkit disks, whose report shows what was found";
  if (positions.length === 0)
    throw refusal(
      found,
      `${where} has no Bragg disks: it is vacuum or amorphous, or its disks overlap or are lost in the noise`,
      elsewhere + look,
    );
  const { latticePx } = options;
  const lattice = latticePx
    ? latticeNear(patterns, positions, basisOf(latticePx))
    : commonestLattice(patterns, positions);
  if (lattice) return lattice;
  throw options.latticePx
    ? refusal(
        found,
        `the disks of ${where} do not lie on the lattice given`,
        "Give its vectors in selected pixels from the direct beam, row first, or leave them to be found",
      )
    : refusal(
        found,
        `the disks of ${where} form no lattice: it is amorphous or a powder, or off a zone axis`,
        elsewhere + look,
      );
}
