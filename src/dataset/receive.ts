// Frames that come once and in order, as from a detector that is recording.
//
// Which pixels belong to the bright field is known only after the last frame, so no summary of a frame is sure to be
// enough. Each therefore goes to a file as it comes, still compressed. An analysis reads that file, and waits for
// frames that are yet to come: so it starts at once, holds no more than for any file, and gives a file's results.
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Encoding, FrameBlock } from "../core/blocks.ts";
import { StemkitError, writeFailure } from "../core/errors.ts";
import { formatCount } from "../core/text.ts";
import type { FrameRequest, FrameStore, ReadOnceSource } from "../io/source.ts";
import { BLOCK_CHUNKS, checkFrameLimits, inPieces } from "../io/stores.ts";
import { type Dataset, datasetOf } from "./dataset.ts";
import { withDetectorArrays } from "./references.ts";
import { resolveLayout } from "./scan-layout.ts";
import type { WrapOptions } from "./wrap.ts";

export interface ReceiveOptions extends Omit<WrapOptions, "name"> {
  /** Where the frames are kept until the dataset is closed. Default: the system's folder for temporary files. */
  readonly folder?: string;
  /** Stops the receiving, and with it any work that waits for frames. */
  readonly signal?: AbortSignal;
}

class Spool implements Disposable {
  readonly #name: string;
  readonly #source: ReadOnceSource;
  /** Where each frame starts in the file, and then where the last one ends. */
  readonly #starts: Float64Array;
  #received = 0;
  #folder: string | undefined;
  #file = "";
  /** Resolves when more frames have come, and rejects once no more can. */
  #news = Promise.withResolvers<void>();
  #isStopped = false;

  constructor(name: string, source: ReadOnceSource) {
    this.#name = name;
    this.#source = source;
    this.#starts = new Float64Array(source.frameCount + 1);
  }

  /** It takes frames as fast as they come, whether or not anything reads them. */
  start(parent: string, signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    try {
      this.#folder = mkdtempSync(join(parent, "stemkit-frames-"));
    } catch (error) {
      throw writeFailure(parent, error);
    }
    this.#file = join(this.#folder, "frames");
    const abort = (): void => this.#stop(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.#receive()
      .catch((error) => this.#stop(error))
      .finally(() => signal?.removeEventListener("abort", abort));
  }

  async #receive(): Promise<void> {
    const { frameCount } = this.#source;
    for await (const burst of this.#source.bursts()) {
      if (this.#isStopped) return;
      const frames = burst.slice(0, frameCount - this.#received);
      try {
        appendFileSync(this.#file, Buffer.concat(frames));
      } catch (error) {
        throw writeFailure(this.#file, error);
      }
      for (const { length } of frames) {
        this.#starts[this.#received + 1] = this.#starts[this.#received] + length;
        this.#received++;
      }
      this.#news.resolve();
      this.#news = Promise.withResolvers();
      if (this.#received === frameCount) return;
    }
    const reason = `it ended after ${formatCount(this.#received)} of ${formatCount(frameCount)} frames`;
    throw new StemkitError("incomplete", reason, {
      file: this.#name,
      nextStep: "Select the rows that came with --region",
    });
  }

  #stop(reason: unknown): void {
    this.#isStopped = true;
    // Only work that needs a missing frame is to hear of it.
    this.#news.promise.catch(() => {});
    this.#news.reject(reason);
  }

  /** The blocks are those of a finished file, however the frames came, since the last bits of float sums depend on them. */
  async *blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    const { dtype, filters, bigEndian = false } = this.#source;
    const encoding: Encoding = { dtype, filters, bigEndian, framesPerChunk: 1 };
    const starts = this.#starts;
    for (const { frames, targets } of inPieces(request, BLOCK_CHUNKS)) {
      while (this.#received <= frames[frames.length - 1]) await this.#news.promise;
      const offsets = Float64Array.from(frames, (frame) => starts[frame]);
      const sizes = Uint32Array.from(frames, (frame) => starts[frame + 1] - starts[frame]);
      yield { file: this.#file, encoding, offsets, sizes, skipped: new Uint32Array(frames.length), frames, targets };
    }
  }

  [Symbol.dispose](): void {
    this.#stop(new StemkitError("incomplete", "it was closed before its last frame came", { file: this.#name }));
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }
}

/** Returns before the frames have come. Closing the dataset ends the receiving, and removes what was kept. */
export function receive(name: string, once: ReadOnceSource, options: ReceiveOptions = {}): Dataset {
  const { frameCount, detectorShape, dtype } = once;
  checkFrameLimits(name, frameCount, detectorShape, dtype);
  const spool = new Spool(name, once);
  const store: FrameStore = { frameCount, detectorShape, dtype, blocks: (request) => spool.blocks(request) };
  const source = { ...once.header, store };
  const recorded = {
    name,
    files: [],
    openedWith: options,
    source,
    store,
    layout: resolveLayout(name, source, options),
  };
  const dataset = datasetOf(withDetectorArrays(recorded, options), options);
  spool.start(options.folder ?? tmpdir(), options.signal);
  const closeView = dataset.close;
  function close(): void {
    closeView();
    spool[Symbol.dispose]();
  }
  return Object.assign(dataset, { close, [Symbol.dispose]: close });
}
