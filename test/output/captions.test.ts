// What figures, spectra and a batch's index say of the results that they show.
import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { batch, display, encodeNpy, fft, figure, open, screen, ssb } from "../../mod.ts";
import { present } from "../../src/analyses/presentation/present.ts";
import { Random } from "../../src/core/random.ts";
import { figureItems } from "../../src/output/figure/figure.ts";
import { demo, failureOf, once, scratch } from "../support/tools.ts";

const screening = once(async () => screen(await open(demo, { stepAngstrom: 0.5 })));

test("Chinese and Japanese titles are drawn, and not as boxes that look alike", async () => {
  const drawn = new Set();
  for (const title of ["样品", "晶体", "試料", "なの"]) {
    const path = join(scratch(), "figure.png");
    await figure([{ of: await screening(), name: "adf", title }], path, { widthPx: 200 });
    drawn.add(readFileSync(path, "base64"));
  }
  expect(drawn.size).toBe(4);
});

test("a figure names a panel in words, with its note where others have the same title", async () => {
  const fitted = await ssb(await open(demo, { semiangleMrad: 25 }), { fit: true });
  const requests = [{ of: await screening(), name: "dpc_row" }, { of: fitted, name: "overlap_model" }, { of: fitted }];
  expect((await figureItems(requests, {})).map(({ title }) => title)).toEqual([
    "DPC, downward",
    "As fitted, should look the same",
    "Phase",
  ]);
});

test("fft gives an image's spectrum with the reciprocal scale, and refuses what it cannot use", async () => {
  const of = await screening();
  const result = await fft(of);
  expect(result.arrays.fft).toEqual(display.fftView(of.arrays.adf));
  expect((await present(result)).panels[0].scale).toEqual({ size: [1 / 20, 1 / 28], unit: "1/Å" });
  expect((await failureOf(fft(of, { panel: "dpc" }))).message).toContain("mean_dp, adf");
  expect((await failureOf(fft(of, { stepAngstrom: 1 }))).message).toContain("keeps its image's scale");
});

test("a batch's index and table mark a rotation that is in doubt", async () => {
  const [day, out] = [join(scratch(), "day"), scratch()];
  const random = new Random(1);
  const inDisk = (at) => Math.hypot(((at >> 4) % 16) - 7.5, (at % 16) - 7.5) < 4;
  const data = Float32Array.from({ length: 144 * 256 }, (_, at) => (inDisk(at) ? 50 : 1) * (1 + random.uniform()));
  mkdirSync(day);
  writeFileSync(join(day, "noise.npy"), encodeNpy({ dtype: "float32", shape: [12, 12, 16, 16], data }));
  await batch(day, { out });
  expect(readFileSync(join(out, "index.html"), "utf8")).toMatch(/"doubtful">.*rotation [^<]* low confidence/);
  expect(readFileSync(join(out, "summary.csv"), "utf8")).toMatch(/,confidence,.*,low,/s);
});
