// From two images to both of their drifts: a start at each blur, followed outward from the middle, and the best refined.
import { type Control, pause } from "../../core/control.ts";
import type { Pair } from "../../core/geometry.ts";
import { type Comparison, compare, type Extent, worstMisfit } from "./compare.ts";
import { type Image, type Level, levelsOf } from "./images.ts";
import { FEW_PRIORS, PRIORS, priorsNear } from "./prior.ts";
import { type Step, stepOf } from "./refine.ts";
import { type Raster, Scan, type Scans } from "./scan.ts";
import { type Band, otherShifts, PATCH_SIDE, repeats, steadyStart } from "./starts.ts";

const WHOLE = Number.POSITIVE_INFINITY;
const ROUGH: Extent = { reachPx: WHOLE, mostSamples: 5000 };
const FAIR: Extent = { reachPx: WHOLE, mostSamples: 20_000 };
const FINE: Extent = { reachPx: WHOLE, mostSamples: 150_000 };
const GROWTH = 1.4;
/** A step this small ends a refinement, and one this small a rough one. */
const SETTLED_PX = 0.01;
const NEAR_PX = 0.1;
/** Images that are this alike, and in no band of rows half as alike, need no other start. */
const CONVINCING_MISFIT = 0.1;
/** What a glance, with its few samples and unfinished steps, may add to a misfit. */
const NEAR_MISFIT = { times: 1.3, plus: 0.005 };
/** Beside a start that convinced, one whose patch correlates by less than this share as much has no chance. */
const RIVAL_SHARE = 0.7;
const LEAST_OVERLAP = 0.2;
/** No level is so blurred that the image is fewer blurs across. */
const LEAST_BLURS = 20;

interface Fit {
  readonly scans: Scans;
  readonly step?: Step;
  /** From before the last step. */
  readonly comparison: Comparison;
}

type Begun = Omit<Fit, "comparison">;

export interface Estimate {
  readonly scans: Scans;
  /** Which of the second image's rasters fits best. */
  readonly chosen: number;
  readonly correlation: number;
  readonly errorPx: number;
  /** Whether another raster, or another shift, fits as well. */
  readonly rivalRaster: boolean;
  readonly rivalShift: boolean;
}

async function refined(start: Begun, level: Level, extent: Extent, rounds: number, control: Control): Promise<Fit> {
  let { scans } = start;
  const all = extent === FINE ? PRIORS : FEW_PRIORS;
  let priors = start.step && extent !== FINE ? priorsNear(start.step.prior, all) : all;
  for (let round = 1; ; round++) {
    await pause(control);
    const comparison = compare(scans, level, extent);
    const step = stepOf(scans, comparison, priors);
    scans = step?.scans ?? scans;
    const settledPx = (extent.mostSamples > ROUGH.mostSamples ? SETTLED_PX : NEAR_PX) * level.blurPx;
    if (!step || round === rounds || step.movedPx < settledPx) return { scans, step, comparison };
    priors = priorsNear(step.prior, all);
  }
}

/** A lattice stays in step only if each widening of the field moves it by a small part of its period. */
async function followed(start: Begun, levels: readonly Level[], index: number, control: Control): Promise<Fit> {
  const level = levels[index];
  let fit = start;
  const [longer, shorter] = [Math.max, Math.min].map((pick) => pick(...start.scans[0].raster.shape));
  const firstReachPx = Math.min(PATCH_SIDE * level.blurPx, 0.7 * shorter) / 2;
  for (let reachPx = firstReachPx; reachPx < longer / 2; reachPx *= GROWTH)
    fit = await refined(fit, level, { ...ROUGH, reachPx }, 3, control);
  for (const finer of levels.slice(1, index + 1).reverse()) fit = await refined(fit, finer, ROUGH, 3, control);
  return refined(fit, levels[0], ROUGH, 5, control);
}

function bandOf(levels: readonly Level[], index: number): Band {
  return [levels[index], levels[index + 2]];
}

const misfitOf = ({ comparison }: Fit): number => (comparison.overlap < LEAST_OVERLAP ? 1 : comparison.misfit);
const byMisfit = (a: Fit, b: Fit): number => misfitOf(a) - misfitOf(b);

/** Whether noise, or the error of interpolating, could make up the difference. */
function isAsGood(fit: Fit, best: Fit): boolean {
  const { samples, spacingPx } = best.comparison;
  const independentSamples = samples * Math.min(1, spacingPx ** 2 / 10);
  return misfitOf(fit) <= misfitOf(best) * (1 + 4 * Math.sqrt(2 / independentSamples)) + 1e-3;
}

function shiftBetween({ scans }: Fit): Pair {
  const [from, to] = scans.map((scan) => scan.offsetAt((scan.raster.shape[0] - 1) / 2));
  return [to[0] - from[0], to[1] - from[1]];
}

const isConvincing = (fit: Fit): boolean =>
  misfitOf(fit) < CONVINCING_MISFIT && worstMisfit(fit.scans, fit.comparison) < 2 * CONVINCING_MISFIT;

/**
 * For each raster that has a chance, its best fit. Starts are tried at ever more blur, until one convinces. A lattice
 * can convince when it is turned the wrong way, so there each raster is followed until it does.
 */
async function leadersOf(
  stills: readonly Scans[],
  levels: readonly Level[],
  isLattice: boolean,
  control: Control,
): Promise<Fit[]> {
  const leaders = new Map<Raster, Fit>();
  const starts = levels.length - 2;
  let open = stills;
  for (let index = 0; index < starts; index++) {
    const tries = open.map((still) => steadyStart(still, bandOf(levels, index))).sort((a, b) => b.score - a.score);
    let leastScore = 0;
    for (const start of tries) {
      if (start.score < leastScore) continue;
      const fit = await followed(start, levels, index, control);
      const { raster } = start.scans[1];
      leaders.set(raster, [fit, leaders.get(raster) ?? fit].sort(byMisfit)[0]);
      if (!isConvincing(fit)) continue;
      open = isLattice ? open.filter(([, second]) => second.raster !== raster) : [];
      if (!isLattice) leastScore = RIVAL_SHARE * start.score;
    }
    control.advance?.((0.7 * (index + 1)) / starts);
  }
  return [...leaders.values()];
}

/** The fit at its own shift, and at others that come near it. */
async function atEachShift(fit: Fit, levels: readonly Level[], isLattice: boolean, control: Control): Promise<Fit[]> {
  const own = await refined(fit, levels[0], FAIR, 4, control);
  const fits = [own];
  if (isConvincing(own) && !isLattice) return fits;
  for (const scans of otherShifts(own.scans, bandOf(levels, 0), 3)) {
    const glance = await refined({ ...own, scans }, levels[0], ROUGH, 2, control);
    const isNear = misfitOf(glance) < NEAR_MISFIT.times * Math.min(...fits.map(misfitOf)) + NEAR_MISFIT.plus;
    if (isNear) fits.push(await refined(glance, levels[0], FAIR, 2, control));
  }
  return fits;
}

/** Of the fits that are as good as any, the one of least shift; and the others, unless they compare far less of the field. */
function choose(fits: readonly Fit[]): { chosen: Fit; rivals: Fit[] } {
  const [best] = fits.toSorted(byMisfit);
  const distanceOf = (fit: Fit): number => Math.hypot(...shiftBetween(fit));
  const [chosen, ...others] = fits
    .filter((fit) => fit === best || isAsGood(fit, best))
    .sort((a, b) => distanceOf(a) - distanceOf(b));
  return { chosen, rivals: others.filter(({ comparison }) => comparison.overlap > 0.7 * chosen.comparison.overlap) };
}

/** `rasters` are the ways in which the second image may lie. Undefined if the images share no detail. */
export async function estimateDrift(
  images: readonly [Image, Image],
  firstRaster: Raster,
  rasters: readonly Raster[],
  control: Control,
): Promise<Estimate | undefined> {
  const shortest = Math.min(...images.flatMap(({ shape }) => shape));
  const starts = 1 + Math.max(0, Math.floor(Math.log2(shortest / LEAST_BLURS)));
  const levels = await levelsOf(images, starts + 2, control);
  const stills = rasters.map((raster): Scans => [new Scan(firstRaster), new Scan(raster)]);
  const isLattice = levels.slice(2).some((_, index) => repeats(stills[0][0], bandOf(levels, index)));
  const leaders = await leadersOf(stills, levels, isLattice, control);
  const leastMisfit = Math.min(...leaders.map(misfitOf));
  const finalists: Fit[] = [];
  for (const leader of leaders.filter(
    (fit) => misfitOf(fit) === leastMisfit || 1 - misfitOf(fit) > (1 - leastMisfit) / 2,
  ))
    finalists.push(...(await atEachShift(leader, levels, isLattice, control)));
  const { chosen, rivals } = choose(finalists);
  const { scans, step, comparison } = await refined(chosen, levels[0], FINE, 12, control);
  if (!step || comparison.overlap < LEAST_OVERLAP) return undefined;
  const [down, across] = shiftBetween(chosen);
  const liesAlike = (fit: Fit): boolean => fit.scans[1].raster === scans[1].raster;
  return {
    scans,
    chosen: rasters.indexOf(scans[1].raster),
    correlation: 1 - comparison.misfit,
    errorPx: step.errorPx(),
    rivalRaster: !rivals.every(liesAlike),
    rivalShift: rivals
      .filter(liesAlike)
      .map(shiftBetween)
      .some((shift) => Math.hypot(shift[0] - down, shift[1] - across) > 1),
  };
}
