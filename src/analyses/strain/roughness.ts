// Whether the maps are rougher than their errors allow. Shading that moves opposite disks in opposite ways reads as
// strain and leaves no residual, so a pattern's own fit cannot show it.
import { clamp, median } from "../../core/maths.ts";
import { deviationAboutZero } from "../../core/robust.ts";
import type { Fits } from "./grains.ts";

/** Disks that lie closer to their lattice than this are hardly shaded, and then the roughness is the specimen's. */
const SHADED_RESIDUAL_PX = 0.15;
/** Shading explains no more than this. */
const MOST_UNDERSTATED = 3;
/** The errors are right within the first share, and chance seldom adds more than the second over the root of the count. */
const BEYOND_CHANCE = { share: 0.3, perRoot: 3.5 };
const SAMPLED_POSITIONS = 2048;
const LEAST_PAIRS = 24;

/** The factor by which the errors of some maps must grow. `maps` has each with its `_error`. */
export function understatement(
  maps: Record<string, Float32Array>,
  { residualsPx, grains }: Fits,
  scanCols: number,
): { factor: number; isRough: boolean } {
  const stride = Math.ceil(grains.length / SAMPLED_POSITIONS);
  const normals = ["strain_rr", "strain_cc"].map((name) => ({ map: maps[name], errors: maps[`${name}_error`] }));
  const residuals: number[] = [];
  const deviates: number[][] = [[], []];
  for (let at = 0; at < grains.length; at += stride) {
    if (!(residualsPx[at] >= 0)) continue;
    residuals.push(residualsPx[at]);
    for (const next of (at + 1) % scanCols > 0 ? [at + 1, at + scanCols] : [at + scanCols]) {
      if (grains[next] !== grains[at] || !(residualsPx[next] >= 0)) continue;
      for (const { map, errors } of normals)
        deviates[Number(next === at + scanCols)].push((map[next] - map[at]) / Math.hypot(errors[next], errors[at]));
    }
  }
  const ways = deviates.filter(({ length }) => length >= LEAST_PAIRS);
  const excesses = ways.map(deviationAboutZero);
  if (excesses.length === 0 || median(residuals) < SHADED_RESIDUAL_PX) return { factor: 1, isRough: false };
  const { share, perRoot } = BEYOND_CHANCE;
  const isRough = ways.some(({ length }, way) => excesses[way] > 1 + Math.max(share, perRoot / Math.sqrt(length)));
  // Thin layers make a map rough across them but not along them, so only the smoother way raises the errors.
  return { factor: clamp(Math.min(...excesses), 1, MOST_UNDERSTATED), isRough };
}
