// Whole electrons from a frame of signal. Rounding alone would lose each electron that is spread over several pixels.
//
// So what rounding leaves over is summed in a Gaussian window about each pixel. Where that is over half an electron,
// one more or one fewer there brings the counts closer to the signal, as seen through the window.
import { area, type Pair } from "../../core/geometry.ts";

/** Twice as wide as the blur, a window holds 80% of an electron. Wider, it would take in more read noise. */
const WINDOW_IN_BLURS = 2;
const REACH_IN_WIDTHS = 3;
/** Each change lessens the misfit, so the sweeps end by themselves: nearly always after two or three. */
const MOST_SWEEPS = 16;

function windowOf(blurPx: number): Float64Array {
  const widthPx = WINDOW_IN_BLURS * blurPx;
  const reach = Math.floor(REACH_IN_WIDTHS * widthPx);
  return Float64Array.from({ length: reach + 1 }, (_, step) =>
    step === 0 ? 1 : Math.exp(-0.5 * (step / widthPx) ** 2),
  );
}

/** How many times one pixel's read noise a window has. */
export function windowNoise(blurPx: number): number {
  return 2 * windowOf(blurPx).reduce((sum, weight) => sum + weight * weight, 0) - 1;
}

/** Counts frames that are in units of one electron. */
export function electronCounter(
  [rows, cols]: Pair,
  blurPx: number,
): (signal: Float64Array, counts: Uint32Array) => void {
  const weights = windowOf(blurPx);
  const reach = weights.length - 1;
  const leftOver = new Float64Array(area([rows, cols]));
  const alongRows = new Float64Array(leftOver.length);
  const inWindow = new Float64Array(leftOver.length);

  function sumWindows(): void {
    alongRows.fill(0);
    inWindow.fill(0);
    for (let step = -reach; step <= reach; step++) {
      const weight = weights[Math.abs(step)];
      for (let first = 0; first < leftOver.length; first += cols) {
        const end = first + Math.min(cols, cols - step);
        for (let at = first + Math.max(0, -step); at < end; at++) alongRows[at] += weight * leftOver[at + step];
      }
    }
    for (let step = -reach; step <= reach; step++) {
      const weight = weights[Math.abs(step)];
      const end = Math.min(rows, rows - step) * cols;
      for (let at = Math.max(0, -step) * cols; at < end; at++) inWindow[at] += weight * alongRows[at + step * cols];
    }
  }

  function takeFromWindows(pixel: number, electrons: number): void {
    const row = Math.floor(pixel / cols);
    const col = pixel % cols;
    for (let r = Math.max(0, row - reach); r <= Math.min(rows - 1, row + reach); r++)
      for (let c = Math.max(0, col - reach); c <= Math.min(cols - 1, col + reach); c++)
        inWindow[r * cols + c] -= electrons * weights[Math.abs(r - row)] * weights[Math.abs(c - col)];
  }

  return (signal, counts) => {
    for (let pixel = 0; pixel < leftOver.length; pixel++) {
      const value = Number.isFinite(signal[pixel]) ? signal[pixel] : 0;
      counts[pixel] = Math.max(0, Math.round(value));
      leftOver[pixel] = value - counts[pixel];
    }
    sumWindows();
    const changeAt = (pixel: number): number =>
      inWindow[pixel] > 0.5 ? 1 : inWindow[pixel] < -0.5 && counts[pixel] > 0 ? -1 : 0;
    for (let sweep = 0; sweep < MOST_SWEEPS; sweep++) {
      const uneven: number[] = [];
      for (let pixel = 0; pixel < leftOver.length; pixel++) if (changeAt(pixel) !== 0) uneven.push(pixel);
      if (uneven.length === 0) return;
      for (const pixel of uneven.sort((a, b) => Math.abs(inWindow[b]) - Math.abs(inWindow[a]))) {
        const change = changeAt(pixel);
        counts[pixel] += change;
        if (change !== 0) takeFromWindows(pixel, change);
      }
    }
  };
}
