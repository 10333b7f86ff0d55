// Restores the fine detail that the edge misses. A wave of phase does not move the disk as a whole: it brightens one side
// and dims the other, as deep into the disk as its frequency reaches, and the edge sees only the outermost part of that.
import { combination, indices } from "../../core/arrays.ts";
import { type Fourier, toComplex } from "../../core/fft.ts";
import { area, frequencyIndex, type Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { dot, mean } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import { filtered } from "../../core/smoothing.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { mirrored } from "../../instrument/dpc/integrate.ts";
import { type EdgeShape, edgeResponse } from "../../instrument/edge/fit-edge.ts";

export interface Detail {
  readonly shift: VectorField;
  readonly noisePx: number;
  /** The shortest period that keeps half of its strength, in steps of the scan. */
  readonly resolutionSteps: number;
  /** The band shows far more detail than the edge accounts for. */
  readonly isIncomplete: boolean;
}

/** More would raise what is left of the grains above the detail. */
const MOST_GAIN = 4;
/** Times the noise's power. Chance gives less, in a mean over neighbouring frequencies. */
const CHANCE = 2;
const NEIGHBOURS = new Array(5).fill(1 / 5);
/** In radii for each cycle a step. These are tried if the calibration does not say. */
const LIKELY_REACHES = [1 / 8, 1 / 4, 1 / 2, 1];
const [SAMPLES, LEAST_SIDE] = [256, 6];
/** Differences of this order leave under a hundredth of a wave that is five steps long. */
const ORDER = 4;
/** The band must show the detail by so many standard errors. A sharp aperture gives a share of 1, and a soft one less. */
const [ERRORS, LEAST_SHARE, MOST_SHARE] = [3, 0.25, 1.6];
/** In pixels, and as a share of the field. Grains leave as much in the band. */
const [HARMLESS_PX, MOST_UNEXPLAINED] = [0.1, 0.2];
const TABLE = 64;

const sizeOf = ({ row, col }: VectorField): number => Math.sqrt((dot(row, row) + dot(col, col)) / row.length);

/** The standard deviation of each part, from the finest chequers of the map, which no probe passes. */
export function noiseOf({ row, col }: VectorField, shape: Pair): number {
  const [down, across] = shape.map((length) => {
    let taps = [1];
    while (taps.length <= Math.min(ORDER, 2 * Math.floor(length / 4)))
      taps = [...taps, 0].map((tap, i, all) => tap - (all[i - 1] ?? 0));
    return taps.map((tap) => tap / Math.hypot(...taps));
  });
  const isInner = (place: number, length: number, taps: number[]): boolean =>
    Math.min(place, length - 1 - place) >= taps.length >> 1;
  const deviations = [row, col].map((part) => {
    const chequers = filtered(part, shape, down, across).filter(
      (_, at) => isInner(Math.floor(at / shape[1]), shape[0], down) && isInner(at % shape[1], shape[1], across),
    );
    return spreadOf(chequers).deviation;
  });
  return Math.hypot(...deviations) / Math.SQRT2;
}

/** The share of the centre of mass that the edge gives, for a frequency in detector pixels. */
function transferOf(outline: EdgeShape, mostPx: number): (frequencyPx: number) => number {
  const response = edgeResponse(outline.widthPx);
  const cosines = Array.from({ length: 12 }, (_, i) => Math.cos((Math.PI * (i + 0.5)) / 24));
  const table = Array.from({ length: TABLE + 2 }, (_, i) => {
    const frequency = (mostPx * i) / TABLE || 1e-3;
    const apart = Math.min(0.9, frequency / (2 * outline.radiusPx));
    const ofProbe = (2 / Math.PI) * (Math.acos(apart) - apart * Math.sqrt(1 - apart * apart));
    return (2 * mean(cosines.map((cos) => cos * response(frequency * cos)))) / frequency / ofProbe;
  });
  return (frequencyPx) => {
    const place = (TABLE * frequencyPx) / mostPx;
    const below = Math.floor(place);
    return Math.min(1, table[below] + (place - below) * (table[below + 1] - table[below]));
  };
}

/** Minus the Laplacian, as if each slope ran on past the scan's sides. The map itself would have a kink there once it is mirrored. */
function curvatureOf(image: Float64Array, [rows, cols]: Pair): Float64Array {
  const along = (at: number, place: number, length: number, step: number): number =>
    place > 0 && place < length - 1 ? 2 * image[at] - image[at - step] - image[at + step] : 0;
  return image.map((_, at) => along(at, Math.floor(at / cols), rows, cols) + along(at, at % cols, cols, 1));
}

/** What to add to the shift, if a wave of one cycle a step reaches so many pixels into the disk, down and across the scan. */
function restorer(
  shift: VectorField,
  shape: Pair,
  outline: EdgeShape,
  noisePx: number,
  fourier: Fourier,
): (reachPx: Pair) => { added: VectorField } & Pick<Detail, "noisePx" | "resolutionSteps"> {
  const [rows, cols] = shape;
  const twice: Pair = [2 * rows, 2 * cols];
  const [down, across] = [shift.row, shift.col].map((part) => mirrored(curvatureOf(part, shape), shape, 1, 1));
  const spectrum = fourier.fft2(toComplex(down, across), twice);
  const [downward, sideways] = shape.map((length) =>
    Float64Array.from({ length }, (_, i) => 2 - 2 * Math.cos((Math.PI * i) / length)),
  );
  const bends = new Float64Array(area(shape)).map(
    (_, at) => downward[Math.floor(at / cols)] + sideways[at % cols] || Number.POSITIVE_INFINITY,
  );
  // A mirrored map has the same power in each quarter of its spectrum.
  const ownPower = bends.map((bend, at) => {
    const from = 2 * (2 * cols * Math.floor(at / cols) + (at % cols));
    return (spectrum[from] ** 2 + spectrum[from + 1] ** 2) / (2 * area(twice) * bend ** 2);
  });
  const power = filtered(ownPower, shape, NEIGHBOURS);
  return (reachPx) => {
    const transfer = transferOf(outline, Math.hypot(...reachPx) / 2);
    const gains = power.map((own, at) => {
      const [y, x] = [(reachPx[0] * Math.floor(at / cols)) / twice[0], (reachPx[1] * (at % cols)) / twice[1]];
      const wanted = 1 / Math.max(1 / MOST_GAIN, transfer(Math.sqrt(y * y + x * x)));
      return 1 + (wanted - 1) * (Math.max(0, 1 - (CHANCE * noisePx ** 2) / own) || 0);
    });
    const factors = gains.map((gain, at) => (gain - 1) / bends[at]);
    const raised = new Float64Array(spectrum.length);
    const [ofRows, ofCols] = shape.map((length) =>
      indices(2 * length).map((i) => Math.min(length - 1, Math.abs(frequencyIndex(i, 2 * length)))),
    );
    for (let y = 0, at = 0; y < twice[0]; y++)
      for (let x = 0; x < 2 * twice[1]; x++, at++)
        raised[at] = spectrum[at] * factors[ofRows[y] * cols + ofCols[x >> 1]];
    const whole = fourier.ifft2(raised, twice);
    const [row, col] = [0, 1].map((part) =>
      power.map((_, at) => whole[2 * (2 * cols * Math.floor(at / cols) + (at % cols)) + part]),
    );
    let resolutionSteps = 2;
    while (2 * MOST_GAIN * transfer(Math.max(...reachPx) / resolutionSteps) < 1) resolutionSteps *= 1.05;
    return { added: { row, col }, noisePx: noisePx * Math.sqrt(dot(gains, gains) / gains.length), resolutionSteps };
  };
}

/** The positions with a disk at which most would be added. */
function telling({ row, col }: VectorField, gaps: Uint8Array): Int32Array {
  const sizes = row.map((own, at) => (gaps[at] ? 0 : own * own + col[at] ** 2));
  const least = sizes.toSorted()[Math.max(0, sizes.length - SAMPLES - 1)];
  return Int32Array.from(indices(sizes.length).filter((at) => sizes[at] > least));
}

/** How many times what would be added the band shows, and by how much that lowers the squared misses. */
function borneOut(
  added: VectorField,
  band: VectorField,
  positions: Int32Array,
): Record<"share" | "error" | "gain", number> {
  const fit = new LeastSquares(3);
  const pairs = (["row", "col"] as const).flatMap((part, axis) =>
    Array.from(positions, (at, i) => ({ terms: [added[part][at], axis, 1 - axis], seen: band[part][i] })),
  );
  const usable = pairs.filter(({ seen }) => Number.isFinite(seen));
  for (const { terms, seen } of usable) fit.add(terms, seen);
  const solution = fit.solve() ?? [0, 0, 0];
  const [share] = solution;
  const variance = fit.variances()?.[0] ?? Number.POSITIVE_INFINITY;
  const scatter = mean(usable.map(({ terms, seen }) => (seen - dot(terms, solution)) ** 2));
  return { share, error: Math.sqrt(variance * scatter), gain: share ** 2 / variance };
}

/**
 * The edge's transfer gives the shape of what is added, and the band its size, which is 0 for a disk that moves as a whole.
 * `shift` is along the detector's axes, and has its gaps filled.
 */
export async function withDetail(
  shift: VectorField,
  { shape, gaps, fourier }: { shape: Pair; gaps: Uint8Array; fourier: Fourier },
  outline: EdgeShape | undefined,
  reachPx: Pair | undefined,
  bandAt: (positions: Int32Array) => Promise<VectorField>,
): Promise<Detail> {
  const plain = { shift, noisePx: noiseOf(shift, shape), resolutionSteps: 2, isIncomplete: false };
  if (!outline || Math.max(...shape) < LEAST_SIDE) return plain;
  const reaches = reachPx
    ? [reachPx]
    : LIKELY_REACHES.map((radii): Pair => [radii * outline.radiusPx, radii * outline.radiusPx]);
  const tried = reaches.map(restorer(shift, shape, outline, plain.noisePx, fourier));
  if (reachPx) plain.resolutionSteps = tried[0].resolutionSteps;
  const positions = telling(tried[tried.length >> 1].added, gaps);
  if (positions.length === 0) return plain;
  const band = await bandAt(positions);
  const shown = tried
    .map((each) => ({ ...each, ...borneOut(each.added, band, positions) }))
    .filter(({ share, error }) => share > Math.max(LEAST_SHARE, ERRORS * error))
    .sort((a, b) => b.gain - a.gain);
  if (shown.length === 0) return plain;
  // What shading leaves in the edge, it leaves many times over in the band. That must not be raised.
  const fitting = shown.find(({ share }) => share < MOST_SHARE);
  const { added, share, noisePx, resolutionSteps } = fitting ?? shown[0];
  if (!fitting) {
    const unexplainedPx = share * sizeOf(added);
    return { ...plain, isIncomplete: unexplainedPx > Math.max(HARMLESS_PX, MOST_UNEXPLAINED * sizeOf(shift)) };
  }
  return {
    shift: { row: combination(1, shift.row, share, added.row), col: combination(1, shift.col, share, added.col) },
    noisePx: plain.noisePx + share * (noisePx - plain.noisePx),
    resolutionSteps,
    isIncomplete: false,
  };
}
