// What a camera does to a pattern beyond stretching it: the keystone of one that looks at the screen from the side,
// and the projector's barrel.
import type { Pair } from "../../../core/geometry.ts";
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { sum } from "../../../core/maths.ts";

/** A spot at (y, x), in round pixels from the direct beam, belongs 1 + a y + b x + c (y² + x²) times as far out. */
export type Warp = readonly [perY: number, perX: number, perSquare: number];

export const NO_WARP: Warp = [0, 0, 0];

/** A warp is applied if it takes away this share of the misfit, on spots that it was not fitted to. */
const LEAST_GAIN = 0.05;
const LEAST_SPOTS = 40;
/** In 1/Å. */
const SQUARE = 0.17;

export function factorAt([perY, perX, perSquare]: Warp, y: number, x: number): number {
  return 1 + perY * y + perX * x + perSquare * (y * y + x * x);
}

/** Where the camera shows a spot that belongs at `place`. */
export function warped(warp: Warp, [y, x]: Pair): Pair {
  let factor = 1;
  for (let round = 0; round < 6; round++) factor = factorAt(warp, y / factor, x / factor);
  return [y / factor, x / factor];
}

/** A spot in round pixels, and its reflection in 1/Å. */
interface Indexed {
  readonly spot: Readonly<Record<"x" | "y" | "errorPx", number>>;
  readonly g: readonly number[];
}

interface Miss {
  /** How the radius changes with the scale and the two stretches, and then with each part of the warp. */
  readonly terms: readonly number[];
  readonly missPx: number;
  readonly errorPx: number;
}

const misfitOf = ({ terms, missPx, errorPx }: Miss, fit: readonly number[]): number =>
  ((missPx - sum(fit.map((value, i) => value * terms[i]))) / errorPx) ** 2;

function fitted(misses: readonly Miss[], unknowns: number): number[] {
  let fit = new Array(unknowns).fill(0);
  for (let round = 0; round < 3; round++) {
    const squares = new LeastSquares(unknowns);
    for (const miss of misses)
      squares.add(miss.terms.slice(0, unknowns), miss.missPx, 1 / (miss.errorPx ** 2 * (4 + misfitOf(miss, fit))));
    fit = squares.solve() ?? fit;
  }
  return fit;
}

/** `indexed` were taken through `warp` already, and the new one replaces it. */
export function refinedWarp(warp: Warp, indexed: readonly Indexed[], pixel: number): Warp {
  if (indexed.length < LEAST_SPOTS) return warp;
  const misses = indexed.map(({ spot, g }): Miss => {
    const [y, x] = warped(warp, [spot.y, spot.x]);
    const radius = Math.hypot(y, x);
    return {
      terms: [radius, (y * y - x * x) / radius, (2 * x * y) / radius, radius * y, radius * x, radius ** 3],
      missPx: Math.hypot(g[0], g[1]) / pixel - radius,
      errorPx: spot.errorPx,
    };
  });
  // The squares of a chessboard, so that the halves hardly share a reflection.
  const sideOf = ({ g }: Indexed): number => (Math.round(g[0] / SQUARE) + Math.round(g[1] / SQUARE)) & 1;
  const halves = [0, 1].map((side) => misses.filter((_, i) => sideOf(indexed[i]) === side));
  const leftOver = (unknowns: number): number =>
    sum(
      halves.flatMap((half, side) => {
        const fit = fitted(halves[1 - side], unknowns);
        return half.map((miss) => Math.log1p(misfitOf(miss, fit) / 4));
      }),
    );
  const [plain, keystone, barrel] = [3, 5, 6].map(leftOver);
  const unknowns =
    barrel < (1 - LEAST_GAIN) * Math.min(plain, keystone) ? 6 : keystone < (1 - LEAST_GAIN) * plain ? 5 : 3;
  const [perY = 0, perX = 0, perSquare = 0] = fitted(misses, unknowns).slice(3);
  return [perY, perX, perSquare];
}
