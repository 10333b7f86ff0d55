// A batch mixes neither the options of different files nor the results of different frames.
import { expect, test } from "bun:test";
import { chmodSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { batch, encodeNpy } from "../../mod.ts";
import { DISK_PIXELS, diskScan, writeScan } from "../support/scans.ts";
import { readNpy, scratch } from "../support/tools.ts";

test.each([false, true])(
  "--scan, --dataset and the raw options each find their files (watching: %p)",
  async (watching) => {
    const folder = scratch();
    writeScan(join(folder, "stack.npy"), 1, [24]);
    writeScan(join(folder, "shaped.npy"), 2, [3, 5]);
    writeScan(join(folder, "turned.npy"), 3, [6, 4]);
    writeFileSync(join(folder, "bare.raw"), Buffer.from(diskScan(4, [24]).data.buffer));
    writeFileSync(
      join(folder, "both.npz"),
      zipSync({ "a.npy": encodeNpy(diskScan(9)), "b.npy": encodeNpy(diskScan(5)) }),
    );
    const stop = new AbortController();
    let seen = 0;
    const { items } = await batch(folder, {
      out: scratch(),
      open: { scanShape: [4, 6], dataset: "b", rawShape: [16, 16], rawDtype: "uint16" },
      watch: watching && { settleSeconds: 0.01 },
      signal: stop.signal,
      onItem: () => watching && ++seen === 5 && stop.abort(),
    });
    expect(
      items.map(({ name, scanShape, countsPerFrame }) => `${name} ${scanShape} ${countsPerFrame / DISK_PIXELS}`),
    ).toEqual(["bare 4,6 4", "both 4,5 5", "shaped 3,5 2", "stack 4,6 1", "turned 6,4 3"]);
  },
);

test("steps that were left out stay while they are true of the frames, and are then set aside", async () => {
  const [folder, out] = [scratch(), scratch()];
  const path = writeScan(join(folder, "scan.npy"), 1);
  const steps = [{ run: "image" }, { run: "convert", format: "npy" }];
  async function stepsAfter(pipeline) {
    await batch(folder, { out, pipeline });
    return readdirSync(join(out, "scan"))
      .filter((name) => /^(image|convert)\b/.test(name))
      .sort();
  }
  await stepsAfter({ steps });
  chmodSync(path, 0o640);
  expect(await stepsAfter({})).toEqual(["convert", "image"]);
  writeScan(path, 2, [3, 5]);
  expect(await stepsAfter({})).toEqual(["convert.outdated", "image.outdated"]);
  expect(readNpy(join(out, "scan/convert.outdated/scan.npy")).shape).toEqual([4, 5, 16, 16]);
  expect(await stepsAfter({ steps })).toEqual(["convert", "convert.outdated", "image", "image.outdated"]);
});
