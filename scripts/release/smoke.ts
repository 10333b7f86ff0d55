// Uses an executable as a user would: copied alone to a new folder, with an empty PATH.
//   smoke.ts [EMULATOR...] EXECUTABLE
// It imports no package, so the executable can run it: BUN_BE_BUN=1 EXECUTABLE smoke.ts EXECUTABLE
import assert from "node:assert/strict";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

const fixtures = join(import.meta.dirname, "..", "..", "fixtures");
const folder = mkdtempSync(join(tmpdir(), "stemkit Å 試 "));
const given = process.argv[process.argv.length - 1];
const command = [...process.argv.slice(2, -1), join(folder, basename(given))];
const { SystemRoot, TEMP } = process.env;
const env = { PATH: "", STEMKIT_CACHE: join(folder, "cache"), STEMKIT_HDF5: "none", SystemRoot, TEMP };
const DEMO = join("day", "first", "demo_master.h5");
const truth = JSON.parse(readFileSync(join(fixtures, "demo_truth.json"), "utf8"));

const read = (...parts: string[]): Buffer => readFileSync(join(folder, ...parts));

async function stemkit(...words: string[]): Promise<string> {
  const child = Bun.spawn([...command, ...words], { cwd: folder, env, stderr: "pipe" });
  const [printed, complaints, status] = await Promise.all([
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
    child.exited,
  ]);
  assert.equal(status, 0, `stemkit ${words.join(" ")}\n${printed}${complaints}`);
  return printed;
}

const json = async (...words: string[]) => JSON.parse(await stemkit(...words, "--json"));

async function countsIn(file: string, ...words: string[]): Promise<string[]> {
  const { arrays } = await json("screen", file, ...words);
  return ["total", "bf", "adf"].map((name) => arrays[name].sha256);
}

const PIPELINE = `import { writeFileSync } from "node:fs";
import { encodeNpy, pattern } from "stemkit";
const run = async ({ dataset, folder }) => writeFileSync(folder + "/max.npy", encodeNpy(await pattern(dataset, "max")));
export default { steps: [{ name: "own", run }] };`;

const ANALYSIS = `import { defineAnalysis, map } from "stemkit";
export default defineAnalysis({
  name: "counted",
  async run(scan, _, running) {
    const total = await map(scan, (frame) => frame.reduce((a, b) => a + b), { ...running, dtype: "uint64" });
    return { arrays: { total } };
  },
});`;

const CHECKS: Record<string, () => Promise<void>> = {
  async "has its library and its codecs"() {
    const { checks } = await json("doctor");
    for (const wanted of ["cpu", "codecs"]) {
      const { ok, detail } = checks.find(({ name }: { name: string }) => name === wanted);
      assert(ok, detail);
    }
    assert.match(await stemkit("--licenses"), /libdeflate[\s\S]*JavaScriptCore/);
  },
  async "screens exactly"() {
    assert.deepEqual(await countsIn(DEMO), await countsIn(DEMO, "--backend", "reference", "--out", "reference"));
  },
  async "replaces a bundle, and keeps only what is not its own"() {
    await stemkit("screen", DEMO, "--tiff", "--refresh");
    writeFileSync(join(folder, "demo_screen", "images", "mine.txt"), "kept");
    await stemkit("screen", DEMO, "--refresh");
    assert.equal(read("demo_screen", "images", "mine.txt").toString(), "kept");
    assert(!existsSync(join(folder, "demo_screen", "images", "bf.tif")));
  },
  async "fits the simulated defocus"() {
    const { results } = await json("ssb", DEMO, "--fit", "--semiangle", "25");
    assert(Math.abs(results.aberrations.C10 - truth.aberrations.C10) < 0.1, JSON.stringify(results));
  },
  async "writes HDF5 and Zarr"() {
    const counts = await countsIn(DEMO);
    for (const copy of ["copy_master.h5", "cube.emd", "cube.zarr"]) {
      await stemkit("convert", DEMO, copy);
      assert.deepEqual(await countsIn(copy), counts);
    }
  },
  async "reads gzip, zstd and a rare filter"() {
    const counts = Buffer.from(Uint16Array.from({ length: 5 * 7 * 12 * 10 }, (_, i) => i % 251).buffer);
    for (const name of ["gzip", "zstd", "bzip2"]) {
      await stemkit("convert", join("filters", `${name}.h5`), `${name}.npy`);
      assert(read(`${name}.npy`).subarray(-counts.length).equals(counts), name);
    }
  },
  async "draws a figure and a movie"() {
    await stemkit("figure", "demo_screen:adf", "--title", "样品", "--out", "figure.png");
    await stemkit("movie", "demo_screen", "reference", "--out", "movie.gif");
    assert.deepEqual(
      [read("figure.png").toString("latin1", 1, 4), read("movie.gif").toString("latin1", 0, 3)],
      ["PNG", "GIF"],
    );
  },
  async "shares a batch between two processes, with a step of the user's"() {
    writeFileSync(join(folder, "pipeline.ts"), PIPELINE);
    await Promise.all([1, 2].map(() => stemkit("batch", "day", "--out", "results", "--pipeline", "pipeline.ts")));
    assert(read("results", "demo", "own", "max.npy").length > 33 * 36);
  },
  async "runs a user's analysis, with a function of each frame"() {
    writeFileSync(join(folder, "counted.ts"), ANALYSIS);
    assert.equal((await json("run", "counted.ts", DEMO)).arrays.total.sha256, (await countsIn(DEMO))[0]);
  },
  async "serves the viewer and the data"() {
    await using server = Bun.spawn([...command, "serve", "day", "--port", "0"], { cwd: folder, env });
    const { value } = await server.stdout.getReader().read();
    const [address, token] =
      /http:\/\/127\.0\.0\.1:\d+\/\?token=(\S+)/.exec(new TextDecoder().decode(value)) ??
      assert.fail("it gave no link");
    assert.equal((await fetch(new URL("/api/v1/acquisitions", address))).status, 401);
    async function get(path: string): Promise<Response> {
      const response = await fetch(new URL(path, address), { headers: { Authorization: `Bearer ${token}` } });
      assert.equal(response.status, 200, path);
      return response;
    }
    const linked = [...(await (await get("/")).text()).matchAll(/(?:src|href)="([^":#]+)"/g)];
    assert(linked.length > 0);
    for (const [, path] of linked) await get(path);
    await get("/uplot.js");
    const [{ id, path }] = await (await get("/api/v1/acquisitions")).json();
    assert.equal(path, "first/demo_master.h5");
    await get(`/api/v1/acquisitions/${id}/image?row=16&col=17&inner=0&outer=8`);
  },
};

cpSync(given, command[command.length - 1]);
chmodSync(command[command.length - 1], 0o755);
mkdirSync(join(folder, "day", "first"), { recursive: true });
for (const name of readdirSync(fixtures).filter((each) => /^demo.*\.h5$/.test(each)))
  cpSync(join(fixtures, name), join(folder, "day", "first", name));
cpSync(join(fixtures, "filters"), join(folder, "filters"), { recursive: true });

let failed = 0;
for (const [name, check] of Object.entries(CHECKS)) {
  try {
    await check();
    console.log(`ok      ${name}`);
  } catch (error) {
    failed++;
    console.log(`FAILED  ${name}\n${error}`);
  }
}
// Windows may still hold the program that has just ended.
await rm(folder, { recursive: true }).catch(() => console.log(`${folder} could not be removed`));
console.log(`${Object.keys(CHECKS).length - failed} passed, ${failed} failed`);
process.exit(failed > 0 ? 1 : 0);
