// Files whose headers, notes or companions do not tell all.
import { expect, test } from "bun:test";
import { appendFileSync, cpSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { peakOf } from "../../bench/memory/peak.ts";
import { open, read, readFrame, screen, simulate } from "../../mod.ts";
import { writeMrc } from "../support/mrc.ts";
import { failureOf, fixture, python, scratch, succeed, withPython } from "../support/tools.ts";

test("an MRC file gives all its frames if its header counts too few, and none of its padding", async () => {
  const values = Uint16Array.from({ length: 12 * 20 }, (_, at) => at + 1);
  const path = writeMrc(join(scratch(), "stopped.mrc"), values, [4, 5], { words: { 2: 6 } });
  expect((await read(await open(path, { scanShape: [3, 4] }))).data).toEqual(values);
  const counted = await open(path, { scanShape: [2, 3] });
  expect((await read(counted)).data).toEqual(values.subarray(0, 120));
  expect(counted.warnings).toContainEqual(expect.stringContaining("were not read"));
  const single = writeMrc(join(scratch(), "one.mrc"), values, [4, 5], { words: { 2: 1 } });
  expect((await failureOf(open(single))).nextStep).toContain("3x4");

  const padded = writeMrc(join(scratch(), "padded.mrc"), values.subarray(0, 20), [4, 5]);
  appendFileSync(padded, Buffer.alloc(400));
  expect(await open(padded)).toMatchObject({ scanShape: [1, 1], warnings: [] });
});

test("a note without a checksum is not used for frames that were written after it", async () => {
  const folder = scratch();
  const [path, note] = ["v1.npy", "v1.stemkit.json"].map((name) => join(folder, name));
  cpSync(fixture("saved/v1.npy"), path);
  cpSync(fixture("saved/v1.stemkit.json"), note);
  utimesSync(note, 1e9, 1e9);
  utimesSync(path, 1e9 + 1, 1e9 + 1);
  expect((await open(path)).calibration.voltageKv.value).toBe(300);
  utimesSync(path, 1e9 + 10, 1e9 + 10);
  const { calibration, warnings } = await open(path);
  expect([calibration.voltageKv, warnings]).toEqual([undefined, [expect.stringContaining("written after")]]);
});

test("a shard without its master has the same bad pixels", async () => {
  const { path } = await simulate(join(scratch(), "scan"), { scanShape: [4, 5], cellSteps: 4, deadPixels: 7 });
  const alone = join(scratch(), "scan_data_000001.h5");
  cpSync(path.replace("master", "data_000001"), alone);
  const shard = await open(alone, { scanShape: [4, 5] });
  expect((await read(shard)).data).toEqual((await read(await open(path))).data);
  expect((await readFrame(shard.select({ badPixels: "keep" }), 0, 0)).data).toContain(65535);
});

test.each([4, 9.5])("a simulated disk has its radius of %d pixels", async (radiusPx) => {
  const settings = { scanShape: [6, 6], cellSteps: 4, radiusPx, peakPhaseRad: 0, electronsPerFrame: 1e5 };
  const { path } = await simulate(join(scratch(), "scan"), settings);
  expect(Math.abs((await screen(await open(path))).results.disk.radiusPx - radiusPx)).toBeLessThan(0.06);
});

withPython("a zipped shard that is larger than the budget is refused within it", async () => {
  const path = join(scratch(), "sharded.zarr.zip");
  const script = `import json, struct, sys, zipfile
chunk, count = bytes(2**20), 256
plain = [{"name": "bytes", "configuration": {"endian": "little"}}]
sharding = {"chunk_shape": [1, 1, 1024, 1024], "codecs": plain, "index_codecs": plain}
array = {"zarr_format": 3, "node_type": "array", "shape": [16, 16, 1024, 1024], "data_type": "uint8", "fill_value": 0,
  "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [16, 16, 1024, 1024]}},
  "chunk_key_encoding": {"name": "default"}, "codecs": [{"name": "sharding_indexed", "configuration": sharding}]}
with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
  archive.writestr("zarr.json", json.dumps(array))
  with archive.open("c/0/0/0/0", "w") as shard:
    for _ in range(count): shard.write(chunk)
    for at in range(count): shard.write(struct.pack("<QQ", at * len(chunk), len(chunk)))`;
  succeed([python, "-c", script, path]);
  const { peakMiB, neededMiB } = await peakOf(["screen", path, "--out", join(scratch(), "result")], 200);
  expect(neededMiB).toBeGreaterThan(256);
  expect(peakMiB).toBeLessThan(200);
});
