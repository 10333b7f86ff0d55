// Chunks that tile the detector, as h5py writes them, against the same values in a plain .npy.
import { expect, test } from "bun:test";
import { copyFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { open, read, screen, wrap } from "../../mod.ts";
import { openCpu } from "../../src/compute/cpu/cpu.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { indices } from "../../src/core/arrays.ts";
import { tilesOver } from "../../src/core/blocks.ts";
import { wholeRegion } from "../../src/core/geometry.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import { View } from "../../src/dataset/view.ts";
import { Access } from "../../src/io/access.ts";
import { datasetStore } from "../../src/io/hdf5/frames.ts";
import { withHdf5Root } from "../../src/io/hdf5/open.ts";
import { orderedStore } from "../../src/io/ordered.ts";
import { rawStore } from "../../src/io/stores.ts";
import { BACKENDS } from "../support/backends.ts";
import { demo, failureOf, once, python, runPython, scratch, withPython } from "../support/tools.ts";

const written = once(() => {
  const folder = scratch();
  const cases = JSON.parse(runPython("write_tiled.py", folder, process.env.STEMKIT_SEED ?? "1"));
  return cases.map(({ name, axes }) => ({ path: join(folder, name), axes }));
});

const framesOf = async (view, backend) =>
  (await backend.reduce(streamOf(view, backend), { frames: view.dtype }, {})).frames;

for (const { name, test: run, open: openBackend } of [
  { name: "reference", test, open: () => reference },
  ...BACKENDS,
]) {
  (python ? run : withPython)(
    `${name}: any tiling, order and selection gives the frames that were written`,
    async () => {
      const backend = await openBackend();
      for (const [i, { path, axes }] of written().entries()) {
        const plain = viewOf(await open(`${path}.npy`)).acquisition;
        const store = await withHdf5Root(`${path}.h5`, new Access(), (root) => {
          const node = root.get("data");
          const { shape, chunkShape } = node.header;
          const storeOf = (order) => datasetStore(node, order);
          return { store: orderedStore({ file: path, shape, chunkShape, storeOf }, axes), warnings: [] };
        }).then((source) => source.store);
        const [rows, cols] = store.detectorShape;
        const selections = [
          {},
          { region: { rows: [1, 2], cols: [1, 2] }, detectorRegion: { rows: [rows >> 1, rows], cols: [1, cols - 1] } },
          {
            positions: [
              [1, 1],
              [0, 1],
              [1, 1],
              [1, 0],
            ],
            bin: 2,
          },
        ];
        for (const selection of selections) {
          const expected = await framesOf(new View(plain, selection), await openCpu(1));
          const reading = { threads: 1 + (i % 3), shelfBytes: i % 2 ? 2 ** 14 : 2 ** 30, bandBytes: 0, bytes: 0 };
          const found = await framesOf(new View({ ...plain, store }, selection), { ...backend, reading });
          expect(found, `${path} ${JSON.stringify(selection)}`).toEqual(expected);
        }
      }
    },
  );
}

function streamWith(dtype, detectorShape, positions, blocks, reading) {
  const bad = new Uint8Array(detectorShape[0] * detectorShape[1]);
  const window = wholeRegion(detectorShape);
  return {
    dtype,
    detectorShape,
    bad,
    policy: "zero",
    window,
    bin: 1,
    positions,
    frameCount: positions,
    blocks,
    reading,
  };
}

test("a stack that outgrows the shelf gives the same float sums, to the last bit, on any number of threads", async () => {
  const frames = 700;
  const shape = [64, 50];
  // Two tiles, each the left or the right half of every frame.
  const values = new Float32Array(frames * 3200).map((_, i) => Math.sin(i) * 10 ** (i % 7));
  const block = {
    file: "memory",
    bytes: new Uint8Array(values.buffer),
    encoding: { dtype: "float32", bigEndian: false, filters: [], framesPerChunk: frames },
    tiling: tilesOver(wholeRegion(shape), [64, 25], shape, "frames"),
    offsets: Float64Array.of(0, values.byteLength / 2),
    sizes: Uint32Array.of(values.byteLength / 2, values.byteLength / 2),
    skipped: new Uint32Array(2),
    frames: Int32Array.of(0),
    targets: indices(frames),
  };
  const results = [];
  for (const [threads, shelfBytes] of [
    [1, 2 ** 30],
    [5, 1],
    [3, 5e6],
  ]) {
    const stream = streamWith("float32", shape, frames, () => [block], { threads: Math.ceil(threads / 2), shelfBytes });
    results.push(await (await openCpu(threads)).reduce(stream, { pattern: true, frames: "float32" }, {}));
  }
  expect(results[0].frames[(699 * 64 + 3) * 50 + 27]).toBe(values[values.length / 2 + (699 * 64 + 3) * 25 + 2]);
  for (const { pattern, frames: found } of results.slice(1)) {
    expect(pattern).toEqual(results[0].pattern);
    expect(Buffer.from(found.buffer).equals(Buffer.from(results[0].frames.buffer))).toBe(true);
  }
});

test("a file that cannot be read is a read error with its cause, and not corruption", async () => {
  const folder = scratch();
  const short = join(folder, "short.raw");
  copyFileSync(demo, short);
  truncateSync(short, 100);
  const causes = [
    [short, /frame 1 of this file cannot be read: the file ends before it/],
    [folder, /Is a directory|not a file/],
    [join(folder, "gone.raw"), /no such file/i],
    // Reading a process's memory at an address that is not mapped gives EIO.
    ...(process.platform === "linux" ? [["/proc/self/mem", /Input\/output error|ends before/]] : []),
  ];
  for (const backend of [await openCpu(2), reference]) {
    for (const [file, cause] of causes) {
      const store = rawStore({
        file,
        frameCount: 4,
        detectorShape: [8, 8],
        dtype: "uint8",
        bigEndian: false,
        offset: 0,
      });
      const request = { frames: indices(4), targets: indices(4), window: wholeRegion([8, 8]) };
      const stream = streamWith("uint8", [8, 8], 4, () => store.blocks(request));
      const error = await failureOf(backend.reduce(stream, { pattern: true }, {}));
      expect(error.message).toMatch(cause);
      expect(error.code).toMatch(/^(unreadable|not-found)$/);
    }
  }
});

test("floats are screened in one pass, and sum as the same counts do", async () => {
  const counts = await read(await open(demo));
  const [whole, floats] = await Promise.all(
    [counts.data, Float32Array.from(counts.data)].map((data) => screen(wrap({ shape: counts.shape, data }))),
  );
  expect(floats.metrics.passes).toBe(1);
  for (const band of ["bf", "abf", "adf"])
    expect(Array.from(floats.arrays[band].data)).toEqual(Array.from(whole.arrays[band].data, Number));
});
