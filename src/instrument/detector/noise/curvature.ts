// A second difference down times one across. It leaves next to nothing of a specimen, nor of an offset of a row or a
// frame, so that what remains is noise.

/** The sum of its squared weights, by which it multiplies the variance of white noise. */
export const STENCIL_GAIN = 36;

/** Three points down by three across, each way weighted `1, middle, 1`. A `middle` of 4 squares the curvature's weights. */
export function stencil(values: ArrayLike<number>, at: number, down: number, across: number, middle = -2): number {
  const above = values[at - down - across] + middle * values[at - down] + values[at - down + across];
  const level = values[at - across] + middle * values[at] + values[at + across];
  const below = values[at + down - across] + middle * values[at + down] + values[at + down + across];
  return above + middle * level + below;
}
