// A scan that is still arriving, as a dataset whose reads wait for their frames.
import type { FrameBlock } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { acquisitionOf, type Dataset, datasetOf, type OpenOptions } from "../../dataset/dataset.ts";
import type { FrameRequest } from "../../io/source.ts";
import { inPieces } from "../../io/stores.ts";
import type { Arriving } from "./arriving.ts";

/** Work starts once so many frames have come, and need not wait for all that it asked for. */
const PIECE_FRAMES = 256;

export async function waitingDataset(scan: Arriving, options: OpenOptions, signal: AbortSignal): Promise<Dataset> {
  const { file, source } = scan.facts;
  const nextStep = "Open its file once the scan is done";
  if (!source) throw new StemkitError("ambiguous", "the scan's shape is not known as yet", { file, nextStep });
  const acquisition = await acquisitionOf(file, source, [], options, {});
  const hasCome = new Uint8Array(scan.order.length);
  let marked = 0;

  async function arrivalOf(frames: Int32Array): Promise<void> {
    for (;;) {
      for (; marked < Math.min(scan.count, hasCome.length); marked++) hasCome[scan.order[marked]] = 1;
      const absent = frames.find((frame) => !hasCome[frame]);
      if (absent === undefined) return;
      signal.throwIfAborted();
      if (scan.hasEnded) throw new StemkitError("incomplete", `the frame ${absent} never came`, { file, nextStep });
      await scan.news.next;
    }
  }

  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    for (const piece of inPieces(request, PIECE_FRAMES)) {
      await arrivalOf(piece.frames);
      yield* acquisition.store.blocks({ ...request, ...piece });
    }
  }
  return datasetOf({ ...acquisition, store: { ...acquisition.store, blocks } }, options);
}
