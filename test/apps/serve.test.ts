import { afterAll, beforeAll, expect, test } from "bun:test";
import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { procNumber } from "../../bench/harness/measure.ts";
import { open, pattern, readFrame, save, screen, simulate, ssb, virtualImages, wrap } from "../../mod.ts";
import { Memory, MIB, RUNTIME_BYTES } from "../../src/apps/serve/memory.ts";
import { Random } from "../../src/core/random.ts";
import { crowd } from "../support/crowd.ts";
import { startServer } from "../support/server.ts";
import {
  cli,
  demo,
  deno,
  failureOf,
  fixture,
  largestDifference,
  python,
  root,
  scratch,
  succeed,
  withPython,
} from "../support/tools.ts";

const [folder, outside] = [scratch(), scratch()];
const DEMO_FILES = readdirSync(fixture("")).filter((name) => /^demo.*h5$/.test(name));
function copyDemo(into) {
  mkdirSync(into, { recursive: true });
  for (const name of DEMO_FILES) cpSync(fixture(name), join(into, name));
}
const BAND = "image?row=16.5&col=17&inner=4&outer=12.25";
const bandOf = async (dataset) =>
  (await virtualImages(dataset, { band: { kind: "annulus", center: [16.5, 17], innerPx: 4, outerPx: 12.25 } })).band;
const refusalOf = async (response) => [response.status, (await response.json()).error.code];

let [server, route] = [];
beforeAll(async () => {
  copyDemo(folder);
  copyDemo(outside);
  server = await startServer(folder);
  route = await server.routeOf("demo");
});
afterAll(() => server[Symbol.asyncDispose]());

test("arrays are the library's, before and after loading, and say where they came from", async () => {
  const dataset = await open(demo);
  const region = dataset.select({ region: { rows: [3, 20], cols: [30, 56] } });
  for (const state of ["on disk", "resident"]) {
    expect((await server.json(route)).memory.state).toBe(state);
    expect(await server.array(`${route}/pattern?row=39&col=2`)).toEqual(await readFrame(dataset, 39, 2));
    for (const kind of ["sum", "mean", "max"])
      expect(await server.array(`${route}/pattern?region=3:20,30:56&kind=${kind}`)).toEqual(
        await pattern(region, kind),
      );
    expect(await server.array(`${route}/${BAND}`)).toEqual(await bandOf(dataset));
  }
  const screening = await screen(dataset);
  expect((await server.json(`${route}/screening`)).results.disk).toEqual(screening.results.disk);
  expect(await server.array(`${route}/screening/idpc`)).toEqual(screening.arrays.idpc);
  expect(JSON.parse((await server.request(`${route}/${BAND}`)).headers.get("Stemkit-Provenance"))).toMatchObject({
    source: { path: "demo_master.h5", scanShape: [40, 56], badPixels: { policy: "zero" } },
    parameters: { row: 16.5, outer: 12.25 },
  });
  expect(await server.json(`${route}/load`, "DELETE")).toEqual({ state: "on disk" });
});

test("jobs reconstruct, fit, fail with a reason, queue to a limit and can be cancelled", async () => {
  const start = (body) => server.json(`${route}/ssb`, "POST", body);
  const probe = { semiangleMrad: 25, aberrations: { C10: -2 }, rotationDeg: 30, upsample: 8 };
  const [done, dataset] = [await server.ended(start(probe)), await open(demo)];
  expect(
    largestDifference(
      (await server.array(`jobs/${done.id}/phase`)).data,
      (await ssb(dataset, probe)).arrays.phase.data,
    ),
  ).toBeLessThan(2e-4);
  const fitted = await server.ended(start({ semiangleMrad: 25, fit: true }));
  expect(fitted.result.results.rotationDeg).toBeCloseTo(
    (await ssb(dataset, { semiangleMrad: 25, fit: true })).results.rotationDeg,
    2,
  );
  expect(await server.ended(start({ fit: true }))).toMatchObject({
    state: "failed",
    error: { code: "missing-calibration" },
  });

  const long = { semiangleMrad: 25, fit: { order: 5, tilt: true } };
  const jobs = await Promise.all(Array.from({ length: 9 }, () => start(long)));
  expect(jobs.filter(({ id }) => !id)).toMatchObject([{ error: { code: "busy" } }]);
  expect((await server.json("acquisitions")).length).toBe(1);
  for (const { id } of jobs.filter(({ id }) => id).reverse()) {
    expect((await server.json(`jobs/${id}`, "DELETE")).state).toBe("cancelled");
    expect(await refusalOf(await server.request(`jobs/${id}/phase`))).toEqual([409, "not-done"]);
  }
});

test.each([
  "image?row=1&col=1",
  "image?row=&col=1&inner=0&outer=3",
  "image?row=NaN&col=1&inner=0&outer=3",
  "image?row=1e999&col=1&inner=0&outer=3",
  "image?row=0x10&col=1&inner=0&outer=3",
  "image?row=1&col=1&inner=4&outer=3",
  "image?row=1&col=1&inner=-1&outer=3",
  "image?row=1&row=2&col=1&inner=0&outer=3",
  "image?row=1&col=1&iner=1&outer=3",
  "pattern?row=40&col=0",
  "pattern?row=1.5&col=0",
  "pattern?col=1",
  "pattern?region=0:41,0:4",
  "pattern?region=4:4,0:4",
  "pattern?kind=median",
  "screening?descan=1",
])("%s is refused", async (query) => {
  expect(await refusalOf(await server.request(`${route}/${query}`))).toEqual([400, "invalid-option"]);
});

test("bodies that are malformed or too large are refused", async () => {
  const post = async (body) => refusalOf(await server.request(`${route}/ssb`, { method: "POST", body }));
  for (const body of ["{", "[]", '{"upsample":5}', '{"threads":99}', '{"aberrations":{"C10":"1"}}'])
    expect(await post(body)).toEqual([400, "invalid-option"]);
  expect(await post(" ".repeat(70_000))).toEqual([413, "limit"]);
});

/** Unlike fetch, this sends the path and the Host as they are written. */
function statusOf(path, headers) {
  const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
  socket.write(
    `GET ${path} HTTP/1.1\r\n${headers.join("\r\n")}\r\nAuthorization: Bearer ${server.token}\r\nConnection: close\r\n\r\n`,
  );
  return new Promise((resolve) => socket.once("data", (data) => resolve(Number(String(data).split(" ")[1])))).finally(
    () => socket.destroy(),
  );
}

test("only this machine's own names and pages are served", async () => {
  const status = (...headers) => statusOf("/api/v1/acquisitions", headers);
  expect([
    await status("Host: localhost:9000"),
    await status("Host: localhost:9000", "Origin: http://localhost:9000"),
  ]).toEqual([200, 200]);
  for (const host of ["example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid:80"])
    expect(await status(`Host: ${host}`)).toBe(403);
  for (const header of [
    "Origin: http://example.invalid",
    "Origin: null",
    "Origin: http://localhost:1",
    "Sec-Fetch-Site: cross-site",
  ])
    expect(await status("Host: localhost:9000", header)).toBe(403);
});

test("no path leads to a file", async () => {
  const paths = [
    "/../package.json",
    "/apps/viewer/../../package.json",
    "/apps/viewer/%2e%2e/serve/api.ts",
    "/demo_master.h5",
    "/base/files.ts",
  ];
  const asIds = [demo, "../demo_master.h5", "__proto__"].map(
    (id) => `/api/v1/acquisitions/${encodeURIComponent(id)}/${BAND}`,
  );
  for (const path of [...paths, ...asIds, `/api/v1/${route}/screening/constructor`])
    expect([path, await statusOf(path, ["Host: localhost"])]).toEqual([path, 404]);
});

test("symbolic links that lead outside are not followed, even if they appear after a load", async () => {
  const served = scratch();
  copyDemo(join(served, "own"));
  symlinkSync(outside, join(served, "folder"));
  symlinkSync(join(outside, "demo_master.h5"), join(served, "file_master.h5"));
  await using own = await startServer(served);
  expect((await own.json("acquisitions")).map(({ path }) => path)).toEqual(["own/demo_master.h5"]);
  const at = await own.routeOf("demo");
  expect((await own.request(`${at}/${BAND}`)).status).toBe(200);
  rmSync(join(served, "own/demo_data_000002.h5"));
  symlinkSync(join(outside, "demo_data_000002.h5"), join(served, "own/demo_data_000002.h5"));
  for (const query of [BAND, "pattern?row=39&col=0", "screening"])
    expect((await (await own.request(`${at}/${query}`)).json()).error.message).toContain("leads outside");
});

withPython("HDF5 links, virtual datasets and external storage that lead outside are refused", async () => {
  const served = scratch();
  const script = `import h5py, numpy, sys
served, outside = sys.argv[1:]
with h5py.File(outside + "/plain.h5", "w") as f: f["data"] = numpy.ones((4, 4, 8, 8), "u2")
numpy.ones((4, 4, 8, 8), "u2").tofile(outside + "/plain.bin")
with h5py.File(served + "/link_master.h5", "w") as f: f["entry/data/data_000001"] = h5py.ExternalLink(outside + "/demo_data_000001.h5", "entry/data/data")
with h5py.File(served + "/link.h5", "w") as f: pass
with h5py.File(served + "/generic.h5", "w") as f: f["data"] = h5py.ExternalLink(outside + "/plain.h5", "data")
layout = h5py.VirtualLayout((4, 4, 8, 8), "u2")
layout[:] = h5py.VirtualSource(outside + "/plain.h5", "data", (4, 4, 8, 8))
with h5py.File(served + "/virtual.h5", "w") as f: f.create_virtual_dataset("data", layout)
with h5py.File(served + "/stored.h5", "w") as f: f.create_dataset("data", (4, 4, 8, 8), "u2", external=[(outside + "/plain.bin", 0, 2048)])`;
  succeed([python, "-c", script, served, outside]);
  await using own = await startServer(served);
  const listed = await own.json("acquisitions");
  expect(listed.map(({ name }) => name)).toEqual(expect.arrayContaining(["link", "virtual", "stored"]));
  for (const { id, ready } of listed)
    expect([ready, (await own.request(`acquisitions/${id}/pattern?row=0&col=0`)).status]).toEqual([false, 409]);
});

test("it follows the folder: an acquisition that is completed, and one that is replaced", async () => {
  const served = scratch();
  copyDemo(served);
  renameSync(join(served, "demo_data_000002.h5"), join(served, ".aside"));
  await using own = await startServer(served);
  const at = await own.routeOf("demo");
  expect(await refusalOf(await own.request(`${at}/${BAND}`))).toEqual([409, "incomplete"]);
  renameSync(join(served, ".aside"), join(served, "demo_data_000002.h5"));
  expect(await own.array(`${at}/${BAND}`)).toEqual(await bandOf(await open(demo)));
  const { path } = await simulate(join(served, "demo"), { scanShape: [9, 7], overwrite: true });
  expect(await own.array(`${at}/${BAND}`)).toEqual(await bandOf(await open(path)));
});

test("a scan that is brighter than its sample loads, and is let go when its file changes", async () => {
  const [served, random, row] = [scratch(), new Random(1), 512 * 256];
  const data = Uint16Array.from({ length: 36 * row }, (_, at) =>
    Math.floor(at / row) % 12 === 6 ? 0 : random.below(65536),
  );
  const dataset = wrap({ shape: [36, 512, 16, 16], data });
  await save(dataset, join(served, "uneven.npy"));
  await using own = await startServer(served);
  const at = await own.routeOf("uneven");
  expect((await own.json(`${at}/size`)).peakBytes).toBeLessThan(data.byteLength / 2);
  expect(await own.array(`${at}/${BAND}`)).toEqual(await bandOf(dataset));
  utimesSync(join(served, "uneven.npy"), 1, 1);
  expect([(await own.json(at)).memory.state, (await own.json("capabilities")).memory.usedBytes]).toEqual([
    "on disk",
    RUNTIME_BYTES,
  ]);
});

test("what cannot fit is refused with the numbers", async () => {
  await using small = await startServer(folder, ["--memory", "228MiB"]);
  const response = await small.request(`${route}/${BAND}`);
  const { error } = await response.json();
  expect([response.status, error.budgetBytes, error.neededBytes > error.availableBytes]).toEqual([
    507,
    228 * MIB,
    true,
  ]);
  expect(error.message).toMatch(/needs \d+ MiB.*228 MiB/);
  expect(cli(["serve", folder, "--port", new URL(small.url).port])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--port"),
  });
});

test("the idle make way, oldest first, and the active never do", async () => {
  const [memory, freed] = [new Memory(RUNTIME_BYTES + 100), []];
  const hold = (key, bytes) =>
    memory.hold(key, key, async () => ({ value: key, bytes, free: () => freed.push(key) }), new AbortController());
  using _active = await hold("active", 40);
  for (const key of ["a", "b", "a"]) (await hold(key, 30))[Symbol.dispose]();
  using _newer = await hold("c", 25);
  expect([freed, memory.evict("active")]).toEqual([["b"], false]);
  expect(await failureOf(() => memory.reserve(36, "more"))).toMatchObject({
    status: 503,
    details: { availableBytes: 35 },
  });
  expect([freed, memory.usedBytes - RUNTIME_BYTES]).toEqual([["b"], 95]);
});

test("eight clients get right answers or clear refusals, within a budget too small for all", async () => {
  const [served, paths] = [scratch(), {}];
  for (const seed of [1, 2, 3, 4])
    paths[`scan${seed}`] = (
      await simulate(join(served, `scan${seed}`), { scanShape: [40 + seed, 48], cellSteps: 16, seed })
    ).path;
  await using own = await startServer(served, ["--memory", "270MiB"]);
  const until = performance.now() + 1000 * Number(process.env.STEMKIT_SOAK_SECONDS ?? 0);
  const seen = await crowd(own, paths, (step) => step < 60 || performance.now() < until);
  if (process.platform === "linux") expect(procNumber(own.pid, "status", "VmHWM") / 1024).toBeLessThan(270);
  expect(Object.keys(seen).filter((outcome) => outcome.startsWith("WRONG"))).toEqual([]);
  expect(Object.keys(seen)).toEqual(expect.arrayContaining(["right", "evicted", "refused: busy"]));
  expect(await own.array(`${await own.routeOf("scan1")}/${BAND}`)).toEqual(await bandOf(await open(paths.scan1)));
});

test("it serves under Deno", async () => {
  // The package's launcher would leave the server running when it is killed.
  const denoItself = succeed([deno, "eval", "console.log(Deno.execPath())"]).trim();
  await using other = await startServer(folder, [], [denoItself, "run", "-A", join(root, "src/apps/cli/main.ts")]);
  expect((await other.json("capabilities")).runtime.name).toBe("deno");
  expect(await other.array(`${route}/${BAND}`)).toEqual(await bandOf(await open(demo)));
  expect((await other.ended(other.json(`${route}/ssb`, "POST", { semiangleMrad: 25 }))).state).toBe("done");
  for (const path of ["apps/viewer/main.ts", "core/display/scale.ts"]) {
    const script = await (await fetch(`${other.url}/${path}`)).text();
    expect(new Bun.Transpiler({ loader: "js" }).transformSync(script)).toContain("function");
  }
  expect((await other.request("capabilities", { headers: { Origin: "http://example.invalid" } })).status).toBe(403);
});

test("under Deno too, garbage can be collected on request", () => {
  const script = `import { collectGarbage } from ${JSON.stringify(pathToFileURL(join(root, "ffi/web.ts")))};
const dropped = new WeakRef(new Uint8Array(1024));
await new Promise((resolve) => setTimeout(resolve));
collectGarbage();
console.log(String(dropped.deref()?.length));`;
  expect(succeed([deno, "eval", script])).toBe("undefined\n");
});

test.each([
  ["Bun", [process.execPath]],
  ["Deno", [deno, "run", "-A"]],
])("under %s, work is told when its connection closes", (_, runtime) => {
  const script = join(scratch(), "close.mjs");
  writeFileSync(
    script,
    `import { listen } from ${JSON.stringify(pathToFileURL(join(root, "ffi/web.ts")))};
const client = new AbortController();
const port = listen(0, ({ signal }) => {
  signal.addEventListener("abort", () => { console.log("told"); process.exit(0); });
  client.abort();
  return new Promise(() => {});
});
fetch("http://127.0.0.1:" + port, { signal: client.signal }).catch(() => {});`,
  );
  expect(succeed([...runtime, script], { timeout: 300_000 })).toBe("told\n");
});
