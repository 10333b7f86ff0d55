import { expect } from "bun:test";

import { join } from "node:path";
import { chromium } from "playwright-core";
import { display, open, pattern, read, readFrame, save, screen, simulate, ssb, virtualImages, wrap } from "../mod.ts";
import { startServer } from "./support/server.ts";
import { eventually, largestDifference, needing, readNpy, scratch } from "./support/tools.ts";

const executablePath = process.env.STEMKIT_CHROMIUM || Bun.which("chromium") || Bun.which("google-chrome");
const NAME = "<img src=x onerror=alert(1)> & 'ü'";

needing(executablePath, "Chromium")("what is dragged in the viewer is what the library computes", async () => {
  const folder = scratch();
  const settings = {
    scanShape: [48, 64],
    detectorShape: [50, 61],
    radiusPx: 11,
    aberrations: { C10: -4 },
    rotationDeg: 25,
  };
  const volume = await read(await open((await simulate(join(scratch(), "scan"), settings)).path));
  const dataset = wrap(volume, { voltageKv: 300, stepAngstrom: 0.18 });
  await save(dataset, join(folder, `${NAME}_master.h5`));
  await using server = await startServer(folder);
  await using browser = await chromium.launch({
    executablePath,
    args: ["--no-sandbox", "--disable-background-networking"],
  });
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  const [faults, requests] = [[], []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => requests.push(request.url()));
  const settled = (pane) => page.waitForSelector(`#${pane}[aria-busy=false]`);
  const numbers = (...names) => Promise.all(names.map(async (name) => Number(await page.inputValue(`[name=${name}]`))));
  async function saved(pane) {
    await settled(pane);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(`#${pane} .npy`)]);
    return readNpy(await download.path());
  }
  async function drag(pane, [rows, cols], from, to, steps = 5) {
    const { x, y, width, height } = await page.locator(`#${pane} svg`).boundingBox();
    const at = ([row, col]) => [x + ((col + 0.5) / cols) * width, y + ((row + 0.5) / rows) * height];
    await page.mouse.move(...at(from));
    await page.mouse.down();
    await page.mouse.move(...at(to), { steps });
    await page.mouse.up();
  }
  const shown = (pane) =>
    page.$eval(`#${pane} .values`, (canvas) => [
      ...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data,
    ]);
  const coloured = (image, options) => [...display.colorize(image, { percentiles: [0.2, 99.8], ...options }).data];

  await page.goto(server.url);
  await page.getByText(NAME).click();
  await settled("image");
  expect(await page.textContent("#name")).toBe(NAME);

  // With the server's answers held back, a whole drag must come down to its first and last requests.
  const held = Promise.withResolvers();
  await page.route("**/image?*", (route) => held.promise.then(() => route.continue()));
  const before = requests.length;
  await drag("pattern", dataset.detectorShape, [25, 30], [20, 37], 30);
  held.resolve();
  await settled("image");
  expect(requests.slice(before).filter((url) => url.includes("/image?")).length).toBe(2);
  const [row, col, , radius] = await numbers("row", "col", "inner", "outer");
  await drag("pattern", dataset.detectorShape, [row, col - radius], [row, col - 15]);
  const [innerPx, outerPx] = await numbers("inner", "outer");
  expect([row, col, outerPx].map(Math.round)).toEqual([20, 37, 15]);
  const { band } = await virtualImages(dataset, { band: { kind: "annulus", center: [row, col], innerPx, outerPx } });
  expect(await saved("image")).toEqual(band);
  expect(await shown("image")).toEqual(coloured(band));

  await page.check("#image .fft");
  expect(largestDifference((await saved("image")).data, display.fftView(band).data)).toBeLessThan(1e-2);
  await page.uncheck("#image .fft");
  await page.selectOption("#image .colormap", "viridis");
  await eventually(async () => Bun.deepEquals(await shown("image"), coloured(band, { colormap: "viridis" })));
  await page.click("#image .histogram");
  expect(await shown("image")).not.toEqual(coloured(band, { colormap: "viridis" }));

  await drag("image", dataset.scanShape, [5, 5], [40, 9]);
  expect(await saved("pattern")).toEqual(await readFrame(dataset, 40, 9));
  await page.selectOption("#selection", "region");
  await drag("image", dataset.scanShape, [2, 60], [11, 45]);
  expect(await saved("pattern")).toEqual(
    await pattern(dataset.select({ region: { rows: [2, 12], cols: [45, 61] } }), "mean"),
  );

  await page.click("[value=idpc]");
  expect(await saved("image")).toEqual((await screen(dataset)).arrays.idpc);
  await page.click("[value=ssb]");
  await page.waitForSelector("#problem:has-text('semiangle')");
  await page.fill("[name=semiangleMrad]", "25");
  await page.click("#fit");
  await settled("image");
  expect((await numbers("C10"))[0]).toBeWithin(-4.32, -3.68);
  await page.getByLabel("C10", { exact: true }).fill("6");
  const [C10, C12, phi12, rotationDeg] = await numbers("C10", "C12", "phi12", "rotationDeg");
  const { phase } = (await ssb(dataset, { semiangleMrad: 25, aberrations: { C10, C12, phi12 }, rotationDeg })).arrays;
  expect([C10, largestDifference((await saved("image")).data, phase.data) < 2e-4]).toEqual([6, true]);

  expect([faults, requests.filter((url) => !url.replace(/^blob:/, "").startsWith(server.url))]).toEqual([[], []]);
});
