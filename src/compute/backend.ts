// What a back end does: the few operations on data of size scan × detector. All the science sits above.
// Every operation is asynchronous and takes its work in bulk, compressed blocks go in as they are, and
// large results stay on the device behind a handle. No result depends on the number of threads.
import { type Dtype, isFloat, type SumDtype, type TypedArray } from "../core/arrays.ts";
import type { FrameBlock } from "../core/blocks.ts";
import type { Control } from "../core/control.ts";
import type { Fourier } from "../core/fft.ts";
import { area, binnedShape, type Pair, type Region, shapeOfRegion, wholeRegion } from "../core/geometry.ts";
import type { LoopRunner } from "../core/loops.ts";
import type { DeviceArrays } from "./arrays/arrays.ts";
import type { FrameResults, FrameWork } from "./frame-work.ts";
import type { Guarded } from "./guard.ts";
import type { PixelImages, Spectra } from "./spectral.ts";

/** Native code knows each by its index, as `kBadZero` and so on. */
export const BAD_PIXEL_POLICIES = ["zero", "median", "keep"] as const;
export type BadPixelPolicy = (typeof BAD_PIXEL_POLICIES)[number];

/** How reading may spend memory. None of it changes a result. */
export interface Reading {
  /** How many threads may hold a chunk and sums of their own. */
  readonly threads: number;
  /** For decoded tiles that wait for the rest of their frames. */
  readonly shelfBytes: number;
  /** For frames that are wanted in the order of the scan. */
  readonly bandBytes: number;
  /** All that it takes. */
  readonly bytes: number;
}

/** Each stored value becomes `(value - dark) * scale`, in the floats of these arrays. */
export interface FlatField {
  readonly storedDtype: Dtype;
  readonly dark: Float32Array | Float64Array;
  readonly scale: Float32Array | Float64Array;
}

/** Frames as stored, and how to prepare them: the flat field first, then bad pixels, the window and the bin. */
export interface FrameStream extends Guarded {
  /** After the flat field, if there is one. */
  readonly dtype: Dtype;
  readonly flatField?: FlatField;
  readonly detectorShape: Pair;
  /** Nonzero where a stored pixel is bad. */
  readonly bad: Uint8Array;
  readonly policy: BadPixelPolicy;
  readonly window: Region;
  readonly bin: number;
  /** How many positions the targets refer to, and how many frames the blocks hold for them. */
  readonly positions: number;
  readonly frameCount: number;
  /** Default: no limit. */
  readonly reading?: Reading;
  blocks(): Iterable<FrameBlock> | AsyncIterable<FrameBlock>;
}

export function preparedShape({ window, bin }: FrameStream): Pair {
  return binnedShape(shapeOfRegion(window), bin);
}

/** The part of a stream that says that its frames need no preparing. */
export function preparedStream(
  dtype: Dtype,
  detectorShape: Pair,
): Omit<FrameStream, "positions" | "frameCount" | "blocks"> {
  const bad = new Uint8Array(area(detectorShape));
  return { dtype, detectorShape, bad, policy: "keep", window: wholeRegion(detectorShape), bin: 1 };
}

/** The greatest magnitude at which no sum can leave 64 bits, nor any binned count float64's integers. */
export function countLimit(frames: FrameStream): number {
  const terms = Math.max(area(frames.detectorShape), frames.frameCount * frames.bin ** 2);
  return Math.min(2 ** 52 / frames.bin ** 2, (2 ** 63 - 2 ** 11) / terms) - 1;
}

export type PixelImageDtype = "uint8" | "uint16" | "uint32" | "float32" | "float64";

/** The narrowest pixel images that surely hold these frames exactly. */
export function exactPixelImageDtype({ dtype, bin }: FrameStream): PixelImageDtype {
  return bin === 1 && !isFloat(dtype) && ["uint8", "uint16", "uint32"].includes(dtype)
    ? (dtype as PixelImageDtype)
    : "float64";
}

export type { PixelImages };

/**
 * What to take from each prepared frame. Pixels are those of the prepared frame. The sums that every analysis shares
 * are built into the back ends; anything else is `work`, which no back end has to know.
 */
export interface Reduction {
  /** Its results, one for each pixel, replace the frame before anything is taken from it. */
  readonly correction?: FrameWork;
  readonly work?: readonly FrameWork[];
  /** Bytes select pixels and sum exactly; floats weigh them. A pixel of weight 0 is never read. */
  readonly masks?: readonly (Uint8Array | Float64Array)[];
  readonly moments?: boolean;
  readonly pattern?: boolean;
  readonly extremes?: boolean;
  /** `recycle` gives up earlier pixel images, whose memory may then be used again. */
  readonly pixelImages?: {
    readonly pixels: Uint32Array;
    readonly dtype: PixelImageDtype;
    readonly recycle?: PixelImages;
  };
  /** The prepared frames themselves, in their own or a wider dtype. Frames that share a target are summed. */
  readonly frames?: Dtype;
}

/** What was asked for is present. */
export interface Reduced {
  readonly work?: readonly FrameResults[];
  readonly sums: TypedArray<SumDtype>[];
  /** Sums of I, row × I and column × I. */
  readonly moments?: { readonly total: TypedArray<SumDtype>; readonly row: Float64Array; readonly col: Float64Array };
  readonly pattern?: TypedArray<SumDtype>;
  readonly extremes?: { readonly least: Float64Array; readonly greatest: Float64Array };
  /** Absent if a value did not fit an integer dtype. */
  readonly pixelImages?: PixelImages;
  readonly frames?: TypedArray;
  /** NaNs and infinities among the pixels that were not already bad. */
  readonly nonFinite: number;
}

/** Prepared frames in a back end's own memory, which is used again by each pass and is given back at once. */
export interface Band extends Disposable {
  /** As `reduce` with `frames`. */
  fill(frames: FrameStream, dtype: Dtype, control: Control): Promise<void>;
  readInto(values: TypedArray, byteOffset: number): void;
  /** Goes past the band, and saves a copy. Each frame must have a position of its own. */
  reduceInto?(values: TypedArray, frames: FrameStream, dtype: Dtype, control: Control): Promise<unknown>;
}

export interface Backend {
  readonly name: string;
  readonly device: string;
  readonly threads: number;
  /** The memory of a device that has its own. */
  readonly deviceBytes?: number;
  /** Set once an operation has shared out its budget. */
  readonly reading?: Reading;
  /** Absent if frames can only be had from `reduce`. */
  band?(): Band;
  /** Of single images, in float64 on the host. */
  readonly fourier: Fourier;
  /** For `withLoops`. Without it, they run as they are written. */
  readonly loops?: LoopRunner;
  readonly arrays: DeviceArrays;
  /** One pass over the frames. A damaged chunk is an error that names its file and frame. See `openPass`. */
  reduce(frames: FrameStream, reduction: Reduction, control: Control): Promise<Reduced>;
  /** Room for the spectra of `capacity` pixel images of uint8, uint16 or float32, over a scan of this shape. */
  spectra(shape: Pair, frequencies: Uint32Array, capacity: number): Spectra;
}
