// The evidence for a fit as images: what was measured, beside what the fitted probe predicts.
import { type NdArray, ndArray } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { apply } from "../../core/linear-algebra.ts";
import { clamp, dot } from "../../core/maths.ts";
import { aberrationPhase } from "../../core/optics/aberrations.ts";
import type { FitBand } from "./band.ts";
import type { ProbeFit } from "./fit.ts";
import { probeOf, type Setting } from "./setting.ts";

export interface EvidenceArrays {
  /** Over the scan, at the fit's frequencies, with the edges faded: the dark field, and what the fit predicts of it. */
  readonly dark_field: NdArray<"float32">;
  readonly dark_field_model: NdArray<"float32">;
  /** Over the detector, at the scan's strongest frequency: the data, and the overlap function of a thin specimen. */
  readonly overlap: NdArray<"complex64">;
  readonly overlap_model: NdArray<"complex64">;
}

function darkFieldPictures(
  { field }: FitBand,
  { branch: { prediction, darkField, flip } }: ProbeFit,
): NdArray<"float32">[] {
  const { cells, weights } = prediction;
  const shape = field.view.scanShape;
  // Both are filtered as the match was.
  const [measured, model] = [darkField.measured, prediction.values].map((values) =>
    values.map((value, at) => (darkField.measured[at] === 0 ? 0 : value * (weights?.[at >> 1] ?? 1))),
  );
  const scale = (flip ? -1 : 1) * Math.sqrt(dot(measured, measured) / dot(model, model)) || 0;
  return [measured, model.map((value) => scale * value)].map((values) => {
    const spectrum = new Float64Array(2 * area(shape));
    for (let qPoint = 0; qPoint < cells.length; qPoint++)
      spectrum.set(values.subarray(2 * qPoint, 2 * qPoint + 2), 2 * cells[qPoint]);
    const image = field.backend.fourier.ifft2(spectrum, shape);
    const real = new Float32Array(area(shape));
    for (let at = 0; at < real.length; at++) real[at] = 2 * image[2 * at];
    return ndArray("float32", shape, real);
  });
}

async function overlapPictures(band: FitBand, setting: Setting, control: Control): Promise<NdArray<"complex64">[]> {
  const { aperture, pixels, frequencies, view } = band.field;
  const qPoints = band.strongest(1);
  const [qRow, qCol] = qPoints.q;
  const [values] = await band.read(qPoints, control);
  const { orientation, aberrations } = probeOf(setting);
  const chi = (row: number, col: number): number => aberrationPhase(aberrations, aperture.wavelengthAngstrom, row, col);
  const opening = (row: number, col: number): number =>
    clamp((aperture.radius - Math.hypot(row, col)) / aperture.pixel + 0.5, 0, 1);
  const gamma = new Float64Array(values.length);
  let re = 0;
  let im = 0;
  for (let at = 0; at < gamma.length; at += 2) {
    const [row, col] = apply(orientation, [frequencies[at], frequencies[at + 1]]);
    const centre = chi(row, col);
    for (const side of [-1, 1]) {
      const size = -side * opening(row, col) * opening(row + side * qRow, col + side * qCol);
      const phase = size && side * (chi(row + side * qRow, col + side * qCol) - centre);
      gamma[at] += size * Math.cos(phase);
      gamma[at + 1] += size * Math.sin(phase);
    }
    re += values[at] * gamma[at] + values[at + 1] * gamma[at + 1];
    im += values[at + 1] * gamma[at] - values[at] * gamma[at + 1];
  }
  // Dividing by the specimen's own coefficient leaves gamma, if the fit is right.
  const scale = dot(gamma, gamma) / (re * re + im * im) || 0;
  const measured = new Float32Array(2 * area(view.detectorShape));
  const model = new Float32Array(measured.length);
  for (const [i, pixel] of pixels.entries()) {
    measured[2 * pixel] = scale * (values[2 * i] * re + values[2 * i + 1] * im);
    measured[2 * pixel + 1] = scale * (values[2 * i + 1] * re - values[2 * i] * im);
    model.set(gamma.subarray(2 * i, 2 * i + 2), 2 * pixel);
  }
  return [measured, model].map((data) => ndArray("complex64", view.detectorShape, data));
}

export async function evidenceArrays(band: FitBand, fit: ProbeFit, control: Control): Promise<EvidenceArrays> {
  const [dark_field, dark_field_model] = darkFieldPictures(band, fit);
  const [overlap, overlap_model] = await overlapPictures(band, fit.setting, control);
  return { dark_field, dark_field_model, overlap, overlap_model };
}
