// The pixels that say nothing of the specimen: bad, hot, or in a beam stop's shadow. Their borders must not be taken
// for a disk's edge, so their neighbours stand in for them, and a disk that they cut too deeply is left out.
import { area, type Pair } from "../../core/geometry.ts";
import { type DiskSearch, unusablePixels } from "../../instrument/beam/find-disk.ts";
import { grown } from "../../instrument/beam/shadow.ts";
import type { DetectorModel } from "../../instrument/detector/model.ts";
import { longRadiusPx, type Template } from "./filters.ts";
import { reachOf } from "./rules.ts";

/** A shadow is outlined at half its depth, and an integrating detector spreads it over about so many pixels more. */
const PENUMBRA_PX = 1;
/** What leaks past a stop this near to the beam is its glow, cut into blobs. */
const GLOW = { radii: 3.2, leastPx: 10 };
/** Of the edge filter's squared weights, the share that may fall on masked pixels. */
const MOST_HIDDEN = 0.12;

export function maskedPixels(seen: DiskSearch, bad: Uint8Array, shape: Pair, { kind }: DetectorModel): Uint8Array {
  const shadow = seen.shadow && kind !== "counting" ? grown(seen.shadow, shape, PENUMBRA_PX) : seen.shadow;
  return unusablePixels({ ...seen, shadow }, bad, shape);
}

/** Each masked pixel takes from the nearest sound one in each of four directions, the more the nearer. */
export function standInsFor(masked: Uint8Array, [rows, cols]: Pair): number[] {
  if (!masked.includes(1)) return [];
  const nearest = [-1, 1, -cols, cols].map((step) => {
    const found = new Int32Array(masked.length);
    for (let i = 0; i < masked.length; i++) {
      const pixel = step < 0 ? i : masked.length - 1 - i;
      const next = pixel + step;
      const leaves = next < 0 || next >= rows * cols || (Math.abs(step) === 1 && Math.max(pixel, next) % cols === 0);
      found[pixel] = !masked[pixel] ? pixel : leaves ? -1 : found[next];
    }
    return { step, found };
  });
  const sound = Math.max(0, masked.indexOf(0));
  const standIns: number[] = [];
  for (let pixel = 0; pixel < masked.length; pixel++) {
    if (!masked[pixel]) continue;
    const weights = nearest.map(({ step, found }) => (found[pixel] < 0 ? 0 : step / (found[pixel] - pixel)));
    const total = weights.reduce((a, b) => a + b) || 1;
    const sources = nearest.map(({ found }) => (found[pixel] < 0 ? sound : found[pixel]));
    standIns.push(pixel, ...sources, ...weights.map((weight) => weight / total));
  }
  return standIns;
}

/** 1 where a disk would lie wholly on the detector, and mostly on sound pixels. */
export function usableCentres(
  masked: Uint8Array,
  shape: Pair,
  { outline }: Template,
  edge: ArrayLike<number>,
  hiddenBeam?: Pair,
): Uint8Array {
  const [rows, cols] = shape;
  const reach = reachOf(edge);
  const side = 2 * reach + 1;
  // The sum of a run of squared weights is a difference of two of these.
  const running = new Float64Array(side * (side + 1));
  for (let tap = 0; tap < edge.length; tap++) {
    const at = tap + Math.floor(tap / side);
    running[at + 1] = running[at] + edge[tap] ** 2;
  }
  const hidden = new Float64Array(area(shape));
  function hide(row: number, start: number, end: number): void {
    for (let r = Math.max(0, row - reach); r <= Math.min(rows - 1, row + reach); r++) {
      const line = (row - r + reach) * (side + 1);
      for (let c = Math.max(0, start - reach); c < Math.min(cols, end + reach); c++)
        hidden[r * cols + c] +=
          running[line + Math.min(side, end - c + reach)] - running[line + Math.max(0, start - c + reach)];
    }
  }
  for (let row = 0; row < rows; row++) {
    const line = masked.subarray(row * cols, (row + 1) * cols);
    for (let start = line.indexOf(1); start >= 0; ) {
      const end = line.indexOf(0, start) < 0 ? cols : line.indexOf(0, start);
      hide(row, start, end);
      start = line.indexOf(1, end);
    }
  }
  const margin = Math.round(longRadiusPx(outline) + 0.5);
  const usable = new Uint8Array(hidden.length);
  for (let row = margin; row < rows - margin; row++)
    for (let at = row * cols + margin; at < (row + 1) * cols - margin; at++)
      usable[at] = Number(hidden[at] < MOST_HIDDEN);
  if (!hiddenBeam) return usable;
  const glowPx = Math.max(GLOW.leastPx, GLOW.radii * outline.radiusPx);
  return usable.map((isUsable, at) =>
    (Math.floor(at / cols) - hiddenBeam[0]) ** 2 + ((at % cols) - hiddenBeam[1]) ** 2 < glowPx ** 2 ? 0 : isUsable,
  );
}
