// What tells an acquisition from another that is saved under its name: the checksums of a few frames, as they are stored.
// They outlast a copy, an edit of the metadata, and the arrival of more frames or a sidecar.
import { crc32 } from "node:zlib";
import { ignoreExpected } from "../../core/errors.ts";
import type { Found } from "../../dataset/folders/search.ts";
import { sourceAt } from "../../dataset/source-at.ts";
import { decodedFrame } from "../../io/codecs/block.ts";
import { spreadFrames } from "../../io/stores.ts";

/** By the frame's number. One that is blank or cannot be read has none, since it may be yet to be written. */
export type Fingerprint = Readonly<Record<number, number>>;

const FRAMES_SEEN = 6;

/** Of these frames, or else of a few from all over those that are there. */
export async function fingerprintOf({ inspection, options }: Found, frames?: readonly number[]): Promise<Fingerprint> {
  const store = (await sourceAt(inspection.path, options).catch(ignoreExpected))?.source.store;
  const checksums: Record<number, number> = {};
  if (!store) return checksums;
  for (const frame of frames ?? spreadFrames(store.frameCount, FRAMES_SEEN)) {
    const bytes = frame < store.frameCount ? await decodedFrame(store, frame).catch(ignoreExpected) : undefined;
    if (bytes?.some((byte) => byte !== 0)) checksums[frame] = crc32(bytes);
  }
  return checksums;
}
