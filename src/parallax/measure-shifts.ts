// Measures how the image shifts across the disk, by cross-correlation, from coarse detector bins to fine.
//
// Only the triple overlap is used, |k| + |q| within the aperture. There a pixel's image is a shifted copy
// of every other's; outside it, the image has an odd, DPC-like part that would pass for a shift.
import type { Control } from "../base/control.ts";
import type { Pair } from "../base/geometry.ts";
import { median, solvePositive } from "../base/maths.ts";
import type { BrightField } from "../brightfield/bright-field.ts";
import { type FitBand, isSignificant } from "../brightfield/fit-band.ts";
import { guessShifts, mradPerFrequency } from "../brightfield/guess-shifts.ts";
import { apply, fitShiftMatrix, type Matrix, type MeasuredShift } from "../optics/shifts.ts";

/** Bins across the disk, level by level. */
const LEVELS = [4, 4, 8, 16];
const FREQUENCIES = 256;

export interface ShiftMeasurement {
  /** `shift = matrix * angle`, in angstrom and detector-frame mrad. */
  readonly matrix: Matrix;
  /** Those of the finest bins. */
  readonly shifts: readonly MeasuredShift[];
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
  const { pixels, aperture, survey, view } = field;
  const { disk } = survey;
  const [rows, cols] = view.detectorShape;
  const pixelMrad = aperture.pixel * mradPerFrequency(field);
  const rowOf = Int32Array.from(pixels, (pixel) => pixel / cols);
  const colOf = Int32Array.from(pixels, (pixel) => pixel % cols);
  const radii = Float64Array.from(
    pixels,
    (_, i) => Math.hypot(rowOf[i] - disk.row, colOf[i] - disk.col) * aperture.pixel,
  );
  const cell = (offset: number): number =>
    Math.min(across - 1, Math.max(0, Math.floor((across * (offset / disk.radiusPx + 1)) / 2)));
  const binOf = Int32Array.from(pixels, (_, i) => cell(rowOf[i] - disk.row) * across + cell(colOf[i] - disk.col));
  const spectra = Array.from({ length: across * across }, () => new Float64Array(q.length));
  const moments = Array.from({ length: across * across }, () => new Float64Array(3 * values.length));
  const whole = new Float64Array(q.length);
  let incoherent = 0;

  for (const [term, g] of values.entries()) {
    const down = ramp(rows, pixelMrad * (q[2 * term] * matrix[0] + q[2 * term + 1] * matrix[2]), disk.row);
    const along = ramp(cols, pixelMrad * (q[2 * term] * matrix[1] + q[2 * term + 1] * matrix[3]), disk.col);
    const inside = aperture.radius - aperture.pixel / 2 - Math.hypot(q[2 * term], q[2 * term + 1]);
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
      spectrum[2 * term] += re;
      spectrum[2 * term + 1] += im;
      moment[3 * term]++;
      moment[3 * term + 1] += (row - disk.row) * pixelMrad;
      moment[3 * term + 2] += (col - disk.col) * pixelMrad;
      whole[2 * term] += re;
      whole[2 * term + 1] += im;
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
    let [slopeRow, slopeCol, rowRow, rowCol, colCol] = [0, 0, 0, 0, 0];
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
  for (let term = 0; 2 * term < q.length; term++) {
    const weight = (q[2 * term] ** 2 + q[2 * term + 1] ** 2) * (whole[2 * term] ** 2 + whole[2 * term + 1] ** 2);
    for (let i = 0; i < 3; i++) sums[i] += weight * moments[3 * term + i];
  }
  return [sums[1] / sums[0], sums[2] / sums[0]];
}

/** Fits twice: the second time without the bins that lie far from the first fit. */
function fitRobustly(shifts: readonly MeasuredShift[]): Omit<ShiftMeasurement, "gain"> | undefined {
  const first = fitShiftMatrix(shifts);
  if (!first) return undefined;
  const missOf =
    ({ matrix, offset }: typeof first) =>
    ({ angleMrad, shiftAngstrom }: MeasuredShift): number =>
      Math.hypot(...apply(matrix, angleMrad).map((expected, axis) => shiftAngstrom[axis] - offset[axis] - expected));
  const scaled = shifts.map((shift) => missOf(first)(shift) * Math.sqrt(shift.weight ?? 1));
  const limit = 4 * median(scaled);
  const second = fitShiftMatrix(shifts.filter((_, i) => scaled[i] <= limit)) ?? first;
  return { matrix: second.matrix, shifts, residualAngstrom: median(shifts.map(missOf(second))) };
}

/** Undefined if the pixels' images have nothing in common. */
export async function measureShifts(band: FitBand, control: Control): Promise<ShiftMeasurement | undefined> {
  const terms = band.strongest(FREQUENCIES);
  const values = await band.read(terms, control);
  let matrix = await guessShifts(band, control);
  let measurement: ShiftMeasurement | undefined;
  for (const [level, across] of LEVELS.entries()) {
    control.advance?.(level / LEVELS.length);
    const { spectra, moments, whole, incoherent } = alignAndBin(band.field, terms.q, values, matrix, across);
    const shifts = spectra.flatMap((spectrum, bin): MeasuredShift[] => {
      const peak = correlationPeak(terms.q, spectrum, whole);
      if (!peak) return [];
      const angleMrad = effectiveAngle(terms.q, moments[bin], whole);
      const [row, col] = apply(matrix, angleMrad);
      return [{ angleMrad, shiftAngstrom: [row + peak.shift[0], col + peak.shift[1]], weight: peak.weight }];
    });
    const fit = fitRobustly(shifts);
    if (!fit) continue;
    matrix = fit.matrix;
    measurement = { ...fit, gain: whole.reduce((sum, value) => sum + value * value, 0) / incoherent };
  }
  return measurement && isSignificant(measurement.gain, terms.sources.length) ? measurement : undefined;
}
