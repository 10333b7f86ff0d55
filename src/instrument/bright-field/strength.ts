// Whether a specimen is too strong for a direct method. Those take the disk's contrast to be in proportion to the
// phase, which cannot hold once the contrast is a good part of the disk's own brightness, at any defocus.
import type { TypedArray } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { mean, sum } from "../../core/maths.ts";
import { leastReading } from "../../dataset/reading.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { BrightField } from "./field.ts";

const FRAMES = 24;
/** Of the disk's radius. Nearer to the rim, descan would pass for contrast. */
const INNER = 0.8;
/** Pixels this far apart share most of a crystal's fringes, and hardly any noise. */
const APART_PX = 2;
/** Root mean square. Simulated crystals pass it at 3 to 5 nm, where their direct phase no longer has the columns' shapes. */
const MOST_CONTRAST = 0.32;
/** At low dose, noise alone can give such a contrast. It must be this many of its standard errors. */
const LEAST_ERRORS = 3.5;

/** The first of each pair of pixels that lie well within the disk. */
function pairsOf({ pixels, frequencies, aperture, signalPattern }: BrightField): number[] {
  const isInner = new Uint8Array(signalPattern.length);
  const firsts: number[] = [];
  for (let i = 0; i < pixels.length; i++) {
    const squared = frequencies[2 * i] ** 2 + frequencies[2 * i + 1] ** 2;
    if (!(signalPattern[pixels[i]] > 0 && squared < (INNER * aperture.radius) ** 2)) continue;
    isInner[pixels[i]] = 1;
    if (isInner[pixels[i] - APART_PX]) firsts.push(pixels[i] - APART_PX);
  }
  return firsts;
}

/** Between the two pixels of a pair, each as a share of its mean. */
function covarianceIn(
  frame: TypedArray,
  firsts: readonly number[],
  means: Float64Array,
  dark?: ArrayLike<number>,
): number {
  let [owns, nexts, products] = [0, 0, 0];
  for (let i = 0; i < firsts.length; i++) {
    const first = firsts[i];
    const second = first + APART_PX;
    const own = (Number(frame[first]) - (dark?.[first] ?? 0)) / means[first] || 0;
    const next = (Number(frame[second]) - (dark?.[second] ?? 0)) / means[second] || 0;
    owns += own;
    nexts += next;
    products += own * next;
  }
  return products / firsts.length - (owns * nexts) / firsts.length ** 2;
}

/** One doubt, or none. */
export async function strengthDoubts(field: BrightField, control: Control): Promise<string[]> {
  const { view, backend, signalPattern, detector } = field;
  const firsts = pairsOf(field);
  const total = area(view.scanShape);
  if (total < FRAMES || firsts.length === 0) return [];
  const positions = Int32Array.from({ length: FRAMES }, (_, i) =>
    Math.floor(((i + ((0.618034 * i) % 1)) * total) / FRAMES),
  );
  // The budget may be spent on the spectra by now.
  const frames = await readPositions(view, { ...backend, reading: leastReading(view) }, positions, control);
  const covariances = Array.from(positions, (_, frame) =>
    covarianceIn(frames.subarray(frame * signalPattern.length), firsts, signalPattern, detector.dark),
  );
  const variance = mean(covariances);
  const error = Math.sqrt(sum(covariances.map((each) => (each - variance) ** 2))) / FRAMES;
  if (!(variance > Math.max(MOST_CONTRAST ** 2, LEAST_ERRORS * error))) return [];
  return [
    `The specimen is too thick or heavy for this method: the disk varies by ${Math.round(100 * Math.sqrt(variance))}% of its brightness, so columns can come out as rings or pits, and the phase is too weak. Use ptycho, which finds the thickness.`,
  ];
}
