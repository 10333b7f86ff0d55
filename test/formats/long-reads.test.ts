// Plain files of several bands, whose frames are read straight into place until one needs preparing.
import { expect, test } from "bun:test";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fold, open, read } from "../../mod.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { npyHeader } from "../../src/core/npy.ts";
import { failureOf, scratch } from "../support/tools.ts";

const [rows, cols, height, width] = [19, 23, 127, 131];
const pixels = height * width;
const counting = (type) => new type(rows * cols * pixels).map((_, at) => at % 16_777_213);
const frameOf = (values, row, col) => values.subarray((row * cols + col) * pixels, (row * cols + col + 1) * pixels);

function saved(dtype, values) {
  const path = join(scratch(), "scan.npy");
  writeFileSync(path, Buffer.concat([npyHeader(dtype, [rows, cols, height, width]), bytesOf(values)]));
  return path;
}

const same = (a, b) => Buffer.compare(bytesOf(a), bytesOf(b)) === 0;

test("every frame lands at its position, in a region and in a serpentine scan", async () => {
  const values = counting(Uint32Array);
  const path = saved("uint32", values);
  expect(same((await read(await open(path))).data, values)).toBe(true);
  const part = await read(await open(path, { region: { rows: [1, rows], cols: [2, cols - 1] } }));
  const turned = await read(await open(path, { serpentine: true }));
  for (let row = 1; row < rows; row++) {
    for (let col = 2; col < cols - 1; col++) {
      expect(same(part.frame(row - 1, col - 2), frameOf(values, row, col))).toBe(true);
      expect(same(turned.frame(row, col), frameOf(values, row, row % 2 ? cols - 1 - col : col))).toBe(true);
    }
  }
});

test("a NaN late in the file, and a masked pixel, are still treated as bad", async () => {
  const values = counting(Float32Array);
  const late = 150 * pixels + 77;
  const path = saved("float32", values.with(late, Number.NaN));
  expect(same((await read(await open(path))).data, values.with(late, 0))).toBe(true);
  const mask = { shape: [height, width], data: new Uint8Array(pixels).fill(1, 77, 78) };
  const masked = values.map((value, at) => (at % pixels === 77 ? 0 : value));
  expect(same((await read(await open(path, { mask }))).data, masked)).toBe(true);
});

test("a file that is cut while it is read gives an error, and no frames from after the cut", async () => {
  const path = saved("uint32", counting(Uint32Array));
  let blocks = 0;
  const cut = () => {
    blocks++;
    truncateSync(path, 1e7);
  };
  expect((await failureOf(async () => fold(await open(path), undefined, cut))).message).toContain("changed");
  expect(blocks).toBe(1);
});
