// A shard has no mask, but the detector writes the greatest value of its dtype wherever its mask has a pixel.
import { rangeOf, toFloat64, viewAs } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, wholeRegion } from "../../core/geometry.ts";
import { decodeBlock } from "../codecs/block.ts";
import type { FrameStore } from "../source.ts";
import { spreadFrames } from "../stores.ts";

/** A pixel that merely saturates is unlikely to do so in all of these. */
const FRAMES_SEEN = 16;

export async function markedPixels(store: FrameStore): Promise<Uint8Array | undefined> {
  const { dtype, detectorShape, frameCount } = store;
  const mark = rangeOf(dtype)[1];
  const mask = new Uint8Array(area(detectorShape)).fill(1);
  let seen = 0;
  for (const frame of spreadFrames(frameCount, FRAMES_SEEN)) {
    const request = { frames: Int32Array.of(frame), targets: Int32Array.of(0), window: wholeRegion(detectorShape) };
    try {
      for await (const block of store.blocks(request))
        for (const { bytes } of decodeBlock(block, mask.length)) {
          const values = toFloat64(viewAs(dtype, bytes.slice()));
          for (let pixel = 0; pixel < mask.length; pixel++) if (values[pixel] !== mark) mask[pixel] = 0;
          seen++;
        }
    } catch (error) {
      // A damaged frame fails only the work that needs it.
      if (!(error instanceof StemkitError)) throw error;
    }
  }
  return seen > 0 && mask.includes(1) ? mask : undefined;
}
