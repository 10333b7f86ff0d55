// How a detector that does not simply count answers to electrons: its pedestal, units, read noise and blur.
import { clamp, mean, sum } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import { findChipOffsets } from "../dark/chip-offsets.ts";
import { darkErrorOf, fixedPatternOf, fixedVarianceOf } from "../dark/fixed-pattern.ts";
import { type Estimate, type Floor, floorOf } from "../dark/floor.ts";
import { unrectify } from "../dark/rectified.ts";
import { findStripes } from "../dark/stripes.ts";
import { withoutLonePixels } from "../faults/lone-pixels.ts";
import { counterOf, isKnown, measured, type Quantity, type Response, UNKNOWN, unknown } from "../model.ts";
import { MOST_COARSE_NOISE, POISSON_TOLERANCE } from "../noise/evenness.ts";
import { type NoiseBound, noiseBoundOf } from "../noise/noise-bound.ts";
import { fitNoise, likeScintillator, type NoiseFit, type TileErrors } from "../noise/noise-fit.ts";
import { LEAST_FRAMES, noiseFramesOf } from "../noise/noise-frames.ts";
import { type NoiseTiles, noiseTiles } from "../noise/noise-tiles.ts";
import type { SoundSample } from "../sound-sample.ts";
import type { Levels } from "./levels.ts";
import { isNonlinear } from "./linearity.ts";
import { spreadByFloor } from "./single-electrons.ts";

/** A pixel that is clipped or zeroed more often than this shows too little of its noise. */
const MOST_CENSORED = 0.03;

/** What is left of the specimen is about this many times what can be seen of it. */
const LEFTOVER_FACTOR = 3;
/** A dark field of full contrast can vary this much more for each electron that a pixel holds. */
const WARY_CONTRAST = 0.25;
/** Times the floor. A third of such a level is signal, whose noise then shows. */
const WELL_ABOVE = 1.5;
/** The share of tiles that a fit must explain. */
const LEAST_EXPLAINED = 0.6;
/** Chance alone leaves about one tile in a hundred unexplained. */
const FULLY_EXPLAINED = 0.98;
/** Standard errors past which a value is called unknown: of the units as a share, and of the pedestal in electrons. */
const MOST_UNITS_ERROR = 0.15;
const MOST_PEDESTAL_ERROR = 0.1;
/** What the fit cannot know of itself: real blurs are not Gaussian. */
const LEAST_ERROR = 0.05;
/** In a few frames, fine detail that changes from one to the next passes for blurred noise. */
const ERROR_OF_FEW = 0.25;
/** A scintillator's light varies from one electron to the next, which adds about this to the variance (Swank, 1973). */
const EXCESS_NOISE = 0.2;
/** Where a scintillator's beam clips, its rim is all that is left to fit, and much of that is glow. */
const RIM_ERROR = 0.3;
/** Charge spreads no further in a direct detector. */
const MOST_DIRECT_BLUR_PX = 0.6;
/** A fit with this many times the noise that the frames' sums allow has seen only the specimen. */
const MOST_OVERSHOOT = 3;
/** In electrons. A fit that gives a scintillator less read noise, and is this unsure, has seen only the specimen too. */
const LEAST_SCINTILLATOR_NOISE = 0.05;
/** In electrons. */
const QUIET_FLOOR = 0.05;
const GUESSED_ERROR = 0.4;
/** In standard errors. A few spikes give less. */
const PLAIN_MOMENT = 6;
/** Under this, a blur cannot be told from none. */
const LEAST_BLUR_PX = 0.33;
/** Of all values, if noise is cut off at zero. */
const LEAST_ZEROS = 0.02;
/** Of Poisson's variance, at the finest scale. Neither shared counts nor dead time leave so little. */
const LEAST_COUNTED_NOISE = 0.25;
/** The same for a counter that shares few counts. */
const LEAST_SIMPLE_NOISE = 0.5;
/** One electron counts in no more pixels than this. */
const MOST_COUNTS = 5;
const LEAST_GLOW = 0.06;
/** Of a level. Noise so faint would take a billion electrons a pixel. */
const ROUNDING = 3e-5;
/** Without noise, the finest scale varies this much less than a coarse one. */
const NOISELESS_RATIO = 0.05;
/** Of the floor. It would take a million electrons a pixel. */
const NOISELESS_SHARE = 1e-3;

const NONLINEAR = { isNonlinear: true };
const NOISELESS: Response = { ...UNKNOWN, kind: "noiseless", readNoise: measured(0), noiseUnits: 0 };

function varianceAt({ noises }: NoiseTiles, scale: number, share: number): number {
  return percentile(
    noises.map((noise) => (noise.scale === scale && noise.variance > 0 ? noise.variance : Number.NaN)),
    share,
  );
}

const isShotNoiseSeen = ({ explained, noiseUnits }: NoiseFit, leastErrors = 2): boolean =>
  explained >= LEAST_EXPLAINED && noiseUnits.value > leastErrors * noiseUnits.error;

/** The specimen only adds to the noise. So where the dim tiles alone give clearly less than all do, it is they that are right. */
function fitWarily(tiles: NoiseTiles, floor: Floor, errors: Omit<TileErrors, "contrast">): NoiseFit | undefined {
  const all = fitNoise(tiles, floor, { ...errors, contrast: 0 });
  if (!all || !(all.noiseUnits.value > 0) || all.explained > FULLY_EXPLAINED) return all;
  const dim = fitNoise(tiles, floor, {
    ...errors,
    dark: 2 * errors.dark,
    contrast: WARY_CONTRAST / all.noiseUnits.value,
  });
  if (!dim || !isShotNoiseSeen(dim)) return all;
  const { value, error } = dim.noiseUnits;
  const gap = all.noiseUnits.value - value;
  // Some of the specimen may be left in them too.
  return gap > 1.5 * error
    ? { ...dim, noiseUnits: { value, error: Math.hypot(error, Math.min(gap / 3, value / 3)) } }
    : all;
}

/** The noise at a scale over that of counts, in the dimmest eighth of the tiles above a level, and in the brightest. */
function sharesOfPoisson({ noises }: NoiseTiles, step: number, atScale = 0, above = 0): number[] {
  const own = noises.filter(({ scale, level }) => scale === atScale && level > above).sort((a, b) => a.level - b.level);
  const ratios = own.map(({ variance, level }) => variance / level / step);
  const part = Math.ceil(ratios.length / 8);
  return [ratios.slice(0, part), ratios.slice(-part >> 1)].map((each) => percentile(each, 0.5));
}

/**
 * Counts too many for a glance. A pedestal can be its read noise squared, and a blur can leave Poisson's variance at one
 * scale. So the noise must be Poisson's at two scales in the brightest tiles too or, if the specimen adds to theirs, in
 * those that stand just clear of the floor.
 */
function isPoisson(tiles: NoiseTiles, { step, least }: Levels, floor: Floor): boolean {
  const agrees = (share: number): boolean => Math.abs(Math.log(share)) < POISSON_TOLERANCE;
  const [[dim, bright], [, brightCoarse], [clear], [clearCoarse]] = [0, WELL_ABOVE * floor.level].flatMap((above) =>
    [0, 1].map((scale) => sharesOfPoisson(tiles, step, scale, above)),
  );
  const isWhite = (fine: number, coarse: number): boolean => agrees(fine) && coarse < MOST_COARSE_NOISE;
  return least >= 0 && agrees(dim) && (isWhite(bright, brightCoarse) || (bright > 1 && isWhite(clear, clearCoarse)));
}

function quantityOf({ value, error }: Estimate, isSure: boolean): Quantity {
  return { value, origin: isSure ? "measured" : "unknown", uncertainty: error };
}

interface Hindrances {
  readonly isFew: boolean;
  readonly isThresholded: boolean;
  readonly richness: number;
  /** The share of the signal that lies in pixels that clip. */
  readonly hidden: number;
}

function clippedSignal(level: Float64Array, floor: Floor, clipped: Float32Array | undefined): number {
  if (!clipped) return 0;
  const signal = level.map((own) => Math.max(0, own - floor.level) || 0);
  return sum(signal.filter((_, pixel) => clipped[pixel] > MOST_CENSORED)) / sum(signal) || 0;
}

/** Undefined if what was fitted cannot be shot noise. */
function responseOf(
  fit: NoiseFit,
  floor: Floor,
  { isFew, isThresholded, richness, hidden }: Hindrances,
  mostUnits: NoiseBound,
): Response | undefined {
  // So quiet a floor is no heap of electrons, so its lower side shows a read noise that the fit has lost.
  const { bare, lowerVariance = Number.POSITIVE_INFINITY } = floor;
  const isLost =
    lowerVariance < (QUIET_FLOOR * fit.noiseUnits.value) ** 2 && fit.readVariance.value < lowerVariance / 4;
  const plainVariance = bare || isLost ? lowerVariance : undefined;
  const readVariance = plainVariance ?? Math.max(0, fit.readVariance.value);
  // A pedestal under zero is taken only on clear evidence.
  const mayBeNone = fit.floorSignal.value - floor.level < 3 * fit.floorSignal.error;
  const signal = Math.max(0, mayBeNone ? Math.min(floor.level, fit.floorSignal.value) : fit.floorSignal.value);
  const noiseUnits = Math.min(fit.noiseUnits.value, mostUnits(floor.level - signal, readVariance));
  if (fit.noiseUnits.value > MOST_OVERSHOOT * noiseUnits) return undefined;
  const excess = EXCESS_NOISE * likeScintillator(fit.blurPx.value, Math.sqrt(readVariance) / noiseUnits);
  const units = noiseUnits / (1 + excess);
  const overshoot = fit.noiseUnits.value / noiseUnits - 1;
  const error = Math.hypot(
    fit.noiseUnits.error / fit.noiseUnits.value,
    LEAST_ERROR,
    excess / 2,
    (RIM_ERROR * hidden * excess) / EXCESS_NOISE,
    // So wide a blur may be a scintillator's even without its read noise.
    (EXCESS_NOISE - excess) * clamp((fit.blurPx.value - MOST_DIRECT_BLUR_PX) / 0.3, 0, 1),
    1 - fit.explained,
    isFew ? ERROR_OF_FEW : 0,
    // A blur leaves shot noise only at the coarse scales, where a rich specimen has the most left.
    richness * fit.blurPx.value ** 2,
    overshoot,
  );
  const pedestalError = Math.hypot(fit.floorSignal.error, error * signal, Math.min(0, fit.floorSignal.value));
  const read = Math.sqrt(readVariance);
  const readError = plainVariance !== undefined ? 0.15 * read : Math.sqrt(readVariance + fit.readVariance.error) - read;
  const isGuess = error > GUESSED_ERROR && fit.blurPx.value > 1;
  if (isGuess && read < LEAST_SCINTILLATOR_NOISE * noiseUnits) return undefined;
  const isBlurred = fit.blurPx.value > Math.max(LEAST_BLUR_PX, 2 * fit.blurPx.error);
  return {
    kind: "integrating",
    pedestal: quantityOf(
      { value: floor.level - signal, error: pedestalError },
      pedestalError <= MOST_PEDESTAL_ERROR * units,
    ),
    unitsPerElectron: quantityOf({ value: units, error: error * units }, error <= MOST_UNITS_ERROR),
    readNoise: quantityOf({ value: read, error: readError }, readError <= 0.3 * read || readError < 0.05 * units),
    blurPx: quantityOf(
      { value: isBlurred ? fit.blurPx.value : 0, error: Math.hypot(fit.blurPx.error, LEAST_ERROR * fit.blurPx.value) },
      fit.blurPx.error < 0.2 && !isFew,
    ),
    noiseUnits,
    spread: spreadByFloor(floor, noiseUnits, fit.blurPx.value, read / noiseUnits),
    // A threshold hides the dim pixels in which a glow shows.
    ...(fit.glowShare.value > LEAST_GLOW &&
      !isFew &&
      !isThresholded && { glow: { share: fit.glowShare.value, blurPx: fit.glowPx } }),
  };
}

/** For data whose shot noise does not show. If read noise drowns it, the floor may still be plainly no signal. */
function withoutShotNoise(
  tiles: NoiseTiles,
  floor: Floor,
  { least, step }: Levels,
  isCut: boolean,
  frames: number,
): Response {
  const [fine, coarse] = [0, 3].map((scale) => varianceAt(tiles, scale, 0.5));
  // One real pattern can be as smooth, if it was processed.
  const isSmooth =
    frames > 1 ? !(fine > NOISELESS_RATIO * coarse) : !(fine > (NOISELESS_SHARE * floor.level) ** 2 && floor.level > 0);
  if (least >= 0 && tiles.noises.length > 0 && isSmooth) return NOISELESS;
  const dimmest = percentile(
    tiles.noises.map(({ level }) => level),
    0.25,
  );
  const dim = { ...tiles, noises: tiles.noises.filter(({ level }) => level <= dimmest) };
  const read = Math.sqrt(varianceAt(dim, 0, 0.5));
  if (!(read > step)) return UNKNOWN;
  // A floor that is level or high, under a pattern that stands clear of it, is no part of the pattern.
  const rise = (share: number): number => percentile(tiles.levels, share) - floor.level;
  const isFlat = (rise(0.25) < 0.1 * rise(0.995) && rise(0.25) < read) || floor.level > 3 * rise(0.995);
  const isLevel = isFlat && rise(0.995) > (3 * read) / Math.sqrt(frames);
  const isAtZero = (isCut || least < 0) && floor.level < 0.2 * read;
  return {
    ...UNKNOWN,
    kind: "integrating",
    pedestal: isAtZero
      ? measured(floor.level, 0.05 * read)
      : isLevel
        ? quantityOf({ value: floor.level, error: read }, false)
        : unknown(0),
    readNoise: quantityOf({ value: read, error: 0.1 * read }, varianceAt(dim, 1, 0.5) < 1.5 * read * read),
    // Read noise stands in for the unseen shot noise, which is smaller.
    unitsPerElectron: unknown(read / 2),
    noiseUnits: read / 2,
  };
}

/** Whether a black level hides the dim pixels, noise and all. An empty dark field is as black, but no counts are so smooth. */
function isUnderBlack({ zeros }: SoundSample, { noises }: NoiseTiles, { step }: Levels): boolean {
  const ratios = noises.map(({ scale, variance, level }) =>
    scale === 0 && level > step ? variance / level : Number.NaN,
  );
  return percentile(zeros, 0.75) === 1 && percentile(ratios, 0.5) < LEAST_COUNTED_NOISE * step;
}

/** The bright tiles show the blur. The units are only a guess, since the signal that lies under the black is unknown. */
function responseOverBlack(tiles: NoiseTiles, leftover: number): Response {
  const fit = fitNoise(tiles, { level: 0 }, { dark: 0, fixed: 0, leftover, contrast: 0 });
  if (!fit || !isShotNoiseSeen(fit)) return UNKNOWN;
  const { noiseUnits, blurPx } = fit;
  const units = noiseUnits.value / (1 + EXCESS_NOISE);
  return {
    ...UNKNOWN,
    kind: "integrating",
    unitsPerElectron: quantityOf({ value: units, error: GUESSED_ERROR * units }, false),
    blurPx: quantityOf({ ...blurPx, error: Math.hypot(blurPx.error, LEAST_ERROR * blurPx.value) }, blurPx.error < 0.2),
    noiseUnits: noiseUnits.value,
  };
}

/** Where single electrons stand out of the floor, its fourth cumulant over its third is their height, which no guess at the units may be under. */
function withSingleElectrons(response: Response, { third, fourth }: Floor): Response {
  const isPlain = (moment: Estimate | undefined): moment is Estimate =>
    moment !== undefined && moment.value > PLAIN_MOMENT * moment.error;
  if (response.kind !== "integrating" || isKnown(response.unitsPerElectron) || !isPlain(third) || !isPlain(fourth))
    return response;
  const height = fourth.value / third.value;
  if (height <= response.noiseUnits) return response;
  return { ...response, unitsPerElectron: quantityOf({ value: height, error: height / 2 }, false), noiseUnits: height };
}

const isExactlyDark = ({ readNoise }: Response, { least }: Levels): boolean =>
  least === 0 && readNoise.value === 0 && readNoise.uncertainty === 0;

/** Whole counts with neither pedestal nor read noise, perhaps with a gain, or several to an electron. */
function asCounter(response: Response, tiles: NoiseTiles, levels: Levels): Response | undefined {
  const { least, faintest, step } = levels;
  const { pedestal, readNoise, unitsPerElectron: units, blurPx, noiseUnits } = response;
  const isNone = ({ value, uncertainty = 0 }: Quantity, slack: number): boolean =>
    Math.abs(value) <= slack + 3 * uncertainty;
  // A gain reference leaves no step between values, but still nothing between 0 and one count.
  const isScaled = step === 0 && least === 0 && faintest > units.value / 2 && Math.abs(pedestal.value) < faintest / 10;
  const isExact = isScaled || (isExactlyDark(response, levels) && faintest * MOST_COUNTS > units.value);
  // One frame's fit is too unsure to rule a pedestal out, but a pedestal has no shot noise.
  const isSimple =
    !(sharesOfPoisson(tiles, step)[0] < LEAST_SIMPLE_NOISE) &&
    Math.abs(Math.log(noiseUnits / step)) < 0.25 + (2 * (units.uncertainty ?? 0)) / units.value &&
    blurPx.value < 0.45;
  if (least < 0 || !(isExact || (isSimple && isNone(pedestal, 0.3 * step) && isNone(readNoise, 0.5 * step))))
    return undefined;
  return isSimple
    ? counterOf(step)
    : { ...response, ...counterOf(units.value), spread: undefined, unitsPerElectron: units, blurPx };
}

/** For each pixel, the shares of its values that are `clipped`, and `zeroed` by a threshold. The sample is used up. */
export function measureResponse(
  sample: SoundSample,
  levels: Levels,
  clipped: Float32Array | undefined,
  zeroed: Float32Array | undefined,
): Response {
  const { shape } = sample;
  const isThresholded = zeroed !== undefined;
  const cut = levels.least === 0 && !isThresholded ? unrectify(sample, levels.step) : undefined;
  const uncut = cut?.mean ?? sample.mean;
  const stripes = isThresholded ? undefined : findStripes(uncut, shape);
  const chips = isThresholded || stripes ? undefined : findChipOffsets(sample, uncut);
  const uneven = stripes ?? chips;
  const level = uneven ? uncut.map((value, pixel) => value - uneven[pixel]) : uncut;
  const sound = withoutLonePixels(sample, level);
  const whole = floorOf(sample, sound);
  // A pile at zero is no sharp peak of empty pixels if the values beside it are not single counts.
  const isPiled = levels.least === 0 && levels.faintest < 0.3 * Math.sqrt(percentile(sample.variance, 0.15));
  const floor = cut || isThresholded || isPiled ? { level: whole.level } : whole;
  const { images, leftover, richness, levelShift } = noiseFramesOf(sample);
  const tilesWithout = (zeros: Float32Array | undefined): NoiseTiles => {
    const usable = Float32Array.from(sound, (value, pixel) =>
      (clipped?.[pixel] ?? 0) + (zeros?.[pixel] ?? 0) > MOST_CENSORED ? Number.NaN : value + (levelShift?.[pixel] ?? 0),
    );
    return noiseTiles(images, shape, sound, usable, cut);
  };
  const tiles = tilesWithout(zeroed);
  const finest = tiles.noises.filter(({ scale, level }) => scale === 0 && level > 0);
  if (
    levels.least >= 0 &&
    percentile(
      finest.map(({ variance, level }) => variance / level ** 2),
      0.9,
    ) <
      ROUNDING ** 2
  )
    return NOISELESS;
  if (!uneven && !cut && isPoisson(tiles, levels, floor)) return counterOf(levels.step);
  if (!isThresholded && !cut && isUnderBlack(sample, tiles, levels))
    return responseOverBlack(tilesWithout(sample.zeros), LEFTOVER_FACTOR * leftover);
  const darkError = darkErrorOf(sample, level, stripes);
  const fit = fitWarily(tiles, floor, {
    dark: darkError,
    fixed: sample.hasLineOffsets || fixedVarianceOf(sample, level) > 0 ? darkError : 0,
    leftover: LEFTOVER_FACTOR * leftover,
  });

  const bound = noiseBoundOf(sample, uncut, clipped, isThresholded);
  const isFew = sample.frames.length < LEAST_FRAMES;
  const hidden = clippedSignal(sound, floor, clipped);
  // A threshold hides the dim pixels that tell read noise from shot noise. A rough fit is then still the best guess.
  const seen =
    fit && isShotNoiseSeen(fit, isThresholded ? 1 : 2)
      ? responseOf(fit, floor, { isFew, isThresholded, richness, hidden }, bound)
      : undefined;
  const fitted = withSingleElectrons(
    seen ?? withoutShotNoise(tiles, floor, levels, cut !== undefined, sample.frames.length),
    floor,
  );
  const counter = seen && !isThresholded && asCounter(seen, tiles, levels);
  if (counter) return counter;
  // Dim pixels that read exactly 0, on a camera that does not count, lie under its black level.
  const isBlack = !isThresholded && floor.level < fitted.noiseUnits && isExactlyDark(fitted, levels);
  const bent =
    !isFew && !isBlack && fitted.kind !== "noiseless" && isNonlinear(tiles, floor.level, levels) && NONLINEAR;
  const response = { ...fitted, ...(isBlack && { pedestal: unknown(0), readNoise: unknown(0) }), ...bent };

  // Read noise as large as the floor would reach zero, or go under it. So this is no read noise.
  const reachesZero =
    levels.least < 0 || cut || (images.length > 1 && mean(sample.zeros.filter(Number.isFinite)) > LEAST_ZEROS);
  if (!reachesZero && response.readNoise.value > floor.level / 2.5)
    return { ...UNKNOWN, noiseUnits: response.noiseUnits, ...bent };

  const { value, uncertainty = Number.POSITIVE_INFINITY, origin } = response.pedestal;
  const pedestal = origin === "measured" || Math.abs(value) > 3 * uncertainty ? value : 0;
  if (pedestal === 0 && !cut && !chips) return response;
  const fixed = zeroed || cut ? undefined : fixedPatternOf(sample, level, pedestal);
  const dark = level.map((own, pixel) => {
    if (Number.isNaN(own)) return pedestal;
    const offset = pedestal + (uneven?.[pixel] ?? 0) + (fixed?.[pixel] ?? 0);
    return zeroed ? offset * (1 - zeroed[pixel]) : offset + sample.mean[pixel] - uncut[pixel];
  });
  return { ...response, dark };
}
