// From vacuum, a column that shifts the phase by over half a turn grows into a ring round a pit, and stays so. But even
// the first steps show where the columns are. Put there as peaks of about the right height, they go the right way.
import { realPart, toComplex } from "../../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../../core/geometry.ts";
import { clamp, mean } from "../../../core/maths.ts";
import type { Layout } from "../solve/layout.ts";
import type { Problem } from "../solve/problem.ts";

/** In radians. A lower column finds its own way. */
export const HEAVY_COLUMN = 2.5;
/** The sigma of the frequencies that are kept, in radii of the aperture. It fills a ring in. */
const BLUR = 0.6;

/** For each frequency of an image, its length in radii of the aperture. */
export function frequenciesOf([rows, cols]: Pair, { aperture, pixelAngstrom }: Layout): Float64Array {
  return new Float64Array(rows * cols).map((_, at) => {
    const down = frequencyIndex(Math.floor(at / cols), rows) / rows;
    const across = frequencyIndex(at % cols, cols) / cols;
    return Math.sqrt(down * down + across * across) / (aperture.radius * pixelAngstrom);
  });
}

/** How far a phase rises above its mean. */
export function peakOf(phase: Float32Array | Float64Array): number {
  let most = Number.NEGATIVE_INFINITY;
  for (const value of phase) most = Math.max(most, value);
  return most - mean(phase);
}

/** `lit` picks the values of an image that the probes have lit well. A negative height makes pits of the pits. */
export function asPeaks(
  phase: Float64Array,
  height: number,
  shape: Pair,
  { field, layout }: Problem,
  lit: (image: Float64Array) => Float64Array,
): Float64Array {
  const { fft2, ifft2 } = field.backend.fourier;
  const frequencies = frequenciesOf(shape, layout);
  const spectrum = fft2(toComplex(phase), shape).map(
    (part, at) => Math.sign(height) * part * Math.exp(-((frequencies[at >> 1] / BLUR) ** 2) / 2),
  );
  const blurred = realPart(ifft2(spectrum, shape));
  const seen = lit(blurred);
  const [level, peak] = [mean(seen), peakOf(seen)];
  return blurred.map((value) => height * clamp((value - level) / peak, 0, 1) ** 2 || 0);
}

/** The values of an image of the object where the probes were meant to be. */
export function atPositions({ nominal, objectShape }: Layout, image: Float64Array): Float64Array {
  return new Float64Array(nominal.length / 2).map(
    (_, i) => image[Math.round(nominal[2 * i]) * objectShape[1] + Math.round(nominal[2 * i + 1])],
  );
}

/** An object whose slices all have the same peaks, where the projection of this one has its highs. */
export function withColumnsRaised(problem: Problem, projected: Float64Array): Float32Array {
  const { layout, model, peak } = problem;
  const peaks = asPeaks(projected, peak, layout.objectShape, problem, (image) => atPositions(layout, image));
  const logObject = new Float32Array(2 * model.slices * peaks.length);
  for (let voxel = 0; 2 * voxel < logObject.length; voxel++)
    logObject[2 * voxel + 1] = peaks[voxel % peaks.length] / model.slices;
  return logObject;
}
