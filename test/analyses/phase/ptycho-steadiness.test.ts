// What changes during a scan is taken for the instrument's only if it is.
import { describe, expect, test } from "bun:test";
import { phaseAtPositions, scorePhase } from "../../../bench/analyses/ptycho-score.ts";
import { open, ptycho, read, wrap } from "../../../mod.ts";
import { frameWeights } from "../../../src/analyses/ptycho/measured/current.ts";
import { measureDetector } from "../../../src/analyses/ptycho/measured/detector.ts";
import { Stages } from "../../../src/core/control.ts";
import { mean } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { viewOf } from "../../../src/dataset/dataset.ts";
import { findBrightField } from "../../../src/instrument/bright-field/bright-field.ts";
import { poisson } from "../../support/nanobeam.ts";
import { fixture, once, readJson } from "../../support/tools.ts";

const fieldOf = (scan) => findBrightField(viewOf(scan), {}, new Stages({}));

describe("a sheet of MoS2", () => {
  const truth = readJson(fixture("crystals/mos2_truth.json"));
  const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
  const probe = { aberrations: { ...truth.aberrations, C12: 0 }, rotationDeg: truth.rotation, transposed: false };
  const sheet = once(async () => read(await open(fixture("crystals/mos2.h5"))));

  /** `record` is given a count, its frame's shares of the way through the scan and along its row, and a source of chance. */
  async function scanBy(record) {
    const { data, shape } = await sheet();
    const [pixels, random] = [shape[2] * shape[3], new Random(1)];
    const values = Float32Array.from(data, (count, at) => {
      const frame = Math.floor(at / pixels);
      return record(count, frame / (shape[0] * shape[1]), (frame % shape[1]) / shape[1], random);
    });
    return wrap({ data: values, shape }, calibration);
  }

  test("has the same phase across a step in the current", async () => {
    const phaseWith = async (after) => {
      const scan = await scanBy((count, time, _, random) => poisson(random, count * (time > 0.45 ? after : 1)));
      return phaseAtPositions(await ptycho(scan, { ...probe, iterations: 5 }));
    };
    const { correlation, scale } = scorePhase(await phaseWith(0.75), await phaseWith(1));
    expect(correlation).toBeGreaterThan(0.99);
    expect(scale).toBeWithin(0.97, 1.03);
  });

  test("is not doubted for a dark level that differs between pixels, halves or quadrants", async () => {
    const { data, shape } = await sheet();
    const [pixels, random] = [shape[2] * shape[3], new Random(2)];
    const electrons = data.map((count) => poisson(random, count / 16));
    const resultOver = (darkAt) => {
      const dark = Array.from({ length: pixels }, (_, pixel) => darkAt(pixel));
      const values = Float32Array.from(electrons, (count, at) => 580 * count + dark[at % pixels] + 4 * random.normal());
      return ptycho(wrap({ data: values, shape }, calibration), { ...probe, iterations: 4 });
    };
    const even = await resultOver(() => 45);
    for (const darkAt of [
      () => 45 + 10 * random.normal(),
      (pixel) => (pixel < shape[3] * (shape[2] >> 1) ? 350 : -110),
      (pixel) => [400, 800, 100, 600][2 * (pixel >= shape[3] * (shape[2] >> 1)) + (pixel % shape[3] >= shape[3] >> 1)],
    ]) {
      const found = await resultOver(darkAt);
      expect(found.results.confidence).toBe("high");
      expect(scorePhase(phaseAtPositions(found), phaseAtPositions(even)).correlation).toBeGreaterThan(0.98);
      expect(found.results.detector.unitsPerElectron.value / even.results.detector.unitsPerElectron.value).toBeWithin(
        0.8,
        1.2,
      );
    }
  });

  test("keeps a patch that only absorbs", async () => {
    const isInPatch = (time, along) => Math.hypot(time - 0.5, along - 0.5) < 0.4;
    const field = await fieldOf(
      await scanBy((count, time, along, random) => poisson(random, count * (isInPatch(time, along) ? 0.8 : 1))),
    );
    expect([field.correction.evenWeights !== undefined, frameWeights(field)]).toEqual([true, undefined]);
  });

  test("has a faint drift of the dark level measured to a hundredth of an electron", async () => {
    const driftAt = (time) => 580 * 0.6 * (time - 0.5);
    const scan = await scanBy((count, time, _, random) => 100 + 580 * count + driftAt(time) + 5 * random.normal());
    const { darkOffset } = await measureDetector(await fieldOf(scan), {});
    const { data, shape } = await read(scan);
    const [frames, pixels] = [shape[0] * shape[1], shape[2] * shape[3]];
    const offsets = Array.from({ length: frames }, (_, at) =>
      darkOffset(data.subarray(at * pixels, (at + 1) * pixels)),
    );
    expect(Math.abs(mean(offsets)) / 580).toBeLessThan(0.01);
  });
});

describe("a disk that wanders by 0.2 px over a small field", () => {
  const [steps, side, radiusPx] = [24, 40, 9];

  /** The middle of the field scatters this share out of the disk. */
  async function descanWith(scattered) {
    const data = Float32Array.from({ length: (steps * side) ** 2 }, (_, at) => {
      const frame = Math.floor(at / side ** 2);
      const [down, across] = [Math.floor(frame / steps), frame % steps].map((place) => (place + 0.5) / steps - 0.5);
      const offPx = Math.hypot((Math.floor(at / side) % side) - 19.5 + 0.14 * down, (at % side) - 19.5 + 0.14 * across);
      const share = Math.hypot(down, across) < 0.35 ? scattered : 0;
      return (
        50 * (1 - share) * (1 - Math.tanh(2 * (offPx - radiusPx))) + 100 * share * Math.PI * (radiusPx / side) ** 2
      );
    });
    const calibration = { voltageKv: 200, semiangleMrad: 24, stepAngstrom: 0.4 };
    return (await fieldOf(await wrap({ data, shape: [steps, steps, side, side] }, calibration))).geometry.descan;
  }

  test("is left to a particle that can have deflected it", async () => {
    expect(await descanWith(0.02)).toBeUndefined();
  });

  test("is descan where there is none", async () => {
    expect((await descanWith(0)).downScanPx[0]).toBeCloseTo(-0.14, 1);
  });
});
