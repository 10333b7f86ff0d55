// The scans of a stream, as the recording thread reports them.
import { extname, resolve } from "node:path";
import { Worker } from "node:worker_threads";
import { inExecutable } from "../../../ffi/package.ts";
import type { FrameBlock } from "../../core/blocks.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { overrideCalibration } from "../../dataset/calibration.ts";
import { DETECTOR_SETTING } from "../../io/formats/arina/arina.ts";
import { type FrameRequest, type FrameStore, known, type Source } from "../../io/source.ts";
import { BLOCK_CHUNKS, inPieces, joinStores } from "../../io/stores.ts";
import type { Address } from "../../io/streams/table.ts";
import { Arriving, type Watcher } from "./arriving.ts";
import type { LiveOptions } from "./options.ts";
import type { Begun, RecorderEvent, RecorderSettings } from "./recording/events.ts";
import type { Arrivals } from "./recording/scan.ts";

export function recorderSettings(address: Address, options: LiveOptions): RecorderSettings {
  const { scanShape, flyback = 0, serpentine = false, series } = options;
  if (!scanShape) throw invalidOption("no stream tells the scan's shape, so give --scan ROWSxCOLS (scanShape)");
  if (!scanShape.every((side) => Number.isInteger(side) && side > 0))
    throw invalidOption("the scan's rows and columns must be whole numbers above 0");
  checkLimit("the number of frames in a scan", scanShape[0] * (scanShape[1] + flyback), LIMITS.frames);
  const calibration = overrideCalibration({}, options);
  return { address, out: resolve(options.out), scanShape, flyback, serpentine, calibration, scans: series };
}

/** The frames of a recording in progress, whose own index is not written yet. */
function recordedStore({ kind, frameCount, frameFiles, framesPerFile }: Begun): [FrameStore, (more: Arrivals) => void] {
  const { detectorShape, dtype, bigEndian, filters } = kind;
  const encoding = { dtype, bigEndian, filters, framesPerChunk: 1 };
  const offsets = new Float64Array(frameCount);
  const sizes = new Uint32Array(frameCount);
  const stores = frameFiles.map((file, index): FrameStore => {
    const first = index * framesPerFile;
    function* blocks(request: FrameRequest): Generator<FrameBlock> {
      for (const { frames, targets } of inPieces(request, BLOCK_CHUNKS)) {
        const places = {
          offsets: new Float64Array(frames).map((frame) => offsets[first + frame]),
          sizes: new Uint32Array(frames).map((frame) => sizes[first + frame]),
        };
        yield { file, encoding, ...places, skipped: new Uint32Array(frames.length), frames, targets };
      }
    }
    return { frameCount: Math.min(framesPerFile, frameCount - first), detectorShape, dtype, blocks };
  });
  function add(more: Arrivals): void {
    for (let i = 0; i < more.numbers.length; i++) {
      offsets[more.numbers[i]] = more.offsets[i];
      sizes[more.numbers[i]] = more.sizes[i];
    }
  }
  return [joinStores(stores), add];
}

function arrivingOf(
  scan: Begun,
  { scanShape, flyback, serpentine }: RecorderSettings,
): [Arriving, (more: Arrivals) => void] {
  const { name, file, pixelMask, saturation } = scan;
  const [store, add] = recordedStore(scan);
  const source: Source = {
    format: "stream",
    store,
    scanShape: { value: scanShape, origin: "the recording" },
    flyback,
    serpentine,
    pixelMask,
    calibration: { voltageKv: known(scan.energyEv, DETECTOR_SETTING, 1e-3) },
    warnings: [],
  };
  return [new Arriving({ name, file, source: scan.isShaped ? source : undefined, reading: {}, saturation }), add];
}

/** Ends when enough scans have come, or the signal aborts: in either case once the last recording is closed. */
export async function receive(settings: RecorderSettings, watcher: Watcher): Promise<void> {
  // The executable is one program, which knows when it is started as this thread.
  const program = inExecutable ? Bun.main : new URL(`recording/thread${extname(import.meta.url)}`, import.meta.url);
  const thread = new Worker(program, { workerData: settings });
  const stopped = Promise.withResolvers<void>();
  let scan: Arriving | undefined;
  let place: ((more: Arrivals) => void) | undefined;
  thread.on("message", (event: RecorderEvent) => {
    if (event.type === "notice") watcher.notice(event.text, event.isWarning);
    else if (event.type === "begun") {
      [scan, place] = arrivingOf(event.scan, settings);
      watcher.begin(scan);
    } else if (event.type === "frames") {
      place?.(event.arrivals);
      scan?.add(event.arrivals.numbers, event.lost);
    } else if (event.type === "ended") scan?.end(event.tally);
    else if (!event.failure) stopped.resolve();
    else {
      const { code, reason, ...details } = event.failure;
      stopped.reject(code ? new StemkitError(code, reason, details) : new Error(`recording failed: ${reason}`));
    }
  });
  thread.on("error", stopped.reject);
  const stop = (): void => thread.postMessage("stop");
  watcher.signal.addEventListener("abort", stop);
  try {
    await stopped.promise;
  } finally {
    watcher.signal.removeEventListener("abort", stop);
    if (scan && !scan.hasEnded)
      scan.end({ frames: scan.count, missing: 0, missingRuns: [], stopped: "recording failed" });
    await thread.terminate();
  }
}
