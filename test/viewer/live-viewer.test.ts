// The live page in a browser, while a scan arrives.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { open, read, simulate } from "../../mod.ts";
import { firstLine, seriesOf, startDetector } from "../support/live.ts";
import { cliCommand, eventually, scratch } from "../support/tools.ts";
import { inBrowser, launchBrowser } from "../support/viewer.ts";

async function startLive(address, flags) {
  const child = Bun.spawn([...cliCommand, "live", address, "--out", scratch(), "--serve", "--port", "0", ...flags], {
    stderr: "ignore",
  });
  return { link: new URL(/http:\S+/.exec(await firstLine(child))[0]), [Symbol.dispose]: () => child.kill("SIGKILL") };
}

/** The red of each pixel of a canvas, or -1 where it shows that no frame has come. */
const pixelsOf = (locator) =>
  locator.evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return Array.from({ length: data.length / 4 }, (_, at) => (data[4 * at] === data[4 * at + 2] ? data[4 * at] : -1));
  });

inBrowser("a scan fills in, a detector is dragged, and the focus follows", async () => {
  const sizes = { scanShape: [32, 32], detectorShape: [32, 32], radiusPx: 8, electronsPerFrame: 1e4, deadPixels: 0 };
  const { path } = await simulate(join(scratch(), "made"), { ...sizes, aberrations: { C10: -3 }, threads: 1 });
  const series = seriesOf("dectris", await read(await open(path)), { energyEv: 3e5 });
  using detector = await startDetector("dectris");
  using served = await startLive(detector.address, "--scan 32x32 --semiangle 25 --step 0.18 --rotation 0".split(" "));
  await using browser = await launchBrowser();
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  const shows = (selector, text) => eventually(async () => (await page.textContent(selector)).includes(text));
  await page.goto(served.link.href);
  await shows("#scan", "Waiting for a scan");

  const brightField = page.locator("#ring-panels canvas").first();
  const drawn = async (canvas) => (await pixelsOf(canvas)).map((red) => red >= 0);
  const fillsTo = (count) => eventually(async () => (await drawn(brightField)).lastIndexOf(true) === count - 1);
  await detector.send(series.start, series.images(0, 300));
  await fillsTo(300);
  await detector.send(series.images(300, 700, [500]));
  await fillsTo(700);
  await shows("#lost", "1");
  await shows("#notices", "scan_0001 lost frame 500");
  expect((await drawn(brightField)).indexOf(false)).toBe(500);

  const before = await pixelsOf(brightField);
  const box = await page.locator("#rings circle").first().boundingBox();
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + box.width / 2, y, { steps: 3 });
  await page.mouse.up();
  expect(Number(await page.inputValue("#ring-panels [name=col]"))).toBeCloseTo(24, 0);
  await eventually(async () => (await pixelsOf(brightField)).slice(0, 300).join() !== before.slice(0, 300).join());

  await detector.send(series.images(700), series.end);
  await shows("#defocus", " nm");
  await fillsTo(1024);
  expect(Number.parseFloat(await page.textContent("#defocus"))).toBeCloseTo(-3, 0);
  expect(Number(await page.inputValue("#ring-panels [name=col]"))).toBeCloseTo(24, 0);
  expect([(await pixelsOf(page.locator("#phase"))).length, await page.locator("#focus svg").count()]).toEqual([
    1024, 1,
  ]);
  served[Symbol.dispose]();
  await shows("#scan", "has ended, or cannot be reached");
  expect(errors).toEqual([]);
});

test("the page's data needs the token, and its detectors are checked", async () => {
  using served = await startLive(scratch(), []);
  const { origin, search } = served.link;
  const put = (body) =>
    fetch(`${origin}/api/v1/live/detectors${search}`, { method: "PUT", body: JSON.stringify(body) });
  const ring = { name: "a", row: 1, col: 1, inner: 0, outer: 2 };
  const answers = [
    fetch(`${origin}/api/v1/live`),
    fetch(`${origin}/api/v1/live${search}`),
    put([ring]),
    put([{ ...ring, outer: -1 }]),
  ];
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([401, 200, 204, 400]);
});
