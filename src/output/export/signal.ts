// An array with its axes, and the trees of groups that it is written into: what the exported formats have in common.
import type { ArrayScale, AxisScale } from "../../analyses/presentation/presentation.ts";
import type { ArrayDtype, Dtype, NdArray } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Pair } from "../../core/geometry.ts";

export type Attributes = Readonly<Record<string, string | number | bigint | boolean | undefined>>;

/** An HDF5 file or a Zarr folder. Groups on the way to a path are made as needed. */
export interface Tree {
  group(path: string, attributes?: Attributes): void;
  dataset(path: string, array: NdArray<ArrayDtype>): void;
  /** Returns the function that stores the chunk that begins at a position. */
  chunks(path: string, shape: readonly number[], dtype: Dtype, framesPerChunk: number): PutChunk;
}

export type PutChunk = (position: number[], chunk: Uint8Array) => void | Promise<void>;

export interface Signal {
  readonly name: string;
  readonly shape: readonly number[];
  readonly axes: ArrayScale["axes"];
  readonly axisNames: readonly string[];
  /** Of the values. */
  readonly unit?: string;
}

/** The stored values stay exact, so a factor becomes part of their unit, as in "0.0123 rad". */
export function unitOf({ unit, factor = 1 }: ArrayScale): string | undefined {
  return unit && (factor === 1 ? unit : `${factor} ${unit}`);
}

/** The scan's two, then the detector's, which are zero at `beam`. */
export function axesOfFrames(
  { stepAngstrom, pixelPerAngstrom, pixelMrad }: Calibration,
  beam: Pair = [0, 0],
): AxisScale[] {
  const scan = (axis: number): AxisScale =>
    stepAngstrom ? { step: stepAngstrom.value[axis], unit: "Å" } : { step: 1, unit: "px" };
  const detector: AxisScale = pixelPerAngstrom
    ? { step: pixelPerAngstrom.value, unit: "1/Å" }
    : { step: pixelMrad?.value ?? 1, unit: pixelMrad ? "mrad" : "px" };
  return [scan(0), scan(1), ...beam.map((at) => ({ ...detector, start: 0 - at * detector.step }))];
}
