// Scans that stay open: their frames for Python, and themselves for commands.
import { chooseBackend, type RunOptions } from "../../compute/choose.ts";
import { bytesOf } from "../../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../../core/blocks.ts";
import { controlOf } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import type { FileIdentity } from "../../core/files.ts";
import { area, type Pair, type Region } from "../../core/geometry.ts";
import { within, without } from "../../core/options.ts";
import { type Dataset, type OpenOptions, open, viewOf } from "../../dataset/dataset.ts";
import { deriveDataset } from "../../dataset/derive.ts";
import { READING, SELECTION } from "../../dataset/options.ts";
import { stripWork } from "../../dataset/read.ts";
import { frameBytesOf, planReading, positionsPerSpan } from "../../dataset/reading.ts";
import { bandLength, readPositions, readStrips } from "../../dataset/stream.ts";
import { View } from "../../dataset/view.ts";
import type { FrameRequest } from "../../io/source.ts";
import { chunkingOf, framesPerBlock } from "../../io/stores.ts";
import { commandInputs } from "../../output/inputs.ts";
import type { LentScan } from "../cli/lent.ts";
import type { Call } from "./call.ts";
import { shareFrames } from "./shared-frames.ts";

export interface ReadRequest {
  readonly positions: readonly number[];
  /** The part of each frame that is wanted. */
  readonly box?: Region;
  /** Memory that Python can share. */
  readonly slots?: readonly string[];
}

/** The options that change what a position or a pixel is called. */
const RESHAPING = ["region", "detectorRegion", "bin", "scanBin", "positions", "mask"] as const;

/** The view's frames as an acquisition of their own, so that a further selection is a part of this one. */
async function asAcquisition(view: View, running: RunOptions): Promise<Dataset> {
  const work = { ...stripWork(view), share: 0.5 };
  const { backend, reading } = planReading(view, await chooseBackend(running), running, work);
  const { dtype, detectorShape, acquisition } = view;
  async function* blocks({ frames, targets }: FrameRequest): AsyncGenerator<FrameBlock> {
    for await (const { first, count, data } of readStrips(view, backend, frames, {})) {
      const [numbers, positions] = [frames, targets].map((list) => list.subarray(first, first + count));
      yield rawBlock(acquisition.path ?? acquisition.name, dtype, bytesOf(data), numbers, positions);
    }
  }
  const plain = { frameCount: area(view.scanShape), detectorShape, dtype };
  const spanFrames = Math.min(positionsPerSpan(view), bandLength(view, reading));
  const chunking = { ...chunkingOf(plain), spanFrames, heldBytes: reading.bytes };
  return deriveDataset(view, { ...plain, chunking: () => chunking, blocks });
}

/** `box` is in the view's own pixels. */
function cropped(view: View, box: Region): View {
  const { window, bin } = view;
  const within = ([start, end]: Pair, [from, to]: Pair): Pair => [start + from * bin, Math.min(end, start + to * bin)];
  const detectorRegion = { rows: within(window.rows, box.rows), cols: within(window.cols, box.cols) };
  return new View(view.acquisition, { ...view.selection, detectorRegion });
}

export class HeldScan implements LentScan {
  readonly dataset: Dataset;
  readonly path: string;
  readonly options: OpenOptions;
  readonly #running: RunOptions;
  /** Such as a mask's file, which no command that is given this scan may replace. */
  readonly #otherInputs: readonly FileIdentity[] = [...commandInputs];

  constructor(dataset: Dataset, running: RunOptions) {
    const { acquisition } = viewOf(dataset);
    this.dataset = dataset;
    this.path = acquisition.path ?? acquisition.name;
    this.options = { ...acquisition.openedWith, ...viewOf(dataset).selection };
    this.#running = { ...running, signal: undefined };
  }

  async borrow(options: OpenOptions): Promise<Dataset> {
    commandInputs.push(...this.#otherInputs);
    const view = viewOf(this.dataset);
    const names = Object.keys(options);
    if (names.some((name) => name in READING)) {
      if (view.acquisition.derivedFrom)
        throw invalidOption("this scan's frames have been read already, so say how to read the file when you open it");
      const reopened = await open(this.path, { ...this.options, ...(within(READING, options) as OpenOptions) });
      return await new HeldScan(reopened, this.#running).borrow(without(READING, options));
    }
    const selectsAgain = names.some((name) => name in SELECTION && name !== "badPixels");
    const isWithin = selectsAgain && RESHAPING.some((name) => view.selection[name] !== undefined);
    return (isWithin ? await asAcquisition(view, this.#running) : this.dataset).select(options);
  }

  /** Sends the frames at some positions, in that order. */
  async read({ positions: listed, box, slots }: ReadRequest, call: Call): Promise<void> {
    const positions = Int32Array.from(listed);
    const view = box ? cropped(viewOf(this.dataset), box) : viewOf(this.dataset);
    const control = controlOf(call, "read");
    const isFew = positions.length <= framesPerBlock(frameBytesOf(view));
    const work = isFew ? { bytes: 2 * positions.length * frameBytesOf(view) } : { ...stripWork(view), share: 0.5 };
    const { backend, reading } = planReading(view, await chooseBackend(this.#running), this.#running, work);
    if (isFew) call.send(bytesOf(await readPositions(view, backend, positions, control)));
    else if (slots && backend.name === "cpu" && view.framesPerPosition === 1)
      await shareFrames(view, positions, reading, { paths: slots, handOver: call.handOver }, control);
    else for await (const { data } of readStrips(view, backend, positions, control)) call.send(bytesOf(data));
  }

  describe(): object {
    const { name, scanShape, detectorShape, dtype, calibration, warnings } = this.dataset;
    const files = viewOf(this.dataset).acquisition.files.map(({ path, bytes, modifiedNs }) => [
      path,
      bytes,
      modifiedNs,
    ]);
    const heldBytes = Object(this.dataset).bytes;
    const isFirstOfSeveral = Boolean(viewOf(this.dataset).acquisition.layout.unchosenScans);
    return {
      name,
      shape: [...scanShape, ...detectorShape],
      dtype,
      calibration,
      warnings,
      files,
      heldBytes,
      isFirstOfSeveral,
    };
  }

  close(): void {
    this.dataset.close();
  }
}
