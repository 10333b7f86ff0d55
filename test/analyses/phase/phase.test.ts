// Optics, sessions, the options of a fit, the simulator, and the two commands.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import {
  aberrationsFromShifts,
  imageShift,
  open,
  openBundle,
  parallax,
  pattern,
  prepareSsb,
  read,
  save,
  screen,
  simulate,
  ssb,
  toCartesian,
  toPolar,
  wavelengthAngstrom,
  wrap,
} from "../../../mod.ts";
import { apply } from "../../../src/core/linear-algebra.ts";
import { mean } from "../../../src/core/maths.ts";
import { ABERRATION_KINDS, aberrationPhase, aberrationTerms } from "../../../src/core/optics/aberrations.ts";
import { orientationMatrix } from "../../../src/core/optics/shifts.ts";
import { acquisition, astigmatismApart } from "../../support/acquisitions.ts";
import {
  cli,
  degreesApart,
  demo,
  failureOf,
  fixture,
  largestDifference,
  readNpy,
  runPython,
  scratch,
  withPython,
} from "../../support/tools.ts";

const aberrations = { C10: -4, C12: 1, phi12: 0.5 };
const usual = () => acquisition({ scanShape: [30, 41], aberrations, rotationDeg: 25 });

describe("optics", () => {
  const every = Object.fromEntries(
    ABERRATION_KINDS.flatMap(({ size, angle, order }) => [[size, 30 ** (order - 1)], ...(angle ? [[angle, 0.3]] : [])]),
  );

  test("wavelengths", () => {
    expect([80, 200, 300].map((kv) => wavelengthAngstrom(kv).toFixed(5))).toEqual(["0.04176", "0.02508", "0.01969"]);
  });

  test("all 14 aberrations go to Cartesian form and back", () => {
    expect([ABERRATION_KINDS.length, Object.keys(toCartesian(every)).length]).toEqual([14, 25]);
    for (const [name, value] of Object.entries(toPolar(toCartesian(every))))
      expect(value / every[name]).toBeCloseTo(1, 10);
    expect(toCartesian({ C23: 2, phi23: Math.PI / 6 }).C23b).toBeCloseTo(2, 10);
  });

  test("a shift is the gradient of chi", () => {
    const chi = (row, col) => aberrationPhase(aberrationTerms(every), 0.02, row, col) / (2 * Math.PI);
    const gradient = [(chi(0.6001, -0.9) - chi(0.5999, -0.9)) / 2e-4, (chi(0.6, -0.8999) - chi(0.6, -0.9001)) / 2e-4];
    expect(largestDifference(imageShift(every, [12, -18]), gradient)).toBeLessThan(1e-6);
  });

  test.each([false, true])("shifts give back the probe (transposed: %p)", (transposed) => {
    const rays = [
      [0, 0],
      [9, 2],
      [-4, 11],
      [3, -8],
    ];
    const found = aberrationsFromShifts(
      rays.map((angleMrad) => ({
        angleMrad,
        shiftAngstrom: imageShift(aberrations, apply(orientationMatrix(-130, transposed), angleMrad)),
      })),
    );
    expect(
      largestDifference(
        [...Object.values(found.aberrations), found.rotationDeg, found.transposed],
        [-4, 1, 0.5, -130, transposed],
      ),
    ).toBeLessThan(1e-9);
  });
});

test("cached, partly cached and streamed spectra agree", async () => {
  const { dataset } = await acquisition({
    scanShape: [96, 101],
    detectorShape: [40, 40],
    radiusPx: 17,
    cellSteps: 16,
    aberrations,
  });
  const results = [];
  for (const mebibytes of [4096, 200, 172]) {
    using session = await prepareSsb(dataset, { memoryBytes: mebibytes * 2 ** 20, threads: 2 });
    results.push(await session.reconstruct({ aberrations, rotationDeg: 0, loss: true }));
  }
  const [cached, partly, streamed] = results.map(({ metrics }) => metrics);
  expect([cached.cachedShare, partly.cachedShare > 0.1 && partly.cachedShare < 1, streamed.passes > 4]).toEqual([
    1,
    true,
    true,
  ]);
  for (const { arrays, results: found } of results.slice(1)) {
    expect(largestDifference(arrays.phase.data, results[0].arrays.phase.data)).toBeLessThan(2e-4);
    expect(Math.abs(found.varianceLoss / results[0].results.varianceLoss - 1)).toBeLessThan(5e-5);
  }
  expect((await failureOf(prepareSsb(dataset, { memoryBytes: 2 ** 26 }))).message).toMatch(/needs at least.*64 MiB/);
});

test("a session queues calls, survives a cancelled one, and refuses work once closed", async () => {
  const { dataset } = await usual();
  const session = await prepareSsb(dataset);
  const stop = new AbortController();
  const cancelled = failureOf(
    session.reconstruct({ fit: true, signal: stop.signal, onProgress: () => stop.abort("enough") }),
  );
  const [first, second] = await Promise.all(
    [-4, 4].map((C10) => session.reconstruct({ aberrations: { C10 }, rotationDeg: 25 })),
  );
  expect(await cancelled).toBe("enough");
  expect(first.arrays.wave).toEqual((await ssb(dataset, { aberrations: { C10: -4 }, rotationDeg: 25 })).arrays.wave);
  expect(second.arrays.wave).not.toEqual(first.arrays.wave);
  session.close();
  expect((await failureOf(session.reconstruct())).message).toContain("closed");
});

describe("fits", () => {
  test.each(["agreement", "variance"])("on the %s repeat exactly at any thread count", async (objective) => {
    const { dataset } = await usual();
    const [one, many] = [
      await ssb(dataset, { fit: { objective }, threads: 1 }),
      await ssb(dataset, { fit: { objective }, threads: 5 }),
    ];
    const bytes = ({ arrays }) => Object.values(arrays).map(({ data }) => Buffer.from(data.buffer));
    expect([many.results, bytes(many)]).toEqual([one.results, bytes(one)]);
    expect(Math.abs(one.results.aberrations.C10 + 4)).toBeLessThan(0.6);
    expect(astigmatismApart(one.results.aberrations, aberrations)).toBeLessThan(0.4);
    expect(one.arrays.trials.shape[0]).toBeGreaterThan(objective === "variance" ? 200 : 20);
  });

  test("keep what is fixed, and say when they stop at a bound", async () => {
    const { dataset } = await usual();
    const { results, warnings } = await ssb(dataset, {
      aberrations: { C12: 0 },
      rotationDeg: 24,
      fit: { bounds: { C10: [-3.2, -1] } },
    });
    expect([results.aberrations.C10, results.aberrations.C12, results.rotationDeg]).toEqual([
      expect.closeTo(-3.2, 9),
      0,
      24,
    ]);
    expect(warnings.join()).toContain("bound of C10");
  });

  test("find a transpose", async () => {
    const { dataset } = await usual();
    const {
      data,
      shape: [rows, cols, height, width],
    } = await read(dataset);
    const swapped = data.map(
      (_, at) =>
        data[at - (at % (height * width)) + (at % height) * width + Math.floor((at % (height * width)) / height)],
    );
    const turned = wrap(
      { data: swapped, shape: [rows, cols, width, height] },
      { voltageKv: 300, semiangleMrad: 25, stepAngstrom: 0.22 },
    );
    for (const { results } of [await ssb(turned, { fit: true }), await parallax(turned)])
      expect([results.transposed, degreesApart(results.rotationDeg, 25) < 2]).toEqual([true, true]);
  });

  test("that find nothing say so", async () => {
    const { dataset } = await acquisition({ scanShape: [30, 41], peakPhaseRad: 0, cellSteps: 2 });
    for (const work of [() => ssb(dataset, { fit: true }), () => parallax(dataset)])
      expect((await failureOf(work)).code).toBe("no-signal");
  });
});

test("parallax on a finer grid keeps the counts, and sharpens the image", async () => {
  const { dataset } = await usual();
  const [plain, fine] = [await parallax(dataset), await parallax(dataset, { upsample: 3 })];
  expect(fine.arrays.image.shape).toEqual([90, 123]);
  expect(mean(fine.arrays.image.data) / mean(plain.arrays.image.data)).toBeCloseTo(1, 9);
  const spread = (values) => Math.max(...values) - Math.min(...values);
  const unaligned = (await screen(dataset)).arrays.bf.data;
  expect(spread(plain.arrays.image.data)).toBeGreaterThan(2 * spread(Array.from(unaligned, Number)));
});

describe("the simulator", () => {
  test.each([0.3, 8, 40, 1e5])("draws Poisson counts about a mean of %p", async (level) => {
    const { dataset } = await acquisition({
      scanShape: [10, 10],
      cellSteps: 1,
      background: 1,
      electronsPerFrame: level * 33 * 36,
      deadPixels: 0,
      dtype: "uint32",
    });
    const { data } = await read(dataset);
    expect(Math.abs(mean(data) - level)).toBeLessThan(4 * Math.sqrt(level / data.length));
    expect(mean(Array.from(data, (count) => (count - level) ** 2)) / level).toBeCloseTo(1, 1);
  });

  withPython("writes what h5py reads, the same at any thread count", async () => {
    const folder = scratch();
    const options = { scanShape: [7, 9], detectorShape: [21, 25], radiusPx: 5, framesPerShard: 20, dtype: "uint8" };
    const [one, many] = [
      await simulate(join(folder, "one"), { ...options, threads: 1 }),
      await simulate(join(folder, "many"), { ...options, threads: 3 }),
    ];
    runPython("read_with_peer.py", folder, `h5py:${one.path}:entry/data`);
    expect(readNpy(join(folder, "0.npy")).data).toEqual(
      (await read(await open(many.path, { badPixels: "keep" }))).data,
    );
    expect((await pattern(await open(many.path), "max")).data.filter((count) => count === 0).length).toBe(4);
  });
});

describe("the commands", () => {
  test.each([
    ["ssb", "--fit"],
    ["parallax", "--upsample=2"],
  ])("%s %s writes a bundle, and reuses it", async (...words) => {
    const { dataset } = await usual();
    const [file, out] = [join(scratch(), "plain.npy"), scratch()];
    await save(dataset, file);
    const manifest = (...more) => JSON.parse(cli([...words, file, "--out", out, "--json", ...more]).stdout);
    const first = manifest();
    expect([first.reused, manifest().reused, manifest("--voltage", "200").reused]).toEqual([
      undefined,
      true,
      undefined,
    ]);
    expect(Math.abs(first.results.aberrations.C10 + 4)).toBeLessThan(0.4);
    expect(Object.keys((await openBundle(out)).timing.stages)).toEqual(
      expect.arrayContaining(["prepare", "fit", "reconstruct"]),
    );
  });

  test("missing calibration names its flag, and wrong usage exits 2", () => {
    expect(cli(["ssb", demo, "--fit"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("Give --semiangle MRAD."),
    });
    for (const words of [
      "",
      "--aberrations C11=1",
      "--fit --upsample 5",
      "--aberrations C10=1 --tilt 1,1",
      "--bounds C10=3:1",
    ])
      expect(cli(["ssb", demo, "--semiangle", "25", ...words.split(" ").filter(Boolean)]).status, words).toBe(2);
  });

  test.each([
    ["ssb", "wave"],
    ["parallax", "image"],
  ])("a version 1 bundle of %s opens", async (operation, array) => {
    const result = await openBundle(fixture(`bundles/v1-${operation}`));
    expect([result.operation, result.arrays[array].shape, result.results.aberrations.C10 < 0]).toEqual([
      operation,
      [24, 30],
      true,
    ]);
  });
});
