// What sources yield and back ends take: blocks of frames, as they are stored.
import type { Dtype } from "./arrays.ts";
import { StemkitError } from "./errors.ts";

/** The order is that of `sk_filter` in native/stemkit.h, which also explains the parameter. */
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
}

/** Chunks of whole frames. A block is valid until the next one is asked for. */
export interface FrameBlock {
  readonly file: string;
  /** Where the chunks lie. Without it they lie in `file`, and the back end reads them. */
  readonly bytes?: Uint8Array;
  readonly encoding: Encoding;
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
  /** For each chunk, bit i says that filter i was left out. */
  readonly skipped: Uint32Array;
  /** For each chunk, the number in `file` of its first frame. */
  readonly frames: Int32Array;
  /** For each frame of each chunk, its place in the output, or -1 to drop it. */
  readonly targets: Int32Array;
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

export function countTooLarge(file: string, frame: number, limit: number): StemkitError {
  const reason = `frame ${frame} holds a count beyond ±${limit}, too large to sum exactly in 64 bits`;
  return new StemkitError("limit", reason, { file, nextStep: "If such values mark bad pixels, give them in --mask" });
}
