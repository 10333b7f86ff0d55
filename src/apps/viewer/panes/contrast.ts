// From a raster and its look to colours. The arithmetic is that of reports and figures.
import { rgbaOfColours } from "../../../core/display/colours.ts";
import { type Limits, percentileLimits, toRgba, withNanColour } from "../../../core/display/scale.ts";
import { indicesOf } from "../../../core/display/stretch.ts";
import { lengthsOf, wheelColours } from "../../../core/display/wheel.ts";
import { Answer } from "../server/answer.ts";
import { fetchArray } from "../server/client.ts";
import type { Look } from "../state.ts";
import type { Raster } from "./picture.ts";

export interface Colours {
  readonly palette: ArrayLike<number>;
  readonly nanColour: ArrayLike<number>;
}

export interface Contrast {
  /** Of a vector field, the lengths. */
  readonly values: Float32Array;
  readonly log: boolean;
  readonly limits: Limits;
  /** Those that hold when none are set. */
  readonly automatic: Limits;
}

/** However small the image, this many pixels at each end have no say in its limits. */
const OUTLIERS = 3;
/** A pixel this many times brighter than most of its neighbours is no feature that a microscope resolves. */
const LONE_RATIO = 10;
/** Limits that were set hold for other pictures whose range shares this much with that picture's. */
const LEAST_SHARED_RANGE = 1 / 3;

const GRAY: Colours = {
  palette: Uint8Array.from({ length: 3 * 256 }, (_, at) => Math.floor(at / 3)),
  nanColour: [176, 84, 150],
};

const colormaps = new Map<string, Answer<Colours>>();

/** Gray until the server has sent it. */
export function coloursOf(name: string): Colours {
  const answer = colormaps.get(name) ?? new Answer<Colours>();
  colormaps.set(name, answer);
  async function fetch(signal: AbortSignal): Promise<Colours> {
    const { values, provenance } = await fetchArray(`colormaps/${encodeURIComponent(name)}`, signal);
    return { palette: new Uint8Array(values), nanColour: provenance.nanColour as number[] };
  }
  return name === "gray" ? GRAY : (answer.want({ subject: name, request: name, fetch }).current ?? GRAY);
}

/** The median of a pixel's neighbourhood of 3 × 3, or of what the image has of that. */
function medianAround(values: Float32Array, cols: number, at: number): number {
  const near = [at - cols, at, at + cols].flatMap((middle) =>
    [-1, 0, 1].filter((by) => (at % cols) + by >= 0 && (at % cols) + by < cols).map((by) => values[middle + by]),
  );
  const sorted = near.filter(Number.isFinite).sort((a, b) => a - b);
  return sorted[(sorted.length - 1) >> 1];
}

/** Any number of hot pixels may lie beyond a percentile. If only lone pixels come near `high`, the brightest patch sets it. */
function withoutLonePixels(values: Float32Array, cols: number, [low, high]: Limits): Limits {
  const enough = low + (high - low) / LONE_RATIO;
  const isBorneOut = (value: number, at: number): boolean =>
    value >= enough && medianAround(values, cols, at) >= enough;
  if (values.some(isBorneOut)) return [low, high];
  let brightest = low;
  for (let at = 0; at < values.length; at++)
    if (values[at] > brightest) brightest = Math.max(brightest, Math.min(values[at], medianAround(values, cols, at)));
  return [low, brightest > low ? brightest : high];
}

function automaticLimits(values: Float32Array, cols: number, log: boolean, isCentred: boolean): Limits {
  const tailPercent = Math.min(10, Math.max(log ? 0.1 : 0.2, (100 * OUTLIERS) / Math.max(1, values.length - 1)));
  const tails = percentileLimits(values, tailPercent, 100 - tailPercent);
  // In a frame of a few electrons the outliers are all there is.
  const [low, high] = tails[0] < tails[1] ? withoutLonePixels(values, cols, tails) : percentileLimits(values, 0, 100);
  const reach = Math.max(-low, high);
  return isCentred ? [-reach, reach] : [low, high];
}

function areAlike([low, high]: Limits, [least, most]: Limits): boolean {
  const shared = Math.min(high, most) - Math.max(low, least);
  return shared >= LEAST_SHARED_RANGE * (Math.max(high, most) - Math.min(low, least));
}

export function contrastOf({ array, across, palette, ...own }: Raster, look: Look): Contrast {
  const stored = new Float32Array(array.values);
  const values = across ? lengthsOf(stored, new Float32Array(across.values)) : stored;
  const log = !across && (look.log ?? own.log ?? false);
  const [low, high] = own.limits ?? automaticLimits(values, array.shape[1], log, palette === "diverging");
  const automatic: Limits = [across ? 0 : low, high];
  const [least, most] = look.limits && areAlike(automatic, look.setFor ?? automatic) ? look.limits : automatic;
  return { values, log, limits: [across ? 0 : least, most], automatic };
}

export function paint(canvas: HTMLCanvasElement, raster: Raster, contrast: Contrast, colours: Colours): void {
  const { array, across } = raster;
  const { values, limits, log } = contrast;
  const [rows, cols] = array.shape;
  const rgba = raster.colours
    ? rgbaOfColours(values)
    : across
      ? wheelColours(new Float32Array(array.values), new Float32Array(across.values), values, limits[1])
      : withNanColour(toRgba(indicesOf(values, limits, log), colours.palette), values, colours.nanColour);
  if (canvas.width !== cols || canvas.height !== rows) Object.assign(canvas, { width: cols, height: rows });
  const pixels = new ImageData(new Uint8ClampedArray(rgba.buffer as ArrayBuffer), cols, rows);
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
}
