// What keeps electrons from the detector: a beam stop, a field aperture, or a blank margin. A shadow is far darker
// than the rest of its ring about the beam, and it ends abruptly.

import { placesOf } from "../../../core/arrays.ts";
import type { Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { mean, median } from "../../../core/maths.ts";
import { type Outline, roundLength } from "../outline.ts";
import { type Pattern, quantile, sampleOf, smoothed } from "../pattern.ts";

export const SHADOW = { stop: 1, outside: 2 } as const;

/** Of the light expected there. A scintillator spreads some into any shadow. */
const DARK_SHARE = 0.4;
/** In standard deviations: a pixel is judged only where the light expected is this far above the dark. */
const LEAST_LIGHT = 4;
/** Of the light expected, what must return just beyond the border. A glow that is merely lopsided returns little. */
const ABRUPT_SHARE = 0.3;
/** Of the detector. Anything smaller is a fault of some pixels, or a dip in a disk. */
const LEAST_AREA = 0.001;
/** Of a shadow's border, the share that must be abrupt. The rest may lie where the light is faint. */
const ABRUPT_BORDER = 0.6;
/** Of the light expected, what most of a shadow stays under. */
const DEEP_SHARE = 0.15;
/** The same for a stop's tip, into which a phosphor spreads the brightest of the glow from all sides. */
const BLURRED_SHARE = 0.3;
/** Of the light beside it, what a scintillator spreads over a whole shadow. */
const LEAK_SHARE = 0.05;
/** Of the detector. */
const LARGEST_LEAK = 0.02;
const WIDEST_WINDOW_PX = 9;

/** How far past its half height a shadow still dims the pattern. */
export function penumbraPx(shape: Pair): number {
  return Math.ceil(Math.max(2, Math.min(...shape) / 128));
}

/** The mask, and every pixel within `byPx` of it along rows and columns. */
export function grown(mask: Uint8Array, [rows, cols]: Pair, byPx: number): Uint8Array {
  const wide = new Uint8Array(mask.length);
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      if (!mask[row * cols + col]) continue;
      const first = Math.max(0, col - byPx);
      while (col + 1 < cols && mask[row * cols + col + 1]) col++;
      for (let near = Math.max(0, row - byPx); near <= Math.min(rows - 1, row + byPx); near++)
        wide.fill(1, near * cols + first, near * cols + Math.min(cols, col + byPx + 1));
    }
  }
  return wide;
}

export function patchesOf(mask: Uint8Array, cols: number): number[][] {
  const left = mask.slice();
  const patches: number[][] = [];
  for (let seed = left.indexOf(1); seed >= 0; seed = left.indexOf(1, seed)) {
    const patch = [seed];
    left[seed] = 0;
    const join = (next: number): void => {
      if (!left[next]) return;
      left[next] = 0;
      patch.push(next);
    };
    for (const at of patch) {
      if (at >= cols) join(at - cols);
      if (at + cols < left.length) join(at + cols);
      if (at % cols > 0) join(at - 1);
      if ((at + 1) % cols > 0) join(at + 1);
    }
    patches.push(patch);
  }
  return patches;
}

/** A strong beam shows through its stop, as an island in the shadow. */
export function withoutLeaks(shadow: Uint8Array, cols: number): Uint8Array {
  const filled = shadow.slice();
  const lit = new Uint8Array(shadow.length).fill(1);
  for (const at of placesOf(shadow, SHADOW.stop)) lit[at] = 0;
  const isAtBorder = (at: number): boolean => at < cols || at >= lit.length - cols || (at + 1) % cols < 2;
  for (const island of patchesOf(lit, cols))
    if (island.length < LARGEST_LEAK * lit.length && !island.some(isAtBorder))
      for (const at of island) filled[at] = SHADOW.stop;
  return filled;
}

/** Each ring's level about the beam, without the disks. */
interface Rings {
  readonly lower: readonly number[];
  readonly upper: readonly number[];
  /** The mean before smoothing, which fills the gaps between a powder's rings. NaN for a ring wholly on disks. */
  readonly sharp: readonly number[];
}

/** How the pattern was smoothed: the noise that is left, and how far an edge has spread. */
interface Sight {
  readonly noise: number;
  readonly blurPx: number;
}

const numberRings = twinned(
  "numberRings",
  (ringOf: Int32Array, cols: number, row: number, col: number, u: number, v: number): void => {
    for (let down = 0, at = 0; at < ringOf.length; down++)
      for (let across = 0; across < cols; across++)
        ringOf[at++] = roundLength({ u, v }, down - row, across - col) + 0.5;
  },
);

/** `ends` comes as zeros, one more than there are rings. */
const sortIntoRings = twinned(
  "sortIntoRings",
  (sorted: Float64Array, ends: Int32Array, ringOf: Int32Array, onDisks: Uint8Array, levels: Float64Array): void => {
    for (let at = 0; at < levels.length; at++) if (!onDisks[at]) ends[ringOf[at] + 1]++;
    for (let ring = 1; ring < ends.length; ring++) ends[ring] += ends[ring - 1];
    for (let at = 0; at < levels.length; at++) if (!onDisks[at]) sorted[ends[ringOf[at]]++] = levels[at];
  },
);

function ringsOf(
  { values, shape: [, cols] }: Pattern,
  levels: Float64Array,
  ringOf: Int32Array,
  onDisks: Uint8Array,
): Rings {
  const length = 1 + Math.max(...[0, cols - 1, -cols, -1].map((corner) => ringOf.at(corner) as number));
  const sorted = new Float64Array(values.length);
  function inRings(image: Float64Array): Float64Array[] {
    const ends = new Int32Array(length + 1);
    sortIntoRings(sorted, ends, ringOf, onDisks, image);
    return Array.from({ length }, (_, ring) => sorted.subarray(ends[ring - 1] ?? 0, ends[ring]));
  }
  const sharp = inRings(values).map(mean);
  const rings = inRings(levels);
  const [lower, upper] = [0.25, 0.6].map((share) => {
    const found = new Array<number>(rings.length);
    // A ring that lies wholly on disks takes after the next.
    for (let ring = rings.length - 1; ring >= 0; ring--)
      found[ring] = rings[ring].length > 0 ? quantile(rings[ring], share) : (found[ring + 1] ?? 0);
    return found;
  });
  return { lower, upper, sharp };
}

/** The last ring that a stop darkens wholly, and the first beyond its edge. Both are 0 if the middle is lit. */
function stopOf({ lower, upper, sharp }: Rings, { noise, blurPx }: Sight): { darkPx: number; edgePx: number } {
  const inner = upper.slice(0, Math.ceil(upper.length / 2));
  const darkest = upper.indexOf(Math.min(...upper.slice(0, 3 + upper.length / 10)));
  const least = Math.max(upper[darkest] / BLURRED_SHARE, LEAST_LIGHT * noise);
  const lit = inner.findIndex((level, ring) => ring > darkest && level > least);
  // The glow falls outward, so only a stop makes the middle darker than the glow further out. A strong beam can show through it.
  const reach = 1.5 * lit + 2 * blurPx;
  const beyond = [...upper.slice(lit, reach), ...sharp.slice(lit + blurPx, reach)];
  if (lit < 0 || beyond.some((level) => DARK_SHARE * level <= upper[darkest])) return { darkPx: 0, edgePx: 0 };
  let edgePx = lit;
  // A stop that is not round uncovers the rings gradually.
  const isEdge = (ring: number): boolean => ring < lit + blurPx || lower[ring] < DARK_SHARE * upper[ring];
  while (isEdge(edgePx) && upper[edgePx + blurPx] > 1.15 * upper[edgePx]) edgePx++;
  return { darkPx: lit - 1, edgePx };
}

/** The light that each ring would have without a shadow, and the ring at which a field aperture closes. */
function expectedLight(
  { lower, upper }: Rings,
  { noise, blurPx }: Sight,
  stopPx: number,
  leastFieldPx: number,
): { light: number[]; fieldPx: number } {
  // The glow only falls outward. What rises from it is a ring, or disks with gaps between them.
  let least = upper[stopPx];
  const glow = upper.map((level, ring) => {
    if (ring > stopPx) least = Math.min(least, level);
    return least;
  });
  const closing = glow.findLastIndex(
    (level, ring) =>
      ring > leastFieldPx &&
      level > LEAST_LIGHT * noise &&
      upper[ring] > 0.7 * upper[ring - blurPx] &&
      ring + 2 * blurPx < upper.length &&
      upper.slice(ring + 2 * blurPx).every((beyond) => beyond < DEEP_SHARE * level + noise),
  );
  const fieldPx = closing < 0 ? Infinity : closing;
  return { light: glow.map((level, ring) => (ring > fieldPx ? glow[fieldPx] : Math.max(level, lower[ring]))), fieldPx };
}

function darkAmong(levels: Float64Array, ringOf: Int32Array, limits: readonly number[]): Uint8Array {
  const dark = new Uint8Array(levels.length);
  for (let at = 0; at < dark.length; at++) if (levels[at] < limits[ringOf[at]]) dark[at] = 1;
  return dark;
}

/**
 * The pattern's darkest level is 0, and its glow is round about `centre`. That outline's radius is the disks', whose
 * own rim is no field aperture. Undefined if nothing casts a shadow.
 */
export function shadowOf(pattern: Pattern, centre: Outline, onDisks: Uint8Array): Uint8Array | undefined {
  const { values, shape } = pattern;
  const [rows, cols] = shape;
  const faintest = 0.4 * pattern.noiseAt(0);
  const lit = sampleOf(smoothed(pattern, 5)).filter((level) => level > faintest);
  if (lit.length === 0) return undefined;
  const dim = quantile(lit, 0.3);
  let sidePx = 1;
  while (sidePx < WIDEST_WINDOW_PX && (2 * LEAST_LIGHT * pattern.noiseAt(0)) / sidePx > dim) sidePx += 2;
  const levels = sidePx > 1 ? smoothed(pattern, sidePx) : values;
  const sight = { noise: pattern.noiseAt(0) / sidePx, blurPx: (sidePx >> 1) + penumbraPx(shape) };
  const { noise, blurPx } = sight;

  const ringOf = new Int32Array(values.length);
  numberRings(ringOf, cols, centre.row, centre.col, centre.u, centre.v);
  const rings = ringsOf(pattern, levels, ringOf, onDisks);
  const { darkPx, edgePx } = stopOf(rings, sight);
  const { light, fieldPx } = expectedLight(rings, sight, edgePx, Math.max(2 * centre.radiusPx, Math.min(...shape) / 4));
  const lightAt = (at: number): number => light[ringOf[at]];
  const dark = darkAmong(
    levels,
    ringOf,
    light.map((own, ring) => (2 * ring < darkPx ? Infinity : own > LEAST_LIGHT * noise ? DARK_SHARE * own : -Infinity)),
  );
  const patches = patchesOf(dark, cols).filter(({ length }) => length >= Math.max(12, LEAST_AREA * values.length));
  if (patches.length === 0) return undefined;
  const dimmestLit = quantile(
    levels.map((level, at) => (dark[at] ? Infinity : level)),
    0.05,
  );

  /** How the light returns across the patch's border, and how it goes on beyond that. */
  function borderOf(patch: readonly number[]): { rises: number[]; slopes: number[] } {
    const border = { rises: [] as number[], slopes: [] as number[] };
    // Where the light is faint, noise makes a ragged border of its own.
    const least = Math.min(0.5 * patch.reduce((most, at) => Math.max(most, lightAt(at)), 0), 4 * LEAST_LIGHT * noise);
    for (const at of patch.filter((at) => lightAt(at) > least)) {
      for (const step of [-1, 1, -cols, cols]) {
        const [inside, beyond, further] = [1 - blurPx, blurPx, 3 * blurPx - 1].map((steps) => at + steps * step);
        const wraps = Math.abs(step) === 1 && Math.floor(at / cols) !== Math.floor(further / cols);
        if (dark[at + step] || onDisks[beyond] || wraps || Number.isNaN(levels[inside] + levels[further])) continue;
        border.rises.push((levels[beyond] - levels[inside]) / lightAt(at));
        border.slopes.push((levels[further] - levels[beyond]) / lightAt(at));
      }
    }
    return border;
  }

  /** A camera that sets faint values to zero cuts the glow off abruptly too, but spots still show beyond. */
  function enclosesSpots(patch: readonly number[]): boolean {
    const others = new Uint8Array(values.length).fill(1);
    for (const at of patch) others[at] = 0;
    const isSpot = (island: number[]): boolean =>
      island.length > 4 && island.length < values.length / 50 && island.some((at) => levels[at] > lightAt(at));
    return patchesOf(others, cols).filter(isSpot).length >= 2;
  }

  function isShadow(patch: readonly number[], isStop: boolean): boolean {
    const typicalLight = median(patch.map(lightAt));
    const reachesBorder = patch.some((at) => at < cols || at >= values.length - cols || (at + 1) % cols < 2);
    if (!isStop && !(reachesBorder && typicalLight > 2 * LEAST_LIGHT * noise)) return false;
    // A stop is wider than the beam that it covers, and the gaps about a dim beam are not.
    const isTip =
      darkPx > Math.max(blurPx, centre.radiusPx) && patch.some((at) => 2 * ringOf[at] < darkPx && !onDisks[at]);
    const share = median(patch.map((at) => (levels[at] - noise) / lightAt(at)));
    if (share > (isTip ? BLURRED_SHARE : DEEP_SHARE)) return false;
    // The gaps between disks are dark and abrupt too, but the glow makes them brighter than the detector's corners.
    const own = patch.map((at) => levels[at]);
    if (!isTip && quantile(own, 0.2) > dimmestLit + 2 * noise + LEAK_SHARE * typicalLight) return false;
    if (!isStop && enclosesSpots(patch)) return false;
    const { rises, slopes } = borderOf(patch);
    const abrupt = rises.filter((rise) => rise > ABRUPT_SHARE && rise < 1 / ABRUPT_SHARE);
    if (abrupt.length <= Math.max(4, ABRUPT_BORDER * rises.length)) return false;
    // A glow that merely fades goes on rising beyond the border. So can a halo beside a stop, which is darker than any glow.
    return median(slopes) < ABRUPT_SHARE * median(rises) || (isStop && median(own) + noise < DARK_SHARE * dimmestLit);
  }

  const shadow = new Uint8Array(values.length);
  for (const patch of patches) {
    const isStop = patch.some((at) => ringOf[at] < Math.min(rows, cols) / 8);
    if (!isShadow(patch, isStop)) continue;
    for (const at of patch) shadow[at] = isStop && ringOf[at] <= fieldPx ? SHADOW.stop : SHADOW.outside;
  }
  if (!shadow.includes(SHADOW.stop) && !shadow.includes(SHADOW.outside)) return undefined;
  if (sidePx === 1) return shadow;
  // Smoothing has spread bright neighbours over the shadow's rim.
  const [byStop, byAny] = [shadow.map((kind) => Number(kind === SHADOW.stop)), shadow].map((mask) =>
    grown(mask, shape, sidePx >> 1),
  );
  const rimAt = (at: number): number => (byStop[at] ? SHADOW.stop : SHADOW.outside);
  for (const at of placesOf(byAny, 1)) if (values[at] < DARK_SHARE * lightAt(at)) shadow[at] ||= rimAt(at);
  return shadow;
}
