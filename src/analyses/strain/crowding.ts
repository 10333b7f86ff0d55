// Disks that nearly touch hold each other's rims, and so follow a strain only in part. They stay on a lattice, so no
// residual shows it.
import { clamp } from "../../core/maths.ts";
import { blurPxOf } from "../disks/filters.ts";

/** Simulated disks that touch read about this share too little of a strain, at any radius. */
const LOST_SHARE = 0.11;
/** The gaps between rims, in widths of the blur by which a rim is placed, at which that is so and at which none is lost. */
const GAP_BLURS = { touching: 2, clear: 4.3 };

/** Adds what may be lost to the `_error` of each strain among `maps`. */
export function allowForCrowding(maps: Record<string, Float32Array>, spacingPx: number, radiusPx: number): void {
  const { touching, clear } = GAP_BLURS;
  const gap = (spacingPx - 2 * radiusPx) / blurPxOf(radiusPx, false);
  const share = LOST_SHARE * clamp((clear - gap) / (clear - touching), 0, 1);
  if (share === 0) return;
  for (const [name, strains] of Object.entries(maps)) {
    const errors = name.startsWith("strain_") && maps[`${name}_error`];
    if (!errors) continue;
    for (let at = 0; at < errors.length; at++) errors[at] = Math.sqrt(errors[at] ** 2 + (share * strains[at]) ** 2);
  }
}
