// Writes an acquisition with a known answer, as an ARINA detector would.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { memoryBudget, type RunOptions, threadsOf } from "../../compute/choose.ts";
import { cpuDevice } from "../../compute/cpu/cpu.ts";
import { type Device, dtypeCode } from "../../compute/cpu/device.ts";
import { ndArray, rangeOf, sizeOf, type TypedArray } from "../../core/arrays.ts";
import { controlOf, pause } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { encodeNpy } from "../../core/npy.ts";
import { Random } from "../../core/random.ts";
import { formatBytes } from "../../core/text.ts";
import { arinaOutput } from "../../output/export/arina.ts";
import { type Output, writeOutput } from "../../output/export/output.ts";
import { crystalSpecimen } from "./crystals.ts";
import { descanAt, shiftPattern } from "./descan.ts";
import { bandLimitOf, patternMaker } from "./multislice.ts";
import { type Preset, type Simulation, simulationOf } from "./settings.ts";
import { randomSpecimen, type Specimen } from "./specimen.ts";

export interface SimulateOptions extends Partial<Omit<Simulation, "latticeAngstrom">>, Omit<RunOptions, "backend"> {
  /** Default: `small`. */
  readonly preset?: Preset;
  readonly overwrite?: boolean;
}

const STRIP_BYTES = 8 * 2 ** 20;

/** The specimen repeats, so one period's patterns serve the whole scan, each time with fresh noise. */
async function* noisyFrames(
  device: Device,
  truth: Simulation,
  specimen: Specimen,
  dead: readonly number[],
  options: SimulateOptions,
): AsyncGenerator<TypedArray> {
  const { scanShape, cellSteps, dtype, seed } = truth;
  const frames = area(scanShape);
  const pixels = area(truth.detectorShape);
  const [rows, cols] = scanShape.map((length) => Math.min(length, cellSteps));
  const bytes = 4 * rows * cols * pixels;
  if (bytes > memoryBudget(options))
    throw new StemkitError("limit", `one period's patterns take ${formatBytes(bytes)}`, {
      nextStep: "Lower --cell, or raise --memory",
    });
  using means = device.allocate(bytes);
  const patternAt = patternMaker(truth, specimen);
  const diffracting = controlOf(options, "diffract");
  for (let at = 0; at < rows * cols; at++) {
    means.write(patternAt(Math.floor(at / cols), at % cols), 4 * at * pixels);
    diffracting.advance?.(at / (rows * cols));
    await pause(diffracting);
  }

  const length = Math.ceil(STRIP_BYTES / (pixels * sizeOf(dtype)));
  const writing = controlOf(options, "write");
  using counts = device.allocate(length * pixels * sizeOf(dtype));
  using shifted = truth.descanPx ? device.allocate(4 * length * pixels) : undefined;
  for (let first = 0; first < frames; first += length) {
    const which = Uint32Array.from(
      { length: Math.min(length, frames - first) },
      (_, i) =>
        (Math.floor((first + i) / scanShape[1]) % cellSteps) * cols + (((first + i) % scanShape[1]) % cellSteps),
    );
    // Descan does not repeat with the specimen, so each frame gets a pattern of its own.
    for (let i = 0; shifted && i < which.length; i++) {
      const pattern = means.read("float32", pixels, which[i] * pixels);
      shifted.write(shiftPattern(pattern, truth.detectorShape, descanAt(truth, first + i)), 4 * i * pixels);
      which[i] = i;
    }
    const { native, handle } = device;
    await device.run(
      native.sk_poisson(
        handle,
        (shifted ?? means).handle,
        pixels,
        which,
        which.length,
        seed,
        first,
        dtypeCode(dtype),
        counts.handle,
      ),
      writing,
    );
    const strip = counts.read(dtype, which.length * pixels);
    for (const pixel of dead) for (let at = pixel; at < strip.length; at += pixels) strip[at] = rangeOf(dtype)[1];
    yield strip;
    writing.advance?.((first + which.length) / frames);
  }
}

function specimenOf(settings: Simulation, random: Random): Specimen {
  const { crystal, latticeAngstrom } = settings;
  if (!crystal || !latticeAngstrom) return randomSpecimen(settings.cellSteps * settings.stepAngstrom, random);
  return crystalSpecimen({ ...settings, crystal, latticeAngstrom, bandLimit: bandLimitOf(settings) });
}

/**
 * Writes `PREFIX_master.h5` with its shards and sidecar, `PREFIX_phase.npy` (the projected phase at each
 * position) and `PREFIX_truth.json`. The same options give the same counts at any number of threads.
 */
export async function simulate(
  prefix: string,
  options: SimulateOptions = {},
): Promise<{ path: string; truth: Simulation }> {
  const settings = simulationOf(options);
  // Before the specimen, whose transforms would otherwise round differently on first use.
  const device = await cpuDevice(threadsOf(options));
  const random = new Random(settings.seed);
  const natural = specimenOf(settings, random);
  const peakPhaseRad = options.peakPhaseRad ?? (settings.crystal ? natural : settings).peakPhaseRad;
  const specimen = natural.scaledTo(peakPhaseRad);
  const truth = { ...settings, peakPhaseRad };
  const { scanShape, detectorShape, dtype, stepAngstrom } = truth;
  const stem = prefix.replace(/(_master)?\.h5$/i, "");
  const path = `${stem}_master.h5`;
  const badPixels = [...random.sample(area(detectorShape), truth.deadPixels)];
  const origin = "simulated";
  const calibration = {
    voltageKv: { value: truth.voltageKv, origin },
    semiangleMrad: { value: truth.semiangleMrad, origin },
    stepAngstrom: { value: [stepAngstrom, stepAngstrom] as const, origin },
  };
  const strips = (): AsyncIterable<TypedArray> => noisyFrames(device, truth, specimen, badPixels, options);
  const frames = { scanShape, detectorShape, dtype, calibration, badPixels, origin: truth, strips };
  const arina = arinaOutput(path, frames, truth.framesPerShard, threadsOf(options));

  const phase = Float32Array.from({ length: area(scanShape) }, (_, at) =>
    specimen.phaseAt(Math.floor(at / scanShape[1]) * stepAngstrom, (at % scanShape[1]) * stepAngstrom),
  );
  const answers = {
    [`${basename(stem)}_phase.npy`]: encodeNpy(ndArray("float32", scanShape, phase)),
    [`${basename(stem)}_truth.json`]: `${JSON.stringify(truth)}\n`,
  };
  const output: Output = {
    ...arina,
    names: [...Object.keys(answers), ...arina.names],
    write(folder, control) {
      for (const [name, content] of Object.entries(answers)) writeFileSync(join(folder, name), content);
      return arina.write(folder, control);
    },
  };
  await writeOutput(
    path,
    output,
    { overwrite: options.overwrite ?? false, inputs: () => [] },
    { signal: options.signal },
  );
  return { path, truth };
}
