import { toFloat64 } from "../../core/arrays.ts";
import { formatNumber } from "../../core/text.ts";
import { apertureRadiusPx } from "../../instrument/beam/bands.ts";
import { isBrightFieldClipped } from "../../instrument/detector/warnings.ts";
import { currentPlot, detectorCheck, detectorFacts, detectorPanels, doseFact } from "../presentation/detector.ts";
import {
  confidenceFacts,
  correctionFacts,
  curlFacts,
  darkFieldFacts,
  otherBranchPanel,
} from "../presentation/evidence.ts";
import {
  diskFact,
  type Fact,
  type Panel,
  type Presentation,
  patternPanel,
  rotationFact,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { ScreenResult } from "./screen.ts";

export function present(result: ScreenResult): Presentation {
  const { arrays, results, parameters } = result;
  const { disk, diskOrigin, rotationDeg, transposed, rotationEvidence, idpcToRadians, meanCountsPerFrame } = results;
  const scale = scanScale(result);
  const panel = (name: keyof typeof arrays, style: Partial<Panel> = {}): Panel[] => {
    const array = arrays[name];
    return array ? [{ name, array, scale, unit: "counts", ...style }] : [];
  };
  const deflection = { palette: "diverging", unit: "px" } as const;
  const phaseUnit = { unit: idpcToRadians ? "rad" : "px²", factor: idpcToRadians };
  const step = parameters.calibration.stepAngstrom?.value;
  const { detector } = results;
  // Counts are a dose only where they are electrons.
  const counts: Fact = {
    label: "Counts a frame",
    value: formatNumber(meanCountsPerFrame ?? Number.NaN),
    note: step && !detector ? `${formatNumber(meanCountsPerFrame / (step[0] * step[1]))} per Å²` : undefined,
  };
  const rotation =
    rotationDeg === null
      ? []
      : [
          rotationFact(
            rotationDeg,
            transposed,
            rotationEvidence ? `180° choice: ${rotationEvidence.confidence} confidence` : "given",
          ),
        ];
  const isFlattened = detector && isBrightFieldClipped(detector);
  return {
    title: "Screening",
    mainPanel: "adf",
    aspect: detector && detectorCheck(result, detector),
    facts: [
      ...shapeFacts(result),
      ...detectorFacts(detector),
      doseFact(result, detector) ?? counts,
      diskFact(disk, diskOrigin),
      ...correctionFacts(results),
      ...rotation,
      ...confidenceFacts(results),
    ],
    evidence: rotationEvidence && [...curlFacts(rotationEvidence), ...darkFieldFacts(rotationEvidence)],
    panels: [
      { ...patternPanel(result, arrays.mean_dp, disk, apertureRadiusPx(results) !== undefined), large: true },
      ...panel("adf", { title: "Annular dark field", note: "R to 2R", large: true }),
      ...panel("idpc", {
        title: "Integrated DPC",
        note: isFlattened
          ? "weakened by clipping"
          : results.confidence === "low"
            ? "may be inverted"
            : "defocus can reverse its contrast",
        large: true,
        ...phaseUnit,
      }),
      ...(rotationEvidence?.confidence === "low" && arrays.idpc
        ? [otherBranchPanel({ name: "idpc", array: arrays.idpc, scale, ...phaseUnit })]
        : []),
      ...panel("bf", { title: "Bright field", note: isFlattened ? "0 to R; clipped" : "0 to R" }),
      ...panel("abf", { title: "Annular BF", note: "R/2 to R" }),
      ...panel("df", { title: "Dark field", note: "beyond R" }),
      ...panel("total", { title: "Total", note: "whole detector" }),
      ...panel("dpc_row", { name: "dpc", across: arrays.dpc_col, title: "DPC", note: "hue is direction", unit: "px" }),
      ...panel("dpc_row", { ...deflection, label: "DPC, downward" }),
      ...panel("dpc_col", { ...deflection, label: "DPC, to the right" }),
      ...panel("com_row", { ...deflection, label: "Centre of mass, down the detector" }),
      ...panel("com_col", { ...deflection, label: "Centre of mass, across the detector" }),
      ...detectorPanels(result, detector, diskOrigin === "stand-in" ? undefined : disk),
    ],
    plots: currentPlot(toFloat64(arrays.total.data), arrays.total.shape, arrays.mean_dp.data.length, detector),
  };
}
