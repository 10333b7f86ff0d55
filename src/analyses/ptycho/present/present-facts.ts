// The figures of a result, for the terminal and the report.

import { formatLength, formatNumber, formatPercent, plural } from "../../../core/text.ts";
import { describeOrientation } from "../../../instrument/dpc/orientation.ts";
import { probeFacts } from "../../presentation/phase.ts";
import type { Fact } from "../../presentation/presentation.ts";
import type { PtychoResult } from "../result.ts";
import type { Sounding } from "../slab/sounding.ts";

export function factsOf(result: PtychoResult): Fact[] {
  const { results, arrays, parameters } = result;
  const { thicknessNm, tiltMrad, resolution, modeShares, sounding, scan } = results;
  const [slices] = arrays.object.shape;
  const originOf = (name: string): string =>
    results.fitted.includes(name) ? "fitted" : name in (parameters.given as object) ? "given" : "taken as 0";
  const errors = sounding?.errors;
  const foundUnless = (name: string, error: number | undefined, unit: string): string => {
    if (name in (parameters.given as object)) return "given";
    return sounding ? `found${error ? `, to about ${formatNumber(error, 1)} ${unit}` : ""}` : "taken as 0";
  };
  const facts: (Fact | false | undefined)[] = [
    ...probeFacts(result, originOf),
    { label: "Pixel", value: formatLength(results.pixelAngstrom) },
    slices > 1 && {
      label: "Thickness",
      value: `${formatNumber(thicknessNm)} nm`,
      note: foundUnless("depth", errors?.thicknessNm, "nm"),
    },
    slices > 1 && {
      label: "Slices",
      value: `${slices}`,
      note: `${formatNumber(thicknessNm / slices)} nm each${results.depthResolutionNm ? `; the aperture resolves ${formatNumber(results.depthResolutionNm, 2)} nm` : ""}`,
    },
    slices > 1 && {
      label: "Tilt",
      value: `${tiltMrad.map((part) => part.toFixed(1)).join(", ")} mrad`,
      note: foundUnless("tiltRow", errors?.tiltMrad, "mrad"),
    },
    modeShares.length > 1 && {
      label: "Probe modes",
      value: `${modeShares.length}`,
      note: modeShares.map((share) => formatPercent(share)).join(", "),
    },
    !parameters.fixedPositions &&
      scan && {
        label: "Refined step",
        value: `${scan.stepAngstrom.map((step) => formatNumber(step, 3)).join(" × ")} Å`,
        note: `sheared by ${(100 * scan.shear).toFixed(1)}%${errors ? `; both to about ${formatNumber(100 * errors.shape, 1)}%` : ""}`,
      },
    !parameters.fixedPositions && {
      label: "Positions moved",
      value: `${results.correctionAngstrom.toFixed(3)} Å`,
      note: "from a regular grid, as a root mean square",
    },
    results.iterations > 0 && {
      label: "Loss",
      value: formatNumber(arrays.loss.data[results.iterations - 1], 4),
      note: `${parameters.loss}, after ${plural(results.iterations, "iteration")}`,
    },
    results.cutoffAngstrom !== undefined && {
      label: "Noise filter",
      value: formatLength(results.cutoffAngstrom),
      note: "finer detail is damped",
    },
    resolution && {
      label: "Resolution",
      value: formatLength(resolution.angstrom),
      note: resolution.isAtPixelLimit ? "or better: the pixel limits it" : "by ring correlation, at half a bit",
    },
  ];
  return facts.filter((fact) => fact !== false && fact !== undefined);
}

function factsOfSounding({ patterns, explainedShare, thicknessNm, skewness, trials }: Sounding): Fact[] {
  return [
    {
      label: "Best slab",
      value: `${formatNumber(thicknessNm, 2)} nm`,
      note: `explains ${Math.round(100 * explainedShare)}% of how ${patterns} patterns vary; skewness ${skewness.toFixed(2)}`,
    },
    ...trials.map((trial) => ({
      label: `Slab from ${formatNumber(trial.fromNm, 2)} nm`,
      value: `loss ${formatNumber(trial.loss, 4)}`,
      note: `ended at ${formatNumber(trial.thicknessNm, 2)} nm`,
    })),
  ];
}

export function evidenceOf({ results: { explainedShare, skewness, sounding, trials = [] } }: PtychoResult): Fact[] {
  if (explainedShare === undefined || skewness === undefined) return [];
  return [
    {
      label: "Signal explained",
      value: `${Math.round(100 * explainedShare)}%`,
      note: "of how the patterns vary, beyond noise",
    },
    { label: "Skewness of the phase", value: skewness.toFixed(2), note: "1 to 4 for resolved atoms" },
    ...(sounding ? factsOfSounding(sounding) : []),
    ...trials.map((trial) => ({
      label: `Tried ${describeOrientation(trial)}`,
      value: `loss ${formatNumber(trial.loss, 4)}`,
      note: `C10 ${formatNumber(trial.aberrations.C10)} nm; skewness ${trial.skewness.toFixed(2)}`,
    })),
  ];
}
