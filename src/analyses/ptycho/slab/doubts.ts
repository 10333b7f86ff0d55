// The fit that a reconstruction starts from knows only thin specimens, so on a thick one its doubts say nothing of the
// result. What does is whether the slab and the whole scan, which share no object, came to the same sharp columns.
import type { Matrix } from "../../../core/linear-algebra.ts";
import { formatNumber, formatPercent } from "../../../core/text.ts";
import { isKnown } from "../../../instrument/detector/model.ts";
import { depthResolutionNm } from "../finish/depth.ts";
import type { Images } from "../finish/finish.ts";
import type { Verdict } from "../finish/judge.ts";
import type { Problem } from "../solve/problem.ts";
import { HEAVY_COLUMN, peakOf } from "../start/columns.ts";
import type { Start } from "../start/start.ts";

/** Right slabs of crystals have a skewness of 2 to 4.5. Those that are stuck, or on the wrong branch, have under 1.6. */
export const SHARP_COLUMNS = 1.8;
/** A wide source can blunt a light crystal's columns nearly to this. A glass has about half. */
const FAINT_COLUMNS = 1.2;
/** In radians. Lower columns do not stick, and at a low dose the filter against noise blunts them. */
const STICKING_PEAK = 2 * Math.PI;
const LEAST_SHARE = { slab: 0.7, result: 0.85 };
/** Of the slab's skewness and of its peak. A result with less has columns that are stuck as rings. */
const LEAST_OF_SLAB = 0.7;
/** Free slices can do all that a slab can, so they should explain nearly as much, or more. */
const OF_SLAB_SHARE = 0.9;
/** A scan is never this far out, but a wrong model stretches it to make up for something else. */
export const MOST_DISTORTION = 0.08;
/** A thickness that was given is contradicted if it is off by this share, and by half the depth resolution. */
const MOST_THICKNESS_ERROR = 0.3;
/** Of shear and aspect together. Where a blur hides the disks' edges, what upsets a slab's shape upsets the whole scan's a third as much. */
const SHAPE = { blurPx: 1, mostChange: 0.015 };

const TOO_STRONG =
  "The specimen is too thick or heavy for one slice, so columns can come out as rings, and the phase too weak.";
const NOT_FOUND =
  "The specimen scatters strongly, and no thickness and probe were found that give it sharp columns, so the phase may be wrong. Give --aberrations and --rotation from a thin area, and --thickness if you know it.";
const NO_COLUMNS =
  "The specimen shows depth, but no sharp columns that run through it. So the thickness that was found may be far too small, and fine detail may be wrong. Give --thickness if you know it.";
const UNKNOWN_BLUR =
  "The camera's blur could not be measured, so it is only guessed from the patterns. In a specimen this strong, that can weaken the phase and distort the scan. Give --dark, --gain and --units-per-electron, or include a thin area in the scan.";
const WORSE_THAN_SLAB =
  "The whole scan is explained less well than the part that gave the thickness, so some columns may be wrong. Leave out any --iterations. If the specimen varies, give a --region in which it does not.";
const STUCK =
  "The columns came out blunter than they did on the part of the scan that gave the thickness, so some may be rings, and the phase too weak. If the thickness varies, give a --region in which it does not.";

export function strainOf([a, b, c, d]: Matrix): number {
  return Math.max(Math.abs(a - 1), Math.abs(d - 1), Math.abs(b + c));
}

export function overstretched(distortion: Matrix): string {
  return `The scan would have to be stretched or sheared by ${Math.round(100 * strainOf(distortion))}% to fit the patterns, so no thickness was found, and the phase may be wrong. Check --step, --semiangle and --voltage. If they are right, the specimen scatters too strongly.`;
}

/** `warp` is how the whole scan changed the shape that the slab gave it. */
export function doubtsOfShape({ spread }: Pick<Start, "spread">, [a, b, c, d]: Matrix = [0, 0, 0, 0]): string[] {
  const change = Math.hypot(a - d, b + c);
  if (!spread || spread.blurPx < SHAPE.blurPx || change < SHAPE.mostChange) return [];
  return [
    `The whole scan and the part that gave the thickness differ by ${formatPercent(change)} on the scan's shear and aspect, so some of that may be left in the image. Give --fixed-positions if you trust the scan.`,
  ];
}

export function hasSharpColumns({ sounding }: Start): boolean {
  return sounding !== undefined && sounding.skewness > SHARP_COLUMNS && sounding.explainedShare > LEAST_SHARE.slab;
}

/** In place of the start's own. `hasStrongContrast` says whether the disk varies more than a weak specimen's can. */
export function doubtsOfStart(
  start: Start,
  verdict: Verdict & { readonly hasStrongContrast: boolean },
  { phase }: Images,
  { field, request, model, detector }: Problem,
): readonly string[] {
  const { sounding, doubts } = start;
  if (model.slices === 1) {
    const remedy = request.slices === 1 ? "Leave out --slices." : "No thickness was found, so give --thickness.";
    return verdict.hasStrongContrast ? [`${TOO_STRONG} ${remedy}`, ...doubts] : doubts;
  }
  if (!sounding) return doubts;
  if (!verdict.hasStrongContrast && sounding.peakRad <= HEAVY_COLUMN) {
    const isGuess = !("depth" in request.given) && !hasSharpColumns(start);
    const isGlass = sounding.skewness < FAINT_COLUMNS || verdict.explainedShare < LEAST_SHARE.result;
    return isGuess && isGlass ? [NO_COLUMNS, ...doubts] : doubts;
  }
  if (!hasSharpColumns(start)) {
    // A specimen that changes with depth fits no slab. But it needs none, if its thickness was given.
    const isRightAnyway = doubts.length === 0 && "depth" in request.given && verdict.skewness > SHARP_COLUMNS;
    return isRightAnyway ? [] : [NOT_FOUND];
  }

  if (detector.noise.error > 0 && !isKnown(field.detector.blurPx)) return [UNKNOWN_BLUR];
  const { depth = sounding.thicknessNm } = request.given;
  const tolerableNm = Math.max(MOST_THICKNESS_ERROR * sounding.thicknessNm, depthResolutionNm(field.aperture) / 2);
  if (Math.abs(depth - sounding.thicknessNm) > tolerableNm)
    return [
      `The data fits a thickness of ${formatNumber(sounding.thicknessNm, 2)} nm, not the ${formatNumber(depth)} nm that was given. Check --thickness, or leave it out.`,
    ];
  const isBlunter =
    verdict.skewness < LEAST_OF_SLAB * sounding.skewness || peakOf(phase.data) < LEAST_OF_SLAB * sounding.peakRad;
  if (isBlunter && sounding.peakRad > STICKING_PEAK) return [STUCK];
  if (verdict.explainedShare < OF_SLAB_SHARE * sounding.explainedShare) return [WORSE_THAN_SLAB];
  return verdict.explainedShare > LEAST_SHARE.result ? [] : doubts;
}
