// Dragging the detector in a real browser: how many images the viewer paints, alone and beside a long job.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { packageRoot } from "../../ffi/package.ts";
import { type Mask, virtualImages } from "../../mod.ts";
import { median, sum } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { type Fixture, fixtureOf } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { printTable } from "../tables.ts";

/** Images a second. Beside a job that takes every core, the page need only stay usable. */
const TARGETS = { alone: 30, "during ptychography": 10 };
/** The pointer goes round a circle of this share of the pattern's width, by about one detector pixel a step. */
const CIRCLE = 0.08;
const MS_A_TICK = 10;
const PATIENCE_MS = 170_000;

/** In the page: the time of each frame of the display that shows another image than the frame before. */
function watchPaints(): void {
  const times: number[] = [];
  const caption = document.querySelector("#image .caption") as Element;
  let shown = caption.textContent;
  Object.assign(globalThis, { paintTimes: times });
  requestAnimationFrame(function look(now) {
    if (caption.textContent !== shown) times.push(now);
    shown = caption.textContent;
    requestAnimationFrame(look);
  });
}

async function dragFor(page: Page, { dataset }: Fixture, seconds: number): Promise<number[]> {
  const box = await page.locator("#pattern .values").boundingBox();
  if (!box) throw new Error("there is no pattern");
  const radius = CIRCLE * box.width;
  const stepRad = 1 / (CIRCLE * dataset.detectorShape[1]);
  const moveTo = (angle: number): Promise<void> =>
    page.mouse.move(
      box.x + box.width / 2 + radius * Math.cos(angle),
      box.y + box.height / 2 + radius * Math.sin(angle),
    );
  const takeTimes = (): Promise<number[]> => page.evaluate(() => Object(globalThis).paintTimes.splice(0));
  await moveTo(0);
  await page.mouse.down();
  await page.waitForSelector("#image[data-picture=current]");
  await takeTimes();
  const end = performance.now() + 1000 * seconds;
  for (let angle = stepRad; performance.now() < end; angle += stepRad) await moveTo(angle);
  const times = await takeTimes();
  await page.mouse.up();
  return times;
}

/** So far. Unlike a rate, these hardly depend on what else the machine is doing. */
async function cpuMsOf(serverPid: number, browser: Browser): Promise<[server: number, browser: number]> {
  const [user, system] = readFileSync(`/proc/${serverPid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  return [MS_A_TICK * (user + system), 1000 * sum(processInfo.map(({ cpuTime }) => cpuTime))];
}

async function checkShown(page: Page, { dataset }: Fixture): Promise<void> {
  await page.waitForSelector("#image[data-picture=current]");
  const [row, col, innerPx, outerPx] = await Promise.all(
    ["row", "col", "inner", "outer"].map(async (name) => Number(await page.inputValue(`#detector-${name}`))),
  );
  const mask: Mask = { kind: "annulus", center: [row, col], innerPx, outerPx };
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#image .save[value=values]")]);
  const saved = decodeNpy(Buffer.from(await Bun.file(await download.path()).arrayBuffer()), "the download");
  const expected = (await virtualImages(dataset, { mask })).mask;
  insist(Bun.deepEquals(saved.data, expected.data), "the image that is shown differs from the file's");
}

async function startPtychography({ origin, search }: URL): Promise<void> {
  const api = `${origin}/api/v1`;
  const listed: { id: string; name: string }[] = await (await fetch(`${api}/acquisitions${search}`)).json();
  const route = `${api}/acquisitions/${listed.find(({ name }) => name === "small")?.id}/ptycho${search}`;
  const body = JSON.stringify({ iterations: 100_000, checkpointSeconds: 1e6 });
  let job = await (await fetch(route, { method: "POST", body })).json();
  while (job.progress?.stage !== "iterate") {
    insist(!job.error, `the ptychography failed: ${job.error?.message}`);
    job = await (await fetch(`${api}/jobs/${job.id}${search}&wait=0.2`)).json();
  }
}

/** Prints a table, and says whether the targets were met. */
export async function measureDragging(fixtureName: string, seconds: number): Promise<boolean> {
  const fixture = await fixtureOf(fixtureName);
  await fixtureOf("small");
  using held = new DisposableStack();
  const command = [process.execPath, join(packageRoot, "src/apps/cli/main.ts"), "serve", dirname(fixture.path)];
  const env = { ...process.env, STEMKIT_SETTINGS: scratchFolder(held) };
  const server = Bun.spawn([...command, "--port", "0"], { env });
  held.defer(() => server.kill());
  const url = String(/http:\S+/.exec(new TextDecoder().decode((await server.stdout.getReader().read()).value)));
  const executablePath = process.env.STEMKIT_CHROMIUM || Bun.which("chromium") || undefined;
  await using browser = await chromium.launch({ executablePath, args: ["--no-sandbox", "--disable-gpu"] });
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(url);
  await page.click(`#acquisitions [title="${fixture.dataset.name}_master.h5"]`);
  await page.waitForSelector("#image[data-picture=current]");
  await page.evaluate(watchPaints);
  await dragFor(page, fixture, 1);

  let met = true;
  const rows: string[][] = [];
  for (const [when, target] of Object.entries(TARGETS)) {
    if (when !== "alone") await startPtychography(new URL(url));
    const before = await cpuMsOf(server.pid, browser);
    const times = await dragFor(page, fixture, seconds);
    const costs = (await cpuMsOf(server.pid, browser)).map((ms, side) => (ms - before[side]) / times.length);
    await checkShown(page, fixture);
    const waits = times.slice(1).map((time, i) => time - times[i]);
    const rate = times.length / seconds;
    const figures = [rate, median(waits), Math.max(...waits), ...costs].map((figure) => figure.toFixed(0));
    rows.push([when, ...figures, `${target}${rate < target ? ", **missed**" : ""}`]);
    met &&= rate >= target;
  }
  printTable(
    [
      "Dragging",
      "Images a second",
      "Median wait, ms",
      "Longest wait, ms",
      "Server's CPU ms an image",
      "Browser's",
      "Target",
    ],
    rows,
  );
  return met;
}
