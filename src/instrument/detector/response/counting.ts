// Recognises a clean counter from a glance: in the dim pixels, successive frames differ just as Poisson counts do.
import type { FrameSample } from "../frame-sample.ts";
import type { Levels } from "./levels.ts";

/** In two frames together. The specimen changes so few counts far less than chance does. */
const DIM_COUNTS = 6;
/** Read noise that is cut off at zero leaves some dim pixels too, but few. */
const LEAST_DIM_SHARE = 0.1;
/** What a spike or a Bragg spot may add to the scatter, which is 1 on average. */
const MOST_SCATTER = 9;
const SCATTER_TOLERANCE = 0.25;
/** An electron that counts in two pixels once in ten times gives about this. */
const MOST_CORRELATION = 0.05;

/** About `mostPixels` of each frame are looked at, in whole rows. */
export function countsElectrons(
  sample: Pick<FrameSample, "frames" | "bad" | "shape">,
  { least, greatest, step }: Levels,
  mostPixels = Number.POSITIVE_INFINITY,
): boolean {
  if (step === 0 || least < 0) return false;
  const {
    bad,
    shape: [, cols],
  } = sample;
  // A lone frame is compared with itself two rows on.
  const frames = sample.frames.length > 1 ? sample.frames : [sample.frames[0], sample.frames[0].subarray(2 * cols)];
  const most = Math.min(DIM_COUNTS + 0.5, greatest / step + 0.5);
  const skipped = cols * Math.floor(bad.length / mostPixels);
  let seen = 0;
  let dim = 0;
  let lit = 0;
  let several = 0;
  let scatter = 0;
  let shared = 0;
  let sharedSquares = 0;
  for (let at = 1; at < frames.length; at += 2) {
    const [before, after] = [frames[at - 1], frames[at]];
    let last = 0;
    let lastButOne = 0;
    for (let pixel = 0; pixel < after.length; pixel += (pixel + 1) % cols ? 1 : 1 + skipped) {
      seen++;
      const counts = (before[pixel] + after[pixel]) / step;
      let change = 0;
      if (counts < most && !bad[pixel]) {
        dim++;
        if (counts > 0) {
          change = (after[pixel] - before[pixel]) / step / Math.sqrt(counts);
          lit++;
          // The specimen changes the pixel after next about as it does the next.
          const product = change * (last - lastButOne);
          shared += product;
          sharedSquares += product * product;
        }
        if (counts > 1.5) {
          several++;
          scatter += Math.min(MOST_SCATTER, change * change) - 1;
        }
      }
      lastButOne = last;
      last = change;
    }
  }
  return (
    dim > LEAST_DIM_SHARE * seen &&
    lit > 0 &&
    Math.abs(scatter) <= SCATTER_TOLERANCE * several + 3 * Math.sqrt(2 * several) &&
    shared <= Math.max(MOST_CORRELATION * lit, 3.5 * Math.sqrt(sharedSquares))
  );
}
