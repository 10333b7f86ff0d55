// Chunks in files of their own, absent chunks, counted electrons and RAW packing: every back end against the reference.
import { expect } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../../mod.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { Random } from "../../src/core/random.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import { BACKENDS } from "../support/backends.ts";
import { fixture, once, scratch } from "../support/tools.ts";

const random = new Random(17);
const noise = (length) => Uint8Array.from({ length }, () => random.below(256));

/** Plain big-endian chunks, of which every third is absent. */
function zarrFolder(chunks) {
  const folder = join(scratch(), "scan.zarr");
  mkdirSync(folder);
  const array = { shape: [2, 4, 7, 9], chunks, dtype: ">u2", order: "C", compressor: null, fill_value: 513 };
  writeFileSync(join(folder, ".zarray"), JSON.stringify(array));
  const bytes = chunks.reduce((all, length) => all * length, 2);
  for (let i = 0; i < 8; i++)
    if (i % 3) writeFileSync(join(folder, `${i & 1}.${(i >> 1) & 1}.${i >> 2}.0`), noise(bytes));
  return folder;
}

function rawMerlin(chips, depth, width, rows) {
  const path = join(scratch(), "raw.mib");
  const layout = chips === 4 ? "2x2" : "1x1";
  const header = `MQ1,1,384,${chips},${width},${rows},R64,${layout},MQ1A,now,1ns,${depth},`.padEnd(384, "\0");
  const frame = () => [Buffer.from(header), noise(width * rows * { 1: 1 / 8, 6: 1, 12: 2, 24: 2 }[depth])];
  writeFileSync(path, Buffer.concat([0, 1, 2, 3].flatMap(frame)));
  return path;
}

const cases = once(() => [
  [zarrFolder([1, 2, 7, 9])],
  [zarrFolder([1, 3, 4, 9])],
  [fixture("stores/zarr3.zip"), { dataset: "sharded-holes" }],
  ...["gzip", "lz4"].map((dataset) => [fixture("stores/zarr2.zip"), { dataset }]),
  [fixture("stores/stempy.h5")],
  ...[1, 6, 12, 24].map((depth) => [rawMerlin(1, depth, 256, 3), { scanShape: [2, 2] }]),
  ...[1, 6, 12].map((depth) => [rawMerlin(4, depth, 256, 64), { scanShape: [2, 2] }]),
]);

for (const { name, test: run, open: openBackend } of BACKENDS) {
  run(`${name}: the frames of each kind of chunk are the reference's`, async () => {
    const backend = await openBackend(2 ** 20);
    for (const [path, options] of cases()) {
      const view = viewOf(await open(path, options));
      const framesOn = async (each) => (await each.reduce(streamOf(view, each), { frames: view.dtype }, {})).frames;
      expect(await framesOn(backend), path).toEqual(await framesOn(reference));
    }
  });
}
