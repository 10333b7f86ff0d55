// Takes off each frame what the ones before it left behind.
import type { Backend } from "../../../compute/backend.ts";
import { bytesOf, indices } from "../../../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../../../core/blocks.ts";
import { area } from "../../../core/geometry.ts";
import { View } from "../../../dataset/view.ts";
import type { FrameRequest } from "../../../io/source.ts";
import { framesPerBlock, inPieces } from "../../../io/stores.ts";
import { readFrames } from "../frame-sample.ts";
import { type Afterglow, type Faults, MOST_AFTERGLOW } from "../model.ts";

const FAINTEST_WEIGHT = 0.002;
const MOST_FRAMES_BACK = 24;

/** What to add to a frame of its difference from the one before, from the one before that, and so on. */
function weightsOf({ share, decay }: Afterglow): number[] {
  if (share > MOST_AFTERGLOW) return [];
  const ratio = (decay - share) / (1 - share);
  const first = (share * (1 - decay)) / (1 - share) ** 2;
  return Array.from({ length: MOST_FRAMES_BACK }, (_, back) => first * ratio ** back).filter(
    (weight) => Math.abs(weight) > FAINTEST_WEIGHT,
  );
}

/** For an image of the scan that is linear in the frames. */
export function imageWithoutAfterglow(view: View, afterglow: Afterglow, image: Float64Array): Float64Array {
  const { frames } = view.framesAt(indices(image.length));
  const positionOf = new Int32Array(view.acquisition.store.frameCount).fill(-1);
  for (const [position, frame] of frames.entries()) positionOf[frame] = position;
  const weights = weightsOf(afterglow);
  return image.map((own, position) =>
    weights.reduce(
      (sum, weight, back) => sum + weight * (own - (image[positionOf[frames[position] - 1 - back]] ?? own)),
      own,
    ),
  );
}

/** The same selection of such frames. A stored value at the `saturation` stays there. */
export function viewWithoutAfterglow(
  view: View,
  backend: Backend,
  afterglow: Afterglow,
  { badFrames, spikes }: Faults,
  saturation = Number.POSITIVE_INFINITY,
): View {
  const { acquisition } = view;
  const { store, name, path = name } = acquisition;
  const { frameCount, detectorShape } = store;
  const layout = { shape: [1, frameCount], origin: "the store", serpentine: false, flyback: 0, warnings: [] } as const;
  const inOrder = new View({ ...acquisition, layout, detector: undefined }, { badPixels: "keep" });
  const storedAt = (positions: Iterable<number>): Set<number> =>
    new Set(view.framesAt(Int32Array.from(positions)).frames);
  // Garbage and most spikes arise after the scintillator, and leave nothing behind.
  const [bad, spiked] = [storedAt(badFrames.keys()), storedAt(spikes.map(({ position }) => position))];
  const weights = weightsOf(afterglow);
  const pixels = area(detectorShape);

  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    for (const { frames, targets } of inPieces(request, Math.ceil(framesPerBlock(4 * pixels) / 2))) {
      const history = [...frames].flatMap((frame) => [frame, ...weights.map((_, back) => frame - 1 - back)]);
      const needed = Int32Array.from(new Set(history.filter((frame) => frame >= 0))).sort();
      const read = await readFrames(inOrder, backend, needed, {});
      const recorded = new Map(read.map((values, at) => [needed[at], values]));
      const values = new Float32Array(frames.length * pixels);
      for (const [at, frame] of frames.entries()) {
        const own = read[needed.indexOf(frame)];
        const out = values.subarray(at * pixels, (at + 1) * pixels);
        out.set(own);
        for (const [back, weight] of weights.entries()) {
          const earlier = frame - 1 - back;
          const before = recorded.get(earlier);
          if (!before || bad.has(frame) || bad.has(earlier) || spiked.has(earlier)) continue;
          for (let pixel = 0; pixel < pixels; pixel++) out[pixel] += weight * (own[pixel] - before[pixel]) || 0;
        }
        for (let pixel = 0; pixel < pixels; pixel++)
          if (Math.max(own[pixel], out[pixel]) >= saturation) out[pixel] = saturation;
      }
      yield rawBlock(path, "float32", bytesOf(values), frames, targets);
    }
  }
  const chunking = store.chunking?.bind(store);
  const given = acquisition.detector;
  const detector = given?.flatField
    ? { ...given, flatField: { ...given.flatField, storedDtype: "float32" as const } }
    : given;
  return new View(
    { ...acquisition, detector, store: { frameCount, detectorShape, dtype: "float32", chunking, blocks } },
    view.selection,
  );
}
