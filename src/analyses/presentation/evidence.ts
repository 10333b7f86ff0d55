// How corrections, confidence and the evidence for it are shown. Older bundles lack them, and show none.
import { type NdArray, ndArray, toFloat64 } from "../../core/arrays.ts";
import { formatLength, formatNumber } from "../../core/text.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import type { RotationEvidence } from "../../instrument/dpc/dpc.ts";
import { describeOrientation } from "../../instrument/dpc/orientation.ts";
import type { Confidence, Polarity } from "../../instrument/dpc/polarity.ts";
import { wanderPx } from "../../instrument/geometry/descan.ts";
import type { Corrections } from "../../instrument/geometry/geometry.ts";
import type { FitEvidence } from "../../instrument/probe/evidence.ts";
import type { EvidenceArrays } from "../../instrument/probe/pictures.ts";
import { type ArrayScale, axesOf, detectorScale, type Fact, type Panel, scanScale } from "./presentation.ts";

function present<Value>(value: Value | undefined, factOf: (value: Value) => Fact): Fact[] {
  return value === undefined ? [] : [factOf(value)];
}

export function confidenceFacts({ confidence }: { readonly confidence?: Confidence }): Fact[] {
  return present(confidence, (value) => ({
    label: "Confidence",
    value,
    note: value === "low" ? "see the warning" : undefined,
  }));
}

export function correctionFacts({ corrected: { descan, ellipse } = {} }: { readonly corrected?: Corrections }): Fact[] {
  return [
    ...present(descan, (wander) => ({
      label: "Descan",
      value: `${wanderPx(wander).toFixed(2)} px`,
      note: "corner to corner; corrected, as a smooth field would be",
    })),
    ...present(ellipse, ({ stretch, angleDeg }) => ({
      label: "Disk's stretch",
      value: stretch.toFixed(3),
      note: `along ${angleDeg.toFixed(0)}°; corrected`,
    })),
  ];
}

export function curlFacts({ curlRatio, otherCurlRatio, uncertaintyDeg }: RotationEvidence): Fact[] {
  return present(otherCurlRatio, (other) => ({
    label: "Curl left",
    value: formatNumber(curlRatio, 2),
    note: `${formatNumber(other, 2)} with the other transposition; rotation ± ${formatNumber(uncertaintyDeg, 2)}°`,
  }));
}

export function darkFieldFacts({ darkFieldCorrelation, darkFieldSignificance, confidence }: Polarity): Fact[] {
  return present(darkFieldSignificance, (sigmas) => ({
    label: "Follows the dark field",
    value: darkFieldCorrelation.toFixed(2),
    note: `${formatNumber(sigmas, 2)} σ; 180° choice: ${confidence} confidence`,
  }));
}

export function fitFacts({ explainedShare, rival, uncertainty, stepFactor }: FitEvidence, polarity?: Polarity): Fact[] {
  if (explainedShare === undefined) return [];
  return [
    { label: "Signal explained", value: `${Math.round(100 * explainedShare)}%`, note: "over 90% on a thin specimen" },
    ...present(rival, (other) => ({
      label: "Lead over the next answer",
      value: `${formatNumber(other.lead)} ×`,
      note: `C10 ${formatLength(10 * other.aberrations.C10, "nm")} at ${describeOrientation(other)}`,
    })),
    ...(polarity ? darkFieldFacts(polarity) : []),
    ...present(polarity, ({ skewness }) => ({
      label: "Skewness of the phase",
      value: skewness.toFixed(2),
      note: "1 to 4 for resolved atoms",
    })),
    ...present(uncertainty, ({ aberrationsNm, rotationDeg }) => ({
      label: "Error from noise",
      value: `± ${formatLength(10 * aberrationsNm, "nm")}`,
      note: `and ± ${formatNumber(rotationDeg, 2)}°`,
    })),
    ...present(stepFactor, (factor) => ({
      label: "Best scan step",
      value: `${formatNumber(factor, 2)} ×`,
      note: "the one used",
    })),
  ];
}

/** The same phase on the branch 180 degrees away. */
export function otherBranchPanel(phase: Panel): Panel {
  const negated = toFloat64(phase.array.data).map((value) => -value);
  return {
    ...phase,
    name: `${phase.name}_other_branch`,
    array: ndArray("float64", phase.array.shape, negated),
    title: "The other branch",
    note: "180° away; nearly as likely",
    large: true,
  };
}

export function evidenceScales(result: Result, disk: Disk): Record<string, ArrayScale> {
  const onDetector = { axes: axesOf(detectorScale(result, disk.radiusPx)) };
  return { overlap: onDetector, overlap_model: onDetector };
}

export function evidencePanels(result: Result, arrays: Partial<EvidenceArrays>, disk: Disk): Panel[] {
  const { dark_field, dark_field_model, overlap, overlap_model } = arrays;
  if (!dark_field || !dark_field_model || !overlap || !overlap_model) return [];
  const onScan = { scale: scanScale(result), palette: "diverging", unit: "counts", evidence: true } as const;
  const onDetector = ({
    data,
    shape,
  }: NdArray<"complex64">): Pick<Panel, "array" | "across" | "scale" | "evidence"> => {
    const part = (offset: number): NdArray =>
      ndArray(
        "float32",
        shape,
        data.filter((_, at) => at % 2 === offset),
      );
    return { array: part(0), across: part(1), scale: detectorScale(result, disk.radiusPx), evidence: true };
  };
  return [
    { ...onDetector(overlap), name: "overlap", title: "Strongest frequency", note: "on the detector; hue is phase" },
    { ...onDetector(overlap_model), name: "overlap_model", title: "As fitted", note: "should look the same" },
    { ...onScan, array: dark_field, name: "dark_field", title: "Dark field", note: "filtered" },
    {
      ...onScan,
      array: dark_field_model,
      name: "dark_field_model",
      title: "As fitted",
      note: "opposite on the wrong branch",
    },
  ];
}
