// Divides a transfer function out of the bright field's spectra, as far as their noise allows.
import { OVERLAP_SUMS } from "../../compute/spectral.ts";
import { mean, median } from "../../core/maths.ts";
import type { BrightField } from "./field.ts";
import type { GridQPoints } from "./half-plane.ts";

/**
 * What the specimen's power is taken to be, but for its peaks. `level` is the same at every frequency. `rings` is
 * measured ring by ring, and so keeps the coarse shape of a faint particle and leaves out the noise of fine detail.
 */
export type Spectrum = "level" | "rings";

/** A frequency that is transferred less than this share of the best holds mostly the model's errors. */
const LEAST_TRANSFER: Readonly<Record<Spectrum, number>> = { level: 0.005, rings: 0.002 };
/** A frequency's own power counts once it is this many times the noise, so a crystal's few peaks keep their height. */
const PEAK_OVER_NOISE: Readonly<Record<Spectrum, number>> = { level: 4, rings: 8 };
/** Each ring is this many times as wide as the last, and the first holds this many of the scan's frequency steps. */
const RING_RATIO = 1.2;
const FIRST_RING = 3;

/** For each q point, the ring's mean of `explained` beyond the noise, over that of `transfers`. */
function ringSignals(
  { view, step }: BrightField,
  { q }: GridQPoints,
  explained: Float64Array,
  transfers: Float64Array,
  noises: Float64Array,
): Float64Array {
  const first = FIRST_RING / Math.min(view.scanShape[0] * step[0], view.scanShape[1] * step[1]);
  const ringOf = Uint8Array.from(explained, (_, qPoint) =>
    Math.max(0, Math.log((q[2 * qPoint] ** 2 + q[2 * qPoint + 1] ** 2) / first ** 2) / (2 * Math.log(RING_RATIO)) + 1),
  );
  const rings = Array.from({ length: 256 }, () => ({ excess: 0, transfer: 0, variance: 0 }));
  for (let qPoint = 0; qPoint < ringOf.length; qPoint++) {
    const ring = rings[ringOf[qPoint]];
    if (transfers[qPoint] === 0) continue;
    ring.excess += explained[qPoint] - noises[qPoint];
    ring.transfer += transfers[qPoint];
    ring.variance += noises[qPoint] ** 2;
  }
  // Less its standard error.
  const signals = rings.map(({ excess, transfer, variance }) => (excess - Math.sqrt(variance)) / transfer || 0);
  return Float64Array.from(ringOf, (ring) => Math.max(0, signals[ring]));
}

/**
 * `sums` are as an overlap's: for each q point, those over the pixels of `G conj(gamma)` and of `|gamma|^2`. `powers`
 * are those of `|G|^2`, for each stored frequency. The first two sums become the least-squares `x` of `G = level x gamma`.
 */
export function divideByTransfer(
  field: BrightField,
  qPoints: GridQPoints,
  sums: Float64Array,
  powers: Float64Array,
  spectrum: Spectrum,
): void {
  const count = qPoints.sources.length;
  const transfers = new Float64Array(count);
  const explained = new Float64Array(count);
  const unexplained = new Float64Array(count);
  let best = 0;
  for (let qPoint = 0, at = 0; qPoint < count; qPoint++, at += OVERLAP_SUMS) {
    const source = qPoints.sources[qPoint];
    transfers[qPoint] = sums[at + 2];
    explained[qPoint] = sums[at + 2] > 0 ? (sums[at] ** 2 + sums[at + 1] ** 2) / sums[at + 2] : 0;
    unexplained[qPoint] = powers[source < 0 ? ~source : source] - explained[qPoint];
    best = Math.max(best, transfers[qPoint]);
  }
  const noise = Math.max(0, median(unexplained)) / field.means.length;
  // On a finer grid each frequency shares its spectra with others, and a strong one among those is noise to it.
  const noises = spectrum === "rings" ? unexplained.map((power) => Math.max(0, power) / field.means.length) : undefined;
  const ofRings = noises && ringSignals(field, qPoints, explained, transfers, noises);
  const meanSignal = Math.max(0, mean(explained) - noise) / mean(transfers);
  const level = mean(field.means);
  const peakOverNoise = PEAK_OVER_NOISE[spectrum];
  const leastTransfer = LEAST_TRANSFER[spectrum] * best;
  for (let qPoint = 0, at = 0; qPoint < count; qPoint++, at += OVERLAP_SUMS) {
    const ownNoise = noises?.[qPoint] ?? noise;
    const ofPeak = (explained[qPoint] - peakOverNoise * ownNoise) / transfers[qPoint];
    const signal = Math.max(ofRings?.[qPoint] ?? meanSignal, ofPeak);
    const divisor = level * Math.hypot(transfers[qPoint] + ownNoise / signal, leastTransfer);
    for (const part of [at, at + 1]) sums[part] = signal > 0 ? sums[part] / divisor : 0;
  }
}
