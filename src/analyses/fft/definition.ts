import { isRecord, kindOf } from "../../core/options.ts";
import type { Result } from "../../dataset/provenance.ts";
import { type AnalysisFunction, defineAnalysis } from "../definition.ts";
import { FFT_OPTIONS } from "./options.ts";
import type { FftResult } from "./present.ts";

export type { FftOptions } from "./options.ts";
export type { FftResult };

/** The magnitude of the Fourier transform of one image of a result, with its scale. */
export const fft: AnalysisFunction<typeof FFT_OPTIONS, FftResult, [result: Result]> = defineAnalysis({
  name: "fft",
  summary: "take the Fourier transform of an image in a bundle",
  inputs: [{ name: "BUNDLE", help: "the bundle that holds the image", takes: ["result"] }],
  options: FFT_OPTIONS,
  stored: { arrays: ["fft"], results: { pixel: kindOf("a pixel's size", isRecord) } },
  thumbnails: ["fft"],
  tab: { role: "spectrum" },
  computation: () => import("./fft.ts"),
  presentation: () => import("./present.ts"),
});
