import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { disks, encodeNpy, save, wrap } from "../../../mod.ts";
import { diskSearch } from "../../../src/analyses/disks/frame/search.ts";
import { planSearch } from "../../../src/analyses/disks/plan.ts";
import { ringStatistics } from "../../../src/analyses/radial/rings.ts";
import { reference } from "../../../src/compute/reference/reference.ts";
import { median } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { viewOf } from "../../../src/dataset/dataset.ts";
import { streamOf } from "../../../src/dataset/stream.ts";
import { BACKENDS } from "../../support/backends.ts";
import { nanobeam } from "../../support/nanobeam.ts";
import { cli, failureOf, largestDifference, once, scratch } from "../../support/tools.ts";

const SMALL = { scanShape: [3, 4] };
const plain = once(() => nanobeam(SMALL));

/** Each disk that was found, against the nearest that was drawn. */
function judged({ arrays }, truth) {
  const { peaks, peak_offsets: offsets } = arrays;
  const matches = truth.flatMap(({ disks: drawn }, position) =>
    Array.from({ length: Number(offsets.data[position + 1] - offsets.data[position]) }, (_, i) => {
      const [row, col, counts] = peaks.data.subarray(3 * (Number(offsets.data[position]) + i));
      const misses = drawn.map((disk) => Math.hypot(disk[0] - row, disk[1] - col));
      const missPx = Math.min(...misses);
      return { missPx, share: counts / drawn[misses.indexOf(missPx)][2] };
    }),
  );
  const real = matches.filter(({ missPx }) => missPx < 1.5);
  const originMisses = truth.map(({ origin }, at) =>
    Math.hypot(origin[0] - arrays.origin_row.data[at], origin[1] - arrays.origin_col.data[at]),
  );
  return {
    found: real.length / truth.length,
    falseShare: 1 - real.length / matches.length,
    missPx: median(real.map(({ missPx }) => missPx)),
    counts: median(real.map(({ share }) => share)),
    originPx: Math.max(...originMisses),
  };
}

function withCounts({ data, settings }, change) {
  const changed = Float32Array.from(data, change);
  return wrap({ dtype: "float32", shape: [...settings.scanShape, ...settings.detectorShape], data: changed });
}

test.each([
  ["fringed disks on a diffuse background", {}, 20, 0.12],
  ["a background ten times as high as the outer disks", { background: 150 }, 20, 0.2],
  ["a beam stop, with descan", { stop: true, descanPx: 5, scanShape: [6, 7] }, 18, 0.12],
  ["a bullseye aperture", { bullseye: true, radiusPx: 9, cellScale: 0.7, dose: 2e4 }, 6, 0.05],
  ["spots of two pixels", { radiusPx: 1, shading: 0, descanPx: 3 }, 23, 0.05],
  ["oblong pixels", { distortion: [1.3, 0, 0, 1 / 1.3] }, 19, 0.12],
  ["a few dozen counts in a disk", { dose: 250, background: 0.1 }, 18, 0.4],
])("with no option set, it finds %s", async (_, settings, least, mostMissPx) => {
  const { scan, truth, settings: all } = nanobeam({ ...SMALL, ...settings });
  const result = await disks(scan);
  const verdict = judged(result, truth);
  expect(verdict.found).toBeGreaterThan(least);
  expect(verdict.falseShare).toBeLessThan(0.03);
  expect(verdict.missPx).toBeLessThan(mostMissPx);
  expect(verdict.originPx).toBeLessThan(0.4);
  expect(verdict.counts).toBeCloseTo(1, 1);
  expect(result.results).toMatchObject({ beamHidden: all.stop, disk: { radiusPx: expect.closeTo(all.radiusPx, 0.2) } });
  expect(result.results.descan.downScanPx).toEqual([expect.closeTo(all.descanPx, 0.1), expect.closeTo(0, 0.1)]);
});

test("the thresholds follow a camera's gain, offset and read noise, and pass over hot and dead pixels", async () => {
  const random = new Random(3);
  const faults = new Map([...random.sample(8700, 30)].map((pixel, i) => [pixel, i % 2 ? 6e4 : 0]));
  const scan = withCounts(plain(), (count, at) => faults.get(at % 8700) ?? 100 + 7.3 * count + 12 * random.normal());
  const result = await disks(scan);
  expect(result.results.detector.pedestal.value / 100).toBeCloseTo(1, 1);
  expect(judged(result, plain().truth)).toMatchObject({
    found: expect.closeTo(21, 0),
    falseShare: 0,
    counts: expect.closeTo(7.3, 0),
  });
});

test("the template may come from a probe's file or from vacuum in the scan, but not from a blank", async () => {
  const { scan, truth, data } = nanobeam({ scanShape: [3, 5], specimenAt: (_, col) => (col === 0 ? "vacuum" : {}) });
  const fromVacuum = await disks(scan, { vacuum: { rows: [0, 3], cols: [0, 1] } });
  expect(fromVacuum.results.template).toBe("vacuum");
  expect(judged(fromVacuum, truth).missPx).toBeLessThan(0.12);

  const cwd = scratch();
  await save(scan, join(cwd, "scan.npy"));
  await save(nanobeam({ scanShape: [1, 2], specimenAt: () => "vacuum" }).scan, join(cwd, "probe.emd"));
  writeFileSync(join(cwd, "probe.npy"), encodeNpy({ dtype: "uint16", shape: [87, 100], data: data.subarray(0, 8700) }));
  for (const probe of ["probe.npy", "probe.emd"]) {
    const { results } = JSON.parse(
      cli(["disks", "scan.npy", "--probe", probe, "--bin", "2", "--json"], { cwd }).stdout,
    );
    expect([results.template, results.disk.radiusPx]).toEqual(["probe", expect.closeTo(2.3, 0.3)]);
  }
  const blank = { shape: [20, 20], data: new Float32Array(400) };
  expect((await failureOf(disks(scan, { probe: blank }))).message).toContain("shows no whole disk");
});

test("a dark-field image follows its disk through descan", async () => {
  const { scan, truth } = nanobeam({ ...SMALL, descanPx: 6, dose: 3e4 });
  const drawn = truth.map((each) => each.disks.find(([, , , h, k]) => h === 1 && k === 0));
  const place = [0, 1].map((axis) => drawn[0][axis] - truth[0].origin[axis] + [42.3, 51.6][axis]);
  const { arrays, warnings } = await disks(scan, { darkFields: [place, [1, 1]] });
  expect(
    largestDifference(
      arrays.dark_field_1.data.map((counts, at) => counts / drawn[at][2]),
      Array(12).fill(1),
    ),
  ).toBeLessThan(0.03);
  expect(warnings).toEqual([expect.stringContaining("dark_field_2 is empty")]);
});

test("the table has a line for each disk", async () => {
  const result = await disks(plain().scan);
  const [path] = await save(result, join(scratch(), "disks.csv"));
  const [header, ...lines] = readFileSync(path, "utf8").trimEnd().split("\n");
  const { peaks, peak_errors: errors, origin_row: rows, origin_col: cols } = result.arrays;
  const last = [2, 3, ...peaks.data.slice(-3), errors.data.at(-1), rows.data.at(-1), cols.data.at(-1)];
  expect([header, lines.length]).toEqual([
    "scan_row,scan_col,row,col,intensity,error_px,origin_row,origin_col",
    peaks.shape[0],
  ]);
  expect(largestDifference(lines.at(-1).split(","), last)).toBeLessThan(1e-3);
});

test("noise alone is refused, and a glass has a direct beam and a warning", async () => {
  const random = new Random(4);
  expect((await failureOf(disks(withCounts(plain(), () => random.below(4))))).code).toBe("no-signal");
  const { warnings } = await disks(nanobeam({ ...SMALL, specimenAt: () => "glass" }).scan);
  expect(warnings).toEqual([expect.stringContaining("no Bragg disks")]);
});

const works = once(async () => {
  const view = viewOf(
    nanobeam({ scanShape: [1, 5], detectorShape: [61, 67], centre: [29.4, 35.1], radiusPx: 5.2 }).scan,
  );
  const [search] = (await planSearch(view, reference, {}, {})).searches;
  const standIns = [30 * 67 + 31, 30 * 67 + 30, 30 * 67 + 32, 29 * 67 + 31, 31 * 67 + 31, 0.4, 0.3, 0.2, 0.1];
  const centres = [29.4, 35.1, 29.4, 35.1, 30, 35, -3, 70, 29, 34.5];
  const masked = Array.from({ length: 61 * 67 }, (_, pixel) => Number(pixel % 13 === 0));
  const both = [
    diskSearch({ ...search, standIns }),
    ringStatistics({
      typical: new Float64Array(30).fill(2),
      keepsCells: 1,
      centres,
      toRings: [0.9, 0.1, 0.1, 1.1],
      rings: 30,
      sectors: 4,
      masked,
    }),
  ];
  const resultsOn = async (backend, which) =>
    (await backend.reduce(streamOf(view, backend), { work: [both[which]] }, {})).work[0];
  return { resultsOn, expected: [await resultsOn(reference, 0), await resultsOn(reference, 1)] };
});

describe.each(BACKENDS)("$name", ({ test, open }) => {
  test("finds the reference's disks within a thousandth of a pixel, and its rings exactly", async () => {
    const { resultsOn, expected } = await works();
    const backend = await open();
    const { starts, values } = await resultsOn(backend, 0);
    expect([starts, values.length > 120]).toEqual([expected[0].starts, true]);
    const scaled = (found) => found.map((value, at) => (at % 4 === 2 ? value / 100 : value));
    expect(largestDifference(scaled(values), scaled(expected[0].values))).toBeLessThan(1e-3);
    expect(await resultsOn(backend, 1)).toEqual(expected[1]);
  });
});
