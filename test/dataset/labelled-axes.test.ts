// Which axes are the detector, and in what units, as a file's labels say.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { open, read } from "../../mod.ts";
import { ANGSTROMS, inUnits, MRADS, PER_ANGSTROM } from "../../src/io/units.ts";
import { openStack } from "../support/counts.ts";
import { once, readNpy, runPython, scratch, withPython } from "../support/tools.ts";

const written = once(() => {
  const folder = scratch();
  const stated = JSON.parse(runPython("write_labelled.py", folder).trim().split("\n").at(-1));
  return Object.entries(stated).map(([name, calibration]) => ({ name, path: join(folder, name), calibration }));
});

withPython("labelled axes in any order give the same frames and calibration", async () => {
  expect(written().length).toBeGreaterThan(3 * 24);
  for (const { name, path, calibration } of written()) {
    const dataset = await openStack(path);
    const truth = readNpy(`${path}.truth.npy`);
    const found = Object.entries(dataset.calibration).map(([key, { value }]) => [key, value]);
    expect([name, Object.fromEntries(found)]).toEqual([name, calibration]);
    expect([name, dataset.detectorShape]).toEqual([name, truth.shape.slice(-2)]);
    expect((await read(dataset)).data, name).toEqual(truth.data);
  }
});

withPython("a selection of reordered axes is that of the plain array", async () => {
  const corner = { rows: [1, 3], cols: [1, 3] };
  const positions = [
    [2, 2],
    [0, 1],
    [2, 2],
    [1, 0],
  ];
  for (const { name, path } of written().filter(({ name }) => /^\d+\.hspy/.test(name))) {
    for (const selection of [{ region: corner, detectorRegion: { rows: [1, 4], cols: [2, 4] } }, { positions }]) {
      const expected = await read(await open(`${path}.truth.npy`, selection));
      expect((await read(await open(path, selection))).data, name).toEqual(expected.data);
    }
  }
});

test("a unit is known however it is spelt", () => {
  const inverseAngstroms = ["$\\AA^{-1}$", "k_A^-1", "q_A^-1", "A^-1", "1/Å", "1 / Å", "Å⁻¹", "[A^-1]", "1/angstroms"];
  const inverseNm = ["k_nm^-1", "1/nm", "[n_m^-1]", "[1_/_n_m]", "nm^{-1}", "$\\mathrm{nm}^{-1}$", "nm**-1", "nm-1"];
  for (const unit of inverseAngstroms) expect(inUnits(2, unit, PER_ANGSTROM), unit).toBe(2);
  for (const unit of [...inverseNm, "[k___n_m_^_-_1]"]) expect(inUnits(2, unit, PER_ANGSTROM), unit).toBe(0.2);
  const lengths = { "$\\AA$": 2, Ångström: 2, "[n_m]": 20, nanometers: 20, µm: 2e4, "$\\mu$m": 2e4, m: 2e10, pm: 0.02 };
  for (const [unit, value] of Object.entries(lengths)) expect(inUnits(2, unit, ANGSTROMS), unit).toBe(value);
  expect(["mrad", "2th_mrad", "rad", "mrad/pixel"].map((unit) => inUnits(2, unit, MRADS))).toEqual([2, 2, 2000, 2]);
  for (const unit of ["", "px", "<undefined>", "ms", "1/nm", "eV"]) expect(inUnits(2, unit, ANGSTROMS), unit).toBeNaN();
});
