import { plural } from "../../core/text.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import {
  beamCentre,
  detectorScale,
  diskFact,
  type Panel,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { ImageResult } from "./image.ts";

const PATTERNS = { mean: "Mean pattern", sum: "Summed pattern", max: "Maximum pattern" };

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
  const kind = (parameters.pattern ?? "mean") as keyof typeof PATTERNS;
  const centre = disk && beamCentre(result, disk, disk.radiusPx);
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
        name: `${kind}_dp`,
        array: arrays[`${kind}_dp`],
        title: PATTERNS[kind],
        note: "log scale",
        scale: onDetector,
        centre,
        palette: "heat",
        log: true,
        unit: "counts",
        disk,
      },
      { name: "detectors", array: arrays.detectors, title: "Detectors", note: "where they lie", scale: onDetector },
    ],
  };
}
