// What a clipped pixel most likely held.

/** A hyperbola with these is within 0.04 standard deviations of the mean of a normal tail, for cuts from -3 to 1. */
export const TAIL = { TAIL_SHIFT: 0.5, TAIL_WIDTH: 2.3, TAIL_DROP: 0.26 } as const;

/** The mean of a normal distribution's values above `cut`. */
export function meanAbove(mean: number, spread: number, cut: number): number {
  const past = cut - mean + TAIL.TAIL_SHIFT * spread;
  const rise = (past + Math.sqrt(past * past + TAIL.TAIL_WIDTH * spread * spread)) / 2 - TAIL.TAIL_DROP * spread;
  return mean + Math.max(0, rise);
}

/** A logistic curve of this steepness is within 0.01 of the normal distribution. */
export const STEEPNESS = 1.702;

function shareAbove(deviations: number): number {
  return 1 / (1 + Math.exp(STEEPNESS * deviations));
}

/** What clipping at `cut` takes off the mean of a normal distribution. */
export function lostAbove(mean: number, spread: number, cut: number): number {
  const deviations = (cut - mean) / spread;
  const density = Math.exp((-deviations * deviations) / 2) / Math.sqrt(2 * Math.PI);
  return spread * Math.max(0, density - deviations * shareAbove(deviations));
}

/** The spread of a normal distribution of which `share` is clipped, if its mean then lies `gap` under the cut. */
export function spreadOfClipped(share: number, gap: number): number {
  const deviations = Math.log(1 / share - 1) / STEEPNESS;
  return gap / (deviations + lostAbove(0, 1, deviations));
}
