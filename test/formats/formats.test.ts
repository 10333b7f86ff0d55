// Every format, written by other tools; public files; and what `convert` writes, read by other tools.
import { expect } from "bun:test";
import { mkdirSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { discover, open, read, screen } from "../../mod.ts";
import { toFloat64 } from "../../src/core/arrays.ts";
import { openStack } from "../support/counts.ts";
import {
  cli,
  demo,
  failureOf,
  largestDifference,
  once,
  publicData,
  python,
  readNpy,
  runPython,
  scratch,
  succeed,
  withPublicData,
  withPython,
} from "../support/tools.ts";

const written = once(() => {
  const folder = join(scratch(), "день 1 顕微鏡");
  mkdirSync(folder);
  return { folder, forms: Object.entries(JSON.parse(runPython("write_forms.py", folder).trim().split("\n").at(-1))) };
});

const valuesOf = async (dataset) => toFloat64((await read(dataset)).data);
function peerValues(...requests) {
  const out = scratch();
  const printed = runPython("read_with_peer.py", out, ...requests);
  return { printed, arrays: requests.map((_, i) => readNpy(join(out, `${i}.npy`))) };
}

withPython("one acquisition screens to the same arrays in every form, with the calibration of each", async () => {
  const { folder, forms } = written();
  expect(forms.length).toBeGreaterThan(30);
  for (const [name, { format, options, calibration = {} }] of forms) {
    const dataset = await open(join(folder, name), options ?? {});
    // Steps that differ between rows and columns enter DPC.
    const truth = await screen(await open(join(folder, "truth.npy"), { stepAngstrom: calibration.stepAngstrom }));
    for (const backend of ["cpu", "reference"]) {
      const { arrays, source } = await screen(dataset, { backend });
      expect([name, source.format, source.scanShape]).toEqual([name, format, [5, 7]]);
      for (const [key, { data }] of Object.entries(truth.arrays))
        expect(largestDifference(arrays[key].data, data), `${name} ${key}`).toBeLessThan(1e-9);
    }
    const found = Object.entries(dataset.calibration).map(([key, { value }]) => [
      key,
      [value].flat().map((each) => each.toFixed(6)),
    ]);
    const stated = Object.entries(calibration).map(([key, value]) => [
      key,
      [value].flat().map((each) => each.toFixed(6)),
    ]);
    expect([name, Object.fromEntries(found)]).toEqual([name, Object.fromEntries(stated)]);
  }
});

withPython("a selection gives the same values in every form", async () => {
  const { folder, forms } = written();
  const selections = [
    { region: { rows: [1, 4], cols: [2, 7] }, detectorRegion: { rows: [40, 91], cols: [30, 70] }, bin: 3, scanBin: 2 },
    {
      positions: [
        [4, 6],
        [0, 1],
        [4, 6],
        [1, 3],
      ],
    },
  ];
  for (const selection of selections) {
    const truth = await valuesOf(await open(join(folder, "truth.npy"), selection));
    for (const [name, { options }] of forms)
      expect(
        largestDifference(await valuesOf(await open(join(folder, name), { ...options, ...selection })), truth),
        name,
      ).toBe(0);
  }
});

withPython("the HDF5 forms are read without libhdf5 too", () => {
  const { folder, forms } = written();
  const script = `import { open, pattern } from "./mod.ts";
    for (const [path, options] of JSON.parse(process.argv[1]))
      console.log((await pattern(await open(path, options ?? {}), "sum")).data.reduce((sum, each) => sum + Number(each), 0));`;
  const files = forms.map(([name, { options }]) => [join(folder, name), options]);
  const sums = succeed([process.execPath, "-e", script, JSON.stringify(files)], { env: { STEMKIT_HDF5: "none" } })
    .trim()
    .split("\n");
  expect([sums.length, new Set(sums).size]).toEqual([files.length, 1]);
});

withPython("discover lists each acquisition once, and no shard or sidecar", async () => {
  const { folder, forms } = written();
  const found = await discover(folder);
  expect(found.map(({ path }) => basename(path)).sort()).toEqual(forms.map(([name]) => name).sort());
  const waiting = found.filter(({ ready }) => !ready).map(({ path }) => basename(path));
  expect(waiting.sort()).toEqual(
    forms
      .filter(([, { options }]) => options?.scanShape)
      .map(([name]) => name)
      .sort(),
  );
});

withPython(
  "what convert writes opens with equal values in h5py, NumPy and py4DSTEM, and in stemkit with its calibration",
  async () => {
    const folder = scratch();
    const [master, bare, emd, npy, floats] = ["a b_master.h5", "bare.h5", "a.emd", "a.npy", "floats_master.h5"].map(
      (name) => join(folder, name),
    );
    const flags = ["--region", "3:20,5:28", "--semiangle", "25", "--shard", "100"];
    for (const out of [master, bare, emd, npy])
      expect(cli(["convert", demo, out, ...flags])).toMatchObject({ status: 0 });
    expect(cli(["convert", demo, floats, ...flags, "--dtype", "float64"])).toMatchObject({ status: 0 });
    const source = await open(demo, { region: { rows: [3, 20], cols: [5, 28] }, semiangleMrad: 25 });
    const truth = await valuesOf(source);
    const { arrays, printed } = peerValues(
      ...[master, bare, floats].map((path) => `h5py:${path}:entry/data`),
      `h5py:${emd}:datacube_root/datacube/data`,
      `py4dstem:${emd}`,
      `numpy:${npy}`,
    );
    for (const { data } of arrays) expect(largestDifference(data, truth)).toBe(0);
    expect([Number.parseFloat(printed), printed.trim().at(-1)]).toEqual([expect.closeTo(0.22, 9), "A"]);
    const screened = await screen(source);
    for (const path of [master, bare, emd, npy]) {
      const again = await open(path);
      const { arrays, source: record } = await screen(again);
      expect([arrays, record.badPixels.count]).toEqual([screened.arrays, screened.source.badPixels.count]);
      for (const [name, { value }] of Object.entries(source.calibration))
        expect(again.calibration[name].value).toEqual(value);
    }
    expect((await discover(folder)).map(({ ready }) => ready)).toEqual([true, true, true, true, true]);
  },
);

withPublicData("public files open with the values that h5py and RosettaSciIO read, or name the cause", async () => {
  const at = (name) => join(publicData, name);
  const merlin = scratch();
  for (const name of readdirSync(at("merlin"))) succeed([python, "-m", "zipfile", "-e", at(`merlin/${name}`), merlin]);
  const mibs = readdirSync(merlin).filter((name) => name.endsWith(".mib"));
  const cube = (depth) => `/4DSTEM_simulation/data/datacubes/CBED_array_depth000${depth}/datacube`;
  const cases = [
    ["h5py", at("experimental-defocused.h5"), "data"],
    ["h5py", at("arina-vendor/test_00_master.h5"), "entry/data"],
    ["h5py", at("arina-mask-mismatch/test_arina_master.h5"), "entry/data"],
    ["h5py", at("py4DSTEM_size2x3x4x5.h5"), "datacube_root/datacube/data"],
    ...[0, 1].map((depth) => ["h5py", at("Si100_4D.emd"), cube(depth)]),
    ...mibs.filter((name) => !name.includes("RAW")).map((name) => ["merlin", join(merlin, name)]),
  ];
  const { arrays } = peerValues(...cases.map((each) => each.join(":")));
  expect(cases.length).toBe(24);
  for (const [i, [, path, dataset]] of cases.entries()) {
    const options = {
      badPixels: "keep",
      ...(path.endsWith(".emd") && { dataset }),
      ...(path.includes("4x2") && { scanShape: [2, 4] }),
    };
    expect(largestDifference(await valuesOf(await openStack(path, options)), arrays[i].data), path).toBe(0);
  }
  const { calibration } = await open(at("Si100_4D.emd"), { dataset: cube(1) });
  expect([calibration.stepAngstrom.value, calibration.voltageKv.value]).toEqual([[0.5, 0.5], 100]);
  const refusals = [
    [at("Si100_4D.emd"), /--dataset.*depth0000.*depth0001/],
    [at("arina-missing-shard/au_145mm_68kx_microprobe_01_master.h5"), /data_000001.h5: this file is missing/],
    [at("arina-vendor/test_00.h5"), /sidecar.*test_00_master.h5/],
    [join(merlin, "001_4x2_6bit.mib"), /8 frames.*--scan.*2x4/],
  ];
  for (const [path, message] of refusals) expect((await failureOf(open(path))).message).toMatch(message);
});
