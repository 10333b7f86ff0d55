// Measures how the image shifts across the disk, by cross-correlation of detector bins.
// A lattice makes each correlation ambiguous, so it starts from the blind fit's shifts and takes the nearest peak.
//
// Only the triple overlap is used, |k| + |q| within the aperture. There a pixel's image is a shifted copy
// of every other's; outside it, the image has an odd, DPC-like part that would pass for a shift.
import type { Control } from "../../core/control.ts";
import type { Pair } from "../../core/geometry.ts";
import { apply, type Matrix, multiply, solvePositive } from "../../core/linear-algebra.ts";
import { median } from "../../core/maths.ts";
import type { MeasuredShift } from "../../core/optics/shifts.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { type FitBand, isSignificant } from "../../instrument/probe/band.ts";
import { mradPerFrequency } from "../../instrument/probe/guess-shifts.ts";

const BINS_ACROSS = 16;
const FREQUENCIES = 256;
/** Of the aperture's radius. Beyond it too little of the triple overlap is left. */
const HIGHEST_FREQUENCY = 0.7;

export interface ShiftMeasurement {
  readonly shifts: readonly MeasuredShift[];
  /** The median distance of a shift from where it started, less what they all share. */
  readonly residualAngstrom: number;
  /** The aligned sum's power over what unrelated pixels would give. */
  readonly gain: number;
}

interface Bins {
  /** For each bin, its aligned spectrum: complex, one value a frequency. */
  readonly spectra: Float64Array[];
  /** For each bin and frequency: how many pixels were summed, and the sums of their two angles. */
  readonly moments: Float64Array[];
  readonly whole: Float64Array;
  readonly incoherent: number;
}

/** exp(-2 pi i slope * n) for n from 0, as pairs. */
function ramp(length: number, slope: number, centre: number): Float64Array {
  const values = new Float64Array(2 * length);
  for (let n = 0; n < length; n++) {
    values[2 * n] = Math.cos(2 * Math.PI * slope * (n - centre));
    values[2 * n + 1] = -Math.sin(2 * Math.PI * slope * (n - centre));
  }
  return values;
}

/** Sums the pixels of each bin after undoing the shifts that `matrix` predicts. */
function alignAndBin(
  field: BrightField,
  q: Float64Array,
  values: readonly Float32Array[],
  matrix: Matrix,
  across: number,
): Bins {
  const { pixels, aperture, geometry, frequencies, view } = field;
  const { disk } = geometry;
  const onDetector = multiply(matrix, roundingMatrix(geometry.ellipse));
  const [rows, cols] = view.detectorShape;
  const pixelMrad = aperture.pixel * mradPerFrequency(field);
  const rowOf = Int32Array.from(pixels, (pixel) => pixel / cols);
  const colOf = Int32Array.from(pixels, (pixel) => pixel % cols);
  const radii = Float64Array.from(pixels, (_, i) => Math.hypot(frequencies[2 * i], frequencies[2 * i + 1]));
  const cell = (frequency: number): number =>
    Math.min(across - 1, Math.max(0, Math.floor((across * (frequency / aperture.radius + 1)) / 2)));
  const binOf = Int32Array.from(pixels, (_, i) => cell(frequencies[2 * i]) * across + cell(frequencies[2 * i + 1]));
  const angles = frequencies.map((frequency) => frequency * mradPerFrequency(field));
  const spectra = Array.from({ length: across * across }, () => new Float64Array(q.length));
  const moments = Array.from({ length: across * across }, () => new Float64Array(3 * values.length));
  const whole = new Float64Array(q.length);
  let incoherent = 0;

  for (const [qPoint, g] of values.entries()) {
    const down = ramp(rows, pixelMrad * (q[2 * qPoint] * onDetector[0] + q[2 * qPoint + 1] * onDetector[2]), disk.row);
    const along = ramp(cols, pixelMrad * (q[2 * qPoint] * onDetector[1] + q[2 * qPoint + 1] * onDetector[3]), disk.col);
    const inside = aperture.radius - aperture.pixel / 2 - Math.hypot(q[2 * qPoint], q[2 * qPoint + 1]);
    for (let i = 0; i < radii.length; i++) {
      if (radii[i] > inside) continue;
      const row = rowOf[i];
      const col = colOf[i];
      const cos = down[2 * row] * along[2 * col] - down[2 * row + 1] * along[2 * col + 1];
      const sin = down[2 * row] * along[2 * col + 1] + down[2 * row + 1] * along[2 * col];
      const re = g[2 * i] * cos - g[2 * i + 1] * sin;
      const im = g[2 * i] * sin + g[2 * i + 1] * cos;
      const spectrum = spectra[binOf[i]];
      const moment = moments[binOf[i]];
      spectrum[2 * qPoint] += re;
      spectrum[2 * qPoint + 1] += im;
      moment[3 * qPoint]++;
      moment[3 * qPoint + 1] += angles[2 * i];
      moment[3 * qPoint + 2] += angles[2 * i + 1];
      whole[2 * qPoint] += re;
      whole[2 * qPoint + 1] += im;
      incoherent += re * re + im * im;
    }
  }
  return { spectra, moments, whole, incoherent };
}

/**
 * The peak of a bin's cross-correlation with all the other bins, by Newton's method on its Fourier series.
 * That interpolates exactly between pixels. The weight is the peak's curvature.
 */
function correlationPeak(
  q: Float64Array,
  spectrum: Float64Array,
  whole: Float64Array,
): { shift: Pair; weight: number } | undefined {
  let shift: Pair = [0, 0];
  let weight = 0;
  for (let iteration = 0; iteration < 8; iteration++) {
    let slopeRow = 0;
    let slopeCol = 0;
    let rowRow = 0;
    let rowCol = 0;
    let colCol = 0;
    for (let at = 0; at < q.length; at += 2) {
      const otherRe = whole[at] - spectrum[at];
      const otherIm = whole[at + 1] - spectrum[at + 1];
      const re = spectrum[at] * otherRe + spectrum[at + 1] * otherIm;
      const im = spectrum[at + 1] * otherRe - spectrum[at] * otherIm;
      if (re === 0 && im === 0) continue;
      const angle = 2 * Math.PI * (q[at] * shift[0] + q[at + 1] * shift[1]);
      const slope = im * Math.cos(angle) - re * Math.sin(angle);
      // The magnitude bounds the true curvature, so a step never overshoots the peak.
      const curvature = 2 * Math.PI * Math.sqrt(re * re + im * im);
      slopeRow += q[at] * slope;
      slopeCol += q[at + 1] * slope;
      rowRow += q[at] * q[at] * curvature;
      rowCol += q[at] * q[at + 1] * curvature;
      colCol += q[at + 1] * q[at + 1] * curvature;
    }
    const step = solvePositive(
      [
        [rowRow, rowCol],
        [rowCol, colCol],
      ],
      [slopeRow, slopeCol],
    );
    if (!step) return undefined;
    shift = [shift[0] + step[0], shift[1] + step[1]];
    weight = (rowRow * colCol - rowCol * rowCol) / (rowRow + colCol);
    if (Math.hypot(...step) < 0.02 * Math.hypot(...shift)) break;
  }
  return { shift, weight };
}

/** Which of a bin's pixels count depends on the frequency, so its angle is a mean weighted as its correlation is. */
function effectiveAngle(q: Float64Array, moments: Float64Array, whole: Float64Array): Pair {
  const sums = [0, 0, 0];
  for (let qPoint = 0; 2 * qPoint < q.length; qPoint++) {
    const weight =
      (q[2 * qPoint] ** 2 + q[2 * qPoint + 1] ** 2) * (whole[2 * qPoint] ** 2 + whole[2 * qPoint + 1] ** 2);
    for (let i = 0; i < 3; i++) sums[i] += weight * moments[3 * qPoint + i];
  }
  return [sums[1] / sums[0], sums[2] / sums[0]];
}

function medianMiss(shifts: readonly MeasuredShift[], matrix: Matrix): number {
  const misses = shifts.map(({ angleMrad, shiftAngstrom }) =>
    apply(matrix, angleMrad).map((expected, axis) => shiftAngstrom[axis] - expected),
  );
  const shared = [0, 1].map((axis) => median(misses.map((miss) => miss[axis])));
  return median(misses.map(([row, col]) => Math.hypot(row - shared[0], col - shared[1])));
}

/** Undefined if the pixels' images have nothing in common within the triple overlap. */
export async function measureShifts(
  band: FitBand,
  matrix: Matrix,
  control: Control,
): Promise<ShiftMeasurement | undefined> {
  const qPoints = band.peaks(FREQUENCIES, HIGHEST_FREQUENCY * band.field.aperture.radius);
  const values = await band.read(qPoints, control);
  const { spectra, moments, whole, incoherent } = alignAndBin(band.field, qPoints.q, values, matrix, BINS_ACROSS);
  const gain = whole.reduce((sum, value) => sum + value * value, 0) / incoherent;
  if (!isSignificant(gain, qPoints.sources.length)) return undefined;
  const shifts = spectra.flatMap((spectrum, bin): MeasuredShift[] => {
    const peak = correlationPeak(qPoints.q, spectrum, whole);
    if (!peak) return [];
    const angleMrad = effectiveAngle(qPoints.q, moments[bin], whole);
    const [row, col] = apply(matrix, angleMrad);
    return [{ angleMrad, shiftAngstrom: [row + peak.shift[0], col + peak.shift[1]], weight: peak.weight }];
  });
  return { shifts, residualAngstrom: medianMiss(shifts, matrix), gain };
}
