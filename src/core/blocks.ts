// What sources yield and back ends take: blocks of frames, as they are stored.
import { type Dtype, sizeOf } from "./arrays.ts";
import { StemkitError } from "./errors.ts";
import { area, type Pair, type Region } from "./geometry.ts";

/** The order is that of `sk_filter` and then `sk_tiff_filter` in native/api, which also explain the parameter. */
export const FILTER_KINDS = [
  "bitshuffle-lz4",
  "bitshuffle-zstd",
  "bitshuffle",
  "lz4",
  "gzip",
  "shuffle",
  "fletcher32",
  "lzf",
  "blosc",
  "zstd",
  "gzip-member",
  "lz4-block",
  "offset-binary",
  "events",
  "merlin-raw",
  "float16",
  "packbits",
  "lzw",
  "differences",
  "float-differences",
  "short-strip",
] as const;

export interface Filter {
  readonly kind: (typeof FILTER_KINDS)[number];
  readonly parameter: number;
}

export interface Encoding {
  readonly dtype: Dtype;
  readonly bigEndian: boolean;
  /** In the order in which they were applied. */
  readonly filters: readonly Filter[];
  readonly framesPerChunk: number;
  /** Where chunks may be absent: the stored value of every element of one whose size is 0. */
  readonly fill?: Uint8Array;
}

/** Which axis of a chunk is the slowest. The order is that of `sk_chunk_order`, which spells each one out. */
export const CHUNK_ORDERS = ["frames", "rows", "columns"] as const;
export type ChunkOrder = (typeof CHUNK_ORDERS)[number];

/** Of chunks that hold a tile of each of their frames. Those that share frames are a stack. */
export interface Tiling {
  readonly detectorShape: Pair;
  readonly tileShape: Pair;
  /** Each stack lists this box of tiles, in raster order. Pixels outside it are zero. */
  readonly first: Pair;
  readonly count: Pair;
  readonly order: ChunkOrder;
}

/** The tiles that reach into `window`. */
export function tilesOver({ rows, cols }: Region, tileShape: Pair, detectorShape: Pair, order: ChunkOrder): Tiling {
  const first: Pair = [Math.floor(rows[0] / tileShape[0]), Math.floor(cols[0] / tileShape[1])];
  const count: Pair = [Math.ceil(rows[1] / tileShape[0]) - first[0], Math.ceil(cols[1] / tileShape[1]) - first[1]];
  return { detectorShape, tileShape, first, count, order };
}

/** Decoded tiles wait on a shelf until their frames are whole. The native one pads them by up to a sixteenth. */
export function shelfBytesPerFrame({ tileShape, count }: Tiling, dtype: Dtype): number {
  return (17 / 16) * area(count) * area(tileShape) * sizeOf(dtype);
}

export function framesShelved(tiling: Tiling, dtype: Dtype, shelfBytes: number): number {
  return Math.max(1, Math.floor(shelfBytes / shelfBytesPerFrame(tiling, dtype)));
}

/** Chunks of frames. A block is valid until the next one is asked for. */
export interface FrameBlock {
  readonly file: string;
  /** Where the chunks lie. Without it they lie in `file`, and the back end reads them. */
  readonly bytes?: Uint8Array;
  /** For each chunk, its file, where they are not all in `file`. */
  readonly files?: readonly string[];
  readonly encoding: Encoding;
  /** Absent if chunks hold whole frames. With it, `frames` and `targets` are for each stack. */
  readonly tiling?: Tiling;
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
  /** For each chunk, bit i says that filter i was left out. */
  readonly skipped: Uint32Array;
  /** For each chunk, the number in `file` of its first frame. */
  readonly frames: Int32Array;
  /** For each frame of each chunk, its index in the output, or -1 to drop it. */
  readonly targets: Int32Array;
}

export function fileOfChunk({ file, files }: Pick<FrameBlock, "file" | "files">, chunk: number): string {
  return files?.[chunk] ?? file;
}

/** A block of decoded frames that lie one after another. */
export function rawBlock(
  file: string,
  dtype: Dtype,
  bytes: Uint8Array,
  frames: Int32Array,
  targets: Int32Array,
): FrameBlock {
  const size = bytes.length / targets.length;
  return {
    file,
    bytes,
    encoding: { dtype, bigEndian: false, filters: [], framesPerChunk: 1 },
    offsets: Float64Array.from(targets, (_, index) => index * size),
    sizes: new Uint32Array(targets.length).fill(size),
    skipped: new Uint32Array(targets.length),
    frames,
    targets,
  };
}

export function damagedFrame(file: string, frame: number, problem: string): StemkitError {
  const nextStep = "Copy the file again from the microscope, or leave that part of the scan out with --region";
  return new StemkitError("corrupt", `frame ${frame} of this file cannot be decoded: ${problem}`, { file, nextStep });
}

/** The system could not give a frame's bytes, which says nothing of the data. */
export function unreadableFrame(file: string, frame: number, cause: string): StemkitError {
  const nextStep = "Check the file, and the disk or the network that it is on, and try again";
  return new StemkitError("unreadable", `frame ${frame} of this file cannot be read: ${cause}`, { file, nextStep });
}

export function endsEarly(file: string, frame: number): StemkitError {
  return unreadableFrame(file, frame, "the file ends before it");
}

export function countTooLarge(file: string, frame: number, limit: number): StemkitError {
  const reason = `frame ${frame} holds a count beyond ±${limit}, too large to sum exactly in 64 bits`;
  return new StemkitError("limit", reason, { file, nextStep: "If such values mark bad pixels, give them in --mask" });
}
