// What a detector's stream is: a parser that takes bytes as they come, and hands frames on as they were sent.
import type { Dtype } from "../../core/arrays.ts";
import type { Filter } from "../../core/blocks.ts";
import type { Pair } from "../../core/geometry.ts";

/** More than a 16-megapixel detector's header with its flat field and mask. */
export const MOST_MESSAGE_BYTES: number = 2 ** 28;

/** How frames are stored. A parser hands on the same object for as long as that stays the same. */
export interface FrameKind {
  readonly detectorShape: Pair;
  readonly dtype: Dtype;
  readonly bigEndian: boolean;
  readonly filters: readonly Filter[];
  /** Of the text before each frame's pixels. */
  readonly headerBytes: number;
  /** One for each threshold. The first is analysed. */
  readonly channels: readonly string[];
}

/** What a detector says before its frames. Any of it may be left unsaid. */
export interface Series {
  readonly id?: number;
  readonly frameCount?: number;
  /** By channel: a little-endian uint32 for each pixel, which is not 0 where the pixel is bad. */
  readonly pixelMasks?: ReadonlyMap<string, Uint8Array>;
  readonly energyEv?: number;
  readonly saturation?: number;
  readonly frameSeconds?: number;
  /** Merlin's .hdr, or the model's name. */
  readonly description?: string;
}

export interface Listener {
  start(series: Series): void;
  /** `number` counts from 0. Channel i lies from `spans[2i]` to `spans[2i + 1]` of `bytes`, which are valid during the call. It may throw `Malformed`. */
  frame(seriesId: number | undefined, number: number, kind: FrameKind, bytes: Buffer, spans: Int32Array): void;
  end(seriesId: number | undefined): void;
  /** One message was left out, and the stream goes on. */
  refuse(cause: string): void;
}

/** For one connection. */
export interface Parser {
  /** Takes the whole messages in `bytes`, and returns where the rest begins. Throws `Malformed` if it cannot go on. */
  take(bytes: Buffer): number;
}

export type OpenParser = (listener: Listener, send: (bytes: Uint8Array) => void) => Parser;

/** Its message completes "A message was refused:". */
export class Malformed extends Error {}

/** The other end speaks something else, so trying again would only take more of its frames away. */
export class WrongProtocol extends Malformed {}

export function demand(holds: unknown, cause: string): asserts holds {
  if (!holds) throw new Malformed(cause);
}

export function tooLong(bytes: number): string {
  return `it claims ${bytes.toLocaleString("en")} bytes, and the limit is ${MOST_MESSAGE_BYTES / 2 ** 20} MiB`;
}

export function positive(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value > 0 ? value : undefined;
}

/** Whether `bytes` hold the ASCII `text` at that place. Unlike Buffer's own methods, it allocates nothing. */
export function holdsText(bytes: Uint8Array, at: number, text: string): boolean {
  for (let i = 0; i < text.length; i++) if (bytes[at + i] !== text.charCodeAt(i)) return false;
  return true;
}
