// Files in which the detector is not where its units or the usual order would put it.
import { expect } from "bun:test";
import { join } from "node:path";
import { inspect, open, read } from "../../mod.ts";
import { failureOf, once, runPython, scratch, withPython } from "../support/tools.ts";

const written = once(() => {
  const folder = scratch();
  runPython("write_converted.py", folder);
  return folder;
});
const at = (name) => join(written(), name);

async function expectScan(name, scanShape, calibration, options = {}) {
  const dataset = await open(at(name), options);
  const found = Object.entries(dataset.calibration).map(([key, { value }]) => [key, value]);
  expect([dataset.scanShape, dataset.detectorShape, Object.fromEntries(found)], name).toEqual([
    scanShape,
    [7, 9],
    calibration,
  ]);
  for (const backend of ["cpu", "reference"])
    expect([...(await read(dataset, { backend })).data], name).toEqual([
      ...Array(scanShape[0] * scanShape[1] * 63).keys(),
    ]);
}

withPython("a camera's axes in nm are neither the scan nor its step", async () => {
  for (const name of ["camera.hspy", "camera.zspy", "camera.emd", "camera.nxs", "all-alike.hspy"])
    await expectScan(name, [3, 5], {});
  await expectScan("stepped.hspy", [3, 5], { stepAngstrom: [15, 15] });
});

withPython("Velox's .emd gives its camera's frames, and the scan if that fits them", async () => {
  const optics = { voltageKv: 200, semiangleMrad: 1.5, pixelPerAngstrom: 0.02 };
  for (const name of ["velox.emd", "velox-contiguous.emd"])
    await expectScan(name, [3, 5], { ...optics, stepAngstrom: [20, 20] });
  await expectScan("velox-still.emd", [5, 3], optics, { scanShape: [5, 3] });
  await expectScan("velox-pattern.emd", [1, 1], optics);
  expect((await inspect(at("velox-pattern.emd"))).singlePattern).toBe(true);
  expect((await failureOf(open(at("velox-haadf.emd")))).reason).toMatch(/scanned images/);
});

withPython("frames that are stored last may outnumber the pixels on a detector's side", async () => {
  const dataset = await open(at("velox-long.emd"), { positions: [[129, 128]] });
  expect([...(await read(dataset)).data]).toEqual(Array(4).fill(130 * 130 - 2));
});

withPython("abTEM's unshifted patterns are centred", () =>
  expectScan("unshifted.zarr", [3, 5], { pixelPerAngstrom: 0.02 }),
);
