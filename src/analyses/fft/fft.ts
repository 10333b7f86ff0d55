// The spectrum of one image of an earlier result.
import { ndArray, toFloat64 } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { spectrumMagnitudes } from "../../core/display/spectrum.ts";
import { invalidOption } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { CALIBRATION } from "../../dataset/options.ts";
import type { Result } from "../../dataset/provenance.ts";
import { present } from "../presentation/present.ts";
import type { FftOptions } from "./options.ts";
import type { FftResult } from "./present.ts";

export function check(options: FftOptions): void {
  if (Object.keys(CALIBRATION).some((name) => Object(options)[name] !== undefined))
    throw invalidOption(
      "the transform keeps its image's scale. Give the calibration to the command that makes the image",
    );
}

export async function run(of: Result, options: FftOptions): Promise<FftResult> {
  const stages = new Stages(options);
  const { panels, mainPanel } = await present(of);
  const images = panels.filter(
    ({ across, colours, isPolar, isDiagram }) => !(across || colours || isPolar || isDiagram),
  );
  const wanted = options.panel ?? images.find(({ name }) => name === mainPanel)?.name ?? images[0]?.name;
  const image = images.find(({ name }) => name === wanted);
  if (!image)
    throw invalidOption(
      images.length > 0
        ? `--panel must be one of ${images.map(({ name }) => name).join(", ")}, not ${wanted}`
        : `${of.source.name} has no image that could be transformed`,
    );
  const shape = image.array.shape as Pair;
  const magnitudes = await stages.run("transform", () => spectrumMagnitudes(toFloat64(image.array.data), shape));
  return {
    operation: "fft",
    source: of.source,
    parameters: { calibration: of.parameters.calibration, of: { operation: of.operation, key: of.key }, panel: wanted },
    backend: of.backend,
    results: {
      title: image.title ?? image.label ?? image.name,
      pixel: image.scale,
      confidence: Object(of.results).confidence,
    },
    arrays: { fft: ndArray("float32", shape, magnitudes) },
    warnings: of.warnings,
    metrics: {},
    timing: stages.timing(),
  };
}
