// Pair distribution functions of Debye sums and of real rings, and how sure pdf says that it is.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { encodeNpy, open, pdf } from "../../../mod.ts";
import { parseComposition } from "../../../src/analyses/pdf/composition.ts";
import { ELEMENTS } from "../../../src/core/crystal/scattering.ts";
import { mean } from "../../../src/core/maths.ts";
import { GOLD_DISTANCES, glass, gold, recorded } from "../../support/debye.ts";
import { powder } from "../../support/powder.ts";
import {
  cli,
  failureOf,
  publicData,
  python,
  readNpy,
  scratch,
  simulator,
  succeed,
  withPublicData,
  withPython,
} from "../../support/tools.ts";

const SEEDED = { seed: Number(process.env.STEMKIT_SEED ?? 1) };
const GLASS_SHELLS = [
  [2.5, 3.6],
  [4.6, 6.2],
];
const ZR2CU = { composition: "Zr2Cu" };

function expectShares(text, amounts) {
  const total = Object.values(amounts).reduce((a, b) => a + b);
  const shares = Object.entries(amounts).map(([element, amount]) => [element, expect.closeTo(amount / total, 9)]);
  expect(parseComposition(text)).toEqual(Object.fromEntries(shares));
}

function expectDistances({ confidence, peaks }, truths) {
  expect(confidence).toBe("high");
  for (const [i, truth] of truths.entries())
    expect(Math.abs(peaks[i].distanceAngstrom - truth)).toBeLessThan(Math.min(0.02, 3 * peaks[i].errorAngstrom));
}

const glassDistances = ({ qRange }) => GLASS_SHELLS.map((shell) => glass().peakIn(shell, qRange[1]).r);

test.each([
  ["Zr65Cu27.5Al7.5", { Zr: 65, Cu: 27.5, Al: 7.5 }],
  ["Ca3(PO4)2", { Ca: 3, P: 2, O: 8 }],
  [" a-SiO₂ ", { Si: 1, O: 2 }],
  ["Zr50-Cu40 Al_10", { Zr: 5, Cu: 4, Al: 1 }],
  ["(Fe50Co50)80B20", { Fe: 2, Co: 2, B: 1 }],
  ["[(Fe0.5Co0.5)0.75B0.25]96Nb4", { Fe: 36, Co: 36, B: 24, Nb: 4 }],
  ["CaSO4·2H2O", { Ca: 1, S: 1, O: 6, H: 4 }],
])("%s is read as it is meant", expectShares);

test.each(
  [
    ["sio2", "capitals"],
    ["Si02", "letter O"],
    ["Cu27,5Zr72,5", "Decimals take a point"],
    ["Ti-6Al-4V", "by weight"],
    ["Ca3(PO4", "does not close"],
    ["Zr0", "no atoms"],
    ["(".repeat(1e5), "longer"],
  ].map(([text, cause]) => [cause, text]),
)("a slip is refused with: %s", (cause, text) => {
  expect(() => parseComposition(text)).toThrow(cause);
});

test("any formula gives its shares, and any other text a refusal", () => {
  const part = fc.tuple(
    fc.constantFrom(...ELEMENTS),
    fc.integer({ min: 1, max: 900 }).map((count) => count / 100),
  );
  const formulas = fc.property(
    fc.array(part, { maxLength: 4 }),
    fc.array(part, { minLength: 1, maxLength: 4 }),
    fc.constantFrom("", " "),
    (outer, inner, gap) => {
      const amounts = {};
      for (const [element, amount] of [...outer, ...inner.map(([own, count]) => [own, 3 * count])])
        amounts[element] = (amounts[element] ?? 0) + amount;
      expectShares(`${outer.flat().join(gap)}(${inner.flat().join(gap)})3`, amounts);
    },
  );
  fc.assert(formulas, SEEDED);
  const texts = fc.property(fc.string({ unit: fc.constantFrom(..."CONaoi()[]·.,-0123 ") }), (text) => {
    let shares = {};
    try {
      shares = parseComposition(text);
    } catch (error) {
      return error.code === "invalid-option";
    }
    return Math.abs(Object.values(shares).reduce((a, b) => a + b) - 1) < 1e-9;
  });
  fc.assert(texts, { ...SEEDED, numRuns: 1000 });
});

test("a glass's distances and heights come out from under a pedestal and a glow", async () => {
  const { results } = await pdf(recorded(glass(), { dose: 2e5, extra: (q) => 0.004 + 0.3 / q ** 2 }).scan, ZR2CU);
  expectDistances(results, glassDistances(results));
  expect(
    Math.abs(results.peaks[0].height / glass().peakIn(GLASS_SHELLS[0], results.qRange[1]).height - 1),
  ).toBeLessThan(0.2);
});

for (const camera of ["undarkened", "scintillator"])
  withPython(`gold and a glass give their distances through the camera "${camera}"`, async () => {
    for (const [specimen, composition] of [
      [gold(), "Au"],
      [glass(), "Zr2Cu"],
    ]) {
      const { array, calibration } = recorded(specimen, { scanShape: [8, 8], side: 128, edgeQ: 11, dose: 5000 });
      const [counts, frames] = ["counts.npy", "frames.npy"].map((name) => join(scratch(), name));
      writeFileSync(counts, Buffer.concat([encodeNpy(array)].flat()));
      succeed([python, simulator("camera"), counts, frames, camera, "--bad-frames", "1", "--spikes", "0.1"]);
      const { results } = await pdf(await open(frames), { composition, calibration });
      expectDistances(results, composition === "Au" ? GOLD_DISTANCES : glassDistances(results));
      expect(Math.min(results.meanFreePaths, results.peaks[0].height)).toBeGreaterThan(0);
    }
  });

test("the stated noise is the scatter between exposures", async () => {
  const peaks = [];
  for (let seed = 1; seed <= 10; seed++)
    peaks.push(
      (await pdf(recorded(glass(), { dose: 300, side: 96, edgeQ: 10, seed }).scan, { ...ZR2CU, qMaxPerAngstrom: 9 }))
        .results.peaks[0],
    );
  const middle = mean(peaks.map((peak) => peak.distanceAngstrom));
  const ratio = Math.sqrt(
    mean(peaks.map((peak) => (peak.distanceAngstrom - middle) ** 2)) /
      mean(peaks.map((peak) => peak.noiseAngstrom ** 2)),
  );
  expect(Math.abs(Math.log(ratio))).toBeLessThan(Math.log(1.6));
});

test.each([
  ["ends at", () => recorded(glass(), { edgeQ: 4.5 }).scan, ZR2CU],
  ["no bond of SiO2", () => recorded(glass()).scan, { composition: "SiO2" }],
  ["no bond of Zr2Cu", () => recorded(glass()).scan, { ...ZR2CU, calibration: { pixelPerAngstrom: 0.019 } }],
  ["Multiple scattering", () => recorded(glass(), { extra: (q) => 1.5 / (1 + (q / 6) ** 2) ** 2 }).scan, ZR2CU],
  ["no ring or halo", () => powder(1, { kind: "spots" }).scan, { ...ZR2CU, calibration: { pixelPerAngstrom: 0.02 } }],
])("the confidence is low, with a warning of: %s", async (cause, scanOf, options) => {
  const { results, warnings } = await pdf(scanOf(), options);
  expect([results.confidence, warnings.join(" ")]).toEqual(["low", expect.stringContaining(cause)]);
});

test("without a calibration or a composition it asks for one", async () => {
  const { scan } = powder(1, { kind: "glass" });
  expect((await failureOf(pdf(scan, ZR2CU))).message).toContain("--pixel-size");
  expect((await failureOf(pdf(scan))).message).toContain("composition");
});

test("each position and each class has its own distance, in the arrays and in the text files", () => {
  const labels = Int32Array.from({ length: 48 }, (_, at) => (at < 8 ? 2 : Number(at % 8 >= 4)));
  const { array, calibration } = recorded(glass(), {
    scanShape: [6, 8],
    dose: 1500,
    swellAt: (at) => [1, 1.02, 0][labels[at]],
  });
  const [file, classes, out] = ["scan.npy", "label.npy", "out"].map((name) => join(scratch(), name));
  writeFileSync(file, Buffer.concat([encodeNpy(array)].flat()));
  writeFileSync(classes, Buffer.concat([encodeNpy({ dtype: "int32", shape: [6, 8], data: labels })].flat()));
  const flags = `--composition Zr2Cu --each position --region 0:6,1:8 --json --voltage 200 --pixel-size ${25.079 * calibration.pixelPerAngstrom}`;
  const { results } = JSON.parse(cli(["pdf", file, ...flags.split(" "), "--classes", classes, "--out", out]).stdout);
  expect(results.classes.map(({ positions, confidence }) => [positions, confidence]).slice(0, 2)).toEqual([
    [15, "high"],
    [20, "high"],
  ]);
  expect(results.classes.slice(2).flatMap(({ peaks }) => peaks)).toEqual([]);
  const distances = results.classes.slice(0, 2).map(({ peaks }) => peaks[0].distanceAngstrom);
  expect(distances[1] / distances[0]).toBeCloseTo(1.02, 2.3);

  const [map, errors] = ["first_distance", "first_distance_error"].map(
    (name) => readNpy(join(out, `arrays/${name}.npy`)).data,
  );
  const misses = [...labels]
    .filter((_, at) => at % 8 > 0)
    .flatMap((label, at) => (label < 2 ? [(map[at] - distances[label]) / errors[at]] : []));
  expect(map.subarray(0, 7).every(Number.isNaN)).toBe(true);
  expect(Math.abs(Math.log(Math.sqrt(mean(misses.map((miss) => miss ** 2)))))).toBeLessThan(Math.log(2));

  const linesOf = (name) => readFileSync(join(out, name), "utf8").trim().split("\n");
  const curve = readNpy(join(out, "arrays/reduced_pdf.npy")).data;
  expect(
    linesOf("pdf.gr")
      .filter((line) => line[0] !== "#")[309]
      .split(" ")
      .slice(0, 2)
      .map(Number),
  ).toEqual([3.1, expect.closeTo(curve[310], 5)]);
  expect(linesOf("pdf.csv")[0]).toStartWith("r_angstrom,reduced_pdf,reduced_pdf_error,class_0,class_1");
  expect(
    Number(
      linesOf("peaks.csv")
        .find((line) => line.startsWith("1,"))
        .split(",")[1],
    ),
  ).toBeCloseTo(distances[1], 5);
});

withPublicData("real gold gives its bond, and a textured film of bismuth is not trusted", async () => {
  const real = (name) => open(join(publicData, "real", name));
  const [{ distanceAngstrom, errorAngstrom }] = (
    await pdf(await real("au_xgrating_20cm.tif"), { composition: "Au", standard: "Au" })
  ).results.peaks;
  expect(Math.abs(distanceAngstrom - GOLD_DISTANCES[0])).toBeLessThan(Math.min(0.1, 3 * errorAngstrom));
  expect(
    (await pdf(await real("bismuth.dm4"), { composition: "Bi", ring: { spacingAngstrom: 3.28 } })).results.confidence,
  ).toBe("low");
});
