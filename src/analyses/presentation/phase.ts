// What the reports of phase images share.
import { QUICK_FOURIER } from "../../compute/cpu/fourier.ts";
import { type NdArray, ndArray } from "../../core/arrays.ts";
import { spectrumGeometry, spectrumMagnitudes } from "../../core/display/spectrum.ts";
import { ABERRATION_KINDS, type Values } from "../../core/optics/aberrations.ts";
import { formatLength, formatNumber } from "../../core/text.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import type { Corrections } from "../../instrument/geometry/geometry.ts";
import { detectorFacts } from "./detector.ts";
import { confidenceFacts, correctionFacts } from "./evidence.ts";
import { type Fact, type Panel, type PixelScale, rotationFact, shapeFacts } from "./presentation.ts";

/** How a parameter of the probe got its value. */
export function originOfParameter(name: string, fitted: readonly string[], given: object): string {
  if (fitted.includes(name)) return "fitted";
  if (name in given) return "given";
  return name === "rotation" ? "measured" : "taken as 0";
}

/** `originOf` says how a parameter got its value. */
function aberrationFacts(values: Values, originOf: (name: string) => string): Fact[] {
  return ABERRATION_KINDS.filter(({ size }) => values[size] !== undefined).map(({ size, angle }) => {
    const turned =
      angle &&
      `${angle} ${formatNumber(values[angle] ?? 0)} rad${originOf(angle) === originOf(size) ? "" : `, ${originOf(angle)}`}`;
    const notes = [originOf(size), size === "C10" ? "minus the defocus" : turned];
    return { label: size, value: formatLength(10 * (values[size] ?? 0), "nm"), note: notes.filter(Boolean).join("; ") };
  });
}

export function spectrumPanel(image: NdArray<"float32" | "float64">, scale: PixelScale): Panel {
  const [rows, cols] = image.shape;
  const array = ndArray("float32", [rows, cols], spectrumMagnitudes(image.data, [rows, cols], QUICK_FOURIER));
  return {
    name: "fft",
    array,
    title: "Fourier transform",
    note: "log scale",
    ...spectrumGeometry([rows, cols], scale),
    palette: "heat",
    log: true,
    large: true,
  };
}

interface Probed {
  readonly detector?: DetectorFindings;
  readonly corrected?: Corrections;
  readonly aberrations: Values;
  readonly rotationDeg: number;
  readonly transposed: boolean;
  readonly confidence?: Confidence;
}

/** The facts with which the report of any reconstruction begins. */
export function probeFacts(result: Result<string, Probed>, originOf: (name: string) => string): Fact[] {
  const { results } = result;
  return [
    ...shapeFacts(result),
    ...detectorFacts(results.detector),
    ...correctionFacts(results),
    ...aberrationFacts(results.aberrations, originOf),
    rotationFact(results.rotationDeg, results.transposed, originOf("rotation")),
    ...confidenceFacts(results),
  ];
}
