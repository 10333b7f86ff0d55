// Ice scatters many electrons inelastically, by small angles. That haze is the disk again, blurred, with no image in it.
// At a low dose no frame shows that it is steady. But the mean pattern shows its skirt, and a specimen that had put
// those electrons outside the disk coherently would have left more contrast inside it.
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { clamp, mean, sum } from "../../../core/maths.ts";
import { shareBelow } from "../../../instrument/beam/soft-disk.ts";
import type { PixelFacts } from "./response.ts";

/** From the rim. Nearer, the aperture's own edge reaches. */
const SKIRT_PX = { from: 1.25, to: 12 };
const WIDTHS_PX = Array.from({ length: 12 }, (_, step) => 1.2 ** (step + 1));
/** Of the disk's level. Less does no harm, and more is no skirt of a disk. */
const SHARE = { least: 0.04, most: 0.7 };
/** Coherent scattering gives the disk twice as much variance as it puts outside. This is four times less than that. */
const MOST_VARIANCE_OF_OUTSIDE = 0.5;

/** The haze's level in the middle of the disk, from a blurred edge on a floor. */
function levelOfHaze({ sharpMeans, distances, gains }: PixelFacts): { level: number; widthPx: number } {
  const skirt = [...distances.keys()].filter(
    (pixel) => gains[pixel] > 0 && distances[pixel] > SKIRT_PX.from && distances[pixel] < SKIRT_PX.to,
  );
  let best = { level: 0, widthPx: 0, explained: 0 };
  for (const widthPx of WIDTHS_PX) {
    const shape = skirt.map((pixel) => shareBelow(-distances[pixel] / widthPx));
    const fit = new LeastSquares(2);
    for (let i = 0; i < skirt.length; i++) fit.add([1, shape[i]], sharpMeans[skirt[i]]);
    const [floor = 0, level = 0] = fit.solve() ?? [];
    const explained = sum(skirt.map((pixel, i) => sharpMeans[pixel] * (floor + level * shape[i])));
    if (explained > best.explained) best = { level, widthPx, explained };
  }
  return best;
}

/** All of the mean pattern that a sharp disk leaves, in electrons. Undefined if the disk has no such skirt. */
export function findHaze(pixels: PixelFacts, diskVariance: number): Float64Array | undefined {
  const { sharpMeans, distances, gains } = pixels;
  const within = (from: number, to: number): Float64Array =>
    sharpMeans.filter((_, pixel) => gains[pixel] > 0 && distances[pixel] > from && distances[pixel] < to);
  const inDisk = within(Number.NEGATIVE_INFINITY, 0);
  const isCoherent = (outside: number): boolean => MOST_VARIANCE_OF_OUTSIDE * outside <= diskVariance * sum(inDisk);
  if (isCoherent(sum(within(0, SKIRT_PX.to)))) return undefined;

  const { level, widthPx } = levelOfHaze(pixels);
  const haze = distances.map((distance) => level * shareBelow(-distance / widthPx));
  const share = level / mean(inDisk);
  if (!(share > SHARE.least && share < SHARE.most) || isCoherent(sum(haze.filter((_, pixel) => distances[pixel] > 0))))
    return undefined;
  const sharp = mean(
    sharpMeans
      .map((electrons, pixel) => electrons - haze[pixel])
      .filter((_, pixel) => gains[pixel] > 0 && distances[pixel] < -SKIRT_PX.from),
  );
  return sharpMeans.map((electrons, pixel) => Math.max(0, electrons - sharp * clamp(0.5 - distances[pixel], 0, 1)));
}
