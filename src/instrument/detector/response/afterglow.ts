// An afterglow carries a part of each frame into the next ones, shot noise and all. That noise is then smooth along the
// scan's rows, and still white down its columns, which show how much of any smoothness is the specimen's.
import type { Backend } from "../../../compute/backend.ts";
import type { Control } from "../../../core/control.ts";
import { frequencyIndex } from "../../../core/geometry.ts";
import { clamp, mean, median, sum, thinned } from "../../../core/maths.ts";
import { deviationAboutZero, percentile } from "../../../core/robust.ts";
import type { View } from "../../../dataset/view.ts";
import { patchSideOf, readPatch } from "../frame-sample.ts";
import { type Afterglow, type DetectorModel, lessDark, unknown } from "../model.ts";
import { STENCIL_GAIN, stencil } from "../noise/curvature.ts";
import { curvatureResponse } from "../noise/noise-tiles.ts";

/** The sides of the patch of the scan that is read. */
const MOST_SIDE = 36;
const USUAL_SIDE = 24;
const LEAST_SIDE = 12;
const MOST_PIXELS = 256;
const LEAST_PIXELS = 16;
/** Of a pixel's values. Clipping so many lowers the correlation of its noise by about a tenth. */
const MOST_CLIPPED = 0.35;
/** In standard deviations. A spike or a bad frame counts for no more. */
const OUTLYING = 4;
const SHARES = Array.from({ length: 61 }, (_, at) => at / 100);
const DECAYS = [0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.85, 0.9];
/** A smaller share weakens no phase by over 3%. */
const LEAST_SHARE = 0.04;
/** In standard errors. */
const SIGNIFICANT = 7;
const MOST_GROWTH = 1.2;
/** Of the shot noise that the model expects. More is the specimen, which may well be smoother one way than the other. */
const MOST_EXCESS = 2.5;
/** Of the units. The noise that they were fitted to was not white. */
const UNITS_ERROR = 0.2;

interface Scene {
  readonly view: View;
  readonly backend: Backend;
  readonly detector: DetectorModel;
  /** The mean pattern less the dark level, and its level in the disk. */
  readonly signal: Float64Array;
  readonly level: number;
  readonly control: Control;
}

/** What an afterglow leaves of the power at each frequency from 0 to a half, for a row of `side` frames. */
function transferOf({ share, decay }: Afterglow, side: number): number[] {
  const tail = (share ** 2 * (1 - decay)) / (1 + decay);
  const withNext = (1 - share) * share * (1 - decay) + tail * decay;
  return Array.from({ length: (side >> 1) + 1 }, (_, index) => {
    let power = (1 - share) ** 2 + tail;
    // A short row holds only part of a slow tail.
    for (let lag = 1, shared = withNext; lag < side && shared > 1e-4; lag++, shared *= decay)
      power += 2 * (1 - lag / side) * shared * Math.cos((2 * Math.PI * index * lag) / side);
    return power;
  });
}

/** The shot noise's variance that the curvature over `reachPx` passes, where the signal has this level. */
function shotVarianceOf({ blurPx, glow, noiseUnits }: DetectorModel, level: number, reachPx: number): number {
  return noiseUnits * level * (1 - (glow?.share ?? 0)) ** 2 * curvatureResponse(blurPx.value, { sidePx: 1, reachPx });
}

/** Some pixels whose curvature over `reachPx` lies wholly in the disk. */
function flatPixels({ view, detector: { clipped }, signal, level }: Scene, reachPx: number): number[] {
  const [, cols] = view.detectorShape;
  const unfit = signal.map((own, pixel) => Number(!(own > level / 2) || (clipped?.[pixel] ?? 0) > MOST_CLIPPED));
  const flat = [...signal.keys()].filter(
    (pixel) => (pixel + reachPx) % cols >= 2 * reachPx && stencil(unfit, pixel, reachPx * cols, reachPx, 1) === 0,
  );
  return thinned(flat, MOST_PIXELS);
}

/** The mean power spectrum of some square images, in which white noise has its variance. */
function powerOf(images: Float32Array[], side: number, { fourier }: Backend): Float64Array {
  const centred = images.map((image) => {
    const middle = percentile(image, 0.5);
    return image.map((value) => value - middle || 0);
  });
  const limit = OUTLYING * median(centred.map(deviationAboutZero));
  const power = new Float64Array(side * side);
  const pairs = images.length >> 1;
  for (let pair = 0; pair < pairs; pair++) {
    const both = new Float64Array(2 * power.length).map((_, at) =>
      clamp(centred[2 * pair + (at & 1)][at >> 1], -limit, limit),
    );
    const spectrum = fourier.fft2(both, [side, side]);
    for (let at = 0; at < both.length; at++) power[at >> 1] += spectrum[at] ** 2 / (both.length * pairs);
  }
  return power;
}

/** For each frequency along one axis, the median power at the high ones of the other, where a specimen has least. */
function floorAlong(power: Float64Array, side: number, along: number, other: number): number[] {
  const high = [...Array(side).keys()].filter((index) => Math.abs(frequencyIndex(index, side)) >= side / 4);
  return Array.from({ length: (side >> 1) + 1 }, (_, index) =>
    median(
      high.map((at) => (power[index * along + at * other] + power[((side - index) % side) * along + at * other]) / 2),
    ),
  );
}

function fitFloor(
  floor: number[],
  side: number,
  readVariance: number,
  decays: number[],
): Afterglow & { errors: number } {
  const misfitOf = (afterglow: Afterglow): number => {
    const transfer = transferOf(afterglow, side);
    const shot = mean(floor.map((power, at) => (power - readVariance) / transfer[at]));
    return sum(floor.map((power, at) => Math.log(power / (shot * transfer[at] + readVariance)) ** 2));
  };
  const fits = decays.flatMap((decay) => SHARES.map((share) => ({ share, decay, misfit: misfitOf({ share, decay }) })));
  const least = Math.min(...fits.map(({ misfit }) => misfit || Number.POSITIVE_INFINITY));
  const chance = least / (floor.length - 3);
  // A slow decay makes much of a faint sign, so it is taken only if no faster one will do.
  const { decay } = fits.find(({ misfit }) => misfit <= least + 2 * chance) ?? fits[0];
  const best = fits.filter((fit) => fit.decay === decay).reduce((a, b) => (b.misfit < a.misfit ? b : a));
  return { share: best.share, decay, errors: Math.sqrt((fits[0].misfit - best.misfit) / chance) };
}

/** What the curvature over `reachPx` shows. Undefined if the disk is too small, or if that is no noise. */
async function smoothingAt(
  scene: Scene,
  reachPx: number,
  decays = DECAYS,
): Promise<(Afterglow & { errors: number }) | undefined> {
  const { view, backend, detector, level, control } = scene;
  const side = patchSideOf(view, USUAL_SIDE, MOST_SIDE);
  const [, stride] = view.detectorShape;
  const pixels = flatPixels(scene, reachPx);
  if (side < LEAST_SIDE || pixels.length < LEAST_PIXELS) return undefined;

  const images = await readPatch(
    view,
    backend,
    side,
    pixels,
    control,
    (frame, pixel) => stencil(frame, pixel, reachPx * stride, reachPx) / Math.sqrt(STENCIL_GAIN),
  );
  const power = powerOf(images, side, backend);
  const readVariance = detector.readNoise.value ** 2;
  const alongRows = floorAlong(power, side, 1, side);
  const { share, decay, errors } = fitFloor(alongRows, side, readVariance, decays);
  const ofSpecimen = fitFloor(floorAlong(power, side, side, 1), side, readVariance, [decay]).share;
  const isNoise = Math.min(...alongRows) - readVariance < MOST_EXCESS * shotVarianceOf(detector, level, reachPx);
  return isNoise && share >= 2 * ofSpecimen ? { share: share - ofSpecimen, decay, errors } : undefined;
}

async function findAfterglow(scene: Scene): Promise<Afterglow | undefined> {
  const { view, detector, level } = scene;
  if (view.framesPerPosition > 1) return undefined;
  // The finest curvature holds least of the specimen, but a blur may leave it little besides read noise.
  const reachPx =
    [1, 2].find((reach) => shotVarianceOf(detector, level, reach) > 2 * detector.readNoise.value ** 2) ?? 3;
  const fine = await smoothingAt(scene, reachPx);
  if (!fine || !(fine.errors > SIGNIFICANT) || fine.share < LEAST_SHARE) return undefined;
  // An afterglow is the same at every scale. A specimen that is smoother along the rows shows more at a coarser one.
  const coarse = await smoothingAt(scene, reachPx + 1, [fine.decay]);
  if (coarse && coarse.share > MOST_GROWTH * fine.share + LEAST_SHARE / 2) return undefined;
  return { share: Number(fine.share.toFixed(2)), decay: fine.decay };
}

/** The model with any afterglow, and with the shot noise that the afterglow hid. `meanPattern` is NaN at bad pixels. */
export async function withAfterglow(
  view: View,
  backend: Backend,
  detector: DetectorModel,
  meanPattern: Float64Array,
  control: Control,
): Promise<DetectorModel> {
  const signal = lessDark(meanPattern, detector);
  const afterglow = await findAfterglow({ view, backend, detector, signal, level: percentile(signal, 0.995), control });
  if (!afterglow) return detector;
  const { share, decay } = afterglow;
  const keptVariance = (1 - share) ** 2 + (share ** 2 * (1 - decay)) / (1 + decay);
  const { value, uncertainty } = detector.unitsPerElectron;
  return {
    ...detector,
    afterglow,
    unitsPerElectron: {
      ...unknown(value / keptVariance),
      uncertainty: uncertainty && Math.hypot(uncertainty, UNITS_ERROR * value) / keptVariance,
    },
  };
}
