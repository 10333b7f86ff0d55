// Each export is opened by the program that it is for.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { disks, numbers, open, read, save, saveBundle, screen, ssb, wrap } from "../../mod.ts";
import { sha256 } from "../../src/dataset/provenance.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { cli, failureOf, fixture, once, runPython, scratch, withPython } from "../support/tools.ts";

const SCAN = [3, 7];
const DETECTOR = [401, 450];
const RADIUS_PX = 61.5;
const WAVELENGTH_AT_80_KV = 0.041757;
const near = (value, share = 1e-9) => expect.closeTo(value, -Math.log10(2 * share * value));
const contentsOf = ({ dtype, shape, data }) => ({ dtype, shape, sha256: sha256(data) });

/** A disk of known radius. A row of these frames is more than a chunk holds, and does not split evenly. */
const frames = once(() => {
  const [rows, cols] = DETECTOR;
  const disk = Uint32Array.from({ length: rows * cols }, (_, at) => {
    const distance = Math.hypot(Math.floor(at / cols) - 190, (at % cols) - 231);
    return 70_000 * Math.max(0, Math.min(1, RADIUS_PX + 0.5 - distance));
  });
  const data = new Uint32Array(21 * disk.length);
  for (let frame = 0; frame < 21; frame++) {
    data.set(disk, frame * disk.length);
    data[frame * disk.length + frame] = 1 + frame;
  }
  return { dtype: "uint32", shape: [...SCAN, ...DETECTOR], data };
});

const results = once(async () => {
  const dataset = await open(fixture("crystals/mos2.h5"), { voltageKv: 80, semiangleMrad: 25 });
  const screening = await screen(dataset, { stepAngstrom: [0.36, 0.5] });
  const phase = await ssb(dataset, { stepAngstrom: 0.36, aberrations: { C10: 8 }, rotationDeg: 45, upsample: 2 });
  return { screening, phase };
});

const braggDisks = once(() => disks(nanobeam({ scanShape: [2, 3] }).scan, { voltageKv: 80, pixelMrad: 0.5 }));

/** One process reads them all, since py4DSTEM is slow to start. */
const opened = once(async () => {
  const folder = scratch();
  const { screening, phase } = await results();
  const calibrated = await wrap(frames(), { voltageKv: 80, semiangleMrad: 20, stepAngstrom: [0.5, 0.25] });
  const empty = { dtype: "float32", shape: [0, 3], data: new Float32Array() };
  const contents = {
    frames: calibrated,
    angles: await wrap(frames(), { semiangleMrad: 20, stepAngstrom: 3, region: { rows: [0, 2], cols: [0, 2] } }),
    phase: { ...phase, arrays: { ...phase.arrays, empty } },
    screening,
  };
  const readers = { emd: ["py4dstem", "rosettasciio"], hspy: ["rosettasciio"], zspy: ["rosettasciio"], zarr: ["zarr"] };
  const requests = ["rosettasciio", "imagej"].flatMap((reader) =>
    ["adf", "mean_dp"].map((name) => [reader, `bundle/images/${name}.tif`]),
  );
  await saveBundle(screening, join(folder, "bundle"), { tiff: true });
  await save(await braggDisks(), join(folder, "disks.emd"));
  requests.push(["bragg", "disks.emd"]);
  for (const [name, data] of Object.entries(contents)) {
    for (const ending of Object.keys(readers)) {
      await save(data, join(folder, `${name}.${ending}`));
      requests.push(...readers[ending].map((reader) => [reader, `${name}.${ending}`]));
    }
  }
  const printed = runPython("read_exports.py", ...requests.map(([reader, name]) => `${reader}:${join(folder, name)}`));
  const found = JSON.parse(printed.trimEnd().split("\n").at(-1));
  return Object.fromEntries(requests.map((request, i) => [request.join(" "), found[i]]));
});

withPython("frames open with their counts and steps, and a pixel's size from the semiangle alone", async () => {
  const found = await opened();
  const pixel = near(0.02 / RADIUS_PX / WAVELENGTH_AT_80_KV, 2e-3);
  const expected = { ...contentsOf(frames()), steps: [0.5, 0.25, pixel, pixel] };
  const units = ["Å", "Å", "1/Å", "1/Å"];
  expect(found["zarr frames.zarr"].frames).toEqual({ ...expected, units });
  for (const ending of ["hspy", "zspy"]) {
    const microscope = { beam_energy: 80, convergence_angle: 20 };
    const navigate = [true, true, false, false];
    expect(found[`rosettasciio frames.${ending}`].frames).toMatchObject({ ...expected, units, navigate, microscope });
  }
  expect(found["rosettasciio frames.emd"].datacube).toMatchObject(expected);
  expect(found["py4dstem frames.emd"].frames).toMatchObject({ ...contentsOf(frames()), pixel: [pixel, "A^-1"] });
  expect(found["py4dstem angles.emd"].frames.steps.slice(0, 2)).toEqual([3, 3]);
  expect(found["py4dstem angles.emd"].frames.pixel).toEqual([near(20 / RADIUS_PX, 2e-3), "mrad"]);
  expect(found["rosettasciio angles.hspy"].frames.units).toEqual(["Å", "Å", "mrad", "mrad"]);
});

withPython("a result opens as one file, with every array on its own axes", async () => {
  const found = await opened();
  const { screening, phase } = await results();
  const mrad = near(25 / screening.results.disk.radiusPx);
  for (const door of [
    "py4dstem *.emd",
    "rosettasciio *.emd",
    "rosettasciio *.hspy",
    "rosettasciio *.zspy",
    "zarr *.zarr",
  ]) {
    for (const [name, { arrays }] of Object.entries({ screening, phase })) {
      const all = Object.entries(arrays).flatMap(([key, array]) => (array ? [[key, contentsOf(array)]] : []));
      expect(found[door.replace("*", name)], door).toMatchObject(Object.fromEntries(all));
    }
    const angstrom = expect.stringMatching(/^[AÅÅ]$/);
    expect(found[door.replace("*", "screening")], door).toMatchObject({
      adf: { dtype: "uint64", steps: [0.36, 0.5], units: [angstrom, angstrom] },
      mean_dp: { steps: [mrad, mrad], units: ["mrad", "mrad"] },
    });
    expect(found[door.replace("*", "phase")], door).toMatchObject({
      wave: { dtype: "complex64", steps: [0.18, 0.18] },
      empty: { shape: [0, 3] },
    });
  }
  expect(found["rosettasciio phase.hspy"].phase).toMatchObject({ quantity: "phase (rad)", navigate: [false, false] });
  expect(found["py4dstem screening.emd"].dpc_row.unit).toBe("px");
});

withPython("a TIFF has its pixel size for ImageJ and for RosettaSciIO", async () => {
  const found = await opened();
  const {
    arrays,
    results: { disk },
  } = (await results()).screening;
  for (const reader of ["rosettasciio", "imagej"]) {
    expect(found[`${reader} bundle/images/adf.tif`].image).toMatchObject({
      ...contentsOf({ dtype: "float32", shape: [35, 30], data: new Float32Array(numbers(arrays.adf)) }),
      steps: [near(0.036), near(0.05)],
      units: ["nm", "nm"],
    });
    const mrad = near(25 / disk.radiusPx, 1e-8);
    expect(found[`${reader} bundle/images/mean_dp.tif`].image).toMatchObject({
      steps: [mrad, mrad],
      units: ["mrad", "mrad"],
    });
  }
});

test.each(["emd", "hspy", "zspy", "zarr"])(
  "frames come back from .%s with just the calibration that they had",
  async (ending) => {
    const path = join(scratch(), `frames.${ending}`);
    await save(await wrap(frames(), { voltageKv: 80, semiangleMrad: 20, stepAngstrom: [0.5, 0.25] }), path);
    const dataset = await open(path);
    expect(contentsOf(await read(dataset))).toEqual(contentsOf(frames()));
    const values = Object.entries(dataset.calibration).map(([name, { value }]) => [name, value]);
    expect(Object.fromEntries(values)).toEqual({ voltageKv: 80, semiangleMrad: 20, stepAngstrom: [0.5, 0.25] });
  },
);

test.each(["emd", "hspy", "zspy", "zarr"])("a result in .%s is not taken for an acquisition", async (ending) => {
  const { phase } = await results();
  const stack = { dtype: "float32", shape: [4, 4, 2, 2], data: new Float32Array(64) };
  const [path] = await save({ ...phase, arrays: { ...phase.arrays, stack } }, join(scratch(), `result.${ending}`));
  expect((await failureOf(open(path))).message).toContain("it holds a stemkit result");
});

test("a Zarr folder replaces only a Zarr folder, only when asked, and never one that holds its source", async () => {
  const folder = scratch();
  const path = join(folder, "out.zarr");
  const dataset = await open(fixture("crystals/mos2.h5"));
  mkdirSync(path);
  writeFileSync(join(path, "thesis.txt"), "");
  expect((await failureOf(save(dataset, path, { overwrite: true }))).message).toContain("of another kind");
  const other = join(folder, "other.zarr");
  await save(dataset, other);
  expect((await failureOf(save(dataset, other))).message).toContain("--overwrite");
  await save(dataset.select({ region: { rows: [0, 1], cols: [0, 30] } }), `${other}/`, { overwrite: true });
  expect(readdirSync(other).sort()).toEqual([".zarray", ".zattrs", "0.0.0.0"]);
  await save(dataset, join(other, "inner.npy"));
  const inner = await open(join(other, "inner.npy"));
  expect((await failureOf(save(inner, other, { overwrite: true }))).message).toContain("part of the source");
  expect([readdirSync(folder).sort(), readdirSync(path)]).toEqual([["other.zarr", "out.zarr"], ["thesis.txt"]]);
});

test("the command converts a bundle, and says what will stay in pixels", async () => {
  const cwd = scratch();
  await saveBundle((await results()).phase, join(cwd, "bundle"));
  expect(cli(["convert", "bundle", "all.hspy"], { cwd }).stdout).toBe("Wrote all.hspy: wave, phase, mean_dp\n");
  for (const words of [["all.npy"], ["all.emd", "--bin", "2"]])
    expect(cli(["convert", "bundle", ...words], { cwd }).status).toBe(2);
  expect(existsSync(join(cwd, "all.emd"))).toBe(false);
  await save(
    await wrap({ dtype: "uint8", shape: [2, 2, 9, 9], data: new Uint8Array(324).fill(3) }),
    join(cwd, "flat.npy"),
  );
  expect(cli(["convert", "flat.npy", "flat.emd", "--semiangle", "20", "--step", "1.0,2.5"], { cwd }).stdout).toMatch(
    /one scan step.*no clear disk/s,
  );
});

test("64-bit sums become numbers exactly, or are refused", () => {
  const sums = (type, ...values) => ({ shape: [values.length], data: type.from(values) });
  expect([...numbers(sums(BigUint64Array, 0n, 2n ** 32n + 5n, 2n ** 53n - 1n))]).toEqual([0, 2 ** 32 + 5, 2 ** 53 - 1]);
  expect([...numbers(sums(BigInt64Array, -3n, -(2n ** 40n) - 1n))]).toEqual([-3, -(2 ** 40) - 1]);
  expect(() => numbers(sums(BigUint64Array, 2n ** 53n + 1n))).toThrow(expect.objectContaining({ code: "lossy" }));
  const floats = sums(Float64Array, 1e300);
  numbers(floats).fill(0);
  expect(floats.data[0]).toBe(1e300);
});

withPython("py4DSTEM reads disks as its BraggVectors, with their origins and the pixel's size", async () => {
  const { peaks, peak_offsets: offsets, origin_row: rows, origin_col: cols } = (await braggDisks()).arrays;
  const { shapes, raw, centred } = (await opened())["bragg disks.emd"];
  expect([shapes.flat(), raw.flat()]).toEqual([[2, 3, 87, 100], [...peaks.data.subarray(3 * Number(offsets.data[5]))]]);
  const fromBeam = [raw[0][0] - rows.data[5], raw[0][1] - cols.data[5]];
  expect(centred[0].slice(0, 2)).toEqual(fromBeam.map((px) => expect.closeTo((px * 5e-4) / WAVELENGTH_AT_80_KV, 4)));
});
