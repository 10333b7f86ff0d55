// What the detector made of the electrons: `clip(dark + units * blur(electrons) + read noise)`.
// Values are in the units of the view's frames, after any bin and any correction that the user gave.

/** `value` can always be used: if it is unknown, it is the best guess, or failing that a perfect detector's. */
export interface Quantity {
  readonly value: number;
  readonly origin: "given" | "measured" | "unknown";
  /** A standard error. */
  readonly uncertainty?: number;
}

export const given = (value: number): Quantity => ({ value, origin: "given" });
export const unknown = (value: number): Quantity => ({ value, origin: "unknown" });
export const measured = (value: number, uncertainty = 0): Quantity => ({ value, origin: "measured", uncertainty });
export const isKnown = ({ origin }: Quantity): boolean => origin !== "unknown";

/** The `share` of a frame's signal comes in later frames, each of which holds `decay` times as much of it as the last. */
export interface Afterglow {
  readonly share: number;
  readonly decay: number;
}

/** A bent response: a gamma's `power`, or a `knee` above 0 where the bright end saturates softly. */
export type Curve = Readonly<Record<"power" | "knee", number>>;

/** A value is `black + height * level`, for a level and a signal that are 1 in the disk. The noise is that signal's, there. */
export type Gamma = Curve & Readonly<Record<"black" | "height" | "noiseUnits" | "readNoise", number>>;

/** Some dim pixels and their usual levels, which show a frame's own dark level. Its changes are this `share` of a frame's signal. */
export interface DarkDrift {
  readonly share: number;
  readonly pixels: readonly number[];
  readonly levels: readonly number[];
}

/** Past this share, undoing an afterglow would raise the noise without bound. */
export const MOST_AFTERGLOW = 0.4;

export interface DetectorModel {
  /** `counting` gives whole counts, and `integrating` a signal with a pedestal and read noise. */
  readonly kind: "counting" | "integrating" | "noiseless" | "unknown";
  /** What a pixel reads without electrons, on average over the detector. */
  readonly pedestal: Quantity;
  readonly unitsPerElectron: Quantity;
  /** The standard deviation of a pixel without electrons. */
  readonly readNoise: Quantity;
  /** The standard deviation of the Gaussian that spreads one electron's signal. */
  readonly blurPx: Quantity;
  /** A value this high means "at least". Infinite if nothing was seen to clip. */
  readonly saturation: Quantity;
  /** Values under it were set to 0. It is 0 if there is none. */
  readonly threshold: Quantity;
  /** The shot noise's variance over the signal, for a sum of many pixels. It is 0 for noiseless data. */
  readonly noiseUnits: number;
  /** Present if electrons may leave unequal signals: the factor by which the units are then more than their mean. */
  readonly spread?: { readonly value: number; readonly error: number };
  /** The share of an electron's signal that lies in a long tail, and that tail's standard deviation. */
  readonly glow?: { readonly share: number; readonly blurPx: number };
  readonly afterglow?: Afterglow;
  readonly darkDrift?: DarkDrift;
  /** Whether whole frames, or whole lines of them, have offsets that change from frame to frame. */
  readonly hasLineOffsets?: boolean;
  /** Whether the noise suggests that the values are not in proportion to the electrons, as with a gamma. */
  readonly isNonlinear?: boolean;
  /** Present if that bend was measured. */
  readonly gamma?: Gamma;
  /** Of the electrons in the bright pixels, the least share that a counter misses in its dead time. */
  readonly missedShare?: number;
  /** What to take off each pixel to leave its electrons' signal. Absent if that is nothing. */
  readonly dark?: Float64Array;
  /** For each pixel, the share of frames in which it is clipped. Absent if none is. */
  readonly clipped?: Float32Array;
  /** The stored value after which the counter was seen to start again from 0. */
  readonly wrapsAfter?: number;
  /** Whether the values that wrap are negative ones, which were stored as unsigned. */
  readonly wrapsNegatives?: boolean;
  /** The two limits as the file holds them, before any bin or correction. */
  readonly stored?: { readonly saturation?: number; readonly threshold: number };
}

/** The part of the model that the noise shows. */
export type Response = Omit<
  DetectorModel,
  "saturation" | "threshold" | "clipped" | "wrapsAfter" | "wrapsNegatives" | "stored"
>;

export const UNCLIPPED = { saturation: unknown(Number.POSITIVE_INFINITY), threshold: measured(0) };

export const UNKNOWN: Response = {
  kind: "unknown",
  pedestal: unknown(0),
  unitsPerElectron: unknown(1),
  readNoise: unknown(0),
  blurPx: unknown(0),
  noiseUnits: 1,
};

/** A clean counter, each of whose counts is stored as `step`. */
export function counterOf(step: number): Response {
  const none = measured(0);
  return {
    kind: "counting",
    pedestal: none,
    unitsPerElectron: measured(step),
    readNoise: none,
    blurPx: none,
    noiseUnits: step,
  };
}

/** For each position, the sums of I, row × I and column × I. */
export type Moments = Readonly<Record<"total" | "row" | "col", Float64Array>>;

export type FrameFault = "empty" | "garbage" | "torn";

/** An X-ray or a cosmic ray, in one pixel of one frame. */
export interface Spike {
  readonly position: number;
  readonly pixel: number;
  /** What to take off the pixel. */
  readonly excess: number;
  /** True for one of the pixels that each ray has hit. */
  readonly isPeak?: boolean;
}

/** The positions at which the camera took no frame. */
export interface MissedTriggers {
  readonly positions: readonly number[];
  /** Whether they show plainly, and account for all the empty frames at the end, so that the later frames can be put back. */
  readonly isPlain: boolean;
  /** Whether the camera made up the number with empty frames. */
  readonly isEndEmpty: boolean;
  /** Whether the later frames were put back. */
  readonly isUndone?: boolean;
}

/** What only the whole scan shows. Positions are `row * columns + column`, and pixels likewise. */
export interface Faults {
  /** Each frame's exposure over the usual one, without the specimen's contrast; 0 for a bad frame. Absent if all are 1. */
  readonly exposure?: Float64Array;
  /** The part of that which the scan's first column has in common, and its last. */
  readonly edgeExposures?: readonly [number, number];
  readonly badFrames: ReadonlyMap<number, FrameFault>;
  readonly missedTriggers?: MissedTriggers;
  /** Of the frames, those that are copies of the one before. */
  readonly repeatedShare?: number;
  /** In the order of the scan. */
  readonly spikes: readonly Spike[];
  /** Neither list has pixels that are masked already. */
  readonly deadPixels: readonly number[];
  readonly hotPixels: readonly number[];
}

/** A pattern less the dark level. It is the same array if there is none. */
export function lessDark(pattern: Float64Array, { dark }: DetectorModel): Float64Array {
  return dark ? pattern.map((value, pixel) => value - dark[pixel]) : pattern;
}

/** What makes up for the contrast that dead time takes from the disk. */
export const contrastGain = ({ missedShare = 0 }: DetectorModel): number => 1 / (1 - missedShare);

/** Along one axis. The weights sum to 1. */
export function blurWeights(blurPx: number): number[] {
  const reach = Math.ceil(5 * blurPx);
  const weights = Array.from({ length: 2 * reach + 1 }, (_, at) =>
    at === reach ? 1 : Math.exp(-0.5 * ((at - reach) / blurPx) ** 2),
  );
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}

/** Along one axis, the covariance that a blur gives white noise of variance 1, between pixels `offset` apart. */
export function blurCovariance(weights: readonly number[], offset: number): number {
  return weights.reduce((sum, weight, at) => sum + weight * (weights[at + offset] ?? 0), 0);
}

/** The share of a pixel's shot-noise variance that the blur leaves in it. The rest is shared with its neighbours. */
export function unsharedNoise({ blurPx, glow }: Pick<DetectorModel, "blurPx" | "glow">): number {
  return ((1 - (glow?.share ?? 0)) * blurCovariance(blurWeights(blurPx.value), 0)) ** 2;
}

/** The least that tells in a mean of so many frames: one electron, or a part of the read noise that remains. */
export function faintestMean({ noiseUnits, readNoise }: DetectorModel, frames: number): number {
  return noiseUnits / frames + readNoise.value / Math.sqrt(frames) / 3;
}

/** The signal behind a level. It keeps the sign, and so gives noise about 0 no bias. */
export const straightened = (level: number, { power, knee }: Curve): number =>
  (Math.sign(level) * Math.abs(level) ** (1 / power) * (1 + knee * level * level)) / (1 + knee);

/** How much the level changes with the signal. In the disk, that is the share of the contrast that is left. */
export const slopeOf = ({ power, knee }: Curve, level = 1): number =>
  (power * level ** (1 - 1 / power) * (1 + knee)) / (1 + 3 * knee * level * level);
