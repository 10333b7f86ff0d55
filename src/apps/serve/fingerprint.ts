// What tells an acquisition from another that is saved under its name: the checksums of a few frames, as they are stored.
// They outlast a copy, an edit of the metadata, and the arrival of more frames or a sidecar.
import { crc32 } from "node:zlib";
import { StemkitError } from "../../core/errors.ts";
import { area, wholeRegion } from "../../core/geometry.ts";
import type { Found } from "../../dataset/search.ts";
import { sourceAt } from "../../dataset/source-at.ts";
import { decodeBlock } from "../../io/codecs/block.ts";
import type { FrameStore } from "../../io/source.ts";
import { spreadFrames } from "../../io/stores.ts";

/** By the frame's number. One that is blank or cannot be read has none, since it may be yet to be written. */
export type Fingerprint = Readonly<Record<number, number>>;

const FRAMES_SEEN = 6;

function unlessUnreadable(error: unknown): undefined {
  if (!(error instanceof StemkitError)) throw error;
}

async function checksumOf(store: FrameStore, frame: number): Promise<number | undefined> {
  const { detectorShape } = store;
  const request = { frames: Int32Array.of(frame), targets: Int32Array.of(0), window: wholeRegion(detectorShape) };
  for await (const block of store.blocks(request))
    for (const { bytes } of decodeBlock(block, area(detectorShape)))
      return bytes.some((byte) => byte !== 0) ? crc32(bytes) : undefined;
}

/** Of these frames, or else of a few from all over those that are there. */
export async function fingerprintOf({ inspection, options }: Found, frames?: readonly number[]): Promise<Fingerprint> {
  const store = (await sourceAt(inspection.path, options).catch(unlessUnreadable))?.source.store;
  const checksums: Record<number, number> = {};
  if (!store) return checksums;
  for (const frame of frames ?? spreadFrames(store.frameCount, FRAMES_SEEN)) {
    const checksum = frame < store.frameCount ? await checksumOf(store, frame).catch(unlessUnreadable) : undefined;
    if (checksum !== undefined) checksums[frame] = checksum;
  }
  return checksums;
}
