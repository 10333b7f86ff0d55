// The aligned sum of the bright-field pixels' images, as it is and with its transfer function divided out.
import { OVERLAP_SUMS } from "../../compute/spectral.ts";
import { type NdArray, ndArray } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { realPart } from "../../core/fft.ts";
import { area } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { frequenciesInBand, gridQPoints, spectrumOnGrid } from "../../instrument/bright-field/half-plane.ts";
import type { PixelImageSource } from "../../instrument/bright-field/pixel-image-source.ts";
import { SpectraSet } from "../../instrument/bright-field/spectra-set.ts";
import { divideByTransfer } from "../../instrument/bright-field/wiener.ts";
import { contrastGain } from "../../instrument/detector/model.ts";
import type { Setting } from "../../instrument/probe/setting.ts";
import { transferAt } from "./transfer.ts";

/** `shifts` are those of the setting, for each pixel. */
export async function alignedImages(
  pixelImages: PixelImageSource,
  setting: Setting,
  shifts: Float64Array,
  { upsample, amplitudeContrast }: { readonly upsample: number; readonly amplitudeContrast: number },
  control: Control,
): Promise<{ image: NdArray<"float64">; phase: NdArray<"float32"> }> {
  const { field } = pixelImages;
  const grid = { shape: field.view.scanShape, step: field.step };
  using set = new SpectraSet(pixelImages, frequenciesInBand(grid, 0, Infinity), 0);
  const qPoints = gridQPoints(grid, set.frequencies, Infinity, upsample);
  const powers = new Float64Array(set.frequencies.length);
  const aligned = await set.sum(async ({ spectra, part }) => {
    const ofBatch = await spectra.power(control);
    for (let entry = 0; entry < powers.length; entry++) powers[entry] += ofBatch[entry];
    return spectra.shiftedSum(qPoints, part(shifts), control);
  }, control);
  const imageOf = (sums: Float64Array, stride: number, level: number): Float64Array => {
    const spectrum = spectrumOnGrid(qPoints, sums, stride, contrastGain(field.detector) * upsample ** 2, 1);
    spectrum[0] = level * area(qPoints.shape);
    return realPart(field.backend.fourier.ifft2(spectrum, qPoints.shape));
  };

  const transfer = transferAt(field.aperture, setting, amplitudeContrast, qPoints.q);
  const sums = new Float64Array(OVERLAP_SUMS * qPoints.sources.length);
  for (let at = 0, to = 0; at < transfer.length; at += 2, to += OVERLAP_SUMS) {
    sums[to] = aligned[at] * transfer[at] + aligned[at + 1] * transfer[at + 1];
    sums[to + 1] = aligned[at + 1] * transfer[at] - aligned[at] * transfer[at + 1];
    sums[to + 2] = field.pixels.length * (transfer[at] ** 2 + transfer[at + 1] ** 2);
  }
  divideByTransfer(field, qPoints, sums, powers, "rings");
  return {
    phase: ndArray("float32", qPoints.shape, new Float32Array(imageOf(sums, OVERLAP_SUMS, 0))),
    image: ndArray("float64", qPoints.shape, imageOf(aligned, 2, sum(field.means))),
  };
}
