// The disk's rim is a scale of grey that every scan has. Whatever the blur and the glow, a linear camera's signal falls
// evenly about the aperture's edge, and the signal and its shot noise are both halved there. That measures a gamma, and
// behind a threshold it tells where the signal's zero lies.
import type { Backend } from "../../../compute/backend.ts";
import type { Control } from "../../../core/control.ts";
import { mean, median } from "../../../core/maths.ts";
import type { View } from "../../../dataset/view.ts";
import { findDisk } from "../../beam/find-disk.ts";
import { farLevel, radiiOf, ringsOf } from "../../beam/soft-disk.ts";
import {
  blurCovariance,
  blurWeights,
  type DetectorModel,
  isKnown,
  lessDark,
  slopeOf,
  unknown,
  unsharedNoise,
} from "../model.ts";
import { sharedNoiseOf } from "../noise/shared-noise.ts";
import { gammaOf, type Neighbours } from "./gamma.ts";

const LEAST_RADIUS_PX = 5;
/** How far to either side of the rim it is followed. */
const REACH_PX = 7;
const MOST_PAIRS = 2500;
const FAR_PAIRS = 400;
const APART_PX = 5;
const EDGE_PX = 0.7;
/** Of the disk's shot noise. More in the dark field is a gamma's doing, and does not lie under the disk too. */
const MOST_FLOOR_NOISE = 0.05;
/** A direct detector spreads charge no further than this, and has no gamma. */
const DIRECT_BLUR_PX = 0.55;
/** Of a pixel's values, and of the disk's pixels. More would bend the response by themselves. */
const MOST_CLIPPED = 0.1;
const MOST_CLIPPED_PIXELS = 0.5;
/** The levels that lie evenly about the rim's middle, and the least that lies inside the disk. */
const [FOOT, SHOULDER, PLATEAU] = [0.3, 0.75, 0.9];
/** Of the disk's level: how well the noise places its zero. */
const ZERO_ERROR = 0.05;
/** Of the logarithm of the disk's noise. Linear cameras are within this of their fit. */
const MOST_MISFIT = 0.2;
/** In electrons. No camera that films a screen is quieter. */
const LEAST_READ_NOISE = 0.2;

const fitsDimPixels = ({ blurPx, readNoise }: DetectorModel): boolean => isKnown(blurPx) && isKnown(readNoise);

/** The level at which the shot noise would vanish. */
function zeroOf(pairs: readonly Neighbours[]): number {
  const [rim, inside] = [
    [FOOT, SHOULDER],
    [PLATEAU, Number.POSITIVE_INFINITY],
  ].map(([least, most]) => {
    const own = pairs.filter(({ levels }) => mean(levels) > least && mean(levels) < most);
    return { level: mean(own.map(({ levels }) => mean(levels))), noise: mean(own.map(({ noise }) => noise)) };
  });
  return rim.level - (rim.noise * (inside.level - rim.level)) / (inside.noise - rim.noise);
}

/**
 * The fit rests mostly on dim pixels, where a smear or a flare adds signal without its noise. So it must foretell the
 * disk's `noises` for each unit of signal too: a pixel's own, or what it shares with the next.
 */
function withUnitsChecked(detector: DetectorModel, noises: readonly number[]): DetectorModel {
  const { unitsPerElectron: units, noiseUnits, blurPx, clipped } = detector;
  if (!fitsDimPixels(detector) || clipped) return detector;
  const [same, next] = [0, 1].map((offset) => blurCovariance(blurWeights(blurPx.value), offset));
  const own = noiseUnits * unsharedNoise(detector);
  const [misfit] = [noises[0] / own, (noises[1] * same) / (own * next)]
    .map(Math.log)
    .filter(Number.isFinite)
    .sort((a, b) => Math.abs(a) - Math.abs(b));
  if (!(Math.abs(misfit) > Math.max(MOST_MISFIT, (units.uncertainty ?? 0) / units.value))) return detector;
  const value = units.value * Math.exp(misfit);
  return { ...detector, unitsPerElectron: { ...unknown(value), uncertainty: Math.abs(value - units.value) } };
}

/**
 * The model with any gamma, or with the pedestal that a threshold hid. `meanPattern` is NaN at bad pixels, and `zeroed`
 * is the share of each pixel's values that fell under a threshold.
 */
export async function withRimResponse(
  view: View,
  backend: Backend,
  detector: DetectorModel,
  meanPattern: Float64Array,
  zeroed: Float32Array | undefined,
  control: Control,
): Promise<DetectorModel> {
  const { blurPx, isNonlinear } = detector;
  const { dtype } = view.acquisition.store;
  // A gamma can make the blur seem less, but it comes with unsigned values.
  const isDirect = !dtype.startsWith("uint") && isKnown(blurPx) && blurPx.value < DIRECT_BLUR_PX;
  if (isDirect && !zeroed && !isNonlinear) return detector;
  const { detectorShape: shape } = view;
  const signal = zeroed ? meanPattern : lessDark(meanPattern, detector);
  const bad = Uint8Array.from(signal, (level) => Number(Number.isNaN(level)));
  const { disk, round, hidden } = findDisk(
    signal.map((level) => level || 0),
    shape,
    bad,
    0,
  );
  if (!disk || !round || hidden || disk.radiusPx < LEAST_RADIUS_PX) return detector;
  const radii = radiiOf(shape, disk);
  const inDisk = [...radii.keys()].filter((pixel) => radii[pixel] < disk.radiusPx && !bad[pixel]);
  const clipping = inDisk.filter((pixel) => (detector.clipped?.[pixel] ?? 0) > MOST_CLIPPED);
  const rings = ringsOf(signal, radii, bad);
  const farPx = rings[rings.length - 1].radius * Math.SQRT1_2;
  if (clipping.length > MOST_CLIPPED_PIXELS * inDisk.length || farPx < disk.radiusPx + REACH_PX) return detector;

  const floor = zeroed ? 0 : farLevel(rings);
  const height = median(inDisk.map((pixel) => signal[pixel])) - floor;
  const levels = signal.map((own) => (own - floor) / height);
  const isNear = (radius: number): boolean => Math.abs(radius - disk.radiusPx) < REACH_PX;
  const [near, far] = [
    { holds: (radius: number) => isNear(radius) && radius < disk.radiusPx + REACH_PX / 2, most: MOST_PAIRS },
    { holds: (radius: number) => radius > farPx, most: FAR_PAIRS },
  ].map(({ holds, most }) => {
    const pixels = [...radii.keys()].filter((pixel) => holds(radii[pixel]) && (pixel + 1) % shape[1] > 0);
    const stride = Math.ceil((2 * pixels.length) / most);
    return pixels
      .flatMap((pixel, at) => (at % stride ? [] : [1, shape[1]].map((step) => [pixel, pixel + step])))
      .filter((pair) => pair.every((pixel) => bad[pixel] === 0));
  });
  const isFlat = (pair: number[]): boolean => pair.every((pixel) => levels[pixel] > PLATEAU);
  const selves = near.filter(isFlat).map(([pixel]) => [pixel, pixel]);
  // Pixels this far apart share only the offsets of their line or frame.
  const apart = far
    .map(([pixel, next]) => [pixel, pixel + APART_PX * (next - pixel)])
    .filter(([, other]) => radii[other] > farPx && !bad[other]);
  const isOnEdge = ([pixel]: number[]): boolean => Math.abs(radii[pixel] - disk.radiusPx) < EDGE_PX;
  const mirrored = (pixel: number): number =>
    Math.round(2 * disk.row - Math.floor(pixel / shape[1])) * shape[1] + Math.round(2 * disk.col - (pixel % shape[1]));
  const across = near
    .filter(isOnEdge)
    .map(([pixel]) => [pixel, mirrored(pixel)])
    .filter(([, other]) => bad[other] === 0);
  const groups = [near, selves, far, apart, across];
  const noises = await sharedNoiseOf(view, backend, groups.flat(), levels, control);
  if (!noises) return detector;
  const [ofNear, ofSelves, ofFar, ofApart, ofAcross] = groups.map(({ length }) => noises.splice(0, length));
  const [inside, common] = [ofNear.filter((_, at) => isFlat(near[at])), ofApart].map((own) => mean(own) || 0);
  const ofFloor = Math.min(mean(ofFar), common + MOST_FLOOR_NOISE * inside);
  const pairs = near.map((pair, at) => ({
    radius: mean(pair.map((pixel) => radii[pixel])),
    levels: pair.map((pixel) => levels[pixel]),
    // A value that is clipped does not vary.
    noise: pair.reduce((noise, pixel) => noise / (1 - (detector.clipped?.[pixel] ?? 0)), ofNear[at] - ofFloor),
  }));

  const threshold = (detector.threshold.value * view.bin ** 2 * view.framesPerPosition) / height;
  const zero = zeroed && threshold < FOOT ? zeroOf(pairs) : 0;
  if (zeroed && zero > -ZERO_ERROR) {
    if (zero < ZERO_ERROR || zero > threshold + 3 * ZERO_ERROR) return detector;
    const level = height * Math.min(zero, threshold);
    const pedestal = { ...unknown(level), uncertainty: ZERO_ERROR * height };
    return { ...detector, pedestal, dark: Float64Array.from(zeroed, (share) => level * (1 - share)) };
  }
  // No zero lies under 0, so behind a threshold that is a gamma's doing.
  const seen = ringsOf(levels, radii, bad).filter(
    ({ radius, level }) => isNear(radius) && !(zeroed && level < 1.5 * threshold),
  );
  const opposite = mean(ofAcross) / mean(ofNear.filter((_, at) => isOnEdge(near[at])));
  const bend = gammaOf(seen, pairs, disk.radiusPx, {
    isVideo: dtype === "uint8",
    opposite: detector.clipped ? Number.NaN : opposite,
    isDimStraight: fitsDimPixels(detector),
  });
  const inPlateau = [mean(ofSelves) - detector.readNoise.value ** 2, inside - common].map((noise) => noise / height);
  if (!bend?.isNonlinear) return { ...(zeroed ? detector : withUnitsChecked(detector, inPlateau)), ...bend };
  const bent = { ...detector, isNonlinear: true, unitsPerElectron: unknown(detector.unitsPerElectron.value) };
  const { curve, softPx } = bend;
  if (!curve || !softPx) return bent;
  const [shared, own] = [inside, mean(ofSelves)].map((noise) => (noise - common) / (height * slopeOf(curve)) ** 2);
  const [same, next] = [0, 1].map((offset) => blurCovariance(blurWeights(softPx), offset));
  const noiseUnits = shared / (same * next);
  const readNoise = Math.sqrt(Math.max(own - noiseUnits * same ** 2, (LEAST_READ_NOISE * noiseUnits) ** 2));
  const black = floor + (detector.dark && !zeroed ? mean(detector.dark) : 0);
  return { ...bent, gamma: { ...curve, black, height, noiseUnits, readNoise } };
}
