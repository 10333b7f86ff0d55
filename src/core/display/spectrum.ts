import { type Fourier, PLAIN_FOURIER, toComplex } from "../fft.ts";
import type { Pair } from "../geometry.ts";
import type { PixelScale } from "./scale-bar.ts";

/** The pixels of an image's spectrum, and which of them is frequency 0. */
export function spectrumGeometry(
  [rows, cols]: Pair,
  { size, unit }: PixelScale,
): { scale: PixelScale; centre: { at: Pair } } {
  const inverse = (unit.startsWith("1/") ? unit.slice(2) : `1/${unit}`) as PixelScale["unit"];
  return {
    scale: { size: [1 / (rows * size[0]), 1 / (cols * size[1])], unit: inverse },
    centre: { at: [rows >> 1, cols >> 1] },
  };
}

/** The image less its mean, fading to 0 at its edges (Hann). Values that are not finite become 0. */
export function windowed(values: ArrayLike<number>, [rows, cols]: Pair): Float64Array {
  const faded = new Float64Array(values);
  let total = 0;
  let count = 0;
  for (let at = 0; at < faded.length; at++) {
    if (!Number.isFinite(faded[at])) continue;
    total += faded[at];
    count++;
  }
  const [down, across] = [rows, cols].map((length) =>
    Float64Array.from({ length }, (_, at) => Math.sin((Math.PI * (at + 0.5)) / length) ** 2),
  );
  for (let row = 0, at = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++, at++)
      faded[at] = Number.isFinite(faded[at]) ? (faded[at] - total / count) * down[row] * across[col] : 0;
  }
  return faded;
}

/** Of the windowed image, with frequency 0 in the middle. */
export function spectrumMagnitudes(
  values: ArrayLike<number>,
  [rows, cols]: Pair,
  { fft2 }: Fourier = PLAIN_FOURIER,
): Float32Array {
  const spectrum = fft2(toComplex(windowed(values, [rows, cols])), [rows, cols]);
  const magnitudes = new Float32Array(rows * cols);
  for (let row = 0, at = 0; row < rows; row++) {
    const start = ((row + (rows >> 1)) % rows) * cols;
    for (let col = 0, centred = cols >> 1; col < cols; col++, at += 2) {
      magnitudes[start + centred] = Math.sqrt(spectrum[at] * spectrum[at] + spectrum[at + 1] * spectrum[at + 1]);
      if (++centred === cols) centred = 0;
    }
  }
  return magnitudes;
}
