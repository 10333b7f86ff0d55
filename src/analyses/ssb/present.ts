import { formatNumber, plural } from "../../core/text.ts";
import { evidencePanels, evidenceScales, fitFacts, otherBranchPanel } from "../presentation/evidence.ts";
import { originOfParameter, probeFacts, spectrumPanel } from "../presentation/phase.ts";
import { axesOf, type Panel, type Presentation, patternPanel, scanScale } from "../presentation/presentation.ts";
import type { SsbResult } from "./ssb.ts";

export function present(result: SsbResult): Presentation {
  const { arrays, results, parameters } = result;
  const { depthNm, tiltMrad, varianceLoss, fit, disk, upsample } = results;
  const scale = scanScale(result, upsample);
  const originOf = (name: string): string => originOfParameter(name, fit?.free ?? [], parameters.given as object);
  const facts = probeFacts(result, originOf);
  if (depthNm > 0)
    facts.push({
      label: "Depth",
      value: `${formatNumber(depthNm)} nm`,
      note: `${originOf("depth")}; tilt ${tiltMrad.map((lean) => lean.toFixed(1)).join(", ")} mrad, ${originOf("tiltRow")}`,
    });
  if (fit) facts.push({ label: "Agreement", value: `${formatNumber(fit.agreementGain)} ×`, note: "that of noise" });
  if (results.average)
    facts.push({
      label: "Average of",
      value: plural(results.average.names.length, "wave"),
      note: `drift up to ${formatNumber(Math.max(...results.average.driftPx.map((drift) => Math.hypot(...drift))))} px`,
    });
  if (varianceLoss !== undefined) facts.push({ label: "Variance loss", value: formatNumber(varianceLoss, 4) });
  const phase: Panel = {
    name: "phase",
    array: arrays.phase,
    title: "Phase",
    note:
      [parameters.regularised && "at scale 1", upsample > 1 && `upsampled ${upsample} ×`].filter(Boolean).join("; ") ||
      undefined,
    scale,
    unit: "rad",
    large: true,
  };
  return {
    title: "Single-sideband ptychography",
    facts,
    scales: { wave: { axes: axesOf(scale) }, ...evidenceScales(result, disk) },
    evidence: fit && fitFacts(fit, fit.polarity),
    panels: [
      phase,
      ...(fit?.polarity?.confidence === "low" ? [otherBranchPanel(phase)] : []),
      ...(arrays.phase_rival
        ? [
            {
              ...phase,
              name: "phase_rival",
              array: arrays.phase_rival,
              title: "The next best answer",
              note: "nearly as likely",
            },
          ]
        : []),
      spectrumPanel(arrays.phase, scale),
      patternPanel(result, arrays.mean_dp, disk, true),
      ...evidencePanels(result, arrays, disk),
    ],
  };
}
