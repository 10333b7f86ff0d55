// A folder of scans, a server behind a proxy, and one page. They serve all the tests of a file, in their order.
import { afterAll, afterEach, beforeAll, expect } from "bun:test";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, open, read, save, simulate, virtualImages, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { nanobeam } from "./nanobeam.ts";
import { startServer } from "./server.ts";
import { fixture, scratch } from "./tools.ts";
import { hasBrowser, launchBrowser, startProxy, userOf } from "./viewer.ts";

export const NAME = "<img src=x onerror=alert(1)> & 'ü'";
const SERVER_FLAGS = ["--scan", "5x7", "--complete-rows"];

export let [folder, scan, stack, server, proxy, browser, user, page] = [];

export function writeNpy(name, shape, valueAt) {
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

export async function restart(flags = SERVER_FLAGS, STEMKIT_TOKEN = "the-same-at-each-start") {
  await server?.[Symbol.asyncDispose]();
  server = await startServer(folder, flags, undefined, { STEMKIT_TOKEN });
  proxy.target = server.url;
}

const idOf = async (name) => (await server.json("acquisitions")).find(({ path }) => path.startsWith(name)).id;

/** As on a first visit, apart from its saved settings. */
export async function visit(name, tab) {
  await page.evaluate((hash) => location.assign(hash), `#${await idOf(name)}${tab ? `&tab="${tab}"` : ""}`);
  await user.says("#name", name.replace(/.*\//, ""));
}

export async function bandImage(dataset) {
  const [row, col, innerPx, outerPx] = await user.numbers(
    ...["row", "col", "inner", "outer"].map((n) => `detector-${n}`),
  );
  return (await virtualImages(dataset, { band: { kind: "annulus", center: [row, col], innerPx, outerPx } })).band;
}

/** Registers the hooks. `settings` are saved for the simulated scan before the page opens. */
export function useViewer(settings) {
  beforeAll(async () => {
    if (!hasBrowser) return;
    folder = scratch();
    proxy = startProxy();
    await writeFolder();
    await restart();
    if (settings) await server.json(`acquisitions/${await idOf(NAME)}/settings`, "PATCH", settings);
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
    server = undefined;
  });
}
