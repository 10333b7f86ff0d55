// Faults that show only in how the noise of a pixel goes with its neighbours', on the detector and in time.
import { describe, expect, test } from "bun:test";
import { screen } from "../../mod.ts";
import { dot } from "../../src/core/maths.ts";
import { Random } from "../../src/core/random.ts";
import { counted, intensities, recorded, SIDE, scanOf } from "../support/detectors.ts";
import { once } from "../support/tools.ts";

const DOSE = 8000;
const PIXELS = SIDE * SIDE;
/** As through a monolayer, so that the dark field shows next to nothing of the detector. */
const means = once(() => intensities(DOSE).map((mean) => mean - (0.0499 * DOSE) / PIXELS));
const electrons = once(() => counted(means()));
const screened = (data) => screen(scanOf(data), { rotationDeg: 0, transposed: false });
const clean = once(() => screened(electrons()));
const camera = { units: 20, blur: 0.7, spread: 0.3, pedestal: 5, read: 0.2 };

/** Of DPC along the rows, against the clean electrons'. */
async function scaleOf({ arrays }) {
  const { data } = (await clean()).arrays.dpc_col;
  return dot(data, arrays.dpc_col.data) / dot(data, data);
}

function thinned(random, count, chance) {
  let kept = 0;
  for (let electron = 0; electron < count; electron++) kept += Number(random.uniform() < chance);
  return kept;
}

describe("an afterglow", () => {
  test.each([
    [0.3, 0.3],
    [0.15, 0],
  ])("of %d that decays by %d is measured and undone", async (share, decay) => {
    const left = Float64Array.from(electrons().subarray(0, PIXELS));
    const lagged = Float64Array.from(electrons(), (count, at) => {
      const seen = (1 - share) * count + share * left[at % PIXELS];
      left[at % PIXELS] = decay * left[at % PIXELS] + (1 - decay) * count;
      return seen;
    });
    const result = await screened(recorded(lagged, { ...camera, spread: 0 }));
    expect(result.results.detector.afterglow.share).toBeWithin(share - 0.04, share + 0.04);
    expect(await scaleOf(result)).toBeWithin(0.95, 1.05);
  });

  test("of a half, as from a running mean, is doubted", async () => {
    const averaged = Float64Array.from(electrons(), (count, at) => (count + (electrons()[at - PIXELS] ?? count)) / 2);
    const { results, warnings } = await screened(recorded(averaged, { ...camera, spread: 0 }));
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("too much to undo")]);
  });

  test("is not made of a specimen that changes only from row to row", async () => {
    const random = new Random(4);
    const layers = Float64Array.from({ length: 16 * PIXELS }, () => Math.exp(0.3 * random.normal()));
    const layered = means().map((mean, at) => mean * layers[Math.floor(at / PIXELS / 18) * PIXELS + (at % PIXELS)]);
    expect((await screened(recorded(counted(layered), camera))).results.detector.afterglow).toBeUndefined();
  });
});

describe("a counter", () => {
  test.each([0.2, 0.5])("that counts %d of its electrons twice gives the true dose, and no flicker", async (chance) => {
    const random = new Random(2);
    const counts = electrons().slice();
    for (const [at, count] of electrons().entries())
      for (let again = thinned(random, count, chance); again > 0; again--)
        counts[at + [1, -1, SIDE, -SIDE][random.below(4)]]++;
    const { kind, electronsPerFrame, missedShare, faults } = (await screened(counts)).results.detector;
    expect([kind, missedShare, faults.flicker]).toEqual(["counting", undefined, 0]);
    expect(electronsPerFrame.value / (0.95 * DOSE)).toBeWithin(0.88, 1.12);
  });

  /** Electrons arrive at random, and each that is counted blinds the pixel for a share of the frame's time. */
  function withDeadTime(deadTime) {
    const random = new Random(3);
    return Uint16Array.from(means(), (mean) => {
      let count = 0;
      const wait = () => -Math.log(1 - random.uniform()) / mean;
      for (let time = wait(); time < 1; time += deadTime + wait()) count++;
      return count;
    });
  }

  test("whose dead time loses an eighth has its DPC made good", async () => {
    const result = await screened(withDeadTime(0.0048));
    expect(result.results.detector.missedShare).toBeWithin(0.09, 0.15);
    expect(await scaleOf(result)).toBeWithin(0.95, 1.05);
  });

  test("whose dead time loses a third is doubted", async () => {
    const { results, warnings } = await screened(withDeadTime(0.017));
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("may still be too weak")]);
  });
});

test("offsets of each frame and each row spoil neither the units nor the exposure", async () => {
  const random = new Random(5);
  const values = recorded(electrons(), { units: 100, read: 0.15, rowNoise: 0.15 });
  const offsets = Float32Array.from({ length: values.length / PIXELS }, () => 20 * random.normal());
  const { detector } = (await screened(values.map((value, at) => value + offsets[Math.floor(at / PIXELS)]))).results;
  const { estimate, uncertainty } = detector.unitsPerElectron;
  expect(Math.abs(estimate - 100)).toBeLessThan(2 * uncertainty);
  expect(uncertainty).toBeLessThan(30);
  expect([detector.blurPx.value, detector.faults.flicker]).toEqual([0, 0]);
});

test("faint read noise is measured under a fixed dark pattern", async () => {
  const empad = { units: 580, blur: 0.35, pedestal: 0.1, read: 0.01, darkPattern: 0.02 };
  expect((await screened(recorded(electrons(), empad))).results.detector.readNoise.value).toBeWithin(4.6, 7);
});

test("a threshold that is much of the disk's level is doubted", async () => {
  const faint = recorded(counted(means().map((mean) => mean / 12)), {
    ...camera,
    type: Uint8Array,
    pedestal: 0.4,
    read: 0.15,
  });
  const { results, warnings } = await screened(faint.map((value) => (value < 16 ? 0 : value)));
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("sets values under 16 to 0")]);
});
