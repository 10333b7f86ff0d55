// What is known of the microscope, and where each value came from.
import type { Pair } from "./geometry.ts";

/** A value, and where it came from. */
export interface Sourced<Value> {
  readonly value: Value;
  readonly origin: string;
}

export interface Ellipse {
  /** The long axis over the short one. */
  readonly stretch: number;
  /** Of the long axis, from the rows axis toward the columns axis, in (-90, 90]. */
  readonly angleDeg: number;
}

/** What a ring standard showed of one camera length. The pixel is the file's, before any binning. */
export interface SavedCalibration {
  readonly pixelPerAngstrom: number;
  readonly ellipse?: Ellipse;
  readonly voltageKv?: number;
  readonly detectorShape?: Pair;
}

/** What is known of the microscope. Nothing here is ever a guess. */
export interface Calibration {
  readonly voltageKv?: Sourced<number>;
  readonly semiangleMrad?: Sourced<number>;
  readonly stepAngstrom?: Sourced<Pair>;
  /** The size of a detector pixel, as a spatial frequency or as an angle. */
  readonly pixelPerAngstrom?: Sourced<number>;
  readonly pixelMrad?: Sourced<number>;
  /** How the patterns are distorted. */
  readonly ellipse?: Sourced<Ellipse>;
}
