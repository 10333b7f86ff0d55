// The detector's part of a report: what it is, the dose, what is clipped, and which frames are bad.
import type { NdArray } from "../../core/arrays.ts";
import { sum } from "../../core/maths.ts";
import { formatCount, formatNumber, formatPercent, plural } from "../../core/text.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import type { DetectorFindings, RecordedQuantity } from "../../instrument/detector/record.ts";
import {
  detectorScale,
  type Fact,
  type Mark,
  type Panel,
  type Plot,
  type Presentation,
  scanScale,
} from "./presentation.ts";

/** An estimate whose error is more than this share of it is not worth showing. */
const ROUGHEST = 0.4;

function shown({ value, estimate, uncertainty = 0 }: RecordedQuantity, digits = 3): string | undefined {
  const rounded = (number: number, places: number): string => formatNumber(Number(number.toPrecision(places)), places);
  if (value !== null) return uncertainty > 0 ? rounded(value, digits) : formatNumber(value, digits);
  return estimate && uncertainty < ROUGHEST * Math.abs(estimate)
    ? `roughly ${rounded(estimate, uncertainty < 0.02 * Math.abs(estimate) ? 3 : 2)}`
    : undefined;
}

function describe(detector: DetectorFindings): string | undefined {
  const { kind, unitsPerElectron, pedestal, readNoise, blurPx, threshold, glow, afterglow, missedShare } = detector;
  if (kind === "noiseless") return undefined;
  const units = shown(unitsPerElectron);
  const parts = [
    unitsPerElectron.value !== 1 && (units ? `${units} units an electron` : "units unknown"),
    pedestal.origin === "given" ? "dark given" : pedestal.value !== 0 && `pedestal ${shown(pedestal) ?? "unknown"}`,
    readNoise.value && `read noise ${shown(readNoise, 2)}`,
    blurPx.value && `blur ${shown(blurPx, 2)} px${glow ? " with a long tail" : ""}`,
    detector.gamma && `gamma ${formatNumber(detector.gamma, 2)}`,
    detector.softSaturation && `saturation takes ${formatPercent(detector.softSaturation)} of the contrast`,
    afterglow && `afterglow ${formatPercent(afterglow.share)}`,
    missedShare && `dead time loses ${formatPercent(missedShare)}`,
    threshold.value && `zero under ${formatNumber(threshold.value)}`,
  ];
  return parts.filter(Boolean).join("; ") || undefined;
}

function clippingFacts({ clipped, saturation }: DetectorFindings): Fact[] {
  if (!clipped) return [];
  const { pixels, share, brightFieldShare } = clipped;
  const value = brightFieldShare ? `${formatPercent(brightFieldShare)} of the disk` : formatPercent(share);
  return [{ label: "Clipped", value, note: `at ${saturation.value}, in ${plural(pixels, "pixel")}` }];
}

function faultFacts({ faults }: DetectorFindings): Fact[] {
  if (!faults) return [];
  const { badFrameCount, badFrames, spikes, deadPixels, flicker, edgeExposures } = faults;
  const kinds = [...new Set(badFrames.map(({ fault }) => fault))].sort().join(", ");
  const edges = ["first", "last"].flatMap((edge, at) =>
    edgeExposures[at] === 1 ? [] : [`${edge} column × ${formatNumber(edgeExposures[at])}`],
  );
  const changes = [...(flicker > 0 ? [`flicker ${formatPercent(flicker)}`] : []), ...edges];
  return [
    badFrameCount > 0 && { label: "Bad frames", value: formatCount(badFrameCount), note: `${kinds}; left out` },
    changes.length > 0 && {
      label: "Exposure",
      value: changes[0],
      note: [...changes.slice(1), "evened out"].join("; "),
    },
    spikes > 0 && { label: "Spikes", value: formatCount(spikes), note: "removed" },
    deadPixels.length > 0 && { label: "Dead pixels", value: formatCount(deadPixels.length), note: "in no mask" },
  ].filter((fact) => fact !== false);
}

/** Undefined if the detector's units are unknown. */
export function doseFact({ parameters }: Result, detector: DetectorFindings | undefined): Fact | undefined {
  const dose = detector?.electronsPerFrame;
  const value = dose && shown(dose);
  if (!value) return undefined;
  const step = parameters.calibration.stepAngstrom?.value;
  const perArea = step && `${formatNumber((dose.value ?? dose.estimate ?? 0) / (step[0] * step[1]))} per Å²`;
  return {
    label: "Electrons a frame",
    value: detector.clipped || detector.missedShare ? `at least ${value}` : value,
    note: perArea,
  };
}

/** A clean counter gives one short fact. Results from before the detector was recorded give none. */
export function detectorFacts(detector: DetectorFindings | undefined): Fact[] {
  if (!detector) return [];
  return [
    { label: "Camera", value: detector.kind, note: describe(detector) },
    ...clippingFacts(detector),
    ...faultFacts(detector),
  ];
}

/** Each quantity and each check by itself, those that found nothing too. */
export function detectorCheck(result: Result, detector: DetectorFindings): Presentation["aspect"] {
  const { kind, unitsPerElectron, pedestal, readNoise, blurPx, afterglow, clipped, faults } = detector;
  const quantities = {
    "Units an electron": unitsPerElectron,
    Pedestal: pedestal,
    "Read noise": readNoise,
    "Blur, px": blurPx,
  };
  const unseen = Object.entries({
    Clipped: !clipped,
    Afterglow: !afterglow,
    "Bad frames": faults?.badFrameCount === 0,
    Spikes: faults?.spikes === 0,
    "Dead pixels": faults?.deadPixels.length === 0,
  }).filter(([, isUnseen]) => isUnseen);
  const dose = doseFact(result, detector);
  return {
    title: "The detector",
    facts: [
      ...detectorFacts(detector),
      ...(dose ? [dose] : []),
      ...Object.entries(kind === "noiseless" ? {} : quantities).map(([label, quantity]) => ({
        label,
        value: shown(quantity) ?? "unknown",
        note: quantity.origin === "unknown" ? undefined : quantity.origin,
      })),
      ...unseen.map(([label]) => ({ label, value: "none seen" })),
    ],
    shows: ["clipped", "exposure", "total", "current", "mean_dp"],
  };
}

/** Whichever of the arrays that `detectorArrays` gives are in the result. */
export function detectorPanels(result: Result, detector: DetectorFindings | undefined, disk?: Disk): Panel[] {
  const { clipped, exposure } = result.arrays as Partial<Record<string, NdArray>>;
  const radiusPx = Math.max(1, Math.max(...(exposure?.shape ?? [])) / 80);
  const marks = detector?.faults?.badFrames.map(
    ({ position }): Mark => ({ kind: "circle", center: position, radiusPx, colour: "red" }),
  );
  const panels: (Panel | undefined)[] = [
    clipped && {
      name: "clipped",
      array: clipped,
      title: "Clipped",
      note: "share of frames",
      scale: detectorScale(result, disk?.radiusPx),
      palette: "heat",
      limits: [0, 1],
      unit: "%",
      factor: 100,
      disk,
    },
    exposure && {
      name: "exposure",
      array: exposure,
      title: "Exposure",
      note: marks?.length ? "bad frames are ringed" : "1 is the usual",
      scale: scanScale(result),
      marks,
    },
  ];
  return panels.filter((panel) => panel !== undefined);
}

/** The mean of each row of the scan, in which a current that decays or flickers shows. */
export function currentPlot(
  totals: Float64Array,
  [rows, cols]: readonly number[],
  pixels: number,
  detector: DetectorFindings | undefined,
): Plot[] {
  if (rows < 3) return [];
  const { value, estimate, origin } = detector?.pedestal ?? {};
  const pedestal = detector?.darkRemoved && origin !== "given" ? (value ?? estimate ?? 0) : 0;
  const means = new Float64Array(rows).map(
    (_, row) => sum(totals.subarray(row * cols, (row + 1) * cols)) / cols - pixels * pedestal,
  );
  const usual = means.reduce((a, b) => a + b) / rows;
  if (!(usual > 0)) return [];
  return [
    {
      name: "current",
      title: "Signal through the scan",
      note: "current and specimen",
      x: { label: "Row" },
      y: { label: "Mean total", unit: "% of usual" },
      series: [{ x: means.map((_, row) => row), y: means.map((mean) => (100 * mean) / usual) }],
    },
  ];
}
