// X-rays and cosmic rays: bright, in one frame only, and sharper than anything that the beam can make.

import type { Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { blurWeights, type DetectorModel, type Spike } from "../model.ts";

/** Electrons, and multiples of the read noise. */
const LEAST_ELECTRONS = 12;
const LEAST_READ_NOISES = 6;
/** Over the pixel's own mean and over its surroundings. Full speckle reaches this once in three million pixels. */
const CONTRAST = 15;
/** With this blur, even a point lights the next pixels. An X-ray that hits the sensor itself does not. */
const LIGHTING_BLUR_PX = 0.6;

function square([rows, cols]: Pair, pixel: number, reach: number): { pixel: number; apart: number }[] {
  const [row, col] = [Math.floor(pixel / cols), pixel % cols];
  const pixels = [];
  for (let r = Math.max(0, row - reach); r < rows && r <= row + reach; r++) {
    for (let c = Math.max(0, col - reach); c < cols && c <= col + reach; c++)
      pixels.push({ pixel: r * cols + c, apart: Math.max(Math.abs(r - row), Math.abs(c - col)) });
  }
  return pixels;
}

/** The first pixel from `from` on that stands out of the usual pattern, or else the frame's length. */
const findBright = twinned(
  "findBright",
  (frame: Float64Array, usual: Float64Array, from: number, least: number, contrast: number): number => {
    let at = from;
    while (at < frame.length && !(frame[at] - least > 0 && frame[at] - least > contrast * usual[at])) at++;
    return at;
  },
);

/** Takes the spikes out of `frame`, and lists them. The frame and the `usual` pattern are both less the dark level. */
export function removeSpikes(
  frame: Float64Array,
  usual: Float64Array,
  shape: Pair,
  { kind, blurPx, glow, unitsPerElectron, readNoise }: DetectorModel,
  beamRadiusPx: number,
): Omit<Spike, "position">[] {
  const blurReach = 1 + Math.ceil(2 * blurPx.value);
  // Any spot of the beam's still lights the ring of pixels this far from its peak.
  const litReach = Math.max(Math.ceil(beamRadiusPx - 1.5), Number(blurPx.value > LIGHTING_BLUR_PX));
  const reach = Math.min(litReach, beamRadiusPx > 3 ? Math.max(2, blurReach) : blurReach);
  if (kind === "noiseless" || kind === "unknown" || !(reach > 0)) return [];
  const peak = Math.max(...blurWeights(blurPx.value)) ** 2 * (1 - (glow?.share ?? 0));
  const least = LEAST_ELECTRONS * peak * unitsPerElectron.value + LEAST_READ_NOISES * readNoise.value;
  // A blur lowers a spike, and evens out speckle alike.
  const contrast = Math.max(3, CONTRAST * Math.sqrt(peak));
  const spikes = [];
  const brightFrom = (pixel: number): number => findBright(frame, usual, pixel, least, contrast);
  for (let at = brightFrom(0); at < frame.length; at = brightFrom(at + 1)) {
    const height = frame[at] - least;
    const around = square(shape, at, reach);
    if (around.some(({ pixel }) => frame[pixel] > frame[at])) continue;
    const ring = around.filter(({ apart }) => apart === reach).map(({ pixel }) => frame[pixel]);
    if (!(height > contrast * ring.sort((a, b) => a - b)[Math.floor(0.75 * ring.length)])) continue;
    for (const { pixel, apart } of around) {
      const excess = frame[pixel] - usual[pixel];
      const isHit = blurPx.value > 0 || (apart < reach && excess > least / 2);
      if (!isHit || !Number.isFinite(excess)) continue;
      spikes.push({ pixel, excess, isPeak: apart === 0 });
      frame[pixel] = usual[pixel];
    }
  }
  return spikes;
}
