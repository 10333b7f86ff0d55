import { ndArray } from "../../core/arrays.ts";
import { formatLength } from "../../core/text.ts";
import type { ProbeOptions } from "../../instrument/options.ts";
import { givenValues } from "../../instrument/probe/setting.ts";
import { evidencePanels, evidenceScales, fitFacts } from "../presentation/evidence.ts";
import { originOfParameter, probeFacts, spectrumPanel } from "../presentation/phase.ts";
import {
  axesOf,
  detectorScale,
  type Panel,
  type Presentation,
  patternPanel,
  scanScale,
} from "../presentation/presentation.ts";
import type { ParallaxResult } from "./parallax.ts";

export function present(result: ParallaxResult): Presentation {
  const { arrays, results } = result;
  const { polarity, residualAngstrom, disk, upsample } = results;
  const scale = scanScale(result, upsample);
  const { fitted = ["C10", "C12", "phi12", ...(polarity ? ["rotation"] : [])] } = results;
  const given = givenValues(result.parameters as ProbeOptions);
  const originOf = (name: string): string => originOfParameter(name, fitted, given);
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
      ...probeFacts(result, originOf),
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
      ...(arrays.phase
        ? [
            {
              name: "phase",
              array: arrays.phase,
              title: "Phase",
              note: "the transfer function divided out",
              scale,
              unit: "rad",
              large: true,
            },
          ]
        : []),
      spectrumPanel(arrays.image, scale),
      patternPanel(result, arrays.mean_dp, disk, true),
      shiftPanel(0, "down"),
      shiftPanel(1, "across"),
      ...evidencePanels(result, arrays, disk),
    ],
  };
}
