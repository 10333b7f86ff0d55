// The sums on whole frames keep narrow running totals. These are the sizes at which those would overflow.
import { expect } from "bun:test";
import { wrap } from "../../mod.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import { BACKENDS } from "../support/backends.ts";

for (const { name, test, open } of BACKENDS.filter(({ name }) => /^cpu($|, [Ap])/.test(name))) {
  async function reduce(data, shape, reduction) {
    const backend = await open();
    const stream = streamOf(viewOf(wrap({ data, shape }, { scanShape: [1, shape[0]] })), backend);
    return await backend.reduce({ ...stream, reading: { ...stream.reading, threads: 1 } }, reduction, {});
  }

  test(`${name}: the pattern of 70,000 frames at the dtype's extreme is exact`, async () => {
    const frames = 70_000;
    for (const [Values, extreme] of [
      [Uint16Array, 65_535],
      [Int16Array, -32_768],
    ]) {
      for (const moments of [false, true]) {
        const data = new Values(frames * 5 * 9).fill(extreme);
        const { pattern } = await reduce(data, [frames, 5, 9], { pattern: true, moments });
        expect([...pattern]).toEqual(Array(45).fill(BigInt(frames * extreme)));
      }
    }
  });

  test(`${name}: a mask over many of the widest rows, all saturated, is exact`, async () => {
    const pixels = 70 * 16_384;
    const mask = new Uint8Array(pixels).fill(1);
    const found = await reduce(new Uint16Array(pixels).fill(65_535), [1, 70, 16_384], { masks: [mask], moments: true });
    expect([found.sums[0][0], found.moments.total[0]]).toEqual(Array(2).fill(BigInt(pixels * 65_535)));
  });
}
