import type { NdArray } from "../../core/arrays.ts";
import { spectrumGeometry } from "../../core/display/spectrum.ts";
import type { Pair } from "../../core/geometry.ts";
import type { Origin, Result } from "../../dataset/provenance.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import type { PixelScale, Presentation } from "../presentation/presentation.ts";

interface FftFindings {
  /** These three are of the image that was transformed. */
  readonly title: string;
  readonly pixel: PixelScale;
  readonly confidence?: Confidence;
}

/** Frequency 0 is in the middle. */
export type FftResult = Result<"fft", FftFindings, { readonly fft: NdArray<"float32"> }, Origin>;

export function present({ arrays: { fft }, results }: FftResult): Presentation {
  const geometry = spectrumGeometry(fft.shape as Pair, results.pixel);
  const style = { note: "log scale", palette: "heat", log: true, large: true } as const;
  return {
    title: "Fourier transform",
    facts: [{ label: "Image", value: results.title }, ...confidenceFacts(results)],
    panels: [{ name: "fft", array: fft, title: `FFT of ${results.title}`, ...geometry, ...style }],
  };
}
