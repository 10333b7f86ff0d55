// Confidence covers the probe that was given: right values are high, and wrong ones are low and named.
import { describe, expect, spyOn, test } from "bun:test";
import { averageWaves, open, prepareSsb, ptycho, screen, series, ssb, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { ProbeJudge } from "../../../src/instrument/probe/given-probe.ts";
import { acquisition } from "../../support/acquisitions.ts";
import { degreesApart, fixture } from "../../support/tools.ts";

const aberrations = { C10: -10, C12: 1, phi12: 0.4 };
const right = { aberrations, rotationDeg: 120, transposed: true };
const optics = { voltageKv: 80, semiangleMrad: 30, stepAngstrom: 0.3 };
const graphene = () => open(fixture("crystals/graphene.h5"), optics);
const glass = async (more = {}) =>
  (await acquisition({ ...right, ...more, scanShape: [40, 44], cellSteps: 64, electronsPerFrame: 1e5 })).dataset;
const changed = (changes) => ({ ...right, aberrations: { ...aberrations, ...changes } });

const WRONG = [
  [{ aberrations: { C10: 10 } }, /C10 -(9\.\d+|10[.\d]*) nm.*minus the defocus/],
  [changed({ C10: -14 }), /not the C10 -14 nm/],
  [changed({ C12: 5 }), /not the C12 5 nm/],
  [changed({ C30: 20_000 }), /without the C30/],
  [{}, /not the C10 0 nm that was assumed/],
  [{ ...right, rotationDeg: 135 }, /not the 135°/],
  [{ ...changed({ C10: 10, phi12: 0.4 + Math.PI / 2 }), rotationDeg: -60 }, /inverted/],
];

describe.each([
  ["a crystal", graphene],
  ["a glass", glass],
])("on %s", (_, scanOf) => {
  test("right values are high, and what is left out is measured", async () => {
    const scan = await scanOf();
    using session = await prepareSsb(scan);
    for (const given of [right, { aberrations, rotationDeg: 120 }, { aberrations }]) {
      for (const { results } of [await ssb(scan, given), await session.reconstruct(given)]) {
        expect(results).toMatchObject({ aberrations, transposed: true, confidence: "high" });
        expect(degreesApart(results.rotationDeg, 120)).toBeLessThan(2);
      }
    }
  });

  test("wrong values stay, are low, and are named", async () => {
    const scan = await scanOf();
    using session = await prepareSsb(scan);
    for (const [given, warning] of WRONG) {
      for (const { results, warnings } of [await ssb(scan, given), await session.reconstruct(given)]) {
        expect(results).toMatchObject({ ...given, confidence: "low" });
        expect(warnings.join()).toMatch(warning);
      }
    }
  });
});

test("right values cost no blind fit, where the phase has peaks that second their branch", async () => {
  using prepare = spyOn(ProbeJudge, "prepare");
  for (const scan of [await graphene(), await glass({ seed: 4 })]) await ssb(scan, right);
  expect(prepare).not.toHaveBeenCalled();
});

test("ptycho measures the transpose, and names a wrong defocus", async () => {
  const run = async (given) => ptycho(await graphene(), { ...given, rotationDeg: 120, iterations: 1 });
  expect((await run({ aberrations })).results.transposed).toBe(true);
  for (const given of [{ C10: 10 }, { ...aberrations, C10: 10 }]) {
    const { results, warnings } = await run({ aberrations: given });
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("not the C10 10 nm")]);
  }
});

test("a spherical aberration that is given is not taken for a wrong step", async () => {
  const given = { aberrations: { C10: -6, C30: 15_000 }, rotationDeg: 40 };
  const sizes = { scanShape: [44, 44], detectorShape: [41, 43], radiusPx: 10, cellSteps: 64, stepAngstrom: 0.18 };
  using session = await prepareSsb((await acquisition({ ...given, ...sizes, electronsPerFrame: 1e5 })).dataset);
  expect((await session.reconstruct(given)).results.confidence).toBe("high");
  expect((await session.reconstruct({ ...given, aberrations: { C10: -6 } })).results.confidence).toBe("low");
});

test("the wrong branch is low where the blind fit prefers the mirror image", async () => {
  using session = await prepareSsb(
    (await acquisition({ ...right, scanShape: [40, 44], electronsPerFrame: 1e5 })).dataset,
  );
  const results = [await session.reconstruct(right), await session.reconstruct(WRONG.at(-1)[0])];
  expect(results.map(({ results }) => results.confidence)).toEqual(["high", "low"]);
});

test("a series checks the shared probe on each member", async () => {
  const refocused = await acquisition({ ...changed({ C10: -4 }), scanShape: [40, 44], cellSteps: 64 });
  const members = await series([await glass(), refocused.dataset], { ...right, probeFrom: 0 });
  expect(members.map(({ results }) => results.confidence)).toEqual(["high", "low"]);
  const [follower] = await series([await glass(), refocused.dataset], { ...right, probeFrom: 1 });
  expect([follower.results.confidence, follower.warnings.at(-1)]).toEqual(["low", expect.stringContaining("is from")]);
});

test("a pixel size that the disk contradicts is low", async () => {
  const { results, warnings } = await ssb(await graphene(), { ...right, pixelMrad: 4 });
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("--pixel-size")]);
});

test("an average of unlike fields is low", async () => {
  const other = await acquisition({ ...right, scanShape: [40, 44], cellSteps: 64, electronsPerFrame: 1e5, seed: 2 });
  const members = await series([await glass(), other.dataset], right);
  expect([...members, averageWaves(members)].map(({ results }) => results.confidence)).toEqual(["high", "high", "low"]);
});

test("screening a disk that the detector's edge cuts is low", async () => {
  const scan = (await graphene()).select({ detectorRegion: { rows: [18, 47], cols: [0, 45] } });
  const { results, warnings } = await screen(scan, { rotationDeg: 120, transposed: true });
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("past the detector's edge")]);
});

test("noise is low", async () => {
  const random = new Random(1);
  const isLit = (at) => Math.hypot(((at >> 5) % 32) - 16, (at % 32) - 16) <= 8;
  const data = Uint16Array.from({ length: 24 * 24 * 1024 }, (_, at) => isLit(at) * (85 + random.below(31)));
  const scan = wrap({ data, shape: [24, 24, 32, 32] }, optics);
  using session = await prepareSsb(scan);
  const results = [
    await ssb(scan, right),
    await session.reconstruct(right),
    await ptycho(scan, { ...right, iterations: 2 }),
  ];
  for (const { results: found, warnings } of results)
    expect([found.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("only noise")]);
});
