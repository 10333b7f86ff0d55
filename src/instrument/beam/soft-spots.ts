// Spots too soft, streaked or faint to show a rim: patches that stand over their surroundings on every side.
import type { Pair } from "../../core/geometry.ts";
import { median, sum } from "../../core/maths.ts";
import type { Disks } from "./all-disks.ts";
import { type Pattern, smoothed, valueAt } from "./pattern.ts";
import { spotAt } from "./spot.ts";
import type { Spot } from "./votes.ts";

const SIDES_PX = [3, 5, 9];
/** In standard deviations, over the brightest side. */
const SIGNIFICANT = 4;
/** Of the level there. A camera's gain may be unknown, and its noise then greater than it seems. */
const LEAST_CONTRAST = 0.15;
/** Three pairs. */
const LEAST_SPOTS = 6;
/** They have no edges to account for. This share has them trusted, while rings are still looked for. */
const EXPLAINED = 0.3;

function spotsOf(pattern: Pattern, sidePx: number, blind: Uint8Array | undefined): Spot[] {
  const { shape } = pattern;
  const cols = shape[1];
  const levels = smoothed(pattern, sidePx);
  const steps = [-cols - 1, -cols, -cols + 1, -1, 1, cols - 1, cols, cols + 1];
  const spots: Spot[] = [];
  for (let at = 0; at < levels.length; at++) {
    const level = levels[at];
    if (!steps.every((step) => (step < 0 ? level > levels[at + step] : level >= levels[at + step]))) continue;
    const [row, col] = [Math.floor(at / cols), at % cols];
    const around = Array.from({ length: 12 }, (_, turn): Pair => {
      const angle = (turn * Math.PI) / 6;
      return [row + (sidePx + 1) * Math.cos(angle), col + (sidePx + 1) * Math.sin(angle)];
    });
    if (blind?.[at] || around.some(([r, c]) => blind?.[Math.round(r) * cols + Math.round(c)])) continue;
    const height = level - Math.max(...around.map((point) => valueAt(levels, shape, ...point)));
    const noise = pattern.noiseAt(level) / sidePx;
    if (!(height > SIGNIFICANT * noise && height > LEAST_CONTRAST * level)) continue;
    const shift = (step: number): number =>
      (levels[at + step] - levels[at - step]) / (2 * (2 * level - levels[at + step] - levels[at - step]));
    if (spots.every(({ point }) => Math.hypot(point[0] - row, point[1] - col) > sidePx))
      spots.push({ point: [row + shift(cols), col + shift(1)], complete: 1, weight: Math.sqrt(height / noise) });
  }
  return spots.sort((a, b) => b.weight - a.weight);
}

export function findSoftSpots(pattern: Pattern, blind?: Uint8Array): Disks | undefined {
  const [{ spots, sidePx }] = SIDES_PX.map((sidePx) => {
    const spots = spotsOf(pattern, sidePx, blind);
    return { spots, sidePx, weight: sum(spots.map(({ weight }) => weight)) };
  }).sort((a, b) => b.weight - a.weight);
  const sized = spots
    .slice(0, 2 * LEAST_SPOTS)
    .flatMap(({ point: [row, col] }) => spotAt(pattern, { row, col, radiusPx: sidePx / 2, u: 0, v: 0 }) ?? []);
  if (sized.length < LEAST_SPOTS) return undefined;
  const radiusPx = median(sized.map((spot) => spot.radiusPx));
  const model = sized.reduce((a, b) => (Math.abs(b.radiusPx - radiusPx) < Math.abs(a.radiusPx - radiusPx) ? b : a));
  return { model, edges: [], spots, loneRing: false, explained: EXPLAINED };
}
