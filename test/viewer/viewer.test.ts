// One browser, one page and one server serve all of these, in their order.
import { afterAll, afterEach, beforeAll, expect } from "bun:test";
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decode } from "fast-png";
import * as stemkit from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { startServer } from "../support/server.ts";
import { eventually, fixture, largestDifference, scratch } from "../support/tools.ts";
import { arrayIn, hasBrowser, inBrowser, launchBrowser, startProxy, userOf } from "../support/viewer.ts";

const { display, encodeNpy, open, pattern, read, readFrame, save, simulate, ssb, virtualImages, wrap } = stemkit;
const NAME = "<img src=x onerror=alert(1)> & 'ü'";
const SERVER_FLAGS = ["--scan", "5x7", "--complete-rows"];

const folder = scratch();
let [scan, stack, server, proxy, browser, user, page] = [];

function writeNpy(name, shape, valueAt) {
  const data = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => valueAt(at));
  writeFileSync(join(folder, name), encodeNpy({ dtype: "float32", shape, data }));
}

async function writeFolder() {
  const settings = { scanShape: [32, 40], detectorShape: [38, 45], radiusPx: 9, rotationDeg: 25, cellSteps: 32 };
  const { path } = await simulate(join(scratch(), "scan"), { ...settings, aberrations: { C10: -3 } });
  scan = wrap(await read(await open(path)), { voltageKv: 300, stepAngstrom: 0.18 });
  await save(scan, join(folder, `${NAME}_master.h5`));
  const random = new Random(1);
  const inDisk = (at) => Math.hypot(((at >> 4) % 16) - 7.5, (at % 16) - 7.5) < 4;
  const noisy = (at) => (inDisk(at) ? 50 : 1) * (1 + 0.2 * random.uniform());
  writeNpy("stack.npy", [35, 16, 16], noisy);
  writeNpy("other.npy", [48, 16, 16], noisy);
  writeNpy("thin.npy", [2, 60, 16, 16], noisy);
  writeNpy("faint.npy", [12, 12, 16, 16], (at) => (at >> 8 === 30 ? 1e-2 : 1e-7) * noisy(at));
  stack = await open(join(folder, "stack.npy"), { scanShape: [5, 7] });
  const strained = nanobeam({ specimenAt: (row) => ({ rr: row < 3 ? 0 : 0.02 }) });
  await save(strained.scan, join(folder, "strained_master.h5"));
  mkdirSync(join(folder, "cut"));
  for (const name of ["demo.h5", "demo_master.h5", "demo_data_000001.h5"])
    cpSync(fixture(name), join(folder, "cut", name));
}

async function restart(flags = SERVER_FLAGS, STEMKIT_TOKEN = "the-same-at-each-start") {
  await server?.[Symbol.asyncDispose]();
  server = await startServer(folder, flags, undefined, { STEMKIT_TOKEN });
  proxy ??= startProxy();
  proxy.target = server.url;
}

/** As on a first visit, apart from its saved settings. */
async function visit(name, tab) {
  const { id } = (await server.json("acquisitions")).find(({ path }) => path.startsWith(name));
  await page.evaluate((hash) => location.assign(hash), `#${id}${tab ? `&tab="${tab}"` : ""}`);
  await user.says("#name", name.replace(/.*\//, ""));
}

async function bandImage(dataset) {
  const [row, col, innerPx, outerPx] = await user.numbers(
    ...["row", "col", "inner", "outer"].map((n) => `detector-${n}`),
  );
  return (await virtualImages(dataset, { band: { kind: "annulus", center: [row, col], innerPx, outerPx } })).band;
}

const levelsIn = (pixels) => new Set(pixels.filter((_, at) => at % 4 === 0)).size;

beforeAll(async () => {
  if (!hasBrowser) return;
  await writeFolder();
  await restart();
  browser = await launchBrowser();
  user = await userOf(browser);
  page = user.page;
  await page.goto(server.link.replace(server.url, proxy.url));
});
afterEach(() => expect(user?.faults.splice(0) ?? []).toEqual([]));
afterAll(async () => {
  await browser?.close();
  await proxy?.stop();
  await server?.[Symbol.asyncDispose]();
});

inBrowser("what is dragged is what the library computes, and what the offered command writes", async () => {
  await page.click(`#acquisitions [title^="<img"]`);
  await user.current();
  expect(await user.text("#name")).toBe(NAME);

  // With the server's answers held back, a whole drag must come down to its first and last requests.
  const before = proxy.requests.length;
  const slow = proxy.hold(/\/image\?/);
  await user.drag("pattern", [19, 22], [15, 27], 12);
  slow.end();
  await user.current();
  expect(proxy.requests.slice(before).filter((line) => line.includes("/image?")).length).toBe(2);
  const [row, col, radius] = await user.numbers("detector-row", "detector-col", "detector-outer");
  await user.drag("pattern", [row, col - radius], [row, col - 13]);
  expect([row, col, ...(await user.numbers("detector-outer"))].map(Math.round)).toEqual([15, 27, 13]);
  const band = await bandImage(scan);
  expect(await user.values("image")).toEqual(band);
  expect(arrayIn(await user.repeat("image"), "annulus")).toEqual(band);

  await page.selectOption("#image .colormap", "viridis");
  await user.type("#image .low", "900");
  await user.type("#image .high", "9000");
  const coloured = [...display.colorize(band, { limits: [900, 9000], colormap: "viridis" }).data];
  await eventually(async () => Bun.deepEquals(await user.pixels("image"), coloured));
  await page.click("#image .histogram");
  expect(await user.pixels("image")).not.toEqual(coloured);
  await user.press("#image .fft");
  expect(largestDifference((await user.values("image")).data, display.fftView(band).data)).toBeLessThan(1e-2);
  await user.press("#image .fft");

  await user.drag("image", [5, 5], [30, 9]);
  expect(await user.values("pattern")).toEqual(await readFrame(scan, 30, 9));
  await page.selectOption("#where", "region");
  await user.drag("image", [2, 38], [9, 27]);
  const mean = await pattern(scan.select({ region: { rows: [2, 10], cols: [27, 39] } }), "mean");
  expect(await user.values("pattern")).toEqual(mean);
});

inBrowser("--scan applies to the scan that lacks a shape, and another gets its own in the page", async () => {
  await user.says(`#acquisitions [title^="<img"]`, "32 × 40");
  await visit("stack");
  await user.current();
  expect(await user.values("image")).toEqual(await bandImage(stack));

  await visit("other");
  await user.type("#settings-scan", "8 by 6");
  await user.says("#settings-scan-fault", "ROWSxCOLS");
  await user.type("#settings-scan", "8x5");
  await user.says("#pattern .failure", "flyback frame");
  await user.press("#pattern .failure .lead");
  await page.keyboard.type("1\t");
  await user.type("#settings-region", "1:8,0:5");
  await user.type("#settings-scan-bin", "2");
  await user.type("#settings-bin", "2");
  await user.says("#facts", "4 × 3 positions of 8 × 8");
  const selection = { scanShape: [8, 5], flyback: 1, region: { rows: [1, 8], cols: [0, 5] }, scanBin: 2, bin: 2 };
  const selected = await open(join(folder, "other.npy"), selection);
  expect(await user.values("image")).toEqual(await bandImage(selected));
  await user.drag("image", [3, 2], [3, 2]);
  const corner = await readFrame(selected, 3, 2);
  expect(await user.values("pattern")).toEqual(corner);
  expect(arrayIn(await user.repeat("pattern"), "max_dp").data).toEqual(corner.data);
});

inBrowser("an open page drops its settings when a new scan takes the old one's name", async () => {
  const write = (level) => writeNpy("again.npy", [4, 6, 16, 16], (at) => level + (at % 7));
  const listed = async () => (await server.json("acquisitions")).find(({ name }) => name === "again");
  write(1);
  await eventually(listed);
  await visit("again");
  await user.type("#settings-bin", "2");
  await user.says("#facts", "positions of 8 × 8");
  await eventually(async () => (await listed()).saved);
  write(2);
  await user.says("#facts", "positions of 16 × 16");
  expect(await page.inputValue("#settings-bin")).toBe("");
  rmSync(join(folder, "again.npy"));
});

inBrowser("a picture whose request is pending or refused is cleared or marked, and cannot be saved", async () => {
  await visit("stack");
  await user.drag("image", [1, 1], [1, 1]);
  await user.says("#pattern[data-picture=current] .caption", "Frame at (1, 1)");
  {
    using slow = proxy.hold(/pattern\?row=3/);
    await user.drag("image", [3, 5], [3, 5]);
    await slow.reached();
    await user.until("pattern", "stale");
    expect([await user.text("#pattern .caption b"), await user.canSave("pattern")]).toEqual(["Frame at (1, 1)", false]);

    using _slower = proxy.hold(/screening$/);
    await user.choose("thin");
    await user.until("image", "none");
    slow.end();
    await user.says("#pattern .notice", "Screening");
    expect([await user.text("#pattern .caption b"), await user.canSave("image")]).toEqual(["", false]);
  }
  await user.current();
  const caption = await user.text("#image .caption");
  {
    using _refusal = proxy.refuse(/\/image\?/, "A frame is damaged.");
    await user.type("#detector-row", "3");
    await user.says("#image[data-picture=stale] .failure", "A frame is damaged.");
    expect([await user.text("#image .caption"), await user.canSave("image")]).toEqual([caption, false]);
  }
  await user.type("#detector-row", "4");
  await user.says("#image[data-picture=current] .caption", "at (4,");
  expect(await user.text("#image .notice")).toBe("");
  const { width, height } = await page.locator("#image .values").boundingBox();
  expect(width / height).toBeCloseTo(30, 0);
});

inBrowser("a wrong number gets a message by its field, and is never used", async () => {
  await visit(NAME);
  await user.current();
  await user.type("#detector-inner", "30");
  await user.says("#detector-inner-fault", "must not exceed the outer");
  expect([await user.numbers("detector-inner"), await user.canSave("image")]).toEqual([[30], false]);
  await user.type("#detector-inner", "3");

  await user.tab("ssb");
  await user.says("#image .failure .lead", "Semiangle");
  await user.type("#settings-semiangle", "25000");
  await user.says("#settings-semiangle-fault", "If that is in µrad, give 25");
  await user.until("image", "none");
  await user.type("#settings-semiangle", "0.025 rad");
  await user.current();
  expect(await user.text("#settings-semiangle-fault")).toBe("");
  await user.press("#options-box summary");
  await user.type("#options-depth", "-2");
  await user.says("#options-depth-fault", "0 or more");
  expect(await user.canSave("image")).toBe(false);
});

inBrowser("Cancel stops a fit that was begun while a preview was on its way", async () => {
  await visit(NAME, "ssb");
  await user.current();
  using slow = proxy.hold(/GET \/api\/v1\/jobs\//);
  await page.fill("[aria-label='C10 slider']", "2");
  await slow.reached();
  expect(await user.canSave("image")).toBe(false);
  for (const [name, value] of [
    ["fit-order", "5"],
    ["objective", "variance"],
    ["trials", "100000"],
  ])
    await page.$eval(`#options-${name}`, (field, value) => Object.assign(field, { value }).onchange(), value);
  await user.press("#fit");
  slow.end();
  const fit = await eventually(async () =>
    (await server.json("jobs")).find(({ progress }) => /fit|search/.test(progress?.stage)),
  );

  // The page stays usable meanwhile.
  await user.tab("detectors");
  await user.type("#detector-inner", "2");
  expect(await user.values("image")).toEqual(await bandImage(scan));
  await user.tab("ssb");
  await user.press("#jobs li:has-text('SSB') button");
  await user.says("#image .notice", "Press Run");
  expect((await server.json(`jobs/${fit.id}`)).state).toBe("cancelled");
  expect((await server.json("jobs")).filter(({ state }) => state === "running")).toEqual([]);
  expect([await user.canSave("image"), page.url().includes("run=")]).toEqual([false, false]);
});

inBrowser("the sliders go on from a fit, and a bundle holds what is shown", async () => {
  await user.press("#reset");
  await user.press("#fit");
  await user.says("#image[data-picture=current] .caption", "--fit");
  expect((await user.numbers("probe-C10"))[0]).toBeWithin(-3.3, -2.7);
  await page.fill("[aria-label='C10 slider']", "6");
  const shown = await user.values("image");
  const [C10, C12, phi12, rotationDeg] = await user.numbers("probe-C10", "probe-C12", "probe-phi12", "probe-rotation");
  const { phase } = (await ssb(scan, { semiangleMrad: 25, aberrations: { C10, C12, phi12 }, rotationDeg })).arrays;
  expect([C10, largestDifference(shown.data, phase.data) < 2e-4]).toEqual([6, true]);

  expect((await stemkit.openBundle(await user.bundle("image"))).arrays.phase).toEqual(shown);

  await user.press("#turn");
  const opposite = (await user.values("image")).data.map((value) => -value);
  expect(largestDifference(opposite, shown.data)).toBeLessThan(0.02 * Math.max(...shown.data));
});

inBrowser("a doubt stays with the image, through other tabs and the sliders", async () => {
  await visit("faint");
  await user.press("#pattern .warnings .lead:has-text('Rotation')");
  await page.waitForSelector("#options-rotation:focus");
  for (const [name, value] of Object.entries({ voltage: "300", semiangle: "25", step: "0.2" }))
    await user.type(`#settings-${name}`, value);
  await page.selectOption("#panel", "idpc");
  async function isInDoubt(title, doubt = /rotation|180|orientation/) {
    await user.says("#image[data-picture=current] .caption", title);
    expect(await user.text("#image .confidence")).toBe("low confidence");
    expect(await user.text("#image .warnings")).toMatch(doubt);
  }
  await isInDoubt("Integrated DPC");
  await user.tab("ssb");
  await isInDoubt("SSB", /only noise/);
  await page.fill("[aria-label='Rotation slider']", "40");
  await isInDoubt("--rotation 40", /only noise/);
  await user.tab("screen");
  await isInDoubt("Integrated DPC");
  expect(String((await user.save("image", "svg")).bytes)).toContain("low confidence");
});

inBrowser("one hot position and tiny values leave a usable contrast", async () => {
  await visit("faint");
  await user.current();
  expect(levelsIn(await user.pixels("image"))).toBeGreaterThan(60);
  const filledBins = await page.$eval("#image .histogram", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 36, canvas.width, 1);
    return data.filter((alpha, at) => at % 4 === 3 && alpha > 0).length;
  });
  expect(filledBins).toBeGreaterThan(40);

  await user.drag("image", [6, 6], [6, 6]);
  await user.says("#pattern[data-picture=current] .caption", "Frame");
  const logLevels = levelsIn(await user.pixels("pattern"));
  await user.press("#pattern .log");
  expect(logLevels).toBeGreaterThan(levelsIn(await user.pixels("pattern")));
  await user.type("#pattern .low", "1");
  await user.says("#pattern .contrast .fault", "the lower one first");
});

inBrowser("a figure is large, keeps the field's shape, has a scale bar, and is named for what it shows", async () => {
  await visit(NAME);
  const png = await user.save("image", "png");
  expect(decode(png.bytes).width).toBe(1600);
  await user.press("#image .fft");
  const spectrum = await user.save("image", "svg");
  const [, width, height] = /<image width="([\d.]+)" height="([\d.]+)"/.exec(spectrum.bytes);
  expect(width / height).toBeCloseTo(1, 2);
  expect(String(spectrum.bytes)).toMatch(/class="scale-bar".*>1 Å⁻¹</s);
  expect([await user.text("#image .scale"), String(spectrum.bytes).includes("<img ")]).toEqual(["1 Å⁻¹", false]);
  await user.press("#image .fft");
  await user.type("#detector-outer", "12");
  const names = [png.name, spectrum.name, (await user.save("image", "svg")).name];
  expect(new Set(names.map((name) => name.slice(0, -4))).size).toBe(3);
  expect(names[2]).toMatch(/annulus_[\d.]+-12_at_/);
});

inBrowser("the keyboard moves several detectors, zooms, and draws a profile", async () => {
  await visit(NAME);
  await user.press("#add-detector");
  const [row, outer] = await user.numbers("detector-row", "detector-outer");
  for (const key of ["p", "ArrowDown", "ArrowDown", "["]) await page.keyboard.press(key);
  const [movedRow, movedOuter] = await user.numbers("detector-row", "detector-outer");
  expect([movedRow - row, movedOuter - outer].map(Math.round)).toEqual([2, -1]);
  const second = await bandImage(scan);
  expect(await user.values("image")).toEqual(second);
  await page.waitForFunction(
    () => document.querySelectorAll("#thumbnails :not(.stale) > canvas[width='40']").length === 2,
  );

  const whole = await page.locator("#image .values").boundingBox();
  for (const key of ["i", "+", "+", "d"]) await page.keyboard.press(key);
  const zoomed = await page.locator("#image .values").boundingBox();
  expect([zoomed.width / whole.width, (whole.x - zoomed.x) / whole.width]).toEqual([
    expect.closeTo(2, 1),
    expect.closeTo(0.625, 1),
  ]);
  await page.mouse.move(...(await user.placeOf("image", [15, 25])));
  expect(await user.text("#image .stage > .readout")).toBe(
    `${second.data[15 * 40 + 25]} counts · (15, 25) · 2.7 Å, 4.5 Å`,
  );

  await page.selectOption("#image .tool", "line");
  await user.drag("image", [12, 20], [12, 26]);
  const rows = String((await user.save("image", "csv")).bytes)
    .trim()
    .split("\r\n")
    .slice(1);
  expect(rows.map((line) => Number(line.split(",")[1]))).toEqual([...second.data.slice(500, 507)].map(Number));
  expect(Number(rows[6].split(",")[0])).toBeCloseTo(6 * 0.18, 6);

  await page.selectOption("#pattern .tool", "radial");
  const rings = String((await user.save("pattern", "csv")).bytes)
    .trim()
    .split("\r\n")
    .slice(1)
    .map((line) => line.split(",").map(Number));
  const [edgeMrad] = rings.find(([, mean]) => mean < rings[3][1] / 4);
  expect(edgeMrad).toBeWithin(24.5, 28.5);
});

inBrowser("a reload keeps all of that", async () => {
  const before = [await user.values("image"), await user.text("#image .profile span"), await user.text("#angles")];
  await page.reload();
  expect([await user.values("image"), await user.text("#image .profile span"), await user.text("#angles")]).toEqual(
    before,
  );
  expect(await page.inputValue("#settings-semiangle")).toBe("0.025 rad");
  for (const selector of ["#name", "#facts", "#image .caption", "#pattern .caption"])
    expect(await page.$eval(selector, (text) => text.scrollHeight > text.clientHeight + 1)).toBe(false);
});

inBrowser(
  "a ptychography shows its phase as it runs, outlasts a reload, and ends in the command's values",
  async () => {
    await visit(NAME, "ptycho");
    await user.type("#settings-region", "0:16,0:20");
    const options = { slices: "2", thickness: "2", aberrations: "C10=-3", rotation: "25", iterations: "100000" };
    for (const [name, value] of Object.entries(options)) await user.type(`#options-${name}`, value);
    await user.press("#run");
    await user.says("#image[data-picture=preview] .caption", "so far");
    const early = await user.pixels("image");
    await eventually(async () => !Bun.deepEquals(await user.pixels("image"), early));
    expect(await user.canSave("image")).toBe(false);
    await page.reload();
    await user.until("image", "preview");
    const started = async () => (await server.json("jobs")).filter(({ kind }) => kind === "ptycho");
    expect((await started()).length).toBe(1);

    await user.type("#options-iterations", "3");
    await user.until("image", "stale");
    await user.press("#run");
    const phase = await user.values("image");
    expect((await started()).map(({ state }) => state)).toEqual(["cancelled", "done"]);
    const bundle = await user.repeat("image");
    expect(phase).toEqual(arrayIn(bundle, "phase"));
    expect(await user.text("#image .confidence")).toMatch(/confidence/);
    await page.selectOption("#panel", "slice_1");
    await page.fill("#slice", "2");
    await user.says("#image[data-picture=current] .caption", "Slice 2");
    expect((await user.values("image")).data).toEqual(arrayIn(bundle, "slice_phases").data.slice(phase.data.length));
    await user.type("#settings-region", "");
  },
);

inBrowser("a strain map follows its dragged reference, equals the command's, and shows a frame's disks", async () => {
  await visit("strained", "strain");
  await user.type("#options-rotation", "0");
  await user.says("#image .caption", "from screening");
  await user.drag("image", [0, 0], [2, 6]);
  const fromTop = await user.values("image");
  expect(fromTop.data[5 * 7]).toBeCloseTo(0.02, 2);
  await user.drag("image", [1, 3], [4, 3]);
  await user.says("#image[data-picture=current] .caption", "--reference 3:6,0:7");
  const fromBottom = await user.values("image");
  expect(fromBottom.data[0]).toBeCloseTo(-0.02, 2);
  const bundle = await user.repeat("image");
  expect(fromBottom).toEqual(arrayIn(bundle, "strain_rr"));

  await page.selectOption("#image .tool", "probe");
  await user.drag("image", [4, 2], [4, 2]);
  const [first, end] = Array.from(arrayIn(bundle, "peak_offsets").data.slice(4 * 7 + 2), Number);
  await user.says("#pattern[data-picture=current] .caption", `Frame at (4, 2) ${end - first} disks`);
  const [x, y] = await user.placeOf("pattern", arrayIn(bundle, "peaks").data.slice(3 * first));
  const ring = await page.$eval("#pattern .marks path", (path) => path.getBoundingClientRect().toJSON());
  expect(Math.hypot(ring.x + ring.width / 2 - x, ring.y + ring.height / 2 - y)).toBeLessThan(1);
});

inBrowser("the page recovers from a restart, and settings outlast it, away from the data", async () => {
  const files = readdirSync(folder, { recursive: true });
  await visit(NAME, "ssb");
  const before = await user.values("image");
  await server[Symbol.asyncDispose]();
  await user.says("#problem", "does not answer");
  const [title, banner] = await Promise.all(["#name", "#problem"].map((id) => page.locator(id).boundingBox()));
  expect(banner.y).toBeGreaterThanOrEqual(title.y + title.height);
  await page.selectOption("#panel", "fft");
  await user.says("#image[data-picture=stale] .failure", "does not answer");

  await restart([]);
  await page.waitForSelector("#problem", { state: "hidden" });
  await user.says("#image[data-picture=current] .caption", "Fourier");
  await page.selectOption("#panel", "phase");
  expect(await user.values("image")).toEqual(before);
  await visit("other");
  await user.says("#facts", "4 × 3 positions of 8 × 8");
  expect(readdirSync(folder, { recursive: true })).toEqual(files);
  expect(files.filter((name) => /settings|\.json$/.test(name))).toEqual([]);
});

inBrowser("a missing shard is named, and the page follows its arrival", async () => {
  await visit("cut/demo");
  await user.says("#pattern .failure", "cut/demo_data_000002.h5");
  cpSync(fixture("demo_data_000002.h5"), join(folder, "cut/demo_data_000002.h5"));
  await user.current();
});

inBrowser("data that is too large is offered a step that works, behind a token", async () => {
  const random = new Random(2);
  writeNpy("large.npy", [48, 64, 48, 48], () => random.uniform());
  await restart(["--memory", "256MiB"], "");
  await user.says("#problem", "needs its token");
  await page.goto(server.link.replace(server.url, proxy.url));
  await user.choose("large");
  expect(page.url()).not.toContain("token");
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await user.says("#image .failure", "MiB");
  await user.press("#image .failure button:has-text('Bin the detector')");
  await user.current();
  const bin = Number(await page.inputValue("#settings-bin"));
  expect(await user.values("image")).toEqual(await bandImage(await open(join(folder, "large.npy"), { bin })));
});
