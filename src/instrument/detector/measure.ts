// Measures the detector from a sample of frames. A clean counter is known from a glance at a few.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import type { View } from "../../dataset/view.ts";
import { countsElectrons } from "./counting.ts";
import { type FrameSample, sampleFrames } from "./frame-sample.ts";
import { isClipped, isThresholded, type Levels, levelsOf, stuckPixels } from "./levels.ts";
import { counterOf, type DetectorModel, isKnown, measured, UNCLIPPED } from "./model.ts";

const GLANCE_VALUES = 2 ** 16;
/** The second is taken only if the first leaves the units unknown. */
const SAMPLE_VALUES = [2 ** 20, 2 ** 22];

/** Masks the sample's stuck pixels too. */
function soundLevels(sample: FrameSample): Levels {
  const levels = levelsOf(sample);
  const stuck = sample.frames.length > 1 ? stuckPixels(sample, levels) : [];
  for (const pixel of stuck) sample.bad[pixel] = 1;
  return stuck.length > 0 ? levelsOf(sample) : levels;
}

function shareAtLeast({ frames, bad }: FrameSample, level: number): Float32Array {
  const counts = new Float32Array(bad.length);
  for (const frame of frames)
    for (let pixel = 0; pixel < frame.length; pixel++) if (frame[pixel] >= level && !bad[pixel]) counts[pixel]++;
  return counts.map((count) => count / frames.length);
}

async function modelOf(sample: FrameSample): Promise<DetectorModel> {
  const [{ soundSample }, { measureResponse }] = await Promise.all([import("./sound-sample.ts"), import("./response.ts")]);
  const levels = soundLevels(sample);
  const clipped = isClipped(sample, levels) ? shareAtLeast(sample, levels.greatest) : undefined;
  const limits = { ...UNCLIPPED, ...(clipped && { saturation: measured(levels.greatest), clipped }) };
  const sound = soundSample(sample);
  if (countsElectrons({ ...sample, frames: sound.frames }, levels)) return { ...counterOf(levels.step), ...limits };

  const thresholded = isThresholded(sample, levels);
  const censored = sound.zeros.map((zeros, pixel) => (thresholded ? zeros : 0) + (clipped?.[pixel] ?? 0));
  const response = measureResponse(sound, levels, censored, thresholded);
  // A flat disk without noise is a pile at the greatest value too.
  if (response.kind === "noiseless") return { ...response, ...UNCLIPPED };
  return { ...response, ...limits, ...(thresholded && { threshold: measured(levels.faintest) }) };
}

export async function measureDetector(view: View, backend: Backend, control: Control): Promise<DetectorModel> {
  const glance = await sampleFrames(view, backend, GLANCE_VALUES, control);
  const levels = soundLevels(glance);
  if (countsElectrons(glance, levels) && !isClipped(glance, levels)) return { ...counterOf(levels.step), ...UNCLIPPED };

  const [some, more] = SAMPLE_VALUES;
  const sample = await sampleFrames(view, backend, some, control);
  const model = await modelOf(sample);
  const isSettled = model.kind !== "integrating" || isKnown(model.unitsPerElectron);
  if (isSettled || sample.frames.length === area(view.scanShape)) return model;
  return modelOf(await sampleFrames(view, backend, more, control));
}
