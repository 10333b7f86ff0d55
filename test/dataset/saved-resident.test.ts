import { expect, test } from "bun:test";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect, load, open, pattern, read, residentSize, save, screen, ssb, virtualImages, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { cli, demo, failureOf, fixture, once, readNpy, scratch } from "../support/tools.ts";

const file = await open(demo, { semiangleMrad: 25 });
const saved = once(async () => (await save(file, join(scratch(), "demo.resident")))[0]);

test("it reopens as the acquisition that it was, from the file or loaded", async () => {
  const reopened = await open(await saved());
  using loaded = await load(reopened);
  const probe = { aberrations: { C10: -2 }, rotationDeg: 30 };
  const expected = { screen: (await screen(file)).arrays, ssb: (await ssb(file, probe)).arrays };
  for (const dataset of [reopened, loaded]) {
    expect(dataset.calibration.semiangleMrad.value).toBe(25);
    expect((await read(dataset.select({ badPixels: "keep" }))).data).toEqual(
      (await read(file.select({ badPixels: "keep" }))).data,
    );
    expect({ screen: (await screen(dataset)).arrays, ssb: (await ssb(dataset, probe)).arrays }).toEqual(expected);
  }
  expect((await residentSize(reopened)).residentBytes).toBe(loaded.bytes);
  expect(await inspect(await saved())).toMatchObject({ format: "resident", ready: true, scanShape: [40, 56] });
});

test("loaded data, a selection, medians and floats are saved as other formats save them", async () => {
  using loaded = await load(file);
  const floats = wrap({ shape: [3, 5, 7, 9], data: Float32Array.from({ length: 945 }, (_, i) => Math.sin(i)) });
  const part = { region: { rows: [3, 30], cols: [1, 50] }, bin: 2 };
  for (const dataset of [loaded, loaded.select(part), file.select({ badPixels: "median" }), floats]) {
    const [ours] = await save(dataset, join(scratch(), "a.resident"));
    expect((await read(await open(ours))).data).toEqual((await read(dataset)).data);
  }
});

test("the commands write and read it", async () => {
  const path = join(scratch(), "scan.resident");
  const out = scratch();
  expect(cli(["convert", demo, path]).status).toBe(0);
  expect(cli(["screen", path, "--out", out]).status).toBe(0);
  expect(readNpy(join(out, "arrays/bf.npy")).data).toEqual((await screen(file)).arrays.bf.data);
});

test("a copy that is cut or changed anywhere gives its true values or a clear error", async () => {
  const whole = readFileSync(fixture("resident/v1.resident"));
  const random = new Random(1);
  const half = { half: { kind: "disk", center: [9, 9], radiusPx: 14 } };
  async function resultsOf(path, loading) {
    using dataset = loading ? await load(await open(path)) : await open(path);
    return [await virtualImages(dataset, half), await pattern(dataset, "sum"), (await read(dataset)).data];
  }
  const expected = await resultsOf(fixture("resident/v1.resident"));
  const codes = new Set();
  for (let round = 0; round < 300; round++) {
    const path = join(scratch(), "damaged.resident");
    const bytes = Buffer.from(whole);
    bytes[random.below(bytes.length)] ^= 1 << random.below(8);
    writeFileSync(path, round % 10 ? bytes : whole.subarray(0, random.below(whole.length)));
    const outcome = await resultsOf(path, round % 2).catch((error) => error);
    if (outcome instanceof Error) codes.add(outcome.code);
    else expect(outcome).toEqual(expected);
  }
  codes.delete("unsupported");
  expect([...codes].sort()).toEqual(["corrupt", "incomplete"]);
});

test("a file that changes after it was opened is an error", async () => {
  const path = join(scratch(), "scan.resident");
  writeFileSync(path, readFileSync(await saved()));
  const dataset = await open(path);
  appendFileSync(path, "more");
  for (const work of [() => pattern(dataset, "sum"), () => load(dataset), () => read(dataset)])
    expect((await failureOf(work)).message).toContain("changed while it was being read");
});
