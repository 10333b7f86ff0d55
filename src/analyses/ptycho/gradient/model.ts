// The multislice model, and what its gradient is. Counts are in electrons, and N is the side of a wave.
//
//   psi_1 = IFFT(probe × the shift's ramp),   exit_s = psi_s O_s,   psi_(s+1) = IFFT(FFT(exit_s) × propagator) / N²
//   model = glow × background + the sum over subpixels of blur(the sum over modes of |FFT(exit_S × the descan's ramp) / N²|²)
//
// Neither transform divides, and the probe is a spectrum, so a wave's mean intensity is the dose of a pattern.
import type { DeviceArray } from "../../../compute/arrays/arrays.ts";
import type { Control } from "../../../core/control.ts";
import type { Pair } from "../../../core/geometry.ts";

export type CountDtype = "uint8" | "uint16" | "uint32" | "float32";

export interface PixelNoise {
  /** Electrons that are added to the model and the counts alike, so that their shot noise stands for the read noise. */
  readonly readFloor: number;
  /** A pixel's variance over its mean, which is under 1 if the detector blurs. */
  readonly unsharedNoise: number;
}

/** Transfers, for each frequency of a pattern's own transform. */
export interface Blur {
  readonly spreading: Float64Array;
  /**
   * What the loss's slopes go back through. `spreading` would give its exact gradient. But neighbours share their noise,
   * so the likelihood's gradient has fine fringes that are as strong as the read noise allows.
   */
  readonly sharpening: Float64Array;
}

export interface Model extends PixelNoise {
  /** 16 times a product of 2, 3, 5 and 7. */
  readonly side: number;
  readonly slices: number;
  readonly modes: number;
  /** The probe is 0 further than this from frequency 0, along either axis. */
  readonly reach: number;
  /** Each length is 16 times such a product too. */
  readonly objectShape: Pair;
  readonly propagator: Float64Array;
  readonly detectorShape: Pair;
  /** How many of a wave's frequencies span a pixel of the detector, each way. Tables repeat a pixel's value for each. */
  readonly subpixels: number;
  /** The subpixel of the detector that is at frequency 0. Those before it wrap round. */
  readonly origin: Pair;
  readonly dtype: CountDtype;
  /** For each frequency of a wave: electrons for each count, or 0 to leave it out. So is a count that is not finite. */
  readonly gains: Float64Array;
  /** For each frequency of a wave: the counts without electrons. */
  readonly darks: Float64Array;
  /** A count this high means "at least". */
  readonly saturation: number;
  readonly blur?: Blur;
}

/** Gradients are derivatives by the conjugate, and are added to what is there. */
export interface GradientState {
  readonly object: DeviceArray<"complex">;
  readonly probe: DeviceArray<"complex">;
  /** For each frequency: the electrons in its pixel that no wave accounts for. */
  readonly background: DeviceArray<"f32">;
  /** By the object's logarithm, times N². */
  readonly objectGradient: DeviceArray<"complex">;
  /** The sum of |exit|², which bounds the curvature that goes with `objectGradient`. */
  readonly illumination: DeviceArray<"f32">;
  readonly probeGradient: DeviceArray<"complex">;
  readonly backgroundGradient: DeviceArray<"f32">;
  /** For each pattern: its loss, and the derivatives of that by the row and the column of its position. */
  readonly tallies: DeviceArray<"f32">;
}

/** The largest float32. A shader cannot be given infinity. */
export const NEVER_CLIPS = 3.4028234663852886e38;

export const TALLIES = 3;

/** Where each part of a pattern's placement begins. The first three are rows and columns, in pixels. The exposure
 * multiplies its counts, and the glow the background. */
export const PLACEMENT = { corner: 0, shift: 2, descan: 4, exposure: 6, glow: 7, length: 8 } as const;

export interface Patterns {
  /** Whole frames of the model's dtype, one after another, in words. */
  readonly counts: DeviceArray<"u32">;
  readonly placements: Float64Array;
  /** Where their tallies go. */
  readonly first: number;
  /** Whether only their losses are wanted. The gradients and the other tallies are then of no use. */
  readonly isLossOnly?: boolean;
}

export interface Gradient extends Disposable {
  add(patterns: Patterns, poisson: boolean, control: Control): Promise<void>;
  /** These take the place of the model's. A blur can only replace another. */
  setPropagator(factors: Float32Array | Float64Array): void;
  setBlur(blur: Blur): void;
}
