// The range audit, and frames in a narrower dtype: lossless, saturated on request, or scaled.

import { chooseBackend, type RunOptions } from "../../compute/choose.ts";
import {
  bytesOf,
  DTYPES,
  type Dtype,
  fromFloat64,
  isFloat,
  rangeOf,
  sizeOf,
  type TypedArray,
  toFloat64,
  zeros,
} from "../../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../../core/blocks.ts";
import { checkChoice } from "../../core/checks.ts";
import { StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { deriveDataset } from "../../dataset/derive.ts";
import { blocksOf, stripWork } from "../../dataset/read.ts";
import { leastReading, planReading, positionsPerSpan } from "../../dataset/reading.ts";
import { bandLength, readStrips } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { narrowingWarnings } from "../../io/note.ts";
import type { FrameRequest, Narrowing } from "../../io/source.ts";
import { chunkingOf } from "../../io/stores.ts";
import { reduceView, resultBytes } from "./reductions.ts";

/** Of every value in a dataset, after its bad-pixel policy. */
export interface RangeAudit {
  /** Of the finite values; 0 if there are none. */
  readonly min: number;
  readonly max: number;
  /** The narrowest dtype that holds every value exactly. */
  readonly narrowest: Dtype;
}

type Survey = Omit<RangeAudit, "narrowest"> & {
  readonly whole: boolean;
  readonly single: boolean;
  readonly finite: boolean;
};

/** Values are converted this many at a time, so that their float64 copies stay small. */
const PIECE_VALUES = 2 ** 14;

function eachPiece(data: TypedArray, visit: (values: Float64Array, first: number) => void): void {
  const piece = new Float64Array(Math.min(data.length, PIECE_VALUES));
  for (let first = 0; first < data.length; first += PIECE_VALUES) {
    const stored = data.subarray(first, first + PIECE_VALUES);
    const values = piece.subarray(0, stored.length);
    values.set(stored instanceof BigInt64Array || stored instanceof BigUint64Array ? toFloat64(stored) : stored);
    visit(values, first);
  }
}

async function eachBlock(view: View, options: RunOptions, visit: (values: Float64Array) => void): Promise<void> {
  for await (const { frames } of blocksOf(view, options, "audit")) eachPiece(frames.data, visit);
}

async function surveyValues(view: View, options: RunOptions): Promise<Survey> {
  if (!isFloat(view.dtype)) {
    const { extremes } = await reduceView(view, { extremes: true }, options);
    const min = extremes?.least.reduce((a, b) => Math.min(a, b)) as number;
    const max = extremes?.greatest.reduce((a, b) => Math.max(a, b)) as number;
    return { min, max, whole: true, single: Math.max(-min, max) <= 2 ** 24, finite: true };
  }
  const found = { min: Infinity, max: -Infinity, whole: true, single: true, finite: true };
  await eachBlock(view, options, (values) => {
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (!Number.isInteger(value)) found.whole = false;
      if (!Number.isFinite(value)) {
        found.finite = false;
        continue;
      }
      if (value < found.min) found.min = value;
      if (value > found.max) found.max = value;
      if (Math.fround(value) !== value) found.single = false;
    }
  });
  return found.min <= found.max ? found : { ...found, min: 0, max: 0 };
}

function holds(dtype: Dtype, { min, max, whole, single }: Survey): boolean {
  if (isFloat(dtype)) return dtype === "float64" || single;
  return whole && min >= Math.max(rangeOf(dtype)[0], -(2 ** 53)) && max <= Math.min(rangeOf(dtype)[1], 2 ** 53);
}

function auditOf(survey: Survey): RangeAudit {
  const narrowest = DTYPES.toSorted((a, b) => sizeOf(a) - sizeOf(b)).find((dtype) => holds(dtype, survey));
  return { min: survey.min, max: survey.max, narrowest: narrowest as Dtype };
}

/** Looks at every value. */
export async function auditRange(dataset: Dataset, options: RunOptions = {}): Promise<RangeAudit> {
  return auditOf(await surveyValues(viewOf(dataset), options));
}

type Conversion = { readonly narrowing: Narrowing; readonly convert: (value: number) => number };

async function scaled(view: View, { min, max, finite }: Survey, options: RunOptions): Promise<Conversion> {
  if (!finite || !Number.isFinite(max - min)) {
    const details = { file: view.acquisition.path, nextStep: "Use --bad-pixels zero or median" };
    throw new StemkitError("lossy", "scaled_uint16 has no place for its non-finite values", details);
  }
  const scale = (max - min) / 65535;
  const convert = (value: number): number => (scale > 0 ? Math.round((value - min) / scale) : 0);
  const errors = { squares: 0, largest: 0 };
  await eachBlock(view, options, (values) => {
    for (let i = 0; i < values.length; i++) {
      const error = Math.abs(min + scale * convert(values[i]) - values[i]);
      errors.squares += error * error;
      if (error > errors.largest) errors.largest = error;
    }
  });
  const rmsError = Math.sqrt(errors.squares / (area(view.scanShape) * area(view.detectorShape)));
  return { convert, narrowing: { from: view.dtype, kind: "scaled", min, scale, rmsError, maxError: errors.largest } };
}

async function saturated(view: View, dtype: Dtype, options: RunOptions): Promise<Conversion> {
  const [least, most] = isFloat(dtype) ? [-3.4028234663852886e38, 3.4028234663852886e38] : rangeOf(dtype);
  const [low, high] = isFloat(dtype) ? [least, most] : [Math.max(least, -(2 ** 53)), Math.min(most, 2 ** 53)];
  const round = isFloat(dtype) ? Math.fround : (value: number): number => Math.round(value) || 0;
  const convert = (value: number): number => round(Math.max(low, Math.min(high, value)));
  let changed = 0;
  await eachBlock(view, options, (values) => {
    for (let i = 0; i < values.length; i++) if (convert(values[i]) !== values[i]) changed++;
  });
  return { convert, narrowing: { from: view.dtype, kind: "browse-only", changed } };
}

export const NARROW_TARGETS: readonly (Dtype | "scaled_uint16")[] = [...DTYPES, "scaled_uint16"];

/**
 * The same frames in another dtype, after auditing every value. What would change a value is refused unless
 * `saturate` is set. The result's `narrowing` says what was done, and travels into whatever is saved from it.
 */
export async function narrow(
  dataset: Dataset,
  target: Dtype | "scaled_uint16",
  options: RunOptions & { readonly saturate?: boolean } = {},
): Promise<Dataset> {
  const view = viewOf(dataset);
  const dtype = checkChoice("the dtype", target, NARROW_TARGETS) === "scaled_uint16" ? "uint16" : (target as Dtype);
  const file = view.acquisition.path ?? view.acquisition.name;
  // Whatever reads the result needs room too, so this takes a share, and is refused with a figure that does for both.
  const plain = { frameCount: area(view.scanShape), detectorShape: view.detectorShape, dtype };
  const narrowed = viewOf(deriveDataset(view, { ...plain, blocks: () => [] }));
  const convertedBytes = Math.max(stripWork(view).bytes, stripWork(narrowed).bytes);
  const readerBytes = Math.max(convertedBytes + 600 * area(view.scanShape), resultBytes(narrowed, 0));
  const bytes = convertedBytes + readerBytes + leastReading(narrowed, 1).bytes;
  const work = { bytes, framesInOrder: 1, share: 0.5 };
  const { backend, reading } = planReading(view, await chooseBackend(options), options, work);
  const survey = await surveyValues(view, options);
  let conversion: Conversion | undefined;
  if (target === "scaled_uint16") conversion = await scaled(view, survey, options);
  else if (!holds(dtype, survey) && options.saturate) conversion = await saturated(view, dtype, options);
  else if (!holds(dtype, survey)) {
    const nextStep = `Use ${auditOf(survey).narrowest}, or --saturate for a copy that is only for browsing`;
    const values = `its values, ${survey.whole ? "" : "not all whole and "}from ${survey.min} to ${survey.max},`;
    throw new StemkitError("lossy", `${values} do not fit ${dtype} exactly`, { file, nextStep });
  }

  async function* blocks({ frames, targets }: FrameRequest): AsyncGenerator<FrameBlock> {
    let converted: TypedArray | undefined;
    for await (const { first, count, data } of readStrips(view, backend, frames, {})) {
      converted ??= zeros(dtype, data.length);
      const bytes = bytesOf(converted).subarray(0, data.length * sizeOf(dtype));
      eachPiece(data, (values, at) => {
        for (let i = 0; conversion && i < values.length; i++) values[i] = conversion.convert(values[i]);
        bytes.set(bytesOf(fromFloat64(dtype, values)), at * sizeOf(dtype));
      });
      const [numbers, positions] = [frames, targets].map((list) => list.subarray(first, first + count));
      yield rawBlock(file, dtype, bytes, numbers, positions);
    }
  }
  // A lossless step must not hide an earlier lossy one.
  const earlier = view.acquisition.source.narrowing;
  const narrowing = conversion?.narrowing ?? earlier ?? { from: view.dtype, kind: "lossless" };
  const chunking = {
    ...chunkingOf(plain),
    spanFrames: Math.min(positionsPerSpan(view), bandLength(view, reading)),
    heldBytes: reading.bytes + convertedBytes,
  };
  const store = { ...plain, chunking: () => chunking, blocks };
  return deriveDataset(view, store, { narrowing, warnings: narrowingWarnings(conversion?.narrowing) });
}
