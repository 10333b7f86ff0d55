// A particle is a lens: it deflects the disk to and fro over the scan, rim and all, just as descan does. But it also
// scatters, and the root of the share that it scatters is the roughness of its phase.

import type { Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import type { DarkFields } from "../dpc/polarity.ts";

const PARTS_ACROSS = 3;
/** The mean phase of atoms is up to this many times the roughness that the dark field shows. */
const MEAN_OVER_ROUGHNESS = 3;
/** A larger wander would do harm if it were descan after all. */
const MOST_PX = 0.4;

/** The wander that the specimen may cause, in pixels. `step` is in angstroms, and a `pixel` in their inverse. */
export function specimenWanderPx(
  [near, far]: DarkFields,
  totals: Float64Array,
  [rows, cols]: Pair,
  step: Pair,
  pixel: number,
): number {
  const [scattered, all] = [0, 1].map(() => new Float64Array(PARTS_ACROSS ** 2));
  for (let at = 0; at < totals.length; at++) {
    if (!(totals[at] > 0 && Number.isFinite(near[at] + far[at]))) continue;
    const down = Math.floor((PARTS_ACROSS * Math.floor(at / cols)) / rows);
    const part = PARTS_ACROSS * down + Math.floor((PARTS_ACROSS * (at % cols)) / cols);
    scattered[part] += near[at] + far[at];
    all[part] += totals[at];
  }
  const shares = scattered.map((own, part) => own / all[part]).filter(Number.isFinite);
  const phase = MEAN_OVER_ROUGHNESS * Math.sqrt(Math.max(...shares) - Math.min(...shares));
  // That of a bowl whose corners lie this phase from its middle.
  const wanderPx = (4 * phase) / (Math.PI * pixel * Math.hypot(rows * step[0], cols * step[1]));
  return clamp(wanderPx, 0, MOST_PX) || 0;
}
