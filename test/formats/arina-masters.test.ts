// Masters of newer firmware, their sidecars, and what `save` leaves for other readers.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { load, open, read, save, screen } from "../../mod.ts";
import { valuesOf } from "../support/calibration.ts";
import { cli, demo, failureOf, once, readNpy, runPython, scratch, withPython } from "../support/tools.ts";

const folder = once(() => {
  const made = scratch();
  runPython("write_masters.py", made);
  return made;
});
const master = (name) => join(folder(), name, "scan_master.h5");
const truth = () => readNpy(join(folder(), "truth.npy")).data;
const SHAPE = { scanShape: [3, 5] };

withPython("a virtual master is a stack of frames, under its own channel's mask", async () => {
  expect((await failureOf(open(master("unmarked")))).message).toMatch(/15 frames.*--scan/);
  expect((await read(await open(master("unmarked"), SHAPE))).data).toEqual(truth());
  const masked = truth().map((value, at) => (at % 48 === 2 * 8 + 7 ? 0 : value));
  for (const name of ["channel-mask", "second-threshold"])
    expect((await read(await open(master(name), SHAPE))).data, name).toEqual(masked);
});

withPython("the master's link leads to its sidecar under any name, and may dangle", async () => {
  for (const name of ["linked", "linked-group", "renamed"]) {
    const dataset = await open(master(name));
    expect([dataset.scanShape, valuesOf(dataset), dataset.warnings], name).toEqual([[3, 5], { voltageKv: 200 }, []]);
  }
  const dangling = await open(master("dangling"), SHAPE);
  expect(dangling.warnings).toEqual([expect.stringMatching(/old_em_metadata.h5, which is missing/)]);
  expect((await read(dangling)).data).toEqual(truth());
});

withPython("a sidecar value's own unit wins", async () => {
  const stated = { voltageKv: 80, semiangleMrad: 30, stepAngstrom: [0.5, 0.7], pixelMrad: 0.4 };
  expect(valuesOf(await open(master("own-units")))).toEqual(stated);
  expect(valuesOf(await open(master("reciprocal-length")))).toEqual({ pixelPerAngstrom: 0.03 });
  const foreign = await open(master("foreign-unit"));
  expect([valuesOf(foreign), foreign.warnings[0]]).toEqual([{}, expect.stringMatching(/pixel_size_y in "pixel"/)]);
});

withPython("an impossible recorded value is left out, and the right one can be given", async () => {
  const dataset = await open(master("impossible"));
  expect(valuesOf(dataset)).toEqual({});
  expect(dataset.warnings.join()).toMatch(/0.3 kV.*not used.*--voltage.*5e\+9 Å.*not used.*--step/);
  const result = await screen(dataset, { voltageKv: 300, stepAngstrom: 5 });
  expect(valuesOf(result.parameters)).toEqual({ voltageKv: 300, stepAngstrom: [5, 5] });
  expect(result.warnings.join()).not.toMatch(/not used/);
});

withPython("of repeated scans the first is read, and the warning's advice reaches the second", async () => {
  const first = await open(master("repeated"));
  expect((await read(first)).data).toEqual(truth());
  expect(first.warnings).toEqual([expect.stringMatching(/3 whole scans.*--scan-index/)]);
  const chosen = await open(master("repeated"), { scanIndex: 1 });
  expect([(await read(chosen)).data, chosen.warnings]).toEqual([truth().map((value) => value + 1), []]);
  using summed = await load(await open(master("repeated"), { sumScans: true }));
  expect([...(await read(summed)).data]).toEqual(Array.from(truth(), (value) => 3 * value + 3));
  const second = await open(master("repeated"), { scanShape: [9, 5], region: { rows: [3, 6], cols: [0, 5] } });
  expect([(await read(second)).data, second.warnings]).toEqual([truth().map((value) => value + 1), []]);
  expect((await failureOf(open(master("repeated"), { scanShape: [4, 5] }))).message).toMatch(/45 frames/);
});

withPython("an uncalibrated step is shown as such, and is not used", async () => {
  const dataset = await open(master("uncalibrated"));
  expect([valuesOf(dataset), dataset.warnings]).toEqual([{}, [expect.stringMatching(/uncalibrated.*1.4 Å/)]]);
  expect(dataset.select({ stepAngstrom: 2 }).warnings).toEqual([]);
  expect(cli(["inspect", master("uncalibrated")]).stdout).toMatch(/Scan step +uncalibrated/);
});

withPython("RosettaSciIO and py4DSTEM read a saved step, and no step where none is known", async () => {
  const [known, unknown] = ["known_master.h5", "unknown_master.h5"].map((name) => join(scratch(), name));
  // Both readers take the scan and the detector to be square.
  const corner = { region: { rows: [0, 3], cols: [0, 3] }, detectorRegion: { rows: [0, 6], cols: [0, 6] } };
  await save(await open(demo, { ...corner, stepAngstrom: 0.35 }), known);
  await save(await open(join(folder(), "truth.npy"), corner), unknown);
  const steps = JSON.parse(runPython("read_arina_step.py", known, unknown).trim().split("\n").at(-1));
  expect(steps[0]).toEqual(Array(2).fill([expect.closeTo(0.35, 12), "A"]));
  expect(steps[1].map(([, unit]) => unit)).not.toContain("A");
  expect((await open(unknown)).warnings).toEqual([]);
});

test("overwriting leaves nothing of the old acquisition, and touches no other", async () => {
  const out = scratch();
  const part = (rows) => open(demo, { region: { rows: [0, rows], cols: [0, 4] } });
  await save(await part(4), join(out, "a_master.h5"), { framesPerShard: 4 });
  await save(await part(1), join(out, "a_2_master.h5"));
  const before = readdirSync(out).sort();
  expect((await failureOf(save(await part(2), join(out, "a_master.h5")))).code).toBe("output");
  expect(readdirSync(out).sort()).toEqual(before);
  await save(await part(2), join(out, "a_master.h5"), { overwrite: true });
  const [other, own] = ["a_2", "a"].map((stem) => [`${stem}.h5`, `${stem}_data_000001.h5`, `${stem}_master.h5`]);
  expect(readdirSync(out).sort()).toEqual([...own, ...other].sort());
  expect((await open(join(out, "a_master.h5"))).scanShape).toEqual([2, 4]);
});
