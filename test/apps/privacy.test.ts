// What is private stays private.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { batch, figure, movie, open, openBundle, save, saveBundle, screen } from "../../mod.ts";
import { Checkpoint } from "../../src/analyses/ptycho/solve/checkpoint.ts";
import { writeScan } from "../support/scans.ts";
import { scratch } from "../support/tools.ts";

const modeOf = (...path) => (statSync(join(...path)).mode & 0o777).toString(8);
const modesIn = (folder) =>
  [...new Set(readdirSync(folder, { recursive: true }).map((name) => modeOf(folder, name)))].sort();

function scanWith(mode, folder = scratch()) {
  chmodSync(writeScan(join(folder, "scan.npy"), 1), mode);
  return join(folder, "scan.npy");
}

describe.skipIf(process.platform === "win32")("modes", () => {
  const umask = process.umask();
  beforeAll(() => void process.umask(0o022));
  afterAll(() => void process.umask(umask));

  test.each([
    [0o600, ["600", "700"]],
    [0o640, ["640", "750"]],
    [0o444, ["644", "755"]],
  ])("whatever comes of a file of mode %o is as readable as it", async (mode, expected) => {
    const [scan, out] = [await open(scanWith(mode)), scratch()];
    for (const name of ["a.npy", "b_master.h5", "c.emd", "d.zspy", "e.resident"]) await save(scan, join(out, name));
    const result = await screen(scan);
    await saveBundle(result, join(out, "bundle"));
    await save(result, join(out, "result.hspy"));
    await figure([{ of: result }], join(out, "figure.svg"));
    await movie([join(out, "bundle")], join(out, "movie.gif"));
    expect(modesIn(out)).toEqual(expected);
  });

  test("what replaces a bundle or an export keeps its mode, as do the folders that were added", async () => {
    const [scan, out] = [await open(scanWith(0o644)), scratch()];
    const modes = { bundle: 0o700, "a.emd": 0o600, "b.zarr": 0o750, "open/mine": 0o700, "c_master.h5": 0o600 };
    async function writeAll(framesPerShard) {
      for (const name of ["bundle", "open"]) await saveBundle(await screen(scan), join(out, name));
      for (const name of ["a.emd", "b.zarr", "c_master.h5"])
        await save(scan, join(out, name), { overwrite: true, framesPerShard });
    }
    await writeAll(20);
    mkdirSync(join(out, "open/mine"));
    for (const [name, mode] of Object.entries(modes)) chmodSync(join(out, name), mode);
    await writeAll(10);
    const names = [...Object.keys(modes), "c_data_000002.h5", "open"];
    expect(names.map((name) => modeOf(out, name))).toEqual(["700", "600", "750", "700", "600", "600", "755"]);
  });

  test("what comes of a private bundle is private, though its source is not", async () => {
    const out = scratch();
    await saveBundle(await screen(await open(scanWith(0o644))), join(out, "bundle"));
    chmodSync(join(out, "bundle/manifest.json"), 0o600);
    await save(await openBundle(join(out, "bundle")), join(out, "result.emd"));
    await figure([{ of: join(out, "bundle") }], join(out, "figure.svg"));
    expect([modeOf(out, "result.emd"), modeOf(out, "figure.svg")]).toEqual(["600", "600"]);
  });

  test("a readable file in a private folder is private", async () => {
    const shared = mkdtempSync(join(tmpdir(), "stemkit-test-"));
    try {
      chmodSync(shared, 0o755);
      await save(await open(scanWith(0o644)), join(shared, "copy.emd"));
      // Where the system's folder for scratch is private too, there is nothing to hide.
      expect(modeOf(shared, "copy.emd")).toBe(statSync(tmpdir()).mode & 0o001 ? "600" : "644");
    } finally {
      rmSync(shared, { recursive: true });
    }
  });

  test("a batch's index, records and steps are as private as its sources, in a folder that was there", async () => {
    const out = scratch();
    await batch(dirname(scanWith(0o600)), { out, pipeline: { steps: [{ run: "convert", format: "npy" }] } });
    const names = ["index.html", "summary.csv", ".batch", ".batch/names.json", ".batch/items/scan.json", "scan"];
    expect(names.map((name) => modeOf(out, name))).toEqual(["600", "600", "700", "600", "600", "700"]);
    expect(modesIn(join(out, "scan"))).toEqual(["600", "700"]);
  });

  test("only its owner can read a checkpoint", async () => {
    const [before, cache] = [process.env.STEMKIT_CACHE, scratch()];
    mkdirSync(join(cache, "checkpoints"));
    process.env.STEMKIT_CACHE = cache;
    const checkpoint = new Checkpoint("key", 0);
    if (before === undefined) delete process.env.STEMKIT_CACHE;
    else process.env.STEMKIT_CACHE = before;
    await checkpoint.saveIfDue(async () => ({ pass: 1 }));
    expect([modeOf(cache, "checkpoints"), modeOf(cache, "checkpoints/key")]).toEqual(["700", "600"]);
  });
});
