// SSB keeps its spectra and tables on a GPU: what each call then sends and launches, and that the answer stays.
import { expect } from "bun:test";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openNullDevice } from "../../bench/harness/null-device.ts";
import { open } from "../../mod.ts";
import { Reconstructor } from "../../src/analyses/ssb/reconstructor.ts";
import { sessionOf } from "../../src/analyses/ssb/ssb.ts";
import { PROCESS_BYTES } from "../../src/compute/choose.ts";
import { PROBE_FLOATS } from "../../src/compute/cpu/probe.ts";
import { gpuBackend } from "../../src/compute/gpu/open.ts";
import { Stages } from "../../src/core/control.ts";
import { npyHeader } from "../../src/core/npy.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { findBrightField } from "../../src/instrument/bright-field/bright-field.ts";
import { gridQPoints } from "../../src/instrument/bright-field/half-plane.ts";
import { Agreement } from "../../src/instrument/probe/agreement.ts";
import { FitBand } from "../../src/instrument/probe/band.ts";
import { probeOf } from "../../src/instrument/probe/setting.ts";
import { acquisition } from "../support/acquisitions.ts";
import { BACKENDS } from "../support/backends.ts";
import { largestDifference, needing, once, scratch } from "../support/tools.ts";

const onLinux = needing(process.platform === "linux", "Linux");
const PROBE_BYTES = 4 * PROBE_FLOATS;
const USE = { reuse: true, fit: false, loss: false, upsample: 1 };
const settingAt = (C10) => ({ values: { C10, rotation: 25 }, transposed: false });
const nullDevice = once(openNullDevice);

async function fieldOf(options, selection = {}) {
  const { dataset } = await acquisition(options);
  return findBrightField(viewOf(dataset.select(selection)), { backend: "cpu" }, new Stages({}));
}
const SMALL = { scanShape: [37, 30], radiusPx: 5.3, detectorShape: [21, 24], aberrations: { C10: -3 } };

async function onNullDevice(field) {
  const memoryBytes = 2 ** 36;
  return { ...field, memoryBytes, backend: gpuBackend("cuda", (await nullDevice()).gpu, memoryBytes) };
}

async function countsOf(work) {
  const { takeCounts } = await nullDevice();
  takeCounts();
  await work();
  return takeCounts();
}

onLinux("a prepared scan of 512² × 192² takes at most 10 launches, and sends only the probe", async () => {
  // The counts depend on the shapes alone, so the frames are a hole in a file, and are not read.
  const path = join(scratch(), "hole.npy");
  const header = npyHeader("uint8", [512, 512, 192, 192]);
  writeFileSync(path, header);
  truncateSync(path, header.length + 512 ** 2 * 192 ** 2);
  const view = viewOf(await open(path));
  const field = await onNullDevice(
    await fieldOf({ scanShape: [4, 4], detectorShape: [192, 192], radiusPx: 53.3, cellSteps: 4 }),
  );
  const reduce = (frames, ...rest) => field.backend.reduce({ ...frames, blocks: () => [] }, ...rest);
  // At the coarser step, every frequency of the scan is within the aperture's reach.
  for (const [step, leastGiB] of [
    [0.18, 5],
    [0.4, 8],
  ]) {
    using reconstructor = new Reconstructor(
      { ...field, view, step: [step, step], backend: { ...field.backend, reduce } },
      USE,
    );
    expect(8 * reconstructor.spectra.cachedPixels * reconstructor.spectra.frequencies.length).toBeGreaterThan(
      leastGiB * 2 ** 30,
    );
    await reconstructor.wave(settingAt(-3), 1, {});
    const counts = await countsOf(() => reconstructor.wave(settingAt(-4), 1, {}));
    expect(counts).toMatchObject({ uploadedBytes: PROBE_BYTES, allocations: 0, zeroedBytes: 0 });
    expect(counts.launches).toBeLessThanOrEqual(10);
    expect(counts.readBackBytes / (12 * 512 ** 2)).toBeCloseTo(1, 2);
  }
});

onLinux("a session's first call already sends only the probe, and so does a repeated loss", async () => {
  using session = await sessionOf(await onNullDevice(await fieldOf(SMALL)), {}, new Stages({}));
  const first = await countsOf(() => session.reconstruct({ aberrations: { C10: -3 }, rotationDeg: 10 }));
  expect(first).toMatchObject({ uploadedBytes: PROBE_BYTES, allocations: 0 });
  await session.reconstruct({ rotationDeg: 10, loss: true });
  const again = await countsOf(() => session.reconstruct({ rotationDeg: 20, loss: true }));
  expect(again.uploadedBytes).toBe(2 * PROBE_BYTES);
});

onLinux("a fit that goes to and fro between lists of frequencies sends only its probes", async () => {
  using reconstructor = new Reconstructor(await onNullDevice(await fieldOf(SMALL)), { ...USE, fit: true });
  using band = await FitBand.prepare(reconstructor.pixelImages, {});
  const agreement = new Agreement(band, undefined, {});
  const lists = [band.strongest(), band.strongest(64), band.peaks(8)];
  async function round() {
    for (const qPoints of lists) await agreement.gains([settingAt(-3), settingAt(-2)], qPoints);
  }
  await round();
  expect(await countsOf(round)).toMatchObject({ uploadedBytes: lists.length * 2 * PROBE_BYTES, allocations: 0 });
});

/** With the least budget that keeps several batches, but not all of them. */
function partlyCached(field) {
  for (let memoryBytes = PROCESS_BYTES; memoryBytes < 2 * PROCESS_BYTES; memoryBytes += 2 ** 14) {
    try {
      const reconstructor = new Reconstructor({ ...field, memoryBytes }, { ...USE, loss: true });
      const { cachedPixels } = reconstructor.spectra;
      if (cachedPixels > 2 * reconstructor.pixelImages.plan.batch && cachedPixels < field.pixels.length - 8)
        return reconstructor;
    } catch (error) {
      if (error.code !== "limit") throw error;
    }
  }
  throw new Error("no budget keeps a part of the spectra");
}

for (const { name, test, open } of BACKENDS.filter(({ device }) => !device)) {
  test(`${name}: batches that are kept as one, and others that are made again, give the CPU's wave`, async () => {
    const field = await fieldOf(SMALL);
    using expected = new Reconstructor(field, USE);
    // A bank then holds a few pixel images, and not whole batches.
    using actual = partlyCached({ ...field, backend: await open(2 ** 14) });
    for (const setting of [settingAt(-3), settingAt(2)]) {
      const wave = await actual.wave(setting, 1, {});
      const wanted = await expected.wave(setting, 1, {});
      expect(largestDifference(wave.phase, wanted.phase)).toBeLessThan(1e-5);
      expect(largestDifference(wave.complex, wanted.complex) / wanted.complex[0]).toBeLessThan(1e-5);
      expect(Math.max(...wanted.phase)).toBeGreaterThan(4e-3);
    }
    expect((await actual.loss(settingAt(-3), 1, {})) / (await expected.loss(settingAt(-3), 1, {}))).toBeCloseTo(1, 4);

    const qPoints = gridQPoints(
      { shape: field.view.scanShape, step: field.step },
      actual.spectra.frequencies,
      field.aperture.radius + (field.geometry.disk.radiusPx + 0.5) * field.aperture.pixel,
      1,
    );
    const sums = await actual.spectra.sum(
      ({ spectra, part }) =>
        spectra.overlap(
          { aperture: field.aperture, pixels: part(field.frequencies), qPoints },
          [probeOf(settingAt(2))],
          true,
          {},
        ),
      {},
    );
    const evaluated = qPoints.sources.reduce(
      (total, _, i) => total + sums[4 * i + 3] * (qPoints.cells[2 * i + 1] < 0 ? 1 : 2),
      0,
    );
    expect((await actual.wave(settingAt(2), 1, {})).termsEvaluated).toBe(evaluated);
  });

  test(`${name}: a grid that outgrows the largest buffer is finished on the host`, async () => {
    const field = await fieldOf(SMALL, { stepAngstrom: 0.7 });
    const backend = await open(2 ** 14);
    using expected = new Reconstructor(field, USE);
    using actual = new Reconstructor({ ...field, backend }, USE);
    const { phase } = await actual.wave(settingAt(-3), 2, {});
    expect(backend.arrays.holds("complex", phase.length)).toBe(false);
    expect(largestDifference(phase, (await expected.wave(settingAt(-3), 2, {})).phase)).toBeLessThan(1e-5);
  });
}
