// Whether the disks that miss a lattice are those of other crystals.
import { apply, inverse } from "../../core/linear-algebra.ts";
import { fitsAt, type Lattice, type Patterns, tolerancePx } from "./fit.ts";
import { commonestLattice, isNear, tidied } from "./lattice.ts";

const MOST_OTHER_CRYSTALS = 3;

/** The patterns at some positions, numbered anew, without the disks that lie on the lattice. */
function offLattice(patterns: Patterns, positions: readonly number[], lattice: Lattice): Patterns {
  const { values, errorsPx, offsets } = patterns.peaks;
  const kept: number[] = [];
  const ends = fitsAt(patterns, positions, lattice).map((fit, i) => {
    for (let peak = offsets[positions[i]]; peak < offsets[positions[i] + 1]; peak++) {
      if (fit) {
        const [h, k] = apply(inverse(fit.basis), [
          values[3 * peak] - fit.originRow,
          values[3 * peak + 1] - fit.originCol,
        ]);
        const missPx = Math.hypot(...apply(fit.basis, [h - Math.round(h), k - Math.round(k)]));
        if (missPx < tolerancePx(lattice, errorsPx[peak])) continue;
      }
      kept.push(peak);
    }
    return kept.length;
  });
  return {
    ...patterns,
    peaks: {
      values: Float32Array.from(kept.flatMap((peak) => [...values.subarray(3 * peak, 3 * peak + 3)])),
      errorsPx: Float32Array.from(kept, (peak) => errorsPx[peak]),
      offsets: Float64Array.of(0, ...ends),
    },
    originRows: Float32Array.from(positions, (position) => patterns.originRows[position]),
    originCols: Float32Array.from(positions, (position) => patterns.originCols[position]),
  };
}

/** Of a usual pattern's disks, the share that lie on the lattice or on others. */
export function shareOfLattices(patterns: Patterns, positions: readonly number[], lattice: Lattice): number {
  const all = [...positions.keys()];
  let rest = offLattice(patterns, positions, lattice);
  let left = 1 - lattice.usualShare;
  for (let crystal = 0; crystal < MOST_OTHER_CRYSTALS; crystal++) {
    const other = commonestLattice(rest, all);
    // Fringes that are taken for spots repeat the same lattice beside itself.
    if (!other || isNear(tidied(other.basis), tidied(lattice.basis))) break;
    left *= 1 - other.usualShare;
    rest = offLattice(rest, all, other);
  }
  return 1 - left;
}
