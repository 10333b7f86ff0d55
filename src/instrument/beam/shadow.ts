// What keeps electrons from the detector: a beam stop, a field aperture, or a blank margin. A shadow is far darker
// than the rest of its ring about the beam, and it ends abruptly.
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { type Outline, roundLength } from "./outline.ts";
import { type Pattern, quantile, smoothed } from "./pattern.ts";

export const SHADOW = { stop: 1, outside: 2 } as const;

/** Of the light expected there. A scintillator spreads some into any shadow. */
const DARK_SHARE = 0.4;
/** In standard deviations: a pixel is judged only where the light expected is this far above the dark. */
const LEAST_LIGHT = 4;
/** Of the light expected, what must return just beyond the border. A glow that is merely lopsided returns little. */
const ABRUPT_SHARE = 0.3;
/** Of the detector. Anything smaller is a fault of some pixels, or a dip in a disk. */
const LEAST_AREA = 0.002;
const WIDEST_WINDOW_PX = 9;

/** The mask, and every pixel within `byPx` of it along rows and columns. */
export function grown(mask: Uint8Array, [rows, cols]: Pair, byPx: number): Uint8Array {
  const wide = new Uint8Array(mask.length);
  for (let at = 0; at < mask.length; at++) {
    const col = at % cols;
    if (mask[at]) wide.fill(1, at - Math.min(col, byPx), at + Math.min(cols - 1 - col, byPx) + 1);
  }
  const tall = new Uint8Array(mask.length);
  for (let at = 0; at < mask.length; at++) {
    if (!wide[at]) continue;
    for (let step = -byPx; step <= byPx; step++)
      if (at + step * cols >= 0 && at + step * cols < rows * cols) tall[at + step * cols] = 1;
  }
  return tall;
}

function patchesOf(mask: Uint8Array, cols: number): number[][] {
  const left = mask.slice();
  const patches: number[][] = [];
  for (let seed = left.indexOf(1); seed >= 0; seed = left.indexOf(1, seed)) {
    const patch = [seed];
    left[seed] = 0;
    for (const at of patch) {
      for (const next of [at - cols, at + cols, at % cols > 0 ? at - 1 : -1, (at + 1) % cols > 0 ? at + 1 : -1]) {
        if (!left[next]) continue;
        left[next] = 0;
        patch.push(next);
      }
    }
    patches.push(patch);
  }
  return patches;
}

/** The ring just beyond a dark middle, or 0 if the middle is lit. */
function stopsEdge(levels: readonly number[], blurPx: number, noise: number): number {
  const steps = levels.slice(0, levels.length / 2);
  const lit = steps.findIndex((level) => level > Math.max(levels[0] / DARK_SHARE, LEAST_LIGHT * noise));
  if (lit < 0 || steps.slice(0, lit).some((level) => level < DARK_SHARE * levels[0] - noise)) return 0;
  let edge = lit;
  // A stop that is not round uncovers the rings gradually.
  while (levels[edge + blurPx] > 1.3 * levels[edge]) edge++;
  return edge;
}

/** The light that each ring would have without a shadow, and the ring at which a field aperture closes. */
function expectedLight(
  rings: readonly number[][],
  blurPx: number,
  noise: number,
  leastFieldPx: number,
): { light: number[]; fieldPx: number } {
  const upper = rings.map((ring) => (ring.length > 0 ? quantile(ring, 0.6) : 0));
  const first = stopsEdge(upper, blurPx, noise);
  // The glow only falls outward. What rises from it is a ring, or disks with gaps between them.
  let least = upper[first];
  const glow = upper.map((level, ring) => {
    if (ring > first) least = Math.min(least, level);
    return least;
  });
  const closing = glow.findIndex(
    (level, ring) =>
      ring > leastFieldPx &&
      level > LEAST_LIGHT * noise &&
      ring + 2 * blurPx < upper.length &&
      upper.slice(ring + 2 * blurPx).every((beyond) => beyond < ABRUPT_SHARE * level),
  );
  const fieldPx = closing < 0 ? Infinity : closing;
  const light = glow.map((level, ring) =>
    ring > fieldPx ? glow[fieldPx] : Math.max(level, rings[ring].length > 0 ? quantile(rings[ring], 0.25) : 0),
  );
  return { light, fieldPx };
}

/**
 * The pattern's darkest level is 0, and its glow is round about `centre`. That outline's radius is the disks', whose
 * own rim is no field aperture. Undefined if nothing casts a shadow.
 */
export function shadowOf(pattern: Pattern, centre: Outline): Uint8Array | undefined {
  const { values, shape } = pattern;
  const [rows, cols] = shape;
  const dim = quantile(smoothed(pattern, 5), 0.3);
  let sidePx = 1;
  while (sidePx < WIDEST_WINDOW_PX && (2 * LEAST_LIGHT * pattern.noiseAt(0)) / sidePx > dim) sidePx += 2;
  const levels = sidePx > 1 ? smoothed(pattern, sidePx) : values;
  const noise = pattern.noiseAt(0) / sidePx;
  const blurPx = Math.ceil(sidePx / 2 + Math.max(1, Math.min(rows, cols) / 128));

  const ringOf = Int32Array.from(values, (_, at) =>
    Math.round(roundLength(centre, Math.floor(at / cols) - centre.row, (at % cols) - centre.col)),
  );
  const rings = Array.from({ length: ringOf.reduce((a, b) => Math.max(a, b)) + 1 }, (): number[] => []);
  for (let at = 0; at < levels.length; at++) rings[ringOf[at]].push(levels[at]);
  if (rings[0].length === 0) rings[0] = rings[1] ?? [];
  const leastFieldPx = Math.max(2 * centre.radiusPx, Math.min(rows, cols) / 4);
  const { light, fieldPx } = expectedLight(rings, blurPx, noise, leastFieldPx);
  const dark = Uint8Array.from(levels, (level, at) =>
    Number(light[ringOf[at]] > LEAST_LIGHT * noise && level < DARK_SHARE * light[ringOf[at]]),
  );

  const endsAbruptly = (patch: readonly number[]): boolean => {
    const returns = patch.flatMap((at) =>
      [-1, 1, -cols, cols].flatMap((step) => {
        const [inside, beyond] = [at - (blurPx - 1) * step, at + blurPx * step];
        const wraps = Math.abs(step) === 1 && Math.floor(inside / cols) !== Math.floor(beyond / cols);
        const rise = (levels[beyond] - levels[inside]) / light[ringOf[at]];
        return dark[at + step] || wraps || Number.isNaN(rise) ? [] : [rise];
      }),
    );
    return returns.length > 0 && median(returns) > ABRUPT_SHARE;
  };
  const shadow = new Uint8Array(values.length);
  for (const patch of patchesOf(dark, cols)) {
    if (patch.length < Math.max(12, LEAST_AREA * values.length) || !endsAbruptly(patch)) continue;
    const isStop = patch.some((at) => ringOf[at] < leastFieldPx / 2);
    // The gaps between disks are dark and abrupt too, but the glow fills them.
    if (
      quantile(
        Float64Array.from(patch, (at) => levels[at]),
        0.2,
      ) >
      DARK_SHARE * dim + 2 * noise
    )
      continue;
    for (const at of patch) shadow[at] = isStop && ringOf[at] <= fieldPx ? SHADOW.stop : SHADOW.outside;
  }
  return shadow.some(Boolean) ? shadow : undefined;
}
