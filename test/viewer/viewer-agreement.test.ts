// The page says what its bundles and commands say, and keeps what was typed. One browser and one server serve all.
import { afterAll, afterEach, beforeAll, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as stemkit from "../../mod.ts";
import { present } from "../../src/analyses/presentation/present.ts";
import { ANALYSES_OF_ONE } from "../../src/analyses/registry.ts";
import { Random } from "../../src/core/random.ts";
import { glass, scanOf } from "../support/drifting.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { polycrystal } from "../support/polycrystal.ts";
import { powder } from "../support/powder.ts";
import { startServer } from "../support/server.ts";
import { eventually, largestDifference, scratch } from "../support/tools.ts";
import { hasBrowser, inBrowser, launchBrowser, startProxy, userOf } from "../support/viewer.ts";

const { encodeNpy, open, openBundle, read, save, simulate, wrap } = stemkit;
const RINGS = { centre: [58.3, 69.6], stretch: 1.08, angleDeg: 0, stop: "rod", scanShape: [3, 3] };

const folder = scratch();
let [server, proxy, browser, user, page] = [];

async function writeFolder() {
  const settings = { scanShape: [32, 32], detectorShape: [32, 36], radiusPx: 8, rotationDeg: 25, cellSteps: 32 };
  const { path } = await simulate(join(scratch(), "scan"), { ...settings, aberrations: { C10: -3 } });
  const calibration = { voltageKv: 300, stepAngstrom: 0.18, semiangleMrad: 25 };
  await save(wrap(await read(await open(path)), calibration), join(folder, "atoms.npy"));
  const faint = { ...settings, detectorShape: [20, 20], electronsPerFrame: 2000, aberrations: { C10: -3 } };
  const { path: faintPath } = await simulate(join(scratch(), "faint"), faint);
  await save(wrap(await read(await open(faintPath)), calibration), join(folder, "faint.npy"));
  const strained = nanobeam({ scanShape: [10, 8], specimenAt: (row) => ({ rr: row < 6 ? 0 : 0.02 }) });
  await save(strained.scan, join(folder, "crystal.npy"));
  const grain = { crystal: "Au", euler: [10, 0, 0] };
  await save(polycrystal({ scan: [2, 3], side: 64, pixel: 0.04, at: () => [grain] }), join(folder, "grain.npy"));
  const rings = await read(powder(3, RINGS).scan);
  await save(wrap(rings), join(folder, "rings.npy"));
  await save(wrap(rings, { voltageKv: 300, pixelMrad: 0.334 }), join(folder, "gold.npy"));
  for (const turnDeg of [0, 90]) {
    const image = scanOf(glass(40, 1.5), { shape: [40, 40], turnDeg, driftAt: (time) => [time, 0] }).data;
    const isDisk = (pixel) => Math.hypot((pixel >> 3) - 3.5, (pixel % 8) - 3.5) < 2;
    const frames = new Float32Array(1600 * 64).map((_, at) => (isDisk(at % 64) ? 1000 : 5 + 20 * image[at >> 6]));
    await save(
      wrap({ data: frames, shape: [40, 40, 8, 8] }, { stepAngstrom: 0.5 }),
      join(folder, `turn${turnDeg}.npy`),
    );
  }
  const random = new Random(1);
  const levelAt = (pixel) => (Math.hypot((pixel >> 4) - 7.5, (pixel % 16) - 7.5) < 4 ? 50 : 1) * (1 + random.uniform());
  const data = Float32Array.from({ length: 36 * 256 }, (_, at) =>
    [3, 40, 200, 250].includes(at % 256) ? 1e7 : levelAt(at % 256),
  );
  writeFileSync(join(folder, "hot.npy"), encodeNpy({ dtype: "float32", shape: [6, 6, 16, 16], data }));
}

const idOf = async (name) => (await server.routeOf(name)).split("/")[1];
const savedFor = async (name) => (await server.json("acquisitions")).find((each) => each.name === name).saved?.settings;
const jobsOf = async (kind) => (await server.json("jobs")).filter((job) => job.kind === kind);

/** As on a first visit, but for the saved settings. */
async function visit(name, tab) {
  await page.evaluate((hash) => location.assign(hash), `#${await idOf(name)}&tab="${tab}"`);
  await user.says("#name", name);
  await user.says("#facts", "positions");
}

async function give(options) {
  await page.$eval("#options-box", (box) => box.toggleAttribute("open", true));
  for (const [name, value] of Object.entries(options)) await user.type(`#options-${name}`, value);
}

/** With the mouse, to a share of its length. */
async function slide(selector, share) {
  const { x, y, width, height } = await page.locator(selector).boundingBox();
  await page.mouse.click(x + 8 + share * (width - 16), y + height / 2);
}

async function flagsOnShow() {
  await user.current();
  return user.text("#image .caption .note");
}

/** A pixel's width in the scale bar's own unit, from the lengths of the bar and of the picture. */
async function pixelOf(pane) {
  await user.current(pane);
  const [bar, label, width, cols] = await page.$eval(`#${pane} .stage`, (stage) => {
    const [ruler, canvas] = [".scale", ".values"].map((part) => stage.querySelector(part));
    return [
      Number.parseFloat(ruler.style.width),
      ruler.textContent,
      Number.parseFloat(canvas.style.width),
      canvas.width,
    ];
  });
  const [length, unit] = label.split(" ");
  const [factor, own] = { nm: [10, "Å"], pm: [0.01, "Å"], µm: [1e4, "Å"] }[unit] ?? [1, unit.replace(/(.+)⁻¹/, "1/$1")];
  return { size: expect.closeTo((factor * length * width) / cols / bar, 3), unit: own };
}

const acrossOf = ({ scale: { size, unit } }) => ({ size: size[1], unit });

/** Holds the picture's confidence, scale and values to those of its saved bundle and of its command. Returns the latter's. */
async function expectAgreement(pane, name) {
  const { data } = await user.values(pane);
  const confidence = (await user.text(`#${pane} .confidence`)).split(" ")[0] || undefined;
  const results = [await openBundle(await user.bundle(pane)), await openBundle(await user.repeat(pane))];
  for (const result of results) {
    const panel = (await present(result)).panels.find((each) => each.name === name);
    expect([result.results.confidence, acrossOf(panel)]).toEqual([confidence, await pixelOf(pane)]);
    const values = Array.from(panel.array.data, (value) => Number(value) || 0);
    const reach = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
    expect(
      largestDifference(
        Array.from(data, (value) => Number(value) || 0),
        values,
      ),
    ).toBeLessThanOrEqual(1e-4 * reach);
  }
  return results[1];
}

beforeAll(async () => {
  if (!hasBrowser) return;
  await writeFolder();
  server = await startServer(folder, ["--threads", "1"]);
  proxy = startProxy(server.url);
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

/** The acquisition and the options, where they are not `atoms` and none. */
const CASES = {
  ssb: ["atoms", { aberrations: "C10=-3" }],
  ptycho: ["atoms", { iterations: "2", aberrations: "C10=-3", rotation: "25" }],
  disks: ["crystal"],
  orientation: ["grain", { crystal: "Au" }],
  pdf: ["gold", { composition: "Au" }],
  strain: ["crystal", { rotation: "0" }],
  radial: ["rings", { ring: "2.355@25" }],
};

for (const { name, tab } of ANALYSES_OF_ONE)
  inBrowser(`${name}: the page's confidence, scale and values are its bundle's and its command's`, async () => {
    const [acquisition, options = {}] = CASES[name] ?? ["atoms"];
    await visit(acquisition, name);
    await give(options);
    if (!tab?.live) await page.click("#run");
    await user.current();
    const presented = await server.json(`results/${(await jobsOf(name)).at(-1).id}`);
    const first = presented.panels.find(({ isField }) => !isField).name;
    await page.selectOption("#panel", first);
    const result = await expectAgreement("image", first);
    const { panels } = await present(result);
    if (result.results.disk) expect(panels.filter((panel) => /_dp$/.test(panel.name) && !panel.centre).length).toBe(0);
    const pattern = panels.find(({ centre }) => centre?.isBeam);
    if (pattern) expect(acrossOf(pattern)).toEqual(await pixelOf("pattern"));
    expect(panels.filter(({ title, label }) => !title && !label).map((panel) => panel.name)).toEqual([]);
    expect(panels.filter((panel) => panel.name.endsWith("_error") && !panel.unit)).toEqual([]);
  });

inBrowser("drift: the page's confidence, scale and values are its bundle's and its command's", async () => {
  await visit("turn0", "drift");
  await page.selectOption("#options-second-choice", "turn90.npy");
  await page.click("#run");
  await expectAgreement("image", "merged");
});

inBrowser(
  "a fit with a wrong step stays in doubt when a slider moves, in the page, the bundle and the command",
  async () => {
    await visit("atoms", "ssb");
    await user.type("#settings-step", "0.25");
    await page.click("#fit");
    await user.says("#image[data-picture=current] .caption", "--fit");
    await page.focus("[aria-label='C10 slider']");
    await page.keyboard.press("ArrowRight");
    await user.says("#image[data-picture=current] .caption", "--aberrations");
    const { results, warnings } = await expectAgreement("image", "phase");
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("times this scan step")]);
    expect(await user.text("#findings")).toContain("Confidencelow");
    await user.type("#settings-step", "");
  },
);

inBrowser(
  "a fit that cannot make the 180° choice stays in doubt when a slider moves, until a rotation is typed",
  async () => {
    await visit("faint", "ssb");
    await page.click("#fit");
    await user.says("#image[data-picture=current] .caption", "--fit");
    await page.press("[aria-label='C10 slider']", "ArrowRight");
    await user.says("#image[data-picture=current] .caption", "--estimated");
    expect(await user.text("#image .warnings")).toContain("180° away");
    expect((await openBundle(await user.repeat("image"))).results.confidence).toBe("low");
    await user.type("#probe-rotation", "25");
    expect([await flagsOnShow(), await user.text("#image .confidence")]).toEqual([
      expect.not.stringContaining("--estimated"),
      "high confidence",
    ]);
  },
);

inBrowser("a turn by 180° is in doubt, and a second is not", async () => {
  await visit("atoms", "ssb");
  await page.click("#fit");
  await user.says("#image[data-picture=current] .caption", "--fit");
  for (const [rotation, confidence] of [
    ["--rotation -15", "low"],
    ["--rotation 2", "high"],
  ]) {
    await page.click("#turn");
    await user.says("#image[data-picture=current] .caption", rotation);
    expect(await user.text("#image .confidence")).toBe(`${confidence} confidence`);
  }
});

inBrowser("Fit and Reset keep what was typed, and nothing else is pinned", async () => {
  await visit("atoms", "ssb");
  await user.current();
  await slide("[aria-label='C10 slider']", 0.42);
  expect(await flagsOnShow()).toMatch(/^--aberrations C10=-3[.\d]* --estimated$/);
  await user.type("#probe-rotation", "25");
  await page.click("#options-box summary");
  await page.check("#options-fit-depth");
  await page.click("#fit");
  expect(await flagsOnShow()).toBe("--fit --fit-depth --rotation 25");
  await slide("[aria-label='C10 slider']", 0.7);
  expect(await flagsOnShow()).toMatch(/C10=.*C12=.*--rotation 25/);
  await page.click("#reset");
  expect(await flagsOnShow()).toBe("--aberrations C10=0 --rotation 25");
  await page.click("#reset:has-text('Clear')");
  expect(await flagsOnShow()).toBe("--aberrations C10=0");
});

inBrowser("a given disk sets the pattern's centre and scale, on the other tabs too", async () => {
  await visit("atoms", "screen");
  await give({ disk: "15,17,5" });
  await user.says("#image[data-picture=current] .caption", "--disk");
  await user.tab("detectors");
  await page.reload();
  await user.says("#angles", "25 mrad to 50 mrad");
  expect(await user.readout("pattern", [15, 21])).toContain("20 mrad from the centre · d = 0.984 Å");
  await page.selectOption("#kind", "sum");
  await user.says("#pattern[data-picture=current] .caption", "Sum");
  await expectAgreement("pattern", "sum_dp");
  await page.check("#image .fft");
  await expectAgreement("image", "fft");
});

inBrowser(
  "behind a stop, radii follow the rings' centre and ellipse, and a profile can be read and zoomed",
  async () => {
    await visit("rings", "radial");
    await give({ ring: "2.355@25" });
    await page.click("#run");
    await user.current();
    const spacingIn = (readout) => Number(/d = ([\d.]+) Å/.exec(readout)[1]);
    // Gold's first ring is 26 pixels from the centre along the rows, and 24 along the columns.
    for (const pixel of [
      [84, 70],
      [32, 70],
      [58, 94],
    ])
      expect(spacingIn(await user.readout("pattern", pixel))).toBeWithin(2.3, 2.41);

    const { x, y, width, height } = await page.locator("#image .u-over").boundingBox();
    async function radiusAt(share) {
      await page.mouse.move(x + share * width, y + height / 2);
      const readout = await user.text("#image .plot .readout");
      const radius = Number(/Radius ([\d.]+) Å⁻¹/.exec(readout)[1]);
      expect(radius * spacingIn(readout)).toBeCloseTo(1, 1);
      return radius;
    }
    const [from, to] = [await radiusAt(0.4), await radiusAt(0.2)];
    await page.mouse.down();
    await page.mouse.move(x + 0.4 * width, y + height / 2, { steps: 2 });
    await page.mouse.up();
    expect([await radiusAt(0.01), await radiusAt(0.99)]).toEqual([expect.closeTo(to, 1), expect.closeTo(from, 1)]);
    await page.mouse.dblclick(x + width / 2, y + height / 2);
    expect(await radiusAt(0.2)).toBe(to);

    await page.selectOption("#panel", "polar");
    await user.says("#image[data-picture=current] .caption", "Polar");
    expect(await user.readout("image", [10, 25])).toMatch(/ 40° · 0\.42\d Å⁻¹ from the centre · d = 2\.3/);
  },
);

inBrowser("a calibration outlasts Back, an old bookmark and a second window", async () => {
  await visit("hot", "detectors");
  const bookmark = `${page.url()}&settings={}`;
  await using second = (await userOf(browser)).page;
  await second.goto(server.link);
  await second.click(`#acquisitions [title^=hot]`);
  await page.click(`#acquisitions [title^=atoms]`);
  await page.click(`#acquisitions [title^=hot]`);
  await user.type("#settings-voltage", "200");
  await page.goBack();
  await page.goBack();
  await user.says("#name", "hot");
  await user.type("#settings-step", "2");
  await second.fill("#settings-semiangle", "20");
  await second.press("#settings-semiangle", "Tab");
  await page.goto(bookmark);
  await user.type("#settings-step", "3");
  await eventually(async () => Bun.deepEquals(await savedFor("hot"), { voltage: "200", step: "3", semiangle: "20" }));
});

inBrowser("settings are saved beside an invalid one, and after a token that was out of date", async () => {
  await visit("hot", "detectors");
  await user.type("#settings-semiangle", "25000");
  await user.type("#settings-step", "4");
  await user.says("#settings-semiangle-fault", "µrad");
  await eventually(async () => (await savedFor("hot")).step === "4");
  await page.evaluate(() => localStorage.setItem("stemkit-token", "of-an-earlier-start"));
  await user.type("#settings-semiangle", "21");
  await user.says("#unsaved", "not saved yet");
  await page.goto(server.link.replace(server.url, proxy.url));
  await eventually(async () => (await savedFor("hot")).semiangle === "21");
  const refusal = await fetch(`${server.url}/api/v1/acquisitions`, { headers: { Accept: "text/html" } });
  expect([refusal.status, await refusal.text()]).toEqual([401, expect.stringMatching(/^This server needs its token/)]);
});

inBrowser("four hot pixels, or limits that were typed for another detector, leave a usable contrast", async () => {
  await visit("hot", "detectors");
  await user.current("pattern");
  expect((await page.inputValue("#pattern .high")) / 75).toBeWithin(0.9, 1.3);
  await visit("atoms", "detectors");
  await user.current();
  const high = String(Math.round(1.02 * (await page.inputValue("#image .high"))));
  await user.type("#image .high", high);
  await page.click(".preset:text-is('BF')");
  await user.says("#image[data-picture=current] .caption", "Disk");
  expect(new Set(await user.pixels("image")).size).toBeGreaterThan(100);
  await page.click(".preset:text-is('ADF')");
  await user.says("#image[data-picture=current] .caption", "Annulus");
  expect(await page.inputValue("#image .high")).toBe(high);
});

inBrowser("a strain's reference stays on its crystal through a click, a crop and a bin", async () => {
  await visit("crystal", "strain");
  await user.says("#image .caption", "from screening");
  await user.drag("image", [6, 2], [9, 7]);
  const { data } = await user.values("image");
  await page.mouse.click(...(await user.placeOf("image", [1, 1])));
  expect(await flagsOnShow()).toContain("--reference 6:10,2:8");
  await user.type("#settings-region", "4:10,0:6");
  await user.says("#facts", "6 × 6 positions");
  await page.click("#run");
  expect(await flagsOnShow()).toContain("--reference 2:6,2:6");
  expect((await user.values("image")).data[0]).toBeCloseTo(data[4 * 8], 2);
  await user.type("#settings-scan-bin", "2");
  await user.says("#facts", "3 × 3 positions");
  expect(await page.inputValue("#options-reference")).toBe("1:3,1:3");
});

inBrowser("slices have a slider, and a job goes on for a second window, and stays cancelled after Back", async () => {
  await visit("atoms", "ptycho");
  await user.type("#settings-region", "0:12,0:12");
  await give({ slices: "3", thickness: "3", aberrations: "C10=-3", rotation: "25", iterations: "100000" });
  await page.click("#run");
  await user.until("image", "preview");
  const { id } = (await jobsOf("ptycho")).at(-1);
  await page.selectOption("#panel", "slice_1");
  await slide("#slice", 1);
  await user.says("#image .caption", "Slice 3");
  const [slider, jobs, loss] = await Promise.all(
    ["#slice", "#jobs", "#plots"].map((part) => page.locator(part).boundingBox()),
  );
  expect([slider.width > 300, jobs.x + jobs.width < loss.x, loss.y + loss.height < 720]).toEqual([true, true, true]);

  const other = await userOf(browser);
  await using second = other.page;
  await second.goto(server.link + new URL(page.url()).hash);
  await other.until("image", "preview");
  await other.type("#options-iterations", "2");
  await second.click("#run");
  await other.says("#jobs", "waiting");
  expect((await server.json(`jobs/${id}`)).state).toBe("running");

  await page.click(`#acquisitions [title^=hot]`);
  await page.click("#jobs li:not(:has-text('waiting')) button");
  const figure = String((await other.save("image", "svg")).bytes).replace(/<\/text><text[^>]*>/g, " ");
  expect(figure).toContain("2 to 3 nm deep");
  const count = (await jobsOf("ptycho")).length;
  await page.reload();
  await page.goBack();
  await user.says("#image .notice", "It was cancelled");
  expect((await jobsOf("ptycho")).length).toBe(count);
});
