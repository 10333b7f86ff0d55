// A source that gives each frame once, in order, as a detector does that is recording.
import { expect, test } from "bun:test";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, open, pattern, readFrame, screen } from "../mod.ts";
import { bytesOf, fromFloat64, sizeOf } from "../src/core/arrays.ts";
import { Random } from "../src/core/random.ts";
import { receive } from "../src/dataset/receive.ts";
import { encodeFilter } from "./support/encoders.ts";
import { eventually, failureOf, scratch } from "./support/tools.ts";

const [ROWS, COLS, SIDE] = [20, 18, 32];
const disk = (centre, level) => (row, col) =>
  level * Math.max(0, Math.min(1, 5 - Math.hypot(row - centre[0], col - centre[1])));

/** For each row of the scan, the disks of its frames. */
const SCANS = {
  "a steady disk": () => [disk([15.3, 16.1], 40)],
  descan: (row) => [disk([12 + row / 3, 17 - row / 7], 40)],
  "an empty first row": (row) => (row === 0 ? [] : [disk([15.3, 16.1], 40)]),
  "a Bragg disk that is brighter at first": (row) => [
    disk([16, 20], row < 3 ? 4 : 40),
    disk([16, 8], row < 3 ? 60 : 0),
  ],
};

function scanOf(disksAt, dtype) {
  const random = new Random(1);
  const values = Float64Array.from({ length: ROWS * COLS * SIDE * SIDE }, (_, at) => {
    const disks = disksAt(Math.floor(at / (COLS * SIDE * SIDE)));
    const level = disks.reduce((sum, each) => sum + each(Math.floor(at / SIDE) % SIDE, at % SIDE), 0);
    return disks.length * random.below(2) + level * (0.8 + 0.4 * random.uniform());
  });
  return { dtype, shape: [ROWS, COLS, SIDE, SIDE], data: fromFloat64(dtype, values) };
}

/** It wipes each burst once the next is asked for, and sends no frame past `limit.frames` until that is raised. */
function detector({ dtype, data }, { kind, limit = { frames: ROWS * COLS }, endsAt = ROWS * COLS } = {}) {
  const random = new Random(2);
  const frameBytes = SIDE * SIDE * sizeOf(dtype);
  const state = { asked: 0, closed: false };
  async function* bursts() {
    if (state.asked++ > 0) throw new Error("the frames were asked for twice");
    try {
      for (let sent = 0; sent < endsAt; ) {
        await eventually(() => sent < limit.frames);
        await new Promise((resolve) => setImmediate(resolve));
        const burst = Array.from({ length: Math.min(1 + random.below(30), endsAt - sent, limit.frames - sent) }, () => {
          const frame = bytesOf(data).slice(sent * frameBytes, ++sent * frameBytes);
          return kind ? encodeFilter(kind, frame, sizeOf(dtype), 4096, random) : frame;
        });
        yield burst;
        for (const frame of burst) frame.fill(0);
      }
    } finally {
      state.closed = true;
    }
  }
  const header = {
    format: "test",
    scanShape: { value: [ROWS, COLS], origin: "the test" },
    calibration: {},
    warnings: [],
  };
  const filters = kind ? [{ kind, parameter: 0 }] : [];
  return { state, header, frameCount: ROWS * COLS, detectorShape: [SIDE, SIDE], dtype, filters, bursts };
}

test.each(Object.keys(SCANS))("screening gives the file's results exactly, with %s", async (name) => {
  for (const [dtype, kind] of [["uint16", "bitshuffle-lz4"], ["float32"]]) {
    const scan = scanOf(SCANS[name], dtype);
    const [path, folder] = [join(scratch(), "scan.npy"), scratch()];
    writeFileSync(path, encodeNpy(scan));
    const expected = await screen(await open(path));
    const dataset = receive("live", detector(scan, { kind }), { folder });
    const { arrays, results, warnings } = await screen(dataset);
    expect([arrays, results, warnings]).toEqual([expected.arrays, expected.results, expected.warnings]);
    dataset.close();
    expect(readdirSync(folder)).toEqual([]);
  }
});

const steady = scanOf(SCANS["a steady disk"], "uint16");

test("frames can be read while others are yet to come, and closing ends the source", async () => {
  const limit = { frames: 2 * COLS };
  const source = detector(steady, { limit });
  const dataset = receive("live", source, { folder: scratch() });
  const at = (COLS + 3) * SIDE * SIDE;
  expect((await readFrame(dataset, 1, 3)).data).toEqual(steady.data.slice(at, at + SIDE * SIDE));
  const waiting = failureOf(readFrame(dataset, 9, 0));
  dataset.close();
  expect((await waiting).message).toContain("closed before its last frame");
  limit.frames++;
  await eventually(() => source.state.closed);
});

test("a scan that ends early is named so, and its rows can still be used", async () => {
  using dataset = receive("live", detector(steady, { endsAt: 100 }), { folder: scratch() });
  const error = await failureOf(screen(dataset));
  expect([error.code, error.reason]).toEqual(["incomplete", "it ended after 100 of 360 frames"]);
  const { data } = await pattern(dataset.select({ region: { rows: [0, 5], cols: [0, COLS] } }), "sum");
  expect(Number(data.reduce((a, b) => a + b))).toBe(steady.data.subarray(0, 90 * SIDE * SIDE).reduce((a, b) => a + b));
});

test("a signal stops work that waits for frames", async () => {
  const limit = { frames: 1 };
  const stopper = new AbortController();
  using dataset = receive("live", detector(steady, { limit }), { folder: scratch(), signal: stopper.signal });
  const screening = failureOf(screen(dataset));
  await readFrame(dataset, 0, 0);
  stopper.abort(new Error("enough"));
  expect((await screening).message).toBe("enough");
  limit.frames++;
});
