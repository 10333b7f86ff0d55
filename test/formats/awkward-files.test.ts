// Files as real software saves them, from an independent writer.
import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { open, screen } from "../../mod.ts";
import { toFloat64 } from "../../src/core/arrays.ts";
import { valuesOf } from "../support/calibration.ts";
import { python, readJson, readNpy, scratch, simulator, succeed, withPython } from "../support/tools.ts";

withPython("each awkward file gives its counts and calibration", async () => {
  const folder = scratch();
  succeed([python, simulator("awkward"), folder, process.env.STEMKIT_SEED ?? "7"]);
  const cases = readdirSync(folder);
  expect(cases.length).toBeGreaterThanOrEqual(8);
  for (const name of cases) {
    const expected = readJson(join(folder, name, "expected.json"));
    const truth = readNpy(join(folder, name, "total.npy"));
    // This one records no shape, and its frames are all alike.
    const options = name === "virtual_master" ? { scanShape: truth.shape } : {};
    const { arrays, parameters } = await screen(await open(join(folder, name, expected.open), options));
    expect(valuesOf(parameters), name).toMatchObject(expected.calibration);
    expect(arrays.total.shape, name).toEqual(truth.shape);
    expect(toFloat64(arrays.total.data), name).toEqual(truth.data);
  }
});
