// Single patterns, and frames that are stored as float16.
import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { discover, open, read } from "../../mod.ts";
import {
  failureOf,
  once,
  publicData,
  readNpy,
  runPython,
  scratch,
  withPublicData,
  withPython,
} from "../support/tools.ts";

const written = once(() => {
  const folder = scratch();
  runPython("write_patterns.py", folder);
  return folder;
});
const at = (name) => join(written(), name);
const filesIn = (folder) => readdirSync(at(folder)).map((name) => at(`${folder}/${name}`));

withPython("a single pattern is a 1 × 1 scan, with its calibration", async () => {
  expect(filesIn("single").length).toBe(10);
  for (const path of filesIn("single")) {
    const dataset = await open(path);
    expect([dataset.scanShape, dataset.detectorShape, dataset.warnings], path).toEqual([[1, 1], [12, 10], []]);
    expect(dataset.calibration.pixelPerAngstrom?.value, path).toBe(/calibrated/.test(path) ? 0.02 : undefined);
    for (const backend of ["cpu", "reference"])
      expect([...(await read(dataset, { backend })).data], path).toEqual([...Array(120).keys()]);
  }
});

withPython("images beside a scan, in its file or its folder, do not compete with it", async () => {
  const found = await discover(at("mixed"));
  expect(found.map(({ path, scanShape }) => `${basename(path)} ${scanShape}`)).toEqual(
    ["h5", "npz", "zarr"].map((ending) => `scan.${ending} 2,3`),
  );
  for (const { path } of found) expect((await open(path, { dataset: "dark" })).scanShape).toEqual([1, 1]);
  expect((await failureOf(open(at("mixed/corrections.npz")))).message).toMatch(/--dataset: dark .*gain/);
});

withPublicData("real patterns open, and not their thumbnails", async () => {
  for (const [name, shape] of Object.entries({
    "bismuth.dm4": [256, 256],
    "dd020.dm3": [256, 256],
    "36mrad_probe.npy": [192, 192],
  })) {
    const dataset = await open(join(publicData, "real", name));
    expect([dataset.scanShape, dataset.detectorShape], name).toEqual([[1, 1], shape]);
  }
});

withPython("every float16 is read exactly, as float32", async () => {
  const truth = [...readNpy(at("half.npy")).data];
  expect(filesIn("half").length).toBe(10);
  for (const backend of ["cpu", "reference"]) {
    for (const path of filesIn("half")) {
      const { dtype, data } = await read(await open(path, { badPixels: "keep" }), { backend });
      expect([dtype, truth.findIndex((value, i) => !Object.is(value, data[i]))], `${path} ${backend}`).toEqual([
        "float32",
        -1,
      ]);
    }
    expect([...(await read(await open(at("filled.zarr")), { backend })).data]).toEqual(Array(64).fill(1.5));
  }
  expect([...readNpy(at("half/c.npy")).data]).toEqual(truth);
});
