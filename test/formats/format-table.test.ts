// One entry in the table is all that a format needs, even if it is a folder and everything about it is asynchronous.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  batch,
  discover,
  encodeNpy,
  inspect,
  load,
  open,
  openBundle,
  read,
  save,
  screen,
  ssb,
  wrap,
} from "../../mod.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import { FORMATS } from "../../src/io/formats/table.ts";
import { BACKENDS } from "../support/backends.ts";
import { readers, writeRowFiles } from "../support/row-files.ts";
import { demo, failureOf, once, root, scratch, succeed } from "../support/tools.ts";

const entry = { title: "row files", folderMarks: ["rows.json"], load: () => import("../support/row-files.ts") };
beforeAll(() => void FORMATS.push(entry));
afterAll(() => void FORMATS.splice(FORMATS.indexOf(entry), 1));

const CALIBRATION = { voltageKv: 300, semiangleMrad: 25, stepAngstrom: 0.2 };
const volume = once(async () => {
  const { shape, data } = await read(await open(demo, { region: { rows: [0, 9], cols: [0, 14] } }));
  return { dtype: "uint16", shape, data: Uint16Array.from(data) };
});
const written = async (folder = scratch()) => writeRowFiles(join(folder, "scan.rows"), await volume());

for (const { name, test: run, open: openBackend } of BACKENDS.filter(({ name }) => /^cpu$|gpu|cuda/.test(name))) {
  run(`${name}: a pass takes blocks that arrive asynchronously`, async () => {
    const backend = await openBackend();
    const { frames } = await backend.reduce(
      streamOf(viewOf(await open(await written())), backend),
      { frames: "uint16" },
      {},
    );
    expect(frames).toEqual((await volume()).data);
  });
}

test("analyses, selections and resident data give what the same values give in memory", async () => {
  const dataset = await open(await written(), CALIBRATION);
  const inMemory = wrap(await volume(), CALIBRATION);
  for (const backend of ["cpu", "reference"])
    expect((await screen(dataset, { backend })).arrays).toEqual((await screen(inMemory, { backend })).arrays);
  const probe = { aberrations: { C10: -3 }, rotationDeg: 10 };
  expect((await ssb(dataset, probe)).arrays).toEqual((await ssb(inMemory, probe)).arrays);
  for (const selection of [{ scanBin: 2, bin: 3 }, { positions: { random: 20, seed: 1 } }])
    expect((await read(dataset.select(selection))).data).toEqual((await read(inMemory.select(selection))).data);
  using resident = await load(dataset);
  expect((await read(resident)).data).toEqual((await volume()).data);
});

test("it is inspected and converted", async () => {
  const path = await written();
  const { shape, data } = await volume();
  expect(await inspect(path)).toMatchObject({ name: "scan", ready: true, format: "row-files", scanShape: [9, 14] });
  const copy = join(scratch(), "copy.npy");
  await save(await open(path), copy);
  expect(readFileSync(copy).equals(encodeNpy({ dtype: "uint16", shape, data }))).toBe(true);
  expect((await failureOf(open(path, { dataset: "a" }))).code).toBe("invalid-option");
  expect((await failureOf(open(join(path, "rows.json")))).nextStep).toContain("row files");
});

test("a search lists the folder as one acquisition, and a batch screens it", async () => {
  const day = scratch();
  const path = await written(join(day, "morning"));
  writeFileSync(join(path, "inside.npy"), encodeNpy(await volume()));
  writeFileSync(join(day, "beside.NPY"), encodeNpy(await volume()));
  const listed = await discover(day);
  expect(listed.map(({ name, format, ready }) => [name, format, ready])).toEqual([
    ["beside", "npy", true],
    ["scan", "row-files", true],
  ]);
  expect((await discover(path)).map((found) => found.path)).toEqual([path]);
  expect((await discover(day, { previous: listed }))[1]).toBe(listed[1]);

  const out = scratch();
  await batch(day, { out });
  const manifests = [...new Bun.Glob("**/manifest.json").scanSync(out)];
  const bundles = await Promise.all(manifests.map((manifest) => openBundle(join(out, manifest, ".."))));
  expect(bundles.map(({ source }) => source.format).sort()).toEqual(["npy", "row-files"]);
  expect(bundles[0].arrays.total).toEqual(bundles[1].arrays.total);
});

test("its files are confined and watched like any other's", async () => {
  const inside = scratch();
  symlinkSync(await written(), join(inside, "link.rows"));
  expect((await failureOf(open(join(inside, "link.rows"), { confineTo: inside }))).reason).toContain("outside");
  const path = await written();
  const dataset = await open(path);
  copyFileSync(join(path, "2.raw"), join(path, "3.raw"));
  expect(await failureOf(screen(dataset))).toMatchObject({ code: "incomplete", file: join(path, "3.raw") });
});

test("a store's error reaches the caller, and a store is closed when a pass fails or is cancelled", async () => {
  const path = await written();
  truncateSync(join(path, "5.raw"), 100);
  for (const backend of ["cpu", "reference"]) {
    const failure = await failureOf(screen(await open(path), { backend }));
    expect(failure).toMatchObject({ code: "incomplete", file: join(path, "5.raw") });
    const stop = new AbortController();
    const before = readers.started;
    const pass = screen(await open(await written()), {
      backend,
      signal: stop.signal,
      onProgress: () => readers.started > before && stop.abort(),
    });
    expect((await failureOf(pass)).name).toBe("AbortError");
  }
  expect(readers.ended).toBe(readers.started);
});

test("content counts before the ending, and what only has a known ending is named for what it is", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "really-npy.h5"), encodeNpy(await volume()));
  writeFileSync(join(folder, "old.mat"), "MATLAB 5.0 MAT-file");
  writeFileSync(join(folder, "envi.hdr"), "ENVI\nsamples = 4");
  mkdirSync(join(folder, "plain"));
  expect((await discover(folder)).map(({ format }) => format)).toEqual(["npy"]);
  expect((await failureOf(open(join(folder, "old.mat")))).nextStep).toContain("-v7.3");
  expect((await failureOf(open(join(folder, "envi.hdr")))).reason).toContain("not a Merlin header");
  expect((await failureOf(open(join(folder, "plain")))).reason).toContain("not a file");
});

test("opening a file loads its own format and no other", async () => {
  const path = join(scratch(), "scan.npy");
  writeFileSync(path, encodeNpy(await volume()));
  const script = `await (await import("./src/io/open-source.ts")).openSource(${JSON.stringify(path)}, {});
    console.log(Object.keys(require.cache).filter((file) => file.includes("/io/formats/")).map((file) => file.split("/").at(-1)).sort().join())`;
  expect(succeed([process.execPath, "-e", script], { cwd: root }).trim()).toBe("npy.ts,table.ts");
});
