// Plays an acquisition as a detector would send it, on loopback, so that `live` can be rehearsed.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { setTimeout } from "node:timers/promises";
import { LOOPBACK } from "../../../ffi/web.ts";
import { chooseBackend, type RunOptions } from "../../compute/choose.ts";
import { cpuDevice } from "../../compute/cpu/cpu.ts";
import { encodeFrames } from "../../compute/cpu/encode.ts";
import { bytesOf, indices, sizeOf, swapBytes, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { readStrips } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { PROTOCOLS, type ProtocolName } from "../../io/streams/table.ts";
import { greeting, ready } from "../../io/streams/zmtp.ts";
import { MESSAGES, type Played } from "./messages.ts";

/** Frames go out in bursts of so many seconds' worth. */
const BURST_SECONDS = 0.005;
const PAUSE_MS = 1000;

export interface PlayOptions extends Pick<RunOptions, "threads"> {
  readonly protocol: ProtocolName;
  readonly port?: number;
  readonly framesPerSecond: number;
  readonly series: number;
  onListening(address: string): void;
  onWarning(text: string): void;
}

function playedDtype({ dtype }: View): Played["dtype"] {
  return dtype === "uint8" || dtype === "uint16" ? dtype : "uint32";
}

async function* framesOf(view: View, { protocol, threads, onWarning }: PlayOptions): AsyncGenerator<Uint8Array[]> {
  const backend = await chooseBackend({ backend: "cpu", threads });
  const dtype = playedDtype(view);
  const frameBytes = area(view.detectorShape) * sizeOf(dtype);
  function asCounts(data: TypedArray): TypedArray {
    const values = toFloat64(data);
    const counts = new Uint32Array(values.map((value) => clamp(Math.round(value), 0, 2 ** 32 - 1)));
    if (counts.some((count, i) => count !== values[i]))
      onWarning("A detector sends whole counts, so the values are rounded, and those below zero become zero.");
    return counts;
  }
  for await (const { data, count } of readStrips(view, backend, indices(area(view.scanShape)), {})) {
    const counts = view.dtype === dtype ? data : asCounts(data);
    const bytes = bytesOf(counts);
    if (PROTOCOLS[protocol].isDectris)
      yield await encodeFrames(await cpuDevice(backend.threads), counts, frameBytes, {});
    else {
      swapBytes(bytes, sizeOf(dtype));
      yield Array.from({ length: count }, (_, i) => bytes.subarray(i * frameBytes, (i + 1) * frameBytes));
    }
  }
}

async function receiverAt({ protocol, port = PROTOCOLS[protocol].port, onListening }: PlayOptions): Promise<Socket> {
  const server = createServer().listen(port, LOOPBACK);
  await once(server, "listening").catch((cause) => {
    const details = { nextStep: "Choose another with --port", cause };
    throw new StemkitError("output", `port ${port} is in use, or not allowed`, details);
  });
  onListening(`${protocol}://${LOOPBACK}:${Object(server.address()).port}`);
  const [socket] = await once(server, "connection");
  server.close();
  // A failure shows in the next write.
  return socket.on("error", () => {}).resume();
}

/** It waits for one receiver, and never drops a frame for it. */
export async function play(dataset: Dataset, options: PlayOptions): Promise<void> {
  const { isDectris } = PROTOCOLS[options.protocol];
  const messages = MESSAGES[options.protocol];
  // Dectris sends bad pixels with their mask, and Merlin sends them as zeros.
  const view = viewOf(dataset.select({ badPixels: isDectris ? "keep" : "zero" }));
  const voltageKv = view.calibration().voltageKv?.value;
  const bad = view.badInView();
  const facts = {
    ...{ frameCount: area(view.scanShape), rowLength: view.scanShape[1], energyEv: voltageKv && 1e3 * voltageKv },
    ...{ detectorShape: view.detectorShape, dtype: playedDtype(view) },
    mask: bad.includes(1) ? bytesOf(new Uint32Array(bad)) : undefined,
  };
  const socket = await receiverAt(options);
  function send(...pieces: Buffer[]): Promise<void> {
    const gone = (): Error => new StemkitError("output", "the receiver went away before the last frame");
    return new Promise((done, fail) => socket.write(Buffer.concat(pieces), (error) => (error ? fail(gone()) : done())));
  }
  if (isDectris) await send(greeting(), ready("PUSH"));
  const burst = Math.ceil(BURST_SECONDS * options.framesPerSecond);
  for (let id = 1; id <= options.series; id++) {
    await setTimeout(PAUSE_MS);
    const series = { ...facts, id };
    await send(messages.start(series));
    const began = performance.now();
    let number = 0;
    for await (const frames of framesOf(view, options)) {
      for (let first = 0; first < frames.length; first += burst) {
        const earlyMs = began + (1000 * number) / options.framesPerSecond - performance.now();
        if (earlyMs > 0) await setTimeout(earlyMs);
        await send(...frames.slice(first, first + burst).map((frame) => messages.image(series, number++, frame)));
      }
    }
    // A receiver that wants no more scans may leave as soon as it has the last frame.
    await send(messages.end(series)).catch(() => {});
  }
  await new Promise<void>((done) => (socket.destroyed ? done() : socket.once("close", () => done()).end()));
}
