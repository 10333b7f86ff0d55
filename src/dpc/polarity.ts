// Which of two opposite phase images is the true one. The specimen's phase is positive where it
// scatters: such an image follows the dark field, and has bright peaks on a flat ground.
import type { Pair } from "../base/geometry.ts";
import { correlation, skewness } from "../base/maths.ts";

export interface Polarity {
  /** `low` where the two kinds of evidence are weak or disagree. */
  readonly confidence: "high" | "low";
  /** Both are for the sign that was chosen, and positive where they support it. */
  readonly darkFieldCorrelation: number;
  readonly skewness: number;
}

/** Each value less the mean of the square about it. Slow drifts would otherwise outweigh the specimen. */
function withoutBackground(image: ArrayLike<number>, [rows, cols]: Pair, reach: number): Float64Array {
  const stride = cols + 1;
  const sums = new Float64Array((rows + 1) * stride);
  for (let row = 0; row < rows; row++) {
    let running = 0;
    for (let col = 0; col < cols; col++) {
      running += image[row * cols + col] - image[0];
      sums[(row + 1) * stride + col + 1] = sums[row * stride + col + 1] + running;
    }
  }
  const detail = new Float64Array(rows * cols);
  for (let row = 0; row < rows; row++) {
    const top = Math.max(0, row - reach);
    const bottom = Math.min(rows, row + reach + 1);
    for (let col = 0; col < cols; col++) {
      const left = Math.max(0, col - reach);
      const right = Math.min(cols, col + reach + 1);
      const box =
        sums[bottom * stride + right] -
        sums[top * stride + right] -
        sums[bottom * stride + left] +
        sums[top * stride + left];
      detail[row * cols + col] = image[row * cols + col] - image[0] - box / ((bottom - top) * (right - left));
    }
  }
  return detail;
}

/** `flip` says that the negated image is the true one. */
export function judgePolarity(
  phase: ArrayLike<number>,
  darkField: ArrayLike<number>,
  shape: Pair,
): Polarity & { flip: boolean } {
  const reach = Math.max(4, Math.min(12, Math.round(Math.max(...shape) / 6)));
  const detail = withoutBackground(phase, shape, reach);
  const follows = correlation(detail, withoutBackground(darkField, shape, reach)) || 0;
  const peaks = skewness(detail) || 0;
  // Each in units of what chance gives. Neighbouring pixels are not independent: about 25 count as one.
  const samples = Math.max(1, phase.length / 25);
  const [byDarkField, byPeaks] = [follows * Math.sqrt(4 * samples), peaks * Math.sqrt(samples / 6)];
  const sign = byDarkField + byPeaks < 0 ? -1 : 1;
  const sure = sign * (byDarkField + byPeaks) > 3 && Math.min(sign * byDarkField, sign * byPeaks) > -1;
  return {
    flip: sign < 0,
    confidence: sure ? "high" : "low",
    darkFieldCorrelation: sign * follows,
    skewness: sign * peaks,
  };
}
