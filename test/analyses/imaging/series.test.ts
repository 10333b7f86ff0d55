import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { averageWaves, movie, open, openBundle, saveBundle, screen, series, ssb } from "../../../mod.ts";
import { nanColour } from "../../../src/core/display/palettes.ts";
import { correlation } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { filmOf } from "../../../src/output/movie/film.ts";
import { acquisition } from "../../support/acquisitions.ts";
import { day } from "../../support/day.ts";
import { cli, demo, failureOf, largestDifference, needing, once, scratch } from "../../support/tools.ts";

const PROBE = { semiangleMrad: 25, aberrations: { C10: -3 }, rotationDeg: 20 };

test("windows on one specimen are aligned to their known offsets, and their average is the cleaner", async () => {
  // The specimen repeats every 48 steps, with fresh noise each time.
  const { dataset, phase } = await acquisition({
    ...PROBE,
    scanShape: [96, 144],
    cellSteps: 48,
    electronsPerFrame: 1500,
  });
  const drifts = [
    [0, 0],
    [3, -2],
    [-5, 1],
    [-1, -4],
    [2, 5],
    [4, 3],
  ];
  const members = drifts.map(([down, across], i) => {
    const [top, left] = [6 + 48 * (i % 2) - down, 6 + 48 * (i >> 1) - across];
    return dataset.select({ region: { rows: [top, top + 37], cols: [left, left + 36] } });
  });
  const results = await series(members, PROBE);
  const average = averageWaves(results);
  for (const [i, [down, across]] of average.results.average.driftPx.entries())
    expect(Math.hypot(down - drifts[i][0], across - drifts[i][1])).toBeLessThan(0.4);
  const truth = Array.from({ length: 37 * 36 }, (_, at) => phase[(6 + Math.floor(at / 36)) * 144 + 6 + (at % 36)]);
  expect(correlation(average.arrays.phase.data, truth)).toBeGreaterThan(
    correlation(results[0].arrays.phase.data, truth) + 0.03,
  );
  const folder = join(scratch(), "average");
  await saveBundle(average, folder);
  expect((await openBundle(folder)).results.average).toEqual(average.results.average);
});

const template = once(async () => ssb(await open(demo), PROBE));

/** A result whose phase is a sum of smooth blobs, moved by any fraction of a pixel. */
async function blobs(seed, [down, across], count = 30) {
  const [result, random] = [await template(), new Random(seed)];
  const centres = Array.from({ length: count }, () => [60 * random.uniform() - 10, 76 * random.uniform() - 10]);
  const phase = Float32Array.from({ length: 40 * 56 }, (_, at) =>
    centres.reduce(
      (sum, [row, col]) =>
        sum + 0.1 * Math.exp(-((Math.floor(at / 56) - row - down) ** 2 + ((at % 56) - col - across) ** 2) / 5),
      0,
    ),
  );
  const wave = Float32Array.from({ length: 2 * phase.length }, (_, at) =>
    (at % 2 ? Math.sin : Math.cos)(phase[at >> 1]),
  );
  return {
    ...result,
    arrays: {
      ...result.arrays,
      phase: { ...result.arrays.phase, data: phase },
      wave: { ...result.arrays.wave, data: wave },
    },
  };
}

test("drift is found to a fiftieth of a pixel, nothing wraps round, and another specimen is noticed", async () => {
  const [still, moved] = [await blobs(1, [0, 0]), await blobs(1, [-6.3, 4.55])];
  const { results, arrays, warnings } = averageWaves([still, moved]);
  expect(Math.hypot(results.average.driftPx[1][0] + 6.3, results.average.driftPx[1][1] - 4.55)).toBeLessThan(0.02);
  expect(correlation(arrays.phase.data, still.arrays.phase.data)).toBeGreaterThan(0.999);
  expect(
    [warnings, averageWaves([still, await blobs(2, [0, 0])]).warnings].map((list) => /little like/.test(list)),
  ).toEqual([false, true]);
  expect(
    (await failureOf(async () => averageWaves([still, await ssb(await open(demo), { ...PROBE, upsample: 2 })])))
      .message,
  ).toContain("80 × 112");
});

test("a member that was fitted 180° away adds to the average, and one of another field lowers its confidence", async () => {
  const sure = (result, more) => ({ ...result, results: { ...result.results, confidence: "high", ...more } });
  const [still, moved, other] = await Promise.all([blobs(1, [0, 0]), blobs(1, [2, -3]), blobs(2, [0, 0])]);
  for (let at = 1; at < moved.arrays.wave.data.length; at += 2) moved.arrays.wave.data[at] *= -1;
  const { arrays, results } = averageWaves([sure(still), sure(moved, { rotationDeg: PROBE.rotationDeg - 180 })]);
  expect(largestDifference(arrays.phase.data, still.arrays.phase.data)).toBeLessThan(0.02);
  expect(results.confidence).toBe("low");
  expect([still, other].map((next) => averageWaves([sure(still), sure(next)]).results.confidence)).toEqual([
    "high",
    "low",
  ]);
});

test("unrelated fields of a few atoms are told apart, though some shift makes them half alike", async () => {
  const unnoticed = [];
  for (let seed = 1; seed <= 40; seed++) {
    const { warnings } = averageWaves([await blobs(seed, [0, 0], 20), await blobs(100 + seed, [0, 0], 20)]);
    if (!/little like/.test(warnings)) unnoticed.push(seed);
  }
  expect(unnoticed).toEqual([]);
});

test("scans that are mostly noise are aligned without a warning", async () => {
  const { dataset } = await acquisition({ ...PROBE, scanShape: [48, 96], cellSteps: 16, electronsPerFrame: 240 });
  const members = [0, 50].map((left) => dataset.select({ region: { rows: [0, 40], cols: [left, left + 40] } }));
  const { results, warnings } = averageWaves(await series(members, PROBE));
  expect(Math.hypot(results.average.driftPx[1][0], results.average.driftPx[1][1] + 2)).toBeLessThan(0.4);
  expect(warnings.join()).not.toContain("little like");
});

test("a movie gives NaN a colour of its own, and limits that suit every frame", async () => {
  const sceneOf = (reach) => async () => {
    const array = { dtype: "float32", shape: [1, 4], data: Float32Array.of(-reach, 0, reach, Number.NaN) };
    return {
      label: "",
      panels: [{ name: "strain", array, limits: [-reach, reach], scale: { size: [1, 1], unit: "px" } }],
    };
  };
  const film = await filmOf([1, 4].map(sceneOf), { height: 16 }, false, {});
  const colours = (await Array.fromAsync(film.frames())).map((indices) =>
    [0, 16, 32, 48].map((col) => [...film.palette.subarray(3 * indices[col], 3 * indices[col] + 3)]),
  );
  const grays = colours.map((frame) => frame.slice(0, 3).map(([red]) => Math.round(red / 32)));
  expect(grays).toEqual([
    [3, 4, 5],
    [0, 4, 8],
  ]);
  expect(colours[0][3]).toEqual(nanColour("gray"));
});

test("the command takes files by their numbers, and fits each or reuses one probe", async () => {
  const [folder, out] = [await day(["s_10", "s_9", "s_1"]), scratch()];
  const run = (...more) =>
    JSON.parse(cli(["series", folder, "--out", out, "--fit", "--semiangle", "25", "--json", ...more]).stdout).members;
  const [each, shared] = [run(), run("--probe-from", "s_9", "--average")];
  expect(each.map(({ name }) => name)).toEqual(["s_1", "s_9", "s_10"]);
  expect(new Set(each.map(({ results }) => results.aberrations.C10)).size).toBe(3);
  expect(shared.map(({ results }) => results.aberrations)).toEqual(Array(3).fill(each[1].results.aberrations));
  expect(readdirSync(out).sort()).toEqual(["average", "s_1", "s_10", "s_9"]);
  expect(cli(["movie", out, "--out", join(scratch(), "m.gif")]).stdout).toContain("3 frames");
});

const LEVELS = [3, 0, 4, 1, 2];
const frames = once(async () => {
  const result = await screen(await open(demo));
  const flat = (level) => ({ dtype: "uint64", shape: [40, 56], data: new BigUint64Array(40 * 56).fill(BigInt(level)) });
  return LEVELS.map((level) => ({ ...result, arrays: { ...result.arrays, adf: flat(level), bf: flat(100 - level) } }));
});

for (const ending of ["gif", "mp4"]) {
  needing(Bun.which("ffmpeg"), "ffmpeg")(
    `decoded ${ending} frames are in order, with one contrast for each panel`,
    async () => {
      const path = join(scratch(), `it's a: movie %d.${ending}`);
      await movie(await frames(), path, { panels: ["adf", "bf"], height: 120 });
      const [width, height] = String(
        execFileSync("ffprobe", [
          "-v",
          "error",
          "-show_entries",
          "stream=width,height",
          "-of",
          "csv=p=0",
          `file:${path}`,
        ]),
      )
        .split(",")
        .map(Number);
      const gray = execFileSync("ffmpeg", [
        "-v",
        "error",
        "-i",
        `file:${path}`,
        "-vsync",
        "0",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "gray",
        "-",
      ]);
      expect(gray.length).toBe(LEVELS.length * width * height);
      const levelsAt = (across) =>
        LEVELS.map((_, i) =>
          Math.round(gray[(i * height + height / 2) * width + Math.round(across * width)] / (255 / 4)),
        );
      expect([levelsAt(0.25), levelsAt(0.75)]).toEqual([LEVELS, LEVELS.map((level) => 4 - level)]);
      expect(Math.max(...gray.subarray(0, 11 * width))).toBeGreaterThan(200);
    },
  );
}

test("a GIF needs no ffmpeg; a movie that fails leaves nothing, and none is overwritten unasked", async () => {
  const [bundle, cwd] = [join(scratch(), "bundle"), scratch()];
  await saveBundle((await frames())[0], bundle);
  const make = (...words) => cli(["movie", bundle, ...words], { cwd, env: { STEMKIT_FFMPEG: "no-ffmpeg" } });
  expect(make("--out", "m.mp4")).toMatchObject({ status: 1, stderr: expect.stringContaining("needs ffmpeg") });
  expect(make("--panels", "phase")).toMatchObject({ status: 2, stderr: expect.stringContaining("idpc") });
  expect([make("missing").status, readdirSync(cwd)]).toEqual([1, []]);
  expect([make().status, make().status, make("--overwrite").status]).toEqual([0, 1, 0]);
  expect(readFileSync(join(cwd, "movie.gif"), "latin1")).toStartWith("GIF89a");
});
