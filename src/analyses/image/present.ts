import { plural } from "../../core/text.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import {
  detectorScale,
  diskFact,
  type Panel,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { ImageResult } from "./image.ts";

export function present(result: ImageResult): Presentation {
  const { arrays, results, parameters } = result;
  const { detectors, disk } = results;
  const onDetector = detectorScale(result, disk?.radiusPx);
  const images = detectors.map(
    ({ name }): Panel => ({
      name,
      array: arrays[name],
      title: name,
      scale: scanScale(result),
      unit: "counts",
      large: true,
    }),
  );
  const patternName = arrays.max_dp ? "max_dp" : "mean_dp";
  const title = arrays.max_dp ? "Maximum pattern" : "Mean pattern";
  return {
    title: "Virtual images",
    facts: [
      ...shapeFacts(result),
      ...(disk ? [diskFact(disk, parameters.disk ? "given" : "found")] : []),
      ...confidenceFacts(results),
      ...detectors.map(({ name, pixels }) => ({ label: name, value: plural(pixels, "pixel") })),
    ],
    panels: [
      ...images,
      {
        name: patternName,
        array: arrays[patternName],
        title,
        note: "log scale",
        scale: onDetector,
        palette: "heat",
        log: true,
        unit: "counts",
        disk,
      },
      { name: "detectors", array: arrays.detectors, title: "Detectors", note: "where they lie", scale: onDetector },
    ],
  };
}
