// The one interface behind which every format sits.

import type { Dtype } from "../core/arrays.ts";
import type { FrameBlock } from "../core/blocks.ts";
import type { Calibration, Sourced } from "../core/calibration.ts";
import type { StemkitError } from "../core/errors.ts";
import type { Pair, Region } from "../core/geometry.ts";

/** How frames came to be in a narrower dtype than `from`. */
export type Narrowing = { readonly from: Dtype } & (
  | { readonly kind: "lossless" }
  /** `changed` values were clipped or rounded. */
  | { readonly kind: "browse-only"; readonly changed: number }
  /** A true value is `min + scale * stored`. */
  | {
      readonly kind: "scaled";
      readonly min: number;
      readonly scale: number;
      readonly rmsError: number;
      readonly maxError: number;
    }
);

export interface FrameRequest {
  /** Stored frame numbers, ascending; one may repeat. */
  readonly frames: Int32Array;
  /** Each one's index in the output. */
  readonly targets: Int32Array;
  /** The part of the detector that matters. Pixels outside it may hold anything. */
  readonly window: Region;
  /** For a store that puts frames together itself: how much of its `stackBytes` the memory budget lets it hold. */
  readonly shelfBytes?: number;
  /** For a store that decodes on native threads. */
  readonly threads?: number;
}

/** A store may wait for its blocks, as for a decoder or a network. Take them with `for await`. */
export type Blocks = Iterable<FrameBlock> | AsyncIterable<FrameBlock>;

/** What reading a store costs. */
export interface Chunking {
  /** One chunk, decoded. */
  readonly chunkBytes: number;
  /** Runs of this many frames, from the first on, share no chunk. */
  readonly spanFrames: number;
  /** Where chunks tile the detector, what must be held for each to be decoded once. Otherwise 0. */
  readonly stackBytes: number;
  /** What each thread holds to read and decode. */
  readonly decoderBytes: number;
  /** What the store itself holds: its index, and any buffers. */
  readonly heldBytes: number;
}

/** Numbered frames. A store keeps no file open except while its blocks are being taken. */
export interface FrameStore {
  readonly frameCount: number;
  readonly detectorShape: Pair;
  readonly dtype: Dtype;
  /** Default: that of plain frames. */
  readonly chunking?: () => Chunking;
  blocks(request: FrameRequest): Blocks;
}

/** A store that never waits, and so can be read while a file is being opened. */
export interface ImmediateStore extends FrameStore {
  blocks(request: FrameRequest): Iterable<FrameBlock>;
}

/** The tables of a file of resident frames. native/api/resident.h says what each holds. */
export interface SavedRuns extends Pick<FrameStore, "frameCount" | "detectorShape" | "dtype"> {
  readonly blockFrames: number;
  readonly starts: Float64Array;
  readonly codebooks: Uint8Array;
  readonly note: string;
  /** These grow with the data, so they are read only when they are needed. */
  readTotal(name: "pattern" | "moments"): Uint8Array;
}

/** What a format finds in headers alone. */
export interface Source {
  readonly format: string;
  /** The path of the data inside a file that may hold several arrays. */
  readonly dataset?: string;
  /** The path that was opened is a group's folder, which may gain other members while this one is read. */
  readonly isGroupMember?: boolean;
  /** The frames that are there, from the first up to any gap. Absent if there are none. */
  readonly store?: FrameStore;
  /** In place of a store, for saved resident frames: only a native device reads them, so the dataset makes the store. */
  readonly savedRuns?: SavedRuns;
  readonly framesExpected?: number;
  /** What the header counts, if the store has more frames than that. */
  readonly framesCounted?: number;
  /** Why the store ends early, if the format can tell. */
  readonly problem?: StemkitError;
  readonly scanShape?: Sourced<Pair>;
  /** The camera records any flyback frame as a column of the scan. */
  readonly countsFlyback?: boolean;
  readonly serpentine?: boolean;
  /** Frames after each row of `scanShape` that are no part of the scan. */
  readonly flyback?: number;
  /** It was recorded live, so a scan that stops early was stopped, and its whole rows are what there is to read. */
  readonly mayStopEarly?: boolean;
  /** How many scans follow one another in the store, where it holds a series or a scan that was repeated. */
  readonly repeats?: number;
  /** A scan step that the file itself marks as not to be trusted. */
  readonly uncalibratedStepAngstrom?: Sourced<number>;
  /** Nonzero where a pixel is bad. */
  readonly pixelMask?: Uint8Array;
  readonly calibration: Calibration;
  readonly narrowing?: Narrowing;
  /** How the frames were centred or counted, if they were. */
  readonly remade?: object;
  readonly warnings: readonly string[];
}

/** Files write 0 for "unknown", and damaged ones write anything. */
export function known(value: number | undefined, origin: string, scale = 1): Sourced<number> | undefined {
  return value !== undefined && Number.isFinite(value * scale) && value * scale > 0
    ? { value: value * scale, origin }
    : undefined;
}

export function knownPair(
  rows: number | undefined,
  cols: number | undefined,
  origin: string,
  scale = 1,
): Sourced<Pair> | undefined {
  const row = known(rows, origin, scale);
  const col = known(cols, origin, scale);
  return row && col && { value: [row.value, col.value], origin };
}

export function knownShape(
  rows: number | undefined,
  cols: number | undefined,
  origin: string,
): Sourced<Pair> | undefined {
  return Number.isInteger(rows) && Number.isInteger(cols) ? knownPair(rows, cols, origin) : undefined;
}
