import { ndArray } from "../../core/arrays.ts";
import { formatLength } from "../../core/text.ts";
import { detectorFacts } from "../presentation/detector.ts";
import {
  confidenceFacts,
  correctionFacts,
  evidencePanels,
  evidenceScales,
  fitFacts,
} from "../presentation/evidence.ts";
import { aberrationFacts, spectrumPanel } from "../presentation/phase.ts";
import {
  axesOf,
  detectorScale,
  type Panel,
  type Presentation,
  patternPanel,
  rotationFact,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { ParallaxResult } from "./parallax.ts";

export function present(result: ParallaxResult): Presentation {
  const { arrays, results } = result;
  const { aberrations, rotationDeg, transposed, polarity, residualAngstrom, disk, upsample } = results;
  const scale = scanScale(result, upsample);
  const shiftPanel = (axis: number, direction: string): Panel => ({
    name: `shift_${axis === 0 ? "row" : "col"}`,
    array: ndArray(
      "float64",
      arrays.mean_dp.shape,
      arrays.shifts.data.filter((_, at) => at % 2 === axis),
    ),
    title: `Shift, ${direction}`,
    scale: detectorScale(result, disk.radiusPx),
    palette: "diverging",
    unit: "Å",
  });
  return {
    title: "Parallax",
    facts: [
      ...shapeFacts(result),
      ...detectorFacts(results.detector),
      ...correctionFacts(results),
      ...aberrationFacts(aberrations, () => "fitted"),
      rotationFact(rotationDeg, transposed, polarity ? "fitted" : "given"),
      ...confidenceFacts(results),
      ...(residualAngstrom === undefined
        ? []
        : [{ label: "Fit of the shifts", value: formatLength(residualAngstrom), note: "median miss" }]),
    ],
    scales: {
      shifts: { axes: [...axesOf(detectorScale(result, disk.radiusPx)), null], unit: "Å" },
      ...evidenceScales(result, disk),
    },
    evidence: results.evidence && fitFacts(results.evidence, polarity),
    panels: [
      { name: "image", array: arrays.image, title: "Aligned bright field", scale, unit: "counts", large: true },
      spectrumPanel(arrays.image, scale),
      patternPanel(result, arrays.mean_dp, disk, true),
      shiftPanel(0, "down"),
      shiftPanel(1, "across"),
      ...evidencePanels(result, arrays, disk),
    ],
  };
}
