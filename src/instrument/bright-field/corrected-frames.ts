// Frames as an ideal scan would have recorded them: by a perfect detector, the disk held still, and every position equally exposed.
import type { Backend, FrameStream } from "../../compute/backend.ts";
import { defineWork, type FrameWork } from "../../compute/frame-work.ts";
import { area, type Pair, type Region, shapeOfRegion } from "../../core/geometry.ts";
import { streamOf } from "../../dataset/stream.ts";
import { View } from "../../dataset/view.ts";
import { type Descan, descanAt, wanderPx } from "../geometry/descan.ts";
import { PatternShifter } from "../geometry/shift-pattern.ts";
import { NO_RESTORATION, type Restoration, reachOf, restored } from "./restoration.ts";

export interface FrameCorrection {
  readonly descan?: Descan;
  /** A factor for each position. Where it is 0 the frame was lost, and the mean pattern stands in. */
  readonly exposure?: Float64Array;
  /** The same, with all of the current evened out, for the direct methods. Absent if the exposure does that. */
  readonly evenWeights?: Float64Array;
  readonly restoration?: Restoration;
  /** Of the corrected frames. */
  readonly meanPattern: Float64Array;
}

type Steadying = Restoration & {
  readonly scanCols: number;
  /** Where the disk lies at the scan's first position, and how far it moves with each row and column. */
  readonly firstOffsetPx: Pair;
  readonly perScanRowPx: Pair;
  readonly perScanColPx: Pair;
  /** What it moves besides, with the row squared, the column squared and their product: three pairs. */
  readonly curvePx: readonly number[];
  readonly exposure: Float64Array;
  readonly standIn: Float64Array;
};

/** native/cpu/works/steady_frame.cpp is the tuned version. */
export const steadyFrame: (parameters: Steadying) => FrameWork = defineWork(
  "steady-frame",
  "float32",
  (parameters: Steadying, shape) => {
    const { scanCols, firstOffsetPx, perScanRowPx, perScanColPx, curvePx, exposure, standIn } = parameters;
    const shifter = new PatternShifter(shape);
    const shifted = new Float32Array(area(shape));
    return (frame, position) => {
      if (exposure[position] === 0) return standIn;
      const row = Math.floor(position / scanCols);
      const col = position % scanCols;
      const offset = (axis: 0 | 1): number =>
        firstOffsetPx[axis] +
        row * perScanRowPx[axis] +
        col * perScanColPx[axis] +
        row * row * curvePx[axis] +
        col * col * curvePx[2 + axis] +
        row * col * curvePx[4 + axis];
      const whole = restored(frame, shape, position, exposure[position], parameters);
      shifter.shift(whole, [offset(0), offset(1)], exposure[position], shifted);
      return shifted;
    };
  },
);

/** The part of the view's detector that holds these pixels, wherever the descan takes them, and `reach` pixels more. */
function windowAround(view: View, pixels: Uint32Array, descan: Descan | undefined, reach: number): Region {
  const [rows, cols] = view.detectorShape;
  const margin = reach + (descan ? Math.ceil(wanderPx(descan) / 2) + 2 : 0);
  const range = (coordinates: Uint32Array, length: number): Region["rows"] => [
    Math.max(0, coordinates.reduce((a, b) => Math.min(a, b)) - margin),
    Math.min(length, coordinates.reduce((a, b) => Math.max(a, b)) + margin + 1),
  ];
  return {
    rows: range(
      pixels.map((pixel) => pixel / cols),
      rows,
    ),
    cols: range(
      pixels.map((pixel) => pixel % cols),
      cols,
    ),
  };
}

function narrowed(view: View, window: Region, mixed: boolean): View {
  const stored = (axis: "rows" | "cols"): Region["rows"] => {
    const [start, end] = view.window[axis];
    return [start + window[axis][0] * view.bin, Math.min(end, start + window[axis][1] * view.bin)];
  };
  // A zeroed pixel would drift through its neighbours with the descan, or be spread over them by sharpening.
  const badPixels = mixed && view.policy === "zero" ? "median" : view.policy;
  const detectorRegion = { rows: stored("rows"), cols: stored("cols") };
  return new View(view.acquisition, { ...view.selection, detectorRegion, badPixels });
}

/** A stream that covers these pixels of the view, its correction, and where the pixels lie in it. */
export function correctedFrames(
  view: View,
  backend: Backend,
  pixels: Uint32Array,
  { descan, exposure, evenWeights = exposure, restoration = NO_RESTORATION, meanPattern }: FrameCorrection,
): { stream: FrameStream; correction: FrameWork; pixels: Uint32Array } {
  const window = windowAround(view, pixels, descan, reachOf(restoration));
  const shape = shapeOfRegion(window);
  const [, cols] = view.detectorShape;
  const inWindow = (pixel: number): number =>
    (Math.floor(pixel / cols) - window.rows[0]) * shape[1] + (pixel % cols) - window.cols[0];
  const cut = (table: Float64Array): Float64Array =>
    Float64Array.from(
      { length: table.length && area(shape) },
      (_, at) => table[(window.rows[0] + Math.floor(at / shape[1])) * cols + window.cols[0] + (at % shape[1])],
    );
  const holds = (pixel: number): boolean =>
    Math.floor(pixel / cols) >= window.rows[0] &&
    Math.floor(pixel / cols) < window.rows[1] &&
    pixel % cols >= window.cols[0] &&
    pixel % cols < window.cols[1];
  const spikes = restoration.spikes
    .filter((_, at, all) => holds(all[at - (at % 3) + 1]))
    .map((value, at) => (at % 3 === 1 ? inWindow(value) : value));
  const offsetAt = (position: Pair): Pair => (descan ? descanAt(descan, view.scanShape, position) : [0, 0]);
  const firstOffsetPx = offsetAt([0, 0]);
  // The offset is quadratic in the position, so differences give its terms.
  const mix = (...parts: [weight: number, position: Pair][]): Pair => {
    const along = (axis: 0 | 1): number =>
      parts.reduce((sum, [weight, position]) => sum + weight * (offsetAt(position)[axis] - firstOffsetPx[axis]), 0);
    return [along(0), along(1)];
  };
  return {
    stream: streamOf(narrowed(view, window, descan !== undefined || reachOf(restoration) > 0), backend),
    correction: steadyFrame({
      ...restoration,
      spikes,
      dark: cut(restoration.dark),
      unclipped: cut(restoration.unclipped),
      scanCols: view.scanShape[1],
      firstOffsetPx,
      perScanRowPx: mix([0.5, [1, 0]], [-0.5, [-1, 0]]),
      perScanColPx: mix([0.5, [0, 1]], [-0.5, [0, -1]]),
      curvePx: [
        ...mix([0.5, [1, 0]], [0.5, [-1, 0]]),
        ...mix([0.5, [0, 1]], [0.5, [0, -1]]),
        ...mix([1, [1, 1]], [-1, [1, 0]], [-1, [0, 1]]),
      ],
      exposure: evenWeights ?? new Float64Array(area(view.scanShape)).fill(1),
      standIn: cut(meanPattern),
    }),
    pixels: pixels.map(inWindow),
  };
}
