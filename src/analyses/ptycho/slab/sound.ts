// Sounds the specimen before the whole scan is reconstructed: its thickness and tilt, the probe's modes and the scan's
// true shape, from slabs that are fitted to a small part of the scan. Free slices could not tell the thickness, as
// those that are not needed stay empty. A slab's can, and it has few enough unknowns to be found from a poor start.
import type { Control } from "../../../core/control.ts";
import { area, wrapDegrees } from "../../../core/geometry.ts";
import { apply, multiply } from "../../../core/linear-algebra.ts";
import { ABERRATION_KINDS } from "../../../core/optics/aberrations.ts";
import { orientationMatrix } from "../../../core/optics/shifts.ts";
import { PEAKED } from "../../../instrument/probe/branch.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import { slicesFor } from "../finish/depth.ts";
import type { Counts } from "../measured/counts.ts";
import { USUAL_SPREAD } from "../measured/response.ts";
import type { Request } from "../request.ts";
import type { Configuration, Problem } from "../solve/problem.ts";
import { HEAVY_COLUMN } from "../start/columns.ts";
import type { Start } from "../start/start.ts";
import { MOST_DISTORTION, overstretched, strainOf } from "./doubts.ts";
import { choosePatch, extentFor, Patch } from "./patch.ts";
import { asDetermined, errorsOf } from "./precision.ts";
import { SURELY_THICK, searchSlabs } from "./search.ts";
import { SHEET, type Slab, SlabTrial, STEPS_ALONE } from "./trial.ts";

const USUAL_STEPS = 40;
/** A slab that explains less says nothing of the specimen. */
const LEAST_SHARE = 0.4;
/** A mode with less of the intensity is left out. */
const LEAST_MODE_SHARE = 0.04;
/** A thin, light slab shows its tilt only faintly, but is cheap to fit. So it is fitted again, to more patterns. */
const AGAIN = { mostPeak: 4, patterns: 400, steps: 32, tolerance: 0.0001 };

/** Turns the frame so that the scan's rows run along its own, and the distortion is a step down, a shear and a step across. */
function squaredUp(slab: Slab): Slab {
  const { setting, distortion } = slab;
  const angle = Math.atan2(-distortion[1], distortion[3]);
  const back = orientationMatrix((-180 * angle) / Math.PI, false);
  const values: Record<string, number | undefined> = { ...setting.values };
  [values.tiltRow, values.tiltCol] = apply(back, [values.tiltRow ?? 0, values.tiltCol ?? 0]);
  values.rotation = wrapDegrees((values.rotation ?? 0) - (180 * angle) / Math.PI);
  for (const kind of ABERRATION_KINDS)
    if (kind.angle && values[kind.size]) values[kind.angle] = (values[kind.angle] ?? 0) - angle;
  return { ...slab, setting: { ...setting, values }, distortion: multiply(back, distortion) };
}

function modesIn({ modeShares }: Slab): number {
  return modeShares.filter((share) => share > LEAST_MODE_SHARE).length;
}

/** A slab would then have nothing to find. */
export function isAllGiven({ slices, modes, fixedPositions, given }: Request): boolean {
  const isSheet = slices === 1 && modes === 1;
  return isSheet || Boolean(fixedPositions && modes && given.depth && given.tiltRow !== undefined);
}

/** Returns the start as it is if the patterns are too faint for a slab, or none fits them. */
export async function sound(
  start: Start,
  pose: (configuration: Configuration) => Problem,
  readCounts: (positions: Int32Array) => Promise<Counts>,
  { signal, advance }: Control,
): Promise<Start> {
  let steps = 0;
  // How many steps it will take is not known.
  const control = { signal, advance: () => advance?.(-Math.expm1(-++steps / USUAL_STEPS)) };
  const problem = pose(start);
  const { request, field, detector } = problem;
  const { depth, tiltRow, tiltCol, rotation } = request.given;
  const extent = extentFor(problem);
  if (!extent) return start;
  using held = new DisposableStack();
  const counts = held.use(await readCounts(choosePatch(problem, extent)));
  const spreads = field.detector.kind === "unknown" ? [undefined, USUAL_SPREAD] : [undefined];
  const patches = [start.setting, ...start.rivals].flatMap((setting) =>
    spreads.map((spread) => held.use(new Patch(pose({ ...start, setting, spread }), counts))),
  );
  const { best, sign, trials } = await searchSlabs(patches, start, control);
  const explainedShare = await best.explainedShare();
  if (explainedShare < LEAST_SHARE) return start;

  const found = best.slab(sign);
  if (strainOf(found.distortion) > MOST_DISTORTION)
    return { ...start, doubts: [...start.doubts, overstretched(found.distortion)] };
  const thickness = Math.abs(best.thickness);
  const times = Math.min(AGAIN.patterns, area(field.view.scanShape) / 2) / extent.patterns;
  const more = times > 1.5 ? extentFor(problem, times) : undefined;
  const isAgain = more !== undefined && thickness > SHEET && thickness < SURELY_THICK && found.peak < AGAIN.mostPeak;
  let last = best;
  if (isAgain) {
    const wide = held.use(new Patch(best.patch.problem, held.use(await readCounts(choosePatch(problem, more)))));
    const modes = request.modes || modesIn(found) > 1 ? best.outset.modes : 1;
    last = await new SlabTrial(wide, { thickness: best.thickness, modes, earlier: best }, control).advance(STEPS_ALONE);
    last.loosen();
    await last.advance(AGAIN.steps, AGAIN.tolerance);
  }

  const errors = errorsOf(last);
  const mayTurn = rotation === undefined && !request.fixedProbe;
  const slab = asDetermined(mayTurn ? squaredUp(last.slab(sign)) : last.slab(sign), errors);
  const { side, subpixels } = last.patch.problem.layout;
  const radian = radianNm(field.aperture, 1);
  const thicknessNm = radian * Math.abs(last.thickness);
  const isSheet = !request.slices && !depth && thicknessNm < radian * SHEET;
  const values = {
    ...slab.setting.values,
    ...(isSheet && { depth: 0, tiltRow: 0, tiltCol: 0 }),
    ...(depth !== undefined && { depth }),
    ...(tiltRow !== undefined && { tiltRow, tiltCol }),
  };
  return {
    ...start,
    setting: { ...slab.setting, values },
    slices: request.slices ?? slicesFor(values.depth ?? 0, field.aperture, slab.peak),
    modes: request.modes ?? modesIn(slab),
    distortion: slab.distortion,
    isDistortionSettled: isAgain,
    spread: slab.spread,
    peak: slab.peak,
    cell:
      slab.peak > HEAVY_COLUMN && slab.skewness >= PEAKED
        ? { positions: [...best.patch.positions], columns: best.columns(sign) }
        : undefined,
    probe: request.fixedProbe ? undefined : { modes: slab.probe, side, subpixels },
    rivals: [],
    branchInDoubt: start.branchInDoubt && slab.skewness < PEAKED,
    sounding: {
      patterns: last.patch.positions.length,
      explainedShare,
      thicknessNm,
      errors,
      skewness: slab.skewness,
      peakRad: slab.peak,
      trials: trials.map((trial) => ({
        fromNm: radian * Math.abs(trial.outset.thickness),
        thicknessNm: radian * Math.abs(trial.thickness),
        loss: trial.loss / (counts.positions.length * detector.dose),
      })),
    },
  };
}
