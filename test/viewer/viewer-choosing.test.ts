// The viewer's groups of tabs, its colour maps and classes, and the files that it chooses from the served folder.
import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, open, openBundle, radial, read, save, saveBundle, wrap } from "../../mod.ts";
import { marksAt } from "../../src/analyses/orientation/overlay.ts";
import { cifOfMaterial } from "../../src/core/crystal/materials.ts";
import { deflected } from "../support/deflected.ts";
import { glass, scanOf } from "../support/drifting.ts";
import { polycrystal } from "../support/polycrystal.ts";
import { powder } from "../support/powder.ts";
import { startServer } from "../support/server.ts";
import { python, scratch, succeed, withPython } from "../support/tools.ts";
import { hasBrowser, inBrowser, launchBrowser, userOf } from "../support/viewer.ts";

const [folder, outside] = [scratch(), scratch()];
const GRAINS = [
  { crystal: "Au", euler: [10, 0, 0] },
  { crystal: "Au", euler: [40, 45, 0] },
];
/** 3 × 4 frames of 6 × 6, each of whose pixels holds 100 and the frame's number. */
const BARE = Uint16Array.from({ length: 12 * 36 }, (_, at) => 100 + Math.floor(at / 36));
let [server, browser, user, page] = [];

const writeNpy = (path, shape, valueAt) =>
  writeFileSync(
    path,
    encodeNpy({
      dtype: "float32",
      shape,
      data: new Float32Array(shape.reduce((a, b) => a * b)).map((_, at) => valueAt(at)),
    }),
  );

async function writeFolder() {
  mkdirSync(join(folder, "my refs"));
  const grains = polycrystal({
    scan: [4, 6],
    side: 64,
    pixel: 0.04,
    radiusPx: 2.5,
    at: (_, col) => [GRAINS[Number(col >= 4)]],
  });
  await save(grains, join(folder, "grains.npy"));
  writeNpy(
    join(folder, "my refs/probe.npy"),
    [64, 64],
    (at) => 100 * (Math.hypot((at >> 6) - 32, (at % 64) - 32) < 2.6),
  );
  for (const place of [join(folder, "my refs"), outside]) writeFileSync(join(place, "gold.cif"), cifOfMaterial("Au"));
  symlinkSync(join(outside, "gold.cif"), join(folder, "linked.cif"));
  writeFileSync(join(folder, "frames.bin"), Buffer.concat([Buffer.alloc(16_384), Buffer.from(BARE.buffer)]));
  writeNpy(join(folder, "my refs/dark.npy"), [6, 6], () => 40);
  writeNpy(join(folder, "my refs/gain.npy"), [6, 6], (at) => (at % 2 ? 0.75 : 1.25));
  writeNpy(join(folder, "my refs/mask.npy"), [6, 6], (at) => Number(at === 7));
  const rings = await read(powder(3, { scanShape: [2, 2] }).scan);
  await save(wrap(rings, { voltageKv: 300 }), join(folder, "rings.npy"));
  await saveBundle(
    await radial(await open(join(folder, "rings.npy")), { standard: "Au" }),
    join(folder, "my refs/standard"),
  );
  const lorentz = { side: 8, size: 24, radius: 7 };
  await save(deflected({ ...lorentz, field: () => [0.5, 0] }).scan, join(folder, "magnet.npy"));
  await save(deflected(lorentz).scan, join(folder, "vacuum.npy"));
  for (const turnDeg of [0, 90]) {
    const { data } = scanOf(glass(40, 1.5), { shape: [40, 40], turnDeg, driftAt: (time) => [time, 0] });
    const isDisk = (pixel) => Math.hypot((pixel >> 3) - 3.5, (pixel % 8) - 3.5) < 2;
    writeNpy(join(folder, `turn${turnDeg}.npy`), [40, 40, 8, 8], (at) =>
      isDisk(at % 64) ? 1000 : 5 + 20 * data[at >> 6],
    );
  }
}

/** With the mouse. */
async function visit(path, group, tab) {
  await page.click(`#acquisitions [title="${path}"]`);
  await user.says("#name", path.split(".")[0]);
  await page.click(`#groups [value=${group}]`);
  await page.click(`#tabs [value=${tab}]`);
}

const clickOn = async (pixel) => page.mouse.click(...(await user.placeOf("image", pixel)));
const bundleAndRepeat = async (pane) => [
  await openBundle(await user.bundle(pane)),
  await openBundle(await user.repeat(pane)),
];

beforeAll(async () => {
  await writeFolder();
  server = await startServer(folder, ["--threads", "1"]);
  if (!hasBrowser) return;
  browser = await launchBrowser();
  user = await userOf(browser);
  page = user.page;
  await page.goto(server.link);
});
afterEach(() => expect(user?.faults.splice(0) ?? []).toEqual([]));
afterAll(async () => {
  await browser?.close();
  await server?.[Symbol.asyncDispose]();
});

test("only files within the served folder are offered or read, and the rest are as if they were not there", async () => {
  expect(await server.json("files")).toMatchObject({
    calibration: ["my refs/standard"],
    cif: ["my refs/gold.cif"],
    npy: ["dark", "gain", "mask", "probe"].map((name) => `my refs/${name}.npy`),
  });
  const route = await server.routeOf("grains");
  for (const name of [
    "linked.cif",
    join(outside, "gold.cif"),
    `../${outside.split("/").at(-1)}/gold.cif`,
    "absent.cif",
  ]) {
    const message = `the served folder has no file named ${name}`;
    const answers = [
      server.json(`${route}/orientation`, "POST", { flags: { crystal: [name] } }),
      server.json(`${route}/disks`, "POST", { flags: { probe: name } }),
      ...["dark", "gain", "mask", "calibration"].map((flag) =>
        server.json(`${route}?settings=${JSON.stringify({ [flag]: name })}`),
      ),
    ];
    for (const { error } of await Promise.all(answers)) expect(error.message).toContain(message);
  }
  const { error } = await server.json(`${route}/orientation`, "POST", { flags: { crystal: ["LICENSE"] } });
  expect(error).toMatchObject({ flag: "crystal", message: expect.stringContaining("neither a CIF nor") });
});

withPython("a chosen reference or probe may not link to frames outside the folder", async () => {
  const script = `import h5py, numpy, sys
served, outside = sys.argv[1:]
with h5py.File(outside + "/flat.h5", "w") as f: f["data"] = numpy.ones((2, 2, 64, 64), "u2")
with h5py.File(served + "/leads-out.h5", "w") as f: f["data"] = h5py.ExternalLink(outside + "/flat.h5", "data")`;
  succeed([python, "-c", script, folder, outside]);
  const route = await server.routeOf("grains");
  for (const answer of [
    server.json(`${route}/size?settings={"dark":"leads-out.h5"}`),
    server.json(`${route}/disks`, "POST", { flags: { probe: "leads-out.h5" } }),
    server.json(`${route}/fields`, "POST", { flags: { vacuum: "leads-out.h5" } }),
  ])
    expect((await answer).error.message).toContain("leads outside the folder");
});

inBrowser("the tabs come in groups, in the order of work, and the camera's check is among them", async () => {
  await visit("grains.npy", "Look", "camera");
  await user.says("#findings", "The detector");
  expect(await user.text("#findings")).toMatch(/Cameracounting.*Clippednone seen/);
  const shown = {};
  for (const group of await page.locator("#groups button").all()) {
    await group.click();
    shown[await group.textContent()] = (await page.locator("#tabs button:visible").allTextContents()).join(", ");
  }
  expect(shown).toEqual({
    Look: "Detectors, Screening, Camera, Masks, Drift",
    Phase: "SSB, Parallax, Ptychography, Fields",
    Crystals: "Disks, Strain, Orientation",
    Materials: "Classes, Radial, Pair distribution",
  });
});

inBrowser("an orientation map from a chosen CIF and probe is in colour, with its fit over the pattern", async () => {
  await visit("grains.npy", "Crystals", "orientation");
  await page.click("#run");
  await user.says("#options-crystal-fault", "It is needed");
  for (const crystal of ["my refs/gold.cif", "Si"]) await page.selectOption("#options-crystal-choice", crystal);
  await page.selectOption("#options-probe-choice", "my refs/probe.npy");
  await page.click("#run");
  const { data } = await user.values("image");
  expect((await user.pixels("image")).slice(0, 3)).toEqual([16, 8, 0].map((shift) => (data[0] >> shift) & 255));
  await page.waitForSelector("#colour-keys canvas");
  const [saved, repeated] = await bundleAndRepeat("image");
  expect(repeated.results.crystals.map(({ name, positions }) => [name, positions])).toEqual([
    ["gold.cif", 24],
    ["Si", 0],
  ]);
  expect([saved.arrays.euler, saved.arrays.template]).toEqual([repeated.arrays.euler, repeated.arrays.template]);
  expect(String((await user.save("image", "svg")).bytes)).toMatch(/not indexed.*Colour key.*\[111\]/s);

  await clickOn([1, 5]);
  await user.says("#pattern[data-picture=current] .caption", "Frame at (1, 5) gold.cif");
  const indices = marksAt(repeated, [1, 5]).flatMap(({ text }) => text ?? []);
  expect(indices.length).toBeGreaterThan(2);
  expect([...new Set(await page.locator("#pattern .marks text").allTextContents())]).toEqual([...new Set(indices)]);
  await page.click("#colour-keys button");
  await user.says("#image[data-picture=current] .caption", "Colour key");
  expect(await page.isVisible("#image .scale")).toBe(false);
});

inBrowser(
  "a click selects a class for the pattern and the other tabs, through a reload, until it is cleared",
  async () => {
    await visit("grains.npy", "Materials", "cluster");
    await user.type("#options-classes", "2");
    await page.click("#run");
    expect(await user.readout("image", [0, 5])).toStartWith("1 · ");
    await clickOn([0, 5]);
    await user.says("#pattern[data-picture=current] .caption", "Mean pattern of class 1");
    const { data } = await user.values("pattern");
    await page.click("#groups [value=Crystals]");
    await page.click("#tabs [value=disks]");
    await page.click("#run");
    await page.reload();
    const counts = await user.values("image");
    expect(Array.from(counts.data, Number.isNaN)).toEqual(Array.from({ length: 24 }, (_, at) => at % 6 < 4));
    const [saved, repeated] = await bundleAndRepeat("image");
    expect(repeated.source.positions).toEqual([0, 1, 2, 3].flatMap((row) => [4, 5].map((col) => [row, col])));
    expect(saved.arrays.peaks).toEqual(repeated.arrays.peaks);
    expect((await openBundle(await user.bundle("pattern"))).arrays.mean_dp.data).toEqual(data);

    await page.click("#selected button");
    await user.says("#image .notice", "Press Run");
    await user.says("#pattern[data-picture=current] .caption", "Mean pattern");
    await page.click("#groups [value=Materials]");
    await user.current();
    await clickOn([0, 0]);
    await user.says("#selected", "class 0");
    await user.type("#options-classes", "3");
    await page.waitForSelector("#selected", { state: "hidden" });
  },
);

inBrowser("a file without a header is described in the page, and corrected by chosen references", async () => {
  await page.click('#acquisitions [title="frames.bin"]');
  await page.click("#pattern .notice .lead");
  await page.keyboard.type("6x6\t");
  await page.selectOption("#settings-raw-dtype", "uint16");
  await user.type("#settings-raw-offset", "16384");
  await user.type("#settings-scan", "3x4");
  await user.says("#facts", "3 × 4 positions of 6 × 6");
  for (const name of ["dark", "gain", "mask"])
    await page.selectOption(`#settings-${name}-choice`, `my refs/${name}.npy`);
  await page.click("#groups [value=Look]");
  await page.click("#tabs [value=detectors]");
  await page.reload();
  const expectedWith = (masked) =>
    Array.from({ length: 36 }, (_, at) => expect.closeTo(at === masked ? 0 : (105.5 - 40) / (at % 2 ? 0.75 : 1.25), 3));
  const inResults = (await bundleAndRepeat("pattern")).map(({ arrays }) => arrays.mean_dp);
  for (const { data } of [await user.values("pattern"), ...inResults]) expect([...data]).toEqual(expectedWith(7));

  writeNpy(join(folder, "my refs/mask.npy"), [6, 6], (at) => Number(at === 9));
  await page.reload();
  expect([...(await user.values("pattern")).data]).toEqual(expectedWith(9));
});

inBrowser("fields takes a chosen vacuum scan, and drift a second scan", async () => {
  await visit("magnet.npy", "Phase", "fields");
  await page.selectOption("#options-vacuum-choice", "vacuum.npy");
  await user.type("#options-rotation", "0");
  await page.click("#run");
  for (const { arrays } of await bundleAndRepeat("image"))
    expect(arrays.shift_row.data.reduce((a, b) => a + b) / 64).toBeCloseTo(0.5, 1);

  await visit("turn0.npy", "Look", "drift");
  await page.click("#run");
  await user.says("#options-second-fault", "Choose it");
  await page.selectOption("#options-second-choice", "turn90.npy");
  await page.click("#run");
  const { data } = await user.values("image");
  for (const { arrays, source } of await bundleAndRepeat("image"))
    expect([source.name, String(arrays.merged.data)]).toEqual(["turn0 and turn90", String(data)]);
});

inBrowser("a standard's calibration is chosen in the settings, and holds for the pair distribution", async () => {
  await visit("rings.npy", "Materials", "pdf");
  await page.selectOption("#settings-calibration-choice", "my refs/standard");
  await user.type("#options-composition", "Au");
  await page.click("#run");
  const { pixelPerAngstrom } = (await openBundle(join(folder, "my refs/standard"))).results.calibration;
  for (const { parameters } of await bundleAndRepeat("image"))
    expect(parameters.calibration.pixelPerAngstrom.value).toBe(pixelPerAngstrom);
});
