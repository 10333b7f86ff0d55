// The same electrons give the same phase through a real detector as from a perfect counter.
import { describe, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { phaseAtPositions, scorePhase } from "../../../bench/analyses/ptycho-score.ts";
import { open, parallax, ptycho, read, ssb, wrap } from "../../../mod.ts";
import { encodeNpy } from "../../../src/core/npy.ts";
import {
  failureOf,
  fixture,
  once,
  python,
  readJson,
  readNpy,
  scratch,
  simulator,
  succeed,
  withPython,
} from "../../support/tools.ts";

const truth = readJson(fixture("crystals/mos2_truth.json"));
const truePhase = readNpy(fixture("crystals/mos2_phase.npy")).data;
const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
const probe = { aberrations: { ...truth.aberrations, C12: 0 }, rotationDeg: truth.rotation, transposed: false };

function saved(array) {
  const path = join(scratch(), "electrons.npy");
  writeFileSync(path, encodeNpy(array));
  return path;
}

const sheet = once(async () => read(await open(fixture("crystals/mos2.h5"))));
const sheetPath = once(async () => saved(await sheet()));

/** The sheet's mean pattern at every position. */
const vacuumPath = once(async () => {
  const { data, shape } = await sheet();
  const pixels = shape[2] * shape[3];
  const sums = new Uint32Array(pixels);
  for (let at = 0; at < data.length; at++) sums[at % pixels] += data[at];
  return saved({ dtype: "uint32", shape, data: Uint32Array.from(data, (_, at) => sums[at % pixels]) });
});

/** Every detector is given the same electrons. */
async function recorded(flags, { source, ...selection } = {}) {
  const out = join(scratch(), "scan.npy");
  succeed([python, simulator("camera"), source ?? (await sheetPath()), out, "--electrons=5000", ...flags.split(" ")]);
  return {
    scan: await open(out, { ...calibration, ...selection }),
    camera: readJson(out.replace(".npy", "_camera.json")),
  };
}

async function outcomesOf(scan) {
  const [direct, iterative, shifted] = [await ssb(scan, { fit: true }), await ptycho(scan), await parallax(scan)];
  return {
    ssb: { ...direct, ...scorePhase(direct.arrays.phase.data, truePhase) },
    ptycho: { ...iterative, ...scorePhase(phaseAtPositions(iterative), truePhase) },
    parallax: shifted,
  };
}

const clean = once(async () => outcomesOf((await recorded("counter")).scan));

async function expectAsClean(scan, times = 1) {
  const [found, expected] = [await outcomesOf(scan), await clean()];
  for (const name of ["ssb", "ptycho"]) {
    expect(found[name].correlation).toBeGreaterThan(expected[name].correlation - 0.03 * times);
    expect(Math.abs(found[name].scale / expected[name].scale - 1)).toBeLessThan(0.1 * times);
  }
  const relative = scorePhase(found.parallax.arrays.image.data, expected.parallax.arrays.image.data);
  expect(relative.correlation).toBeGreaterThan(1 - 0.05 * times);
  expect(found.ptycho.results.confidence).toBe("high");
  return found;
}

describe("a sheet of MoS2 at 5,000 electrons a pattern", () => {
  withPython("comes out near the truth from a perfect counter, which is recorded as one", async () => {
    const found = await clean();
    expect(found.ptycho.correlation).toBeGreaterThan(0.9);
    for (const { results } of Object.values(found))
      expect([results.confidence, results.detector.kind]).toEqual(["high", "counting"]);
  });

  for (const detector of ["empad", "undarkened", "shallow-counter"])
    withPython(`comes out the same through ${detector}`, async () => {
      const found = await expectAsClean((await recorded(detector)).scan);
      expect([found.ssb.results.confidence, found.parallax.results.confidence]).toEqual(["high", "high"]);
    });

  withPython("comes out nearly the same through a scintillator", async () => {
    const { scan, camera } = await recorded("scintillator");
    const { detector } = (await expectAsClean(scan, 2)).ptycho.results;
    expect(detector.pedestal.value / camera.units).toBeCloseTo(camera.pedestal, 0);
    expect(detector.glow.share).toBeCloseTo(camera.glow, 1);
  });

  withPython("has the right sign for sure at a dose that leaves its dark field mute", async () => {
    const { results } = await ssb((await recorded("counter --electrons=700")).scan, { fit: true });
    expect(results.fit.polarity.darkFieldSignificance).toBeLessThan(4);
    expect([results.confidence, Math.abs(results.rotationDeg - truth.rotation) < 3]).toEqual(["high", true]);
  });

  withPython("garbage, empty and torn frames are left out, and named", async () => {
    const { scan, camera } = await recorded("counter --bad-frames=3");
    for (const { warnings } of Object.values(await expectAsClean(scan)))
      for (const [row, col] of camera.spoiled) expect(warnings.join()).toContain(`(${row}, ${col})`);
  });

  for (const faults of [
    "counter --long-first=8",
    "shallow-counter --long-first=8",
    "undarkened --flicker=0.03 --spikes=0.1 --dead=20",
  ])
    withPython(`${faults} does no harm`, async () => {
      await expectAsClean((await recorded(faults)).scan);
    });

  withPython("a partial bin of the scan has its own share of the pedestal", async () => {
    const binned = async (detector) => (await recorded(detector, { scanBin: 2 })).scan;
    const [expected, found] = [await ssb(await binned("counter"), probe), await ssb(await binned("undarkened"), probe)];
    const { correlation, scale } = scorePhase(found.arrays.phase.data, expected.arrays.phase.data);
    expect(correlation).toBeGreaterThan(0.97);
    expect(Math.abs(scale - 1)).toBeLessThan(0.1);
  });
});

describe("a detector that has lost the phase is named as the cause", () => {
  async function expectBlamed(scan, cause) {
    for (const { results, warnings } of [await ssb(scan, { fit: true }), await ptycho(scan, { iterations: 3 })]) {
      expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining(cause)]);
      expect(warnings.join()).not.toMatch(/--step|too thick|is thick/);
    }
  }

  withPython("when it clips most of the disk", async () => {
    const { data, dtype, shape } = await sheet();
    const clipped = await wrap({ dtype, shape, data: data.map((count) => Math.min(count, 90)) }, calibration);
    await expectBlamed(clipped, "The detector clips");
  });

  withPython("when its read noise is as large as the signal's", async () => {
    await expectBlamed((await recorded("phosphor --electrons=1500")).scan, "read noise");
  });
});

withPython("a fit that finds nothing under heavy read noise names that", async () => {
  const { scan } = await recorded("phosphor --electrons=1000", { source: await vacuumPath() });
  const error = await failureOf(ssb(scan, { fit: true }));
  expect([error.code, error.message]).toEqual(["no-signal", expect.stringContaining("read noise")]);
});

describe("the resolution by ring correlation", () => {
  const resolutionOf = async ({ scan }) => (await ptycho(scan, { ...probe, frc: true, iterations: 4 })).results;

  withPython("is the same with and without a detector that loses nothing", async () => {
    const counted = await resolutionOf(await recorded("counter --electrons=1000"));
    const blurred = await resolutionOf(await recorded("undarkened --electrons=1000"));
    expect([counted.resolution.isAtPixelLimit, counted.resolution.angstrom < 1.3]).toEqual([false, true]);
    expect(Math.abs(blurred.resolution.angstrom / counted.resolution.angstrom - 1)).toBeLessThan(0.15);
  });

  for (const detector of ["counter", "empad", "scintillator"])
    withPython(`is absent for an image of noise, through ${detector}`, async () => {
      const source = await vacuumPath();
      const { resolution, confidence } = await resolutionOf(await recorded(detector, { source }));
      expect([resolution, confidence]).toEqual([undefined, "low"]);
    });
});
