// A boolean image selects positions, and an array is a virtual detector, through every door.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { batch, encodeNpy, image, numbers, openBundle, saveBundle, virtualImages, wrap } from "../../mod.ts";
import { ndArray } from "../../src/core/arrays.ts";
import { arrayNamed } from "../../src/dataset/named-arrays.ts";
import { DISK_PIXELS, diskScan, SIDE } from "../support/scans.ts";
import { startServer } from "../support/server.ts";
import { cli, failureOf, scratch } from "../support/tools.ts";

const SHAPE = [4, 6];
const labelAt = (position) => 1 + (Math.floor(position / 6) < 2 ? position % 3 : 3);
const labels = ndArray(
  "int32",
  SHAPE,
  Int32Array.from({ length: 24 }, (_, at) => labelAt(at)),
);
const positionsOf = (...values) =>
  [...labels.data.keys()].filter((at) => values.includes(labelAt(at))).map((at) => [Math.floor(at / 6), at % 6]);
/** Each pixel of the disk holds the position's label. */
const volume = diskScan(1, SHAPE);
volume.data.set(volume.data.map((value, at) => value * labelAt(Math.floor(at / SIDE ** 2))));
const halves = ndArray("float32", [SIDE, SIDE], new Float32Array(SIDE ** 2).fill(0.5));
const centre = { kind: "rectangle", rows: [8, 9], cols: [7, 8] };

function folderWithFiles() {
  const folder = scratch();
  for (const [name, array] of Object.entries({ scan: volume, labels, "my weights": halves }))
    writeFileSync(join(folder, `${name}.npy`), encodeNpy(array));
  return folder;
}

test("every form of image selects the same positions", () => {
  const isTwo = Array.from(labels.data, (label) => label === 2);
  for (const positions of [
    { where: labels, equals: 2 },
    { shape: SHAPE, data: isTwo },
    ndArray(
      "uint8",
      SHAPE,
      Uint8Array.from(isTwo, (is) => 255 * is),
    ),
    [0, 1, 2, 3].map((row) => isTwo.slice(6 * row, 6 * row + 6)),
  ])
    expect(wrap(volume, { positions }).positions).toEqual(positionsOf(2));
});

test("an image is of the file's scan, of the region, or of the scattered positions already chosen", async () => {
  const corner = wrap(volume, { region: { rows: [1, 3], cols: [2, 5] } });
  const own = (await virtualImages(corner, { centre })).centre;
  for (const where of [labels, own])
    expect(corner.select({ positions: { where, equals: 2 } }).positions).toEqual([[1, 4]]);
  const some = wrap(volume, { positions: { where: labels, equals: [1, 3] } });
  const row = (await virtualImages(some, { centre })).centre;
  expect(some.select({ positions: { where: row, equals: 3 } }).positions).toEqual(positionsOf(3));
});

test("an image that is not boolean, is empty or has another shape is refused, and a script reads no name", async () => {
  for (const [positions, words] of [
    [labels, "is not boolean"],
    [{ where: labels, equals: 9 }, "selects none"],
    [{ ...labels, shape: [6, 4] }, "but the scan is"],
    [{ where: labels, equal: 2 }, "positions must be"],
    ["labels.npy", "as an array"],
  ])
    expect((await failureOf(() => wrap(volume, { positions }))).message).toContain(words);
  expect((await failureOf(image(wrap(volume), { masks: { mine: "a.npy" } }))).message).toContain("as an array");
});

test("a name keeps all but its list of values", async () => {
  const values = fc.uniqueArray(fc.integer({ min: 1, max: 4 }), { minLength: 1 });
  const property = fc.asyncProperty(fc.string(), values, async (stem, wanted) => {
    const found = await arrayNamed(`${stem}.npy=${wanted.join(", ")}`, (name) => name === `${stem}.npy` && labels);
    expect([...found.data]).toEqual(Array.from(labels.data, (label) => Number(wanted.includes(label))));
  });
  await fc.assert(property, { seed: Number(process.env.STEMKIT_SEED ?? 1) });
});

test("a command takes files, and a bundle's array with its region and bins", async () => {
  const cwd = folderWithFiles();
  async function imageWith(...flags) {
    const words = ["image", "scan.npy", "--out", "out", "--detector", "mine=my weights.npy", ...flags];
    expect(cli(words, { cwd })).toMatchObject({ status: 0, stderr: "" });
    return await openBundle(join(cwd, "out"));
  }
  const { source, arrays } = await imageWith("--positions", "labels.npy=1,3");
  expect(source.positions).toEqual(positionsOf(1, 3));
  expect([...arrays.mine.data.slice(0, 2)]).toEqual([DISK_PIXELS / 2, (3 * DISK_PIXELS) / 2]);

  const binned = wrap(volume, { region: { rows: [2, 4], cols: [0, 6] }, scanBin: 2 });
  await saveBundle(await image(binned, { masks: { centre } }), join(cwd, "binned"));
  for (const name of ["binned/centre=16", "binned/arrays/centre.npy=16"])
    expect((await imageWith("--positions", name)).source.positions).toEqual(positionsOf(4));
  expect(cli(["image", "scan.npy", "--positions", "binned/grain=1"], { cwd }).stderr).toContain("no array named grain");
});

test("a step takes files and its acquisition's earlier arrays, and notices when a file changes", async () => {
  const [files, day, out] = [folderWithFiles(), scratch(), scratch()];
  writeFileSync(join(day, "scan.npy"), encodeNpy(volume));
  const masks = { mine: join(files, "my weights.npy") };
  const steps = [
    { run: "image", name: "labels", masks: { centre } },
    { run: "image", masks, select: { positions: "*/labels/centre=2" } },
  ];
  const reused = async () => (await batch(day, { out, pipeline: { steps } })).items[0].steps.map((step) => step.reused);
  expect(await reused()).toEqual([false, false, false]);
  const { source, arrays } = await openBundle(join(out, "scan", "image"));
  expect([source.positions, arrays.mine.data[0]]).toEqual([positionsOf(2), DISK_PIXELS]);
  expect(await reused()).toEqual([true, true, true]);
  writeFileSync(masks.mine, encodeNpy({ ...halves, data: halves.data.map(() => 2) }));
  expect(await reused()).toEqual([true, true, false]);
  const reversed = batch(day, { out, pipeline: { steps: steps.toReversed() } });
  expect((await failureOf(reversed)).message).toContain("needs an earlier step named labels");
});

test("a request takes a job's array or an uploaded one, and no path", async () => {
  await using server = await startServer(folderWithFiles());
  const route = `${await server.routeOf("scan")}/image`;
  const upload = async (body) => (await server.request("arrays", { method: "POST", body })).json();
  const mine = (await upload(encodeNpy(halves))).name;
  const first = await server.ended(server.json(route, "POST", { masks: { centre } }));
  for (const positions of [`jobs/${first.id}/centre=3`, `${(await upload(encodeNpy(labels))).name}=3`]) {
    const job = await server.ended(server.json(route, "POST", { masks: { mine }, select: { positions } }));
    expect(job.result.source.positions).toEqual(positionsOf(3));
    expect(numbers(await server.array(`jobs/${job.id}/mine`))[0]).toBe((3 * DISK_PIXELS) / 2);
  }
  for (const body of [{ select: { positions: "labels.npy=3" } }, { flags: { detector: "mine=my weights.npy" } }])
    expect((await server.json(route, "POST", body)).error.message).toContain("An array is named as");
  expect((await upload("no array")).error.code).toBe("corrupt");
});
