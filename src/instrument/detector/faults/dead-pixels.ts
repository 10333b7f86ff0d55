// Pixels that no mask lists, and that stay dark among lit neighbours.
import type { DetectorModel } from "../model.ts";

/** Each neighbour has had this many electrons in all, so that none here is no chance. */
const LEAST_ELECTRONS = 50;
/** Of the dimmest neighbour. The node of a speckle is not so sharp in a mean over a scan. */
const MOST_RESPONSE = 0.05;
/** Of the pedestal: how much the dark level may differ from one pixel to the next. */
const DARK_ROUGHNESS = 0.05;

/** `signal` is the mean of so many `frames`, less the dark level. */
export function findDeadPixels(
  signal: Float64Array,
  cols: number,
  bad: Uint8Array,
  frames: number,
  detector: DetectorModel,
): number[] {
  const { kind, dark, noiseUnits, pedestal, readNoise } = detector;
  if (kind === "noiseless" || kind === "unknown") return [];
  const least =
    (LEAST_ELECTRONS * noiseUnits) / frames +
    readNoise.value * (1 + 6 / Math.sqrt(frames)) +
    DARK_ROUGHNESS * Math.abs(pedestal.value);
  const dead: number[] = [];
  // A counter's dead pixel is exactly 0, which is quicker to look for.
  const next = (from: number): number => (kind === "counting" ? signal.indexOf(0, from) : from);
  for (let pixel = next(0); pixel >= 0 && pixel < signal.length; pixel = next(pixel + 1)) {
    const own = signal[pixel];
    // A pixel may read 0 even where the others have a pedestal.
    const isOff =
      dark !== undefined &&
      Math.abs(own + dark[pixel]) < DARK_ROUGHNESS * Math.abs(dark[pixel]) &&
      pedestal.value > least;
    if (!isOff && !(own < MOST_RESPONSE * signal[pixel + 1])) continue;
    const dimmest = Math.min(signal[pixel - 1], signal[pixel + 1], signal[pixel - cols], signal[pixel + cols]);
    if (!bad[pixel] && (isOff || (dimmest > least && own < MOST_RESPONSE * dimmest))) dead.push(pixel);
  }
  return dead;
}
