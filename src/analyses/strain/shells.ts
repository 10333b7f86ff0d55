// How large the errors really are. Reflections of one spacing are shaded alike, so they move together, and a shell of
// them is one witness and not several. How far each shell pulls the fit from the rest gives the error, whatever its cause.
import type { Pair } from "../../core/geometry.ts";
import { apply, inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { FORGIVEN, type Patterns, tolerancePx } from "./fit.ts";
import { type Fits, matrixAt } from "./grains.ts";

/** A disk on its pattern's lattice. */
export interface Sighting {
  /** The same for one reflection throughout a grain. */
  readonly reflection: number;
  /** That of its Friedel partner. */
  readonly opposite: number;
  readonly placePx: Pair;
  readonly missPx: [number, number];
  readonly weight: number;
  /** The square of the weight times the disk's own error. */
  readonly noiseWeight: number;
}

/** The disks of a few patterns, by their positions. */
export type Witnesses = ReadonlyMap<number, readonly Sighting[]>;

const SAMPLED_POSITIONS = 32;
const LEAST_SIGHTINGS = 4;
/** Spacings within this ratio are one shell's. */
const ONE_SHELL = 1.04;
/** A shell that all but fixes the fit leaves no miss. The fit's own error then counts, as if this share of the fit were others'. */
const UNCHECKED = 0.05;
/** Shading that moves all the shells in step leaves no miss. In thick foils its variance is about this share of the rest. */
const UNSEEN_SHADING = 0.7;
/** The fits' own errors count as so many patterns, which steadies the factor of a tiny scan. */
const BELIEVED_PATTERNS = 2;
/** Disks that agree better than this have the same error in every pattern, as in a simulation without noise. */
const LEAST_FACTOR = 0.5;

function sampleOf(
  { peaks }: Patterns,
  fits: Fits,
  positions: ArrayLike<number>,
  scatterPx: number,
  most: number,
): Witnesses {
  const { values, errorsPx, offsets } = peaks;
  const witnesses = new Map<number, Sighting[]>();
  const count = Math.min(most, positions.length);
  for (let i = 0; i < count; i++) {
    const position = positions[Math.floor(((i + 0.5) * positions.length) / count)];
    const basis = matrixAt(fits.bases, position);
    const toIndices = inverse(basis);
    const sightings: Sighting[] = [];
    for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
      const seen: Pair = [
        values[3 * peak] - fits.originRows[position],
        values[3 * peak + 1] - fits.originCols[position],
      ];
      const [h, k] = apply(toIndices, seen).map(Math.round);
      const placePx = apply(basis, [h, k]);
      const missPx: [number, number] = [seen[0] - placePx[0], seen[1] - placePx[1]];
      const offPx = Math.hypot(missPx[0], missPx[1]);
      if (!(offPx < tolerancePx({ basis, scatterPx }, errorsPx[peak]))) continue;
      const weight = 1 / (errorsPx[peak] ** 2 + scatterPx ** 2 + offPx ** 2 / FORGIVEN);
      const [reflection, opposite] = [1, -1].map((sign) => (fits.grains[position] * 1024 + sign * h) * 1024 + sign * k);
      sightings.push({ reflection, opposite, placePx, missPx, weight, noiseWeight: (weight * errorsPx[peak]) ** 2 });
    }
    witnesses.set(
      position,
      sightings.sort((a, b) => lengthOf(a) - lengthOf(b)),
    );
  }
  return witnesses;
}

/** What a reflection misses by in its reference does not show in the strain, and is taken off. */
export function witnessesAmong(
  patterns: Patterns,
  fits: Fits,
  fitted: ArrayLike<number>,
  references: readonly number[],
  scatterPx: number,
  most = SAMPLED_POSITIONS,
): Witnesses {
  const [witnesses, unstrained] = [fitted, references].map((some) => sampleOf(patterns, fits, some, scatterPx, most));
  const usual = new Map<number, Pair>();
  for (const [reflection, same] of Map.groupBy([...unstrained.values()].flat(), ({ reflection }) => reflection))
    if (same.length >= LEAST_SIGHTINGS) usual.set(reflection, meanOf(same, "missPx"));
  for (const { reflection, missPx } of [...witnesses.values()].flat())
    for (const axis of [0, 1]) missPx[axis] -= usual.get(reflection)?.[axis] ?? 0;
  return witnesses;
}

export const lengthOf = ({ placePx }: Sighting): number => Math.sqrt(placePx[0] ** 2 + placePx[1] ** 2);

function meanOf(sightings: readonly Sighting[], key: "placePx" | "missPx"): Pair {
  let [row, col, total] = [0, 0, 0];
  for (const sighting of sightings) {
    row += sighting.weight * sighting[key][0];
    col += sighting.weight * sighting[key][1];
    total += sighting.weight;
  }
  return [row / total, col / total];
}

/** Of one pattern, the variance of each of a tensor's four parts, and then what the disks' own errors would give each, over those that are `stated`. */
function excessesOf(sightings: readonly Sighting[], toFrame: Matrix, stated: readonly number[]): number[] {
  const [middle, usual] = [meanOf(sightings, "placePx"), meanOf(sightings, "missPx")];
  const momentOf = (
    some: readonly Sighting[],
    key: "placePx" | "missPx",
    by: "weight" | "noiseWeight" = "weight",
  ): Matrix => {
    const about = key === "placePx" ? middle : usual;
    let [a, b, c, d] = [0, 0, 0, 0];
    for (const sighting of some) {
      const down = sighting[by] * (sighting.placePx[0] - middle[0]);
      const across = sighting[by] * (sighting.placePx[1] - middle[1]);
      a += down * (sighting[key][0] - about[0]);
      b += down * (sighting[key][1] - about[1]);
      c += across * (sighting[key][0] - about[0]);
      d += across * (sighting[key][1] - about[1]);
    }
    return multiply(multiply(toFrame, [a, b, c, d]), [toFrame[0], toFrame[2], toFrame[1], toFrame[3]]);
  };
  const covariance = inverse(momentOf(sightings, "placePx"));
  const refit = multiply(covariance, momentOf(sightings, "missPx"));
  const excesses = [0, 0, 0, 0];
  for (let first = 0, end = 1; first < sightings.length; first = end++) {
    while (end < sightings.length && lengthOf(sightings[end]) < ONE_SHELL * lengthOf(sightings[first])) end++;
    const shell = sightings.slice(first, end);
    const say = multiply(covariance, momentOf(shell, "placePx"));
    const [pull, followed] = [multiply(covariance, momentOf(shell, "missPx")), multiply(say, refit)];
    const [a, b, c, d] = pull.map((part, i) => part - followed[i]);
    const [down, , , across] = multiply(say, covariance);
    const both = (down + across) / (covariance[0] + covariance[3]);
    const shares = [down / covariance[0], across / covariance[3], both, both];
    for (const [part, move] of [a, d, (b + c) / 2, (b - c) / 2].entries())
      excesses[part] += (move ** 2 / stated[part] + UNCHECKED * shares[part]) / (1 - shares[part] + UNCHECKED);
  }
  const [down, , , across] = multiply(multiply(covariance, momentOf(sightings, "placePx", "noiseWeight")), covariance);
  const noises = [down, across, (down + across) / 4, (down + across) / 4];
  return [...excesses, ...noises.map((noise, part) => noise / stated[part])];
}

/** Scales the errors of a tensor's four parts, which are in the frame that `toFrame` takes the detector's pixels to. */
export function matchErrors(errors: readonly Float32Array[], witnesses: Witnesses, toFrame: Matrix): void {
  const all = [...witnesses]
    .map(([position, sightings]) =>
      excessesOf(
        sightings,
        toFrame,
        errors.map((map) => map[position] ** 2),
      ),
    )
    .filter((excesses) => excesses.every(Number.isFinite));
  for (const [part, map] of errors.entries()) {
    const [seen, noise] = [part, errors.length + part].map(
      (at) => all.reduce((sum, excesses) => sum + excesses[at], BELIEVED_PATTERNS) / (all.length + BELIEVED_PATTERNS),
    );
    const factor = Math.max(LEAST_FACTOR, Math.sqrt(seen + UNSEEN_SHADING * Math.max(0, seen - noise)));
    for (let at = 0; at < map.length; at++) map[at] *= factor;
  }
}
