// Where a slab's descent begins, and which of its unknowns may change.
import { area } from "../../../core/geometry.ts";
import { dot, sum } from "../../../core/maths.ts";
import { onGrid } from "../solve/layout.ts";
import type { Known } from "../start/lattice.ts";
import { idealOpening } from "../start/probe.ts";
import type { Patch } from "./patch.ts";
import { AT, MOST_MODES, TERMS } from "./unknowns.ts";

/** A mode or an amplitude that starts at 0 has no slope. */
export const FAINT = { mode: 0.2, rim: 0.03 };

/** To be put at the peaks of some detail. */
export interface Columns {
  readonly detail: Known;
  readonly height: number;
  readonly isBlunt?: boolean;
}

export function firstPoint(patch: Patch): Float64Array {
  const { layout, model, detector } = patch.problem;
  const { support } = patch.optics;
  const point = new Float64Array(AT.amplitudes + support.length + layout.side ** 2 + area(patch.objectShape));
  const opening = idealOpening(layout);
  const level = Math.sqrt((detector.dose - sum(detector.background?.pattern ?? [])) / dot(opening, opening));
  for (const [i, index] of support.entries()) point[AT.amplitudes + i] = level * Math.max(FAINT.rim, opening[index]);
  for (let mode = 0; mode < MOST_MODES; mode++) point[AT.shapes + mode * (2 * TERMS + 1)] = mode ? FAINT.mode : 1;
  patch.backgroundIn(point).set(onGrid(layout, model.detectorShape, detector.background?.pattern));
  return point;
}

/** What the user gave stays, and what the detector lacks is not looked for. */
export function freeUnknowns({ problem: { request, model, spread } }: Patch, isSheet: boolean): Float64Array {
  const free = new Float64Array(AT.amplitudes).fill(1);
  if (isSheet) free[AT.thickness] = 0;
  if (isSheet || "tiltRow" in request.given) free.fill(0, AT.lean, AT.aberrations);
  if (request.fixedProbe) free.fill(0, AT.aberrations, AT.absorption).fill(0, AT.shapes);
  if (!model.blur) free[AT.blur] = 0;
  if (!spread.glowShare) free[AT.glow] = 0;
  if (request.fixedPositions) free.fill(0, AT.warp, AT.shapes);
  return free;
}
