// Detectors on loopback, and scans for them to send.
import { once } from "node:events";
import { createServer } from "node:net";
import { live } from "../../mod.ts";
import { MESSAGES } from "../../src/apps/simulate/messages.ts";
import { bytesOf, fromFloat64, sizeOf, swapBytes } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { greeting, ready } from "../../src/io/streams/zmtp.ts";
import { encodeFilter } from "./encoders.ts";
import { eventually, scratch } from "./tools.ts";

export const PROTOCOL_NAMES = ["dectris", "dectris1", "merlin"];
export const range = (first, end) => Array.from({ length: end - first }, (_, i) => first + i);

/** A noisy disk, in which no two frames are alike. */
export function scanOf(shape, dtype = "uint16", seed = 1) {
  const random = new Random(seed);
  const [rows, cols] = shape.slice(2);
  const values = Float64Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => {
    const radius = Math.hypot((Math.floor(at / cols) % rows) - rows / 2, (at % cols) - cols / 2);
    return random.below(2) + (radius < rows / 4 ? 20 + random.below(20) : 0);
  });
  return { dtype, shape, data: fromFloat64(dtype, values) };
}

export function frameOf({ shape, data }, number) {
  const pixels = shape[2] * shape[3];
  const first = (number * pixels) % data.length;
  return data.slice(first, first + pixels);
}

/** The messages of one series. Frames beyond the scan's last begin it again. */
export function seriesOf(protocol, scan, changes = {}) {
  const { shape, dtype } = scan;
  const facts = { id: 1, frameCount: shape[0] * shape[1], rowLength: shape[1], detectorShape: shape.slice(2), dtype };
  const series = { ...facts, ...changes };
  const messages = MESSAGES[protocol];
  function image(number) {
    const bytes = bytesOf(frameOf(scan, number));
    if (protocol === "merlin") swapBytes(bytes, sizeOf(dtype));
    const frame =
      protocol === "merlin" ? bytes : encodeFilter("bitshuffle-lz4", bytes, sizeOf(dtype), 256, new Random(1));
    return messages.image(series, number, frame);
  }
  const [start, end] = [messages.start(series), messages.end(series)];
  const images = (first = 0, last = facts.frameCount, lost = []) =>
    Buffer.concat(
      range(first, last)
        .filter((number) => !lost.includes(number))
        .map(image),
    );
  return { start, end, image, images, whole: () => Buffer.concat([start, images(), end]) };
}

export const openingOf = (protocol) => Buffer.concat(protocol === "merlin" ? [] : [greeting(), ready("PUSH")]);

/** It sends what it is given to whoever connected last. */
export async function startDetector(protocol) {
  const heard = [];
  let socket = null;
  const server = createServer((accepted) => {
    socket = accepted.on("error", () => {}).on("data", (bytes) => heard.push(bytes));
    socket.write(openingOf(protocol));
    detector.connections++;
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const detector = {
    address: `${protocol}://127.0.0.1:${server.address().port}`,
    connections: 0,
    heard: () => Buffer.concat(heard),
    async send(...messages) {
      await eventually(() => socket);
      await new Promise((done) => socket.write(Buffer.concat(messages), done));
    },
    async hangUp() {
      const old = socket;
      socket = null;
      await new Promise((done) => old.end(done));
    },
    [Symbol.dispose]() {
      socket?.destroy();
      server.close();
    },
  };
  return detector;
}

/** Runs `live` to its end. */
export async function recordAll(source, options) {
  const [notices, done] = [[], []];
  const onNotice = ({ text }) => notices.push(text);
  for await (const scan of live(source, { out: scratch(), threads: 1, onNotice, ...options })) done.push(scan.done);
  return { scans: await Promise.all(done), notices };
}

/** The first line that a process prints. */
export async function firstLine(child) {
  const reader = child.stdout.getReader();
  const { value } = await reader.read();
  reader.releaseLock();
  return Buffer.from(value).toString().split("\n")[0];
}
