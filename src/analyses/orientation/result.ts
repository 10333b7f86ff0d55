// What `orientation` gives. docs/orientation.md describes each array.
import type { NdArray } from "../../core/arrays.ts";
import type { Ellipse } from "../../core/calibration.ts";
import type { Lattice } from "../../core/crystal/crystal.ts";
import type { Matrix } from "../../core/linear-algebra.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { DisksArrays, DisksFindings } from "../disks/disks.ts";

import type { Warp } from "./calibration/warp.ts";

/** In `peak_grain`, where 1 and 2 are the grains, and 0 is neither. */
export const AFTERGLOW = 3;

export interface OrientationFindings extends DisksFindings {
  /** Each with the number of positions that it fits. */
  readonly crystals: readonly (Lattice & { readonly positions: number })[];
  /** Whose rows and columns y and x are along: the scan's, or without a rotation the detector's. */
  readonly frame: "scan" | "detector";
  /** As the crystals show them. The pixel is that of the patterns as they were analysed, after any binning. */
  readonly pixelPerAngstrom: number;
  readonly pixelMrad: number;
  readonly distortion?: Ellipse;
  /** From a step on the detector, as (row, column), to (y, x) in round pixels, and what then remains to be undone. */
  readonly toSpecimen: Matrix;
  readonly warp: Warp;
  /** How many disks were left out as a screen's afterglow. */
  readonly afterglows: number;
  /** How many positions show a crystal's spots, how many of all are indexed, are reliable, and have a second grain. */
  readonly diffracting: number;
  readonly indexed: number;
  readonly reliable: number;
  readonly overlapping: number;
  readonly grains: number;
  /** Whether sums of neighbouring patterns helped to choose among answers. */
  readonly summed: boolean;
}

type Floats<Name extends string> = Readonly<Record<Name, NdArray<"float32">>>;

export type Maps = Floats<
  "euler" | "second_euler" | "explained" | "margin" | "strain_rr" | "strain_cc" | "strain_rc" | "strain_error"
> &
  Readonly<Record<"crystal" | "second_crystal", NdArray<"int32">>> &
  Readonly<Record<"reliable" | "peak_grain", NdArray<"uint8">>> & { readonly peak_indices: NdArray<"int16"> };

export type Grains = Floats<
  "local_misorientation" | "boundaries" | "grain_euler" | "grain_diameter" | "grain_spread" | "grain_strain"
> &
  Readonly<Record<"grain" | "grain_crystal" | "grain_positions", NdArray<"int32">>>;

export type OrientationResult = Result<"orientation", OrientationFindings, DisksArrays & Maps & Grains>;
