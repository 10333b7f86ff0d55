// What a pass of ptychography asks of a GPU.
import { expect } from "bun:test";
import { openNullDevice } from "../../bench/harness/null-device.ts";
import { gradientOn } from "../../src/analyses/ptycho/gradient/gradient.ts";
import { NEVER_CLIPS, PLACEMENT } from "../../src/analyses/ptycho/gradient/model.ts";
import { Counts } from "../../src/analyses/ptycho/measured/counts.ts";
import { dealBatches } from "../../src/analyses/ptycho/solve/batches.ts";
import { filterOf } from "../../src/analyses/ptycho/step/filter.ts";
import { Stepper } from "../../src/analyses/ptycho/step/stepper.ts";
import { gpuBackend } from "../../src/compute/gpu/open.ts";
import { needing, once } from "../support/tools.ts";

const GIB = 2 ** 30;
const onLinux = needing(process.platform === "linux", "Linux");
const nullDevice = once(openNullDevice);

/** 256² frames with 6 modes and 20 slices. The counts depend on the shapes alone, so no frame is read. */
async function countsOfAPass(scanShape, freeBytes) {
  const { gpu, takeCounts } = await nullDevice();
  const backend = gpuBackend("cuda", { ...gpu, kind: "hardware", freeBytes }, 2 ** 40);
  const { arrays } = backend;
  const [side, slices, objectShape] = [256, 20, [640, 640]];
  const table = new Float64Array(side * side);
  const model = {
    ...{ side, slices, modes: 6, reach: 60, objectShape, propagator: new Float64Array(2 * side * side) },
    ...{ detectorShape: [side, side], subpixels: 1, origin: [128, 128], dtype: "uint16", gains: table, darks: table },
    ...{ saturation: NEVER_CLIPS, readFloor: 0, unsharedNoise: 1 },
  };
  const counts = new Counts(
    model,
    backend,
    dealBatches(scanShape, () => true, 1000, 1),
  );
  const aperture = { wavelengthAngstrom: 0.02, radius: 1.2, pixel: 0.02 };
  const filter = filterOf({ objectShape, pixelAngstrom: 0.2, aperture }, slices, 10);

  takeCounts();
  using stepper = new Stepper(arrays, model, counts.positions.length, {
    filter,
    support: table,
    backgroundRates: table,
  });
  using gradient = gradientOn(arrays, model, stepper.state);
  using frames = arrays.allocate(
    "u32",
    (Math.max(...counts.batches.flat().map(({ positions }) => positions.length)) * side * side) / 2,
  );
  for (const batch of counts.batches) {
    for (const { positions, first } of batch) {
      const placements = new Float64Array(PLACEMENT.length * positions.length).fill(1);
      await gradient.add({ counts: frames, placements, first }, true, {});
    }
    const penalties = { amplitudeGain: 1, amplitudePenalty: 0, depthPenalty: 0 };
    await stepper.stepObject({ length: 1, momentum: 0, damping: 1, ...penalties, isFirst: true }, {});
    await stepper.stepProbe({ length: 1, momentum: 0, scattered: 1 }, {});
    await stepper.stepBackground(1, {});
  }
  return takeCounts();
}

onLinux("with 80 GiB, a pass over 256² positions takes under 50,000 launches", async () => {
  const { launches, allocatedBytes } = await countsOfAPass([256, 256], 80 * GIB);
  expect(launches).toBeWithin(1000, 50_000);
  expect(allocatedBytes).toBeLessThan(40 * GIB);
});

onLinux("a small card keeps half of its memory for the counts", async () => {
  expect((await countsOfAPass([32, 32], 6 * GIB)).allocatedBytes).toBeWithin(2 * GIB, 3 * GIB);
});
