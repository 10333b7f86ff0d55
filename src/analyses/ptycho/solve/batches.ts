// Deals the positions into batches. Each batch is spread thinly over the whole scan, so every step improves all of the
// object, and the number of steps in a pass does not grow with the scan.
import { area, type Pair } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { Random } from "../../../core/random.ts";

/** How many of a batch's probes should cover each point of the specimen. */
const COVERAGE = 5;
const LEAST_PATTERNS = 16;
const LEAST_BATCHES = 8;
const MOST_BATCHES = 20;

/** A position's rank along a curve that keeps neighbours together. */
function zOrder(row: number, col: number): number {
  let rank = 0;
  for (let bit = 1; bit <= row || bit <= col; bit *= 2) rank += bit * (2 * (row & bit) + (col & bit));
  return rank;
}

/** `overlap` is how many probes cover a point. Neighbours follow each other. */
export function dealBatches(
  scanShape: Pair,
  isTaken: (position: number) => boolean,
  overlap: number,
  seed: number,
): Int32Array[] {
  const [, cols] = scanShape;
  const ranks = Float64Array.from({ length: area(scanShape) }, (_, position) =>
    zOrder(Math.floor(position / cols), position % cols),
  );
  const positions = Int32Array.from(ranks.keys())
    .filter(isTaken)
    .sort((a, b) => ranks[a] - ranks[b]);
  const count = clamp(
    Math.round(Math.min(Math.max(LEAST_BATCHES, overlap / COVERAGE), positions.length / LEAST_PATTERNS)),
    1,
    MOST_BATCHES,
  );
  const batches = Array.from({ length: count }, (): number[] => []);
  const random = new Random(seed);
  for (let first = 0; first < positions.length; first += count) {
    const dealt = random.sample(count, Math.min(count, positions.length - first));
    for (let i = 0; i < dealt.length; i++) batches[dealt[i]].push(positions[first + i]);
  }
  return batches.map((batch) => Int32Array.from(batch));
}
