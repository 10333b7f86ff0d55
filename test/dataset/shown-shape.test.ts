// The shape of a scan that records none is the one that its frames show, or a question.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, inspect, open, read, screen, wrap } from "../../mod.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { framesToConsult, resolveLayout, withShown } from "../../src/dataset/layout/scan-layout.ts";
import { shapeShownIn } from "../../src/dataset/shown-shape/shape.ts";
import { flattened, SPECIMENS } from "../support/flattened.ts";
import {
  demo,
  failureOf,
  fixture,
  publicData,
  scratch,
  simulated,
  withPublicData,
  withPython,
} from "../support/tools.ts";

function saved(stack) {
  const path = join(scratch(), "stack.npy");
  writeFileSync(path, encodeNpy(stack));
  return path;
}

function layoutOf(stack, options) {
  try {
    const { shape, serpentine } = viewOf(wrap(stack, options)).acquisition.layout;
    return { shape, serpentine };
  } catch (error) {
    if (error.code !== "ambiguous") throw error;
    return "a question";
  }
}

async function stackOf(path, selection) {
  const { dtype, data, shape } = await read(await open(path, selection));
  return { dtype, data, shape: [shape[0] * shape[1], ...shape.slice(2)] };
}

test("4 × 9 frames are 4 × 9 or a question, and never 6 × 6", async () => {
  expect((await open(saved(flattened("glass", [4, 9], 1, { dose: 5000 })))).scanShape).toEqual([4, 9]);
  const noise = saved(flattened("vacuum", [4, 9], 1));
  const problem = { code: "ambiguous", nextStep: expect.stringMatching(/--scan.*6x6, 4x9, 9x4/) };
  expect(await failureOf(open(noise))).toMatchObject(problem);
  expect(await inspect(noise)).toMatchObject({ ready: false, scanShape: undefined, problem });
  expect((await open(noise, { scanShape: [4, 9] })).scanShape).toEqual([4, 9]);
});

test("open, inspect and a result agree on the shape, and say where it came from", async () => {
  const path = saved(await stackOf(demo));
  const dataset = await open(path);
  const scanShapeOrigin = "shown by the frames";
  expect(dataset).toMatchObject({ scanShape: [40, 56], warnings: [] });
  expect(await inspect(path)).toMatchObject({ ready: true, scanShape: [40, 56], scanShapeOrigin });
  expect((await screen(dataset)).source.stored).toMatchObject({ scanShape: [40, 56], scanShapeOrigin });
  expect((await open(path, { scanShape: [56, 40] })).scanShape).toEqual([56, 40]);
});

test.each(["graphene", "mos2", "srtio3"])("%s shows its shape", async (name) => {
  const path = fixture(`crystals/${name}.h5`);
  expect((await open(saved(await stackOf(path)))).scanShape).toEqual((await open(path)).scanShape);
});

withPython("far out of focus, a cell that repeats along the rows does not pass for a row", async () => {
  const { master } = await simulated("--scan 32 128 --cell 32 --aberrations C10=-10");
  expect((await open(master)).scanShape).toEqual([32, 128]);
});

withPython("a simulated cell that fills the scan is no lattice, though its rows' ends meet", async () => {
  const { master } = await simulated("--scan 32 32 --cell 32 --detector 32 32 --radius 8");
  expect((await open(master)).scanShape).toEqual([32, 32]);
});

withPublicData("real scans show their shapes", async () => {
  for (const [name, shape] of [
    ["experimental-defocused.h5", [48, 48]],
    ["real/mgo-precession.h5", [24, 42]],
  ])
    expect((await open(saved(await stackOf(join(publicData, name), { bin: 2 })))).scanShape).toEqual(shape);
});

test.each(Object.keys(SPECIMENS))("%s: seeded draws give the true layout or a question", (specimen) => {
  const brightFirst = (place) => (place === 0 ? 2 : 1);
  const cases = [
    [[4, 9]],
    [[9, 4]],
    [[16, 16]],
    [[32, 32]],
    [[16, 64]],
    [[64, 16]],
    [[18, 32]],
    [[1, 576]],
    [[18, 32], { serpentine: true }],
    [[16, 64], { spoil: brightFirst }],
    [[32, 32], { spoil: brightFirst }],
  ];
  let seed = 0;
  for (const [shape, options] of cases) {
    for (const dose of [3, 40, 5000]) {
      const truth = { shape, serpentine: Boolean(options?.serpentine) };
      const found = layoutOf(flattened(specimen, shape, ++seed, { ...options, dose }));
      expect([truth, "a question"], `seed ${seed}`).toContainEqual(found);
    }
  }
});

test.each(["glass", "grains", "descan"])("%s: a scan with a clear signal needs no option", (specimen) => {
  for (const [seed, shape] of [
    [32, 32],
    [25, 25],
    [16, 64],
    [24, 36],
  ].entries())
    expect(layoutOf(flattened(specimen, shape, seed, { dose: 2000 })).shape).toEqual(shape);
});

test.each([
  ["glass", [1, 576], 1014, { dose: 40 }],
  ["crystal", [1, 576], 8084, { dose: 5000 }],
  ["crystal", [1, 576], 13089, { dose: 5000 }],
  ["crystal", [1, 1024], 7173, { dose: 5000 }],
  ["crystal", [1, 576], 1700971, { dose: 5000 }],
  ["crystal", [1, 600], 701529, { dose: 40 }],
  ["crystal", [1, 600], 2702238, { dose: 5000 }],
  ["crystal", [1, 576], 38, { dose: 10 }],
  ["crystal", [1, 576], 50427, { dose: 40 }],
  ["crystal", [1, 400], 53172, { dose: 5000 }],
  ["crystal", [9, 27], 270, { dose: 10, scans: 3 }],
  ["alignedCrystal", [8, 32], 1039, { dose: 5000, scans: 4 }],
  ["alignedCrystal", [9, 27], 22, { dose: 40, scans: 3 }],
  ["stripes", [12, 24], 1014, { dose: 40, scans: 2 }],
  ["grains", [12, 24], 1011, { dose: 3, scans: 2 }],
])("%s, %j: a line or a series that could pass for one raster is a question", (specimen, shape, seed, options) => {
  expect(layoutOf(flattened(specimen, shape, seed, options))).toBe("a question");
});

test("a large scan is judged by a part of it", async () => {
  expect((await open(saved(flattened("descan", [200, 200], 1)))).scanShape).toEqual([200, 200]);
});

test("a serpentine scan is turned round, unless the user says otherwise", async () => {
  const path = saved(flattened("glass", [20, 28], 1, { serpentine: true }));
  const dataset = await open(path);
  expect(dataset.warnings).toEqual([expect.stringContaining("backwards")]);
  const framesWith = async (options) => (await read(await open(path, { scanShape: [20, 28], ...options }))).data;
  expect((await read(dataset)).data).toEqual(await framesWith({ serpentine: true }));
  expect((await read(await open(path, { serpentine: false }))).data).toEqual(await framesWith({}));
});

const withFlyback = (shape) =>
  flattened("glass", shape, 2, { flyback: 1, spoil: (place) => (place === shape[1] ? 3 : 1) });

test("flyback is dropped where that leaves a square, and is otherwise named", async () => {
  const path = saved(withFlyback([24, 24]));
  const dataset = await open(path);
  expect(dataset.warnings).toEqual([expect.stringContaining("1 flyback frame")]);
  expect((await read(dataset)).data).toEqual((await read(await open(path, { scanShape: [24, 24], flyback: 1 }))).data);
  expect((await open(path, { flyback: 0 })).scanShape).toEqual([24, 25]);
  const oblong = saved(withFlyback([16, 35]));
  expect((await failureOf(open(oblong))).nextStep).toContain("--scan 16x35 --flyback 1");
  expect((await open(oblong, { flyback: 1 })).scanShape).toEqual([16, 35]);
});

test("a column that a camera records beyond a square is dropped only if the frames show flyback", () => {
  const layoutRecorded = (stack) => {
    const { source, store } = viewOf(wrap({ ...stack, shape: [24, 25, 4, 4] })).acquisition;
    const camera = { ...source, countsFlyback: true };
    return resolveLayout("", camera, withShown({}, shapeShownIn([stack.data], store, framesToConsult(camera, {}))));
  };
  expect(layoutRecorded(withFlyback([24, 24]))).toMatchObject({ shape: [24, 24], flyback: 1 });
  expect(layoutRecorded(flattened("glass", [24, 25], 2))).toMatchObject({ shape: [24, 25], flyback: 0 });
});

test("skipped frames are left out of the look, and an unfinished row or a series is a question", async () => {
  const { data, ...stack } = flattened("glass", [24, 24], 3);
  const late = { ...stack, shape: [579, 4, 4], data: Float32Array.of(...data.subarray(0, 48), ...data) };
  expect((await open(saved(late), { skipFrames: 3 })).scanShape).toEqual([24, 24]);
  const cut = { ...stack, shape: [529, 4, 4], data: data.subarray(0, 529 * 16) };
  expect((await failureOf(open(saved(cut)))).nextStep).toMatch(/rows of 24.*--complete-rows/);
  expect(layoutOf(flattened("glass", [16, 16], 3, { scans: 4 }))).toBe("a question");
});
