// A shard has no mask, but the detector writes the greatest value of its dtype wherever its mask has a pixel.
import { rangeOf, toFloat64, viewAs } from "../../../core/arrays.ts";
import { ignoreExpected } from "../../../core/errors.ts";
import { area } from "../../../core/geometry.ts";
import { decodedFrame } from "../../codecs/block.ts";
import type { FrameStore } from "../../source.ts";
import { spreadFrames } from "../../stores.ts";

/** A pixel that merely saturates is unlikely to do so in all of these. */
const FRAMES_SEEN = 16;

export async function markedPixels(store: FrameStore): Promise<Uint8Array | undefined> {
  const { dtype, detectorShape, frameCount } = store;
  const mark = rangeOf(dtype)[1];
  const mask = new Uint8Array(area(detectorShape)).fill(1);
  let seen = 0;
  for (const frame of spreadFrames(frameCount, FRAMES_SEEN)) {
    // A damaged frame fails only the work that needs it.
    const bytes = await decodedFrame(store, frame).catch(ignoreExpected);
    if (!bytes) continue;
    const values = toFloat64(viewAs(dtype, bytes));
    for (let pixel = 0; pixel < mask.length; pixel++) if (values[pixel] !== mark) mask[pixel] = 0;
    seen++;
  }
  return seen > 0 && mask.includes(1) ? mask : undefined;
}
