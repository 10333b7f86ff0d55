// At a low dose the noise filter does as much behind a camera that blurs as behind a counter.
import { expect, test } from "bun:test";
import { phaseAtPositions, scorePhase } from "../../../bench/analyses/ptycho-score.ts";
import { open, ptycho, read, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { gaussianTaps } from "../../../src/instrument/bright-field/unblur.ts";
import { poisson } from "../../support/nanobeam.ts";
import { fixture, once, readJson } from "../../support/tools.ts";

const DOSE = 1000;
const truth = readJson(fixture("crystals/mos2_truth.json"));
const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
const probe = { aberrations: { ...truth.aberrations, C12: 0 }, rotationDeg: truth.rotation, transposed: false };

const counted = once(async () => {
  const { data, shape } = await read(await open(fixture("crystals/mos2.h5")));
  const share = (DOSE * shape[0] * shape[1]) / data.reduce((total, count) => total + count, 0);
  const random = new Random(1);
  const electrons = Float32Array.from(data, (count) => poisson(random, share * count));
  return { electrons, shape, result: await ptycho(wrap({ data: electrons, shape }, calibration), probe) };
});

function blurredAlong(values, length, stride) {
  const taps = gaussianTaps(0.9);
  const reach = taps.length >> 1;
  return values.map((_, at) => {
    const place = Math.floor(at / stride) % length;
    let total = 0;
    for (let by = Math.max(-reach, -place); by <= reach && place + by < length; by++)
      total += taps[by + reach] * values[at + by * stride];
    return total;
  });
}

test.each([
  ["a scintillator", (light, noise) => 18 * light + 100 + 4 * noise],
  ["a camera with a threshold", (light, noise) => (12 * light + 3 * noise < 8 ? 0 : 12 * light + 3 * noise)],
])("noise is filtered out behind %s", async (_, record) => {
  const { electrons, shape, result } = await counted();
  const random = new Random(2);
  const light = blurredAlong(blurredAlong(electrons, shape[3], 1), shape[2], shape[3]);
  const data = Uint16Array.from(light, (value) => Math.round(record(value, random.normal())));
  const found = await ptycho(wrap({ data, shape }, calibration), probe);
  expect(found.results.cutoffAngstrom / result.results.cutoffAngstrom).toBeWithin(0.85, 1.2);
  expect(scorePhase(phaseAtPositions(found), phaseAtPositions(result)).correlation).toBeGreaterThan(0.9);
});
