// Iterative ptychography on known answers from abTEM and NumPy, and how it runs: repeatably, within memory, resumably.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { phaseAtPositions, scorePhase } from "../../../bench/analyses/ptycho-score.ts";
import { loadNative } from "../../../ffi/native.ts";
import { open, ptycho, read, saveBundle, ssb, wrap } from "../../../mod.ts";
import { Counts } from "../../../src/analyses/ptycho/measured/counts.ts";
import { measureDetector } from "../../../src/analyses/ptycho/measured/detector.ts";
import { requestOf } from "../../../src/analyses/ptycho/request.ts";
import { iterate } from "../../../src/analyses/ptycho/solve/iterate.ts";
import { poseProblem } from "../../../src/analyses/ptycho/solve/problem.ts";
import { Solver } from "../../../src/analyses/ptycho/solve/solver.ts";
import { firstEstimate } from "../../../src/analyses/ptycho/start/start.ts";
import { Stages } from "../../../src/core/control.ts";
import { correlation, dot, mean, skewness } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { viewOf } from "../../../src/dataset/dataset.ts";
import { findBrightField } from "../../../src/instrument/bright-field/bright-field.ts";
import {
  failureOf,
  fixture,
  once,
  publicData,
  readJson,
  readNpy,
  runPython,
  scratch,
  withPublicData,
  withPython,
} from "../../support/tools.ts";

const cache = scratch();
const usualCache = process.env.STEMKIT_CACHE;
beforeAll(async () => {
  await loadNative();
  process.env.STEMKIT_CACHE = cache;
});
afterAll(() => {
  if (usualCache === undefined) delete process.env.STEMKIT_CACHE;
  else process.env.STEMKIT_CACHE = usualCache;
});

async function crystal(name, selection = {}) {
  const truth = readJson(fixture(`crystals/${name}_truth.json`));
  const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
  const aberrations = { C12: 0, phi12: 0, ...truth.aberrations };
  return {
    scan: await open(fixture(`crystals/${name}.h5`), { ...calibration, ...selection }),
    calibration,
    probe: { aberrations, rotationDeg: truth.rotation, transposed: truth.transposed },
    score: (result) => scorePhase(phaseAtPositions(result), readNpy(fixture(`crystals/${name}_phase.npy`)).data),
  };
}

describe("abTEM's crystals", () => {
  test.each(["graphene", "mos2"])("%s comes out at scale 1 from the three optics alone", async (name) => {
    const { scan, score } = await crystal(name);
    const result = await ptycho(scan);
    expect([result.results.confidence, result.warnings]).toEqual(["high", []]);
    expect(score(result).correlation).toBeGreaterThan(0.94);
    expect(Math.abs(score(result).scale - 1)).toBeLessThan(0.15);
    expect(result.results.correctionAngstrom).toBeLessThan(0.02);
    expect(result.results.iterations).toBeLessThan(12);
  });

  test("slices give 4 nm of SrTiO3 its strength, at 10,000 electrons a pattern, and the report shows them", async () => {
    const { scan, score } = await crystal("srtio3");
    const result = await ptycho(scan, { slices: 3, thicknessNm: 3.9, iterations: 5 });
    expect(score(result).correlation).toBeGreaterThan(0.94);
    expect(Math.abs(score(result).scale - 1)).toBeLessThan(0.15);
    const out = scratch();
    await saveBundle(result, out);
    const report = readFileSync(join(out, "report.html"), "utf8");
    for (const title of ["Slice 3", "Depth section", "Probe", "Position corrections", "Loss"])
      expect(report).toContain(title);
  });

  test.each([
    ["srtio3", { slices: 1 }, "too thick or heavy for one slice"],
    ["graphene", { loss: "amplitude" }, "the amplitude loss makes the phase too weak"],
  ])("%s with %j comes out too weak, and says so", async (name, options, warning) => {
    const { scan, score } = await crystal(name);
    const result = await ptycho(scan, options);
    expect(score(result).scale).toBeLessThan(0.9);
    expect(result.warnings.join()).toContain(warning);
  });

  test.each(["graphene", "mos2"])("%s comes out as well from its true probe, held fixed", async (name) => {
    const { scan, probe, score } = await crystal(name);
    const result = await ptycho(scan, { ...probe, fixedProbe: true });
    expect(score(result).correlation).toBeGreaterThan(0.94);
    expect(Math.abs(score(result).scale - 1)).toBeLessThan(0.15);
  });

  test("a defocus that is given 15% off is mended, unless the probe is fixed", async () => {
    const { scan, probe, score } = await crystal("mos2");
    const options = { ...probe, aberrations: { C10: 9.2, C12: 0 }, iterations: 5 };
    const [refined, fixed] = [await ptycho(scan, options), await ptycho(scan, { ...options, fixedProbe: true })];
    expect(score(refined).correlation).toBeGreaterThan(Math.max(0.94, score(fixed).correlation));
    expect(fixed.results.explainedShare).toBeLessThan(refined.results.explainedShare - 0.05);
  });

  test.each([
    ["the other branch", { rotationDeg: 225, aberrations: { C10: -8, C12: 0 } }, "pits"],
    ["a wrong rotation", { rotationDeg: 110 }, "explains only"],
  ])("%s is not trusted", async (_, wrong, warning) => {
    const { scan, probe } = await crystal("mos2");
    const { results, warnings } = await ptycho(scan, { ...probe, ...wrong, iterations: 4 });
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining(warning)]);
  });

  test("a fit in doubt leaves the branch to the phase, and atoms come out bright", async () => {
    const { scan } = await crystal("mos2", { region: { rows: [0, 11], cols: [0, 30] } });
    const { results } = await ptycho(scan, { iterations: 3 });
    expect([results.confidence, results.aberrations.C10 > 0, results.skewness > 1]).toEqual(["low", true, true]);
  });

  test("bad pixels, a beam stop and NaNs are left out, and the unit of the counts does not matter", async () => {
    const { scan, probe, calibration, score } = await crystal("mos2");
    const { data, shape } = await read(scan);
    const [, , rows, cols] = shape;
    const mask = Uint8Array.from(
      { length: rows * cols },
      (_, pixel) => pixel % 37 === 0 || (pixel % cols > 26 && Math.abs(pixel / cols - 23.5) < 1.5),
    );
    const spoilt = Float32Array.from(data, (count, at) =>
      at % 1009 === 0 ? Number.NaN : mask[at % mask.length] ? 1e7 : 580 * count,
    );
    const result = await ptycho(await wrap({ dtype: "float32", shape, data: spoilt }, { ...calibration, mask }), probe);
    expect(score(result).correlation).toBeGreaterThan(0.94);
    expect(result.metrics.electronsPerPattern / 3e4).toBeCloseTo(1, 0);
  });

  test("the resolution is worse with fewer electrons", async () => {
    const { scan, probe, calibration } = await crystal("graphene");
    const { data, shape } = await read(scan);
    const thinned = await wrap({ dtype: "uint16", shape, data: thin(data, 0.03) }, calibration);
    const options = { ...probe, frc: true, iterations: 3 };
    const [bright, faint] = [await ptycho(scan, options), await ptycho(thinned, options)].map(
      ({ results }) => results.resolution.angstrom,
    );
    expect(bright).toBeLessThan(0.9);
    expect(faint).toBeGreaterThan(1.15 * bright);
  });

  test.each(["graphene", "mos2"])("the regularised direct phase of %s is near scale 1", async (name) => {
    const { scan, probe } = await crystal(name);
    const truth = readNpy(fixture(`crystals/${name}_phase.npy`)).data;
    const { phase } = (await ssb(scan, { ...probe, regularised: true })).arrays;
    const found = scorePhase(phase.data, truth);
    expect(found.correlation).toBeGreaterThan(0.8);
    // It holds only the frequencies that the aperture passes, so it is the truth that is regressed on it.
    expect(Math.abs(found.correlation / found.scale - 1)).toBeLessThan(0.15);
  });
});

function thin(counts, share) {
  const random = new Random(1);
  return counts.map((count) => {
    let kept = 0;
    for (let gap = 0; ; kept++) {
      gap += Math.ceil(Math.log(1 - random.uniform()) / Math.log(1 - share));
      if (gap > count) return kept;
    }
  });
}

async function atoms(settings) {
  const prefix = join(scratch(), "atoms");
  runPython("write_multislice.py", prefix, JSON.stringify(settings));
  const { data, shape } = readNpy(`${prefix}_slices.npy`);
  return {
    scan: await open(`${prefix}.npy`, { voltageKv: 200, semiangleMrad: 20, stepAngstrom: 0.5 }),
    probe: { aberrations: { C10: (settings.c10 ?? -60) / 10, C12: 0 }, rotationDeg: 0 },
    slices: Array.from({ length: shape[0] }, (_, slice) => data.subarray(slice * shape[1], (slice + 1) * shape[1])),
    positions: readNpy(`${prefix}_positions.npy`).data,
  };
}

describe("NumPy's atoms", () => {
  withPython("each lies in its own slice, under a tilt", async () => {
    const { scan, probe, slices } = await atoms({ depths: [-40, 0, 40], entrance: -60, tilt: [12, -8] });
    const result = await ptycho(scan, { ...probe, slices: 3, thicknessNm: 12, tiltMrad: [12, -8], iterations: 10 });
    for (const [slice, truth] of slices.entries())
      expect(correlation(phaseAtPositions(result, slice), truth)).toBeGreaterThan(0.85);
  });

  withPython("the error of the positions falls by more than half, by the amplitude loss", async () => {
    const { scan, probe, positions } = await atoms({ jitter: 0.1 });
    const { arrays, results } = await ptycho(scan, { ...probe, loss: "amplitude" });
    const errors = [0, 1].map((axis) => {
      const ofAxis = positions
        .map((at, i) => arrays.positions.data[i] * results.pixelAngstrom - at)
        .filter((_, i) => i % 2 === axis);
      return Math.sqrt(dot(ofAxis, ofAxis) / ofAxis.length - mean(ofAxis) ** 2);
    });
    expect(Math.max(...errors)).toBeLessThan(0.04);
  });

  withPython("modes take up a source that is not a point", async () => {
    const { scan, probe } = await atoms({ source: 0.15 });
    const two = await ptycho(scan, { ...probe, modes: 2, iterations: 16 });
    // Two points d apart share the intensity as (1 ± jinc(2 pi d radius)) / 2, and here that jinc is 0.74.
    expect(Math.abs(two.results.modeShares[1] - 0.13)).toBeLessThan(0.03);
    const [first, second] = [0, 1].map((mode) =>
      two.arrays.probe.data.subarray(2 * mode * 48 * 48, 2 * (mode + 1) * 48 * 48),
    );
    expect([dot(first, first), dot(first, second)]).toEqual([
      expect.closeTo(two.results.modeShares[0], 2),
      expect.closeTo(0, 2),
    ]);
  });

  withPython("a probe wider than its window is reconstructed over a glow, with a warning", async () => {
    const { scan, probe, slices } = await atoms({ side: 64, bin: 2, c10: -250, glow: 0.5 });
    const result = await ptycho(scan, probe);
    expect([result.metrics.subpixels, result.warnings]).toEqual([2, [expect.stringContaining("wider than")]]);
    const found = scorePhase(phaseAtPositions(result), slices[0]);
    expect(found.correlation).toBeGreaterThan(0.9);
    expect(Math.abs(found.scale - 1)).toBeLessThan(0.2);
  });
});

withPublicData("the experimental scan's particles stand out further than in SSB", async () => {
  const scan = await open(join(publicData, "experimental-defocused.h5"), {
    voltageKv: 300,
    semiangleMrad: 1.03,
    stepAngstrom: 31.25,
  });
  const { results, arrays } = await ptycho(scan, { iterations: 4 });
  const { aberrations, rotationDeg, transposed } = results;
  const direct = await ssb(scan, { aberrations, rotationDeg, transposed, upsample: 4 });
  expect(skewness(arrays.phase.data)).toBeGreaterThan(Math.max(2, 1.5 * skewness(direct.arrays.phase.data)));
});

describe("running", () => {
  const small = once(async () => {
    const { scan, probe } = await crystal("mos2", { region: { rows: [0, 17], cols: [0, 19] } });
    const options = { ...probe, slices: 2, thicknessNm: 1, modes: 2, iterations: 4 };
    return { scan, options, expected: await ptycho(scan, { ...options, threads: 1 }) };
  });

  test("a seed gives the same bits on any number of threads, and another seed does not", async () => {
    const { scan, options, expected } = await small();
    expect((await ptycho(scan, { ...options, threads: 3 })).arrays).toEqual(expected.arrays);
    expect((await ptycho(scan, { ...options, seed: 1 })).arrays.phase).not.toEqual(expected.arrays.phase);
  });

  test("counts that the budget cannot keep are streamed, with the same bits", async () => {
    const { scan, options, expected } = await small();
    let result = { neededBytes: 2 ** 20 };
    while (result.neededBytes)
      result = await ptycho(scan, { ...options, memoryBytes: result.neededBytes + 2 ** 19 }).catch((error) => error);
    expect([result.metrics.cachedShare < 1, expected.metrics.cachedShare]).toEqual([true, 1]);
    expect(result.arrays).toEqual(expected.arrays);
  });

  async function stopHalfWay() {
    const { scan, options } = await small();
    const controller = new AbortController();
    const onProgress = ({ stage, fraction }) =>
      stage === "iterate" && fraction > 0.6 && controller.abort(new Error("stop"));
    expect(
      (await failureOf(ptycho(scan, { ...options, checkpointSeconds: 0, signal: controller.signal, onProgress })))
        .message,
    ).toBe("stop");
    return join(cache, "checkpoints", readdirSync(join(cache, "checkpoints"))[0]);
  }

  test("a stopped run goes on from its checkpoint to the same bits, and no other run does", async () => {
    const { scan, options, expected } = await small();
    await stopHalfWay();
    expect((await ptycho(scan, { ...options, iterations: 1 })).metrics.resumedPasses).toBe(0);
    const resumed = await ptycho(scan, options);
    expect(resumed.metrics.resumedPasses).toBeWithin(2.4, 3);
    expect([resumed.arrays, resumed.results]).toEqual([expected.arrays, expected.results]);
    expect(readdirSync(join(cache, "checkpoints"))).toEqual([]);
  });

  test("a damaged checkpoint is passed over", async () => {
    const { scan, options, expected } = await small();
    const path = await stopHalfWay();
    writeFileSync(path, readFileSync(path).fill(7, 9000, 9004));
    const { metrics, arrays } = await ptycho(scan, options);
    expect([metrics.resumedPasses, arrays]).toEqual([0, expected.arrays]);
  });

  test("progress has the loss and the time left, and a preview changes nothing", async () => {
    const { scan, options, expected } = await small();
    const seen = {};
    const onProgress = (progress) => {
      if (progress.stage !== "iterate" || progress.fraction < 0.5) return;
      seen.note ??= progress.note;
      seen.preview ??= progress.preview();
    };
    expect((await ptycho(scan, { ...options, onProgress })).arrays).toEqual(expected.arrays);
    expect(seen.note).toMatch(/^pass 3 of 4, loss [\d.]+, \d+ s left$/);
    expect((await seen.preview).arrays.loss.data).toEqual(expected.arrays.loss.data.subarray(0, 2));
  });
});

test("a run whose loss is not finite ends in an error", async () => {
  const { scan, probe } = await crystal("mos2", { region: { rows: [0, 8], cols: [0, 8] } });
  const field = await findBrightField(viewOf(scan), {}, new Stages({}));
  const setting = { values: { ...probe.aberrations, rotation: probe.rotationDeg }, transposed: false };
  const problem = poseProblem(field, requestOf({}), await measureDetector(field, {}), { setting, slices: 1, modes: 1 });
  using counts = new Counts(field.view, field.backend, [Int32Array.of(0, 1, 2)]);
  using solver = new Solver(problem, counts);
  const estimate = firstEstimate(problem);
  await solver.begin({ ...estimate, probe: estimate.probe.map((part) => 1e30 * part) }, 3, {});
  expect((await failureOf(iterate(solver, {}))).message).toContain("diverges");
});

test.each([
  ["slices of no thickness", {}, { slices: 4, thicknessNm: 0 }, "a thickness above 0"],
  ["a tilt of one slice", {}, { slices: 1, tiltMrad: [3, 0] }, "no effect on one slice"],
  ["a probe far wider than its window", {}, { aberrations: { C10: 400, C12: 0 } }, "wider than the 1.57"],
  ["probes that do not touch", { stepAngstrom: 6 }, {}, "does not overlap"],
  [
    "half a disk",
    { detectorRegion: { rows: [0, 24], cols: [0, 45] } },
    { disk: { row: 23, col: 22, radiusPx: 9.6 } },
    "cuts the disk",
  ],
])("%s is refused", async (_, selection, options, reason) => {
  const { scan, probe } = await crystal("mos2", selection);
  const error = await failureOf(ptycho(scan, { ...probe, ...options }));
  expect([error.code, error.message]).toEqual(["invalid-option", expect.stringContaining(reason)]);
});
