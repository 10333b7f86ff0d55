// The detector as a result records it.
import { type NdArray, ndArray } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { dot, sum } from "../../core/maths.ts";
import type { View } from "../../dataset/view.ts";
import { bandMask, type Disk } from "../beam/bands.ts";
import { withoutPixels } from "../beam/faults/clean-pattern.ts";
import { type DetectorModel, type Faults, type FrameFault, isKnown, type Quantity, slopeOf } from "./model.ts";

export interface RecordedQuantity {
  /** Null if it is unknown. */
  readonly value: number | null;
  readonly origin: Quantity["origin"];
  /** For an unknown value, a guess that is too rough to be called a measurement. */
  readonly estimate?: number;
  /** A standard error, of the value or of the estimate. */
  readonly uncertainty?: number;
}

type Quantities = "pedestal" | "unitsPerElectron" | "readNoise" | "blurPx" | "saturation" | "threshold";

export interface DetectorFindings extends Readonly<Record<Quantities, RecordedQuantity>> {
  readonly kind: DetectorModel["kind"];
  readonly glow?: DetectorModel["glow"];
  readonly afterglow?: DetectorModel["afterglow"];
  /** Of the disk's electrons, the least share that the counter's dead time loses. */
  readonly missedShare?: number;
  /** The threshold, less any pedestal, over the disk's mean level. */
  readonly thresholdShare?: number;
  /** Whether a dark level was taken off in what is derived. */
  readonly darkRemoved: boolean;
  /** Too low if much is clipped. */
  readonly electronsPerFrame?: RecordedQuantity;
  /** How many pixels ever clip, and the shares of all values and of the bright field's that do. */
  readonly clipped?: { readonly pixels: number; readonly share: number; readonly brightFieldShare?: number };
  /** The value after which the counter starts again from 0. Absent unless it was seen to. */
  readonly wrapsAfter?: number;
  /** Present if what wraps is negative values that were stored as unsigned. */
  readonly wrapsNegatives?: boolean;
  /** Present if the noise suggests that the values are not in proportion to the electrons. */
  readonly isNonlinear?: boolean;
  /** The power of the electrons that the values go with. Present if it was measured, and is not 1. */
  readonly gamma?: number;
  /** The share of the disk's contrast that a soft saturation takes. Present if it was measured. */
  readonly softSaturation?: number;
  /** How much the dark level changes from frame to frame, as a share of a frame's signal. Present if that is harmful. */
  readonly darkDrift?: number;
  /** The lists end at 1,000. */
  readonly faults?: {
    readonly badFrameCount: number;
    readonly badFrames: readonly { readonly position: Pair; readonly fault: FrameFault }[];
    /** Roughly the row of each trigger that the camera missed, and whether the later frames were put back. */
    readonly missedTriggers?: { readonly rows: readonly number[]; readonly undone: boolean };
    /** Of the frames, roughly the share that are copies of the one before. Present if any were seen. */
    readonly repeatedShare?: number;
    readonly spikes: number;
    readonly deadPixels: readonly Pair[];
    readonly hotPixels: readonly Pair[];
    /** Of the scan's first column and its last, over that of the others. */
    readonly edgeExposures: Pair;
    /** The standard deviation of the other frames' exposure. */
    readonly flicker: number;
  };
}

/** What of a survey adds to the record. */
export interface Surveyed {
  readonly faults: Faults;
  readonly disk: Disk;
  readonly signalPattern: Float64Array;
}

const MOST_LISTED = 1000;
const MOST_DOSE_ERROR = 0.15;

function recordOf(quantity: Quantity, stored = quantity.value): RecordedQuantity {
  const { origin, uncertainty } = quantity;
  const spread = uncertainty && Number.isFinite(uncertainty) ? { uncertainty } : undefined;
  if (isKnown(quantity)) return { value: stored, origin, ...spread };
  return { value: null, origin, ...(spread && { estimate: stored, ...spread }) };
}

function flickerIn({ exposure }: Faults, cols: number): number {
  const inner = exposure?.filter((own, at) => own > 0 && at % cols > 0 && at % cols < cols - 1) ?? new Float64Array();
  return Math.sqrt(sum(inner.map((own) => (own - 1) ** 2)) / inner.length) || 0;
}

function faultsOf({ scanShape, detectorShape }: View, faults: Faults): DetectorFindings["faults"] {
  const placeIn = ([, cols]: Pair, at: number): Pair => [Math.floor(at / cols), at % cols];
  const pixels = (list: readonly number[]): Pair[] =>
    list.slice(0, MOST_LISTED).map((pixel) => placeIn(detectorShape, pixel));
  const missed = faults.missedTriggers;
  return {
    badFrameCount: faults.badFrames.size,
    badFrames: [...faults.badFrames]
      .slice(0, MOST_LISTED)
      .map(([at, fault]) => ({ position: placeIn(scanShape, at), fault })),
    ...(missed && {
      missedTriggers: {
        rows: missed.positions.map((at) => placeIn(scanShape, at)[0]),
        undone: Boolean(missed.isUndone),
      },
    }),
    ...(faults.repeatedShare && { repeatedShare: faults.repeatedShare }),
    spikes: faults.spikes.filter(({ isPeak }) => isPeak).length,
    deadPixels: pixels(faults.deadPixels),
    hotPixels: pixels(faults.hotPixels),
    edgeExposures: faults.edgeExposures ?? [1, 1],
    flicker: flickerIn(faults, scanShape[1]),
  };
}

/** One electron's mean signal. The model's units are those of equal electrons that would be as noisy. */
function meanSignalOf({ unitsPerElectron: units, spread }: DetectorModel): Quantity {
  if (!spread || units.origin === "given") return units;
  const value = units.value / spread.value;
  const share = Math.hypot((units.uncertainty ?? 0) / units.value, spread.error / spread.value);
  return { value, origin: "unknown", uncertainty: share * value };
}

function doseOf(
  { detectorShape }: View,
  detector: DetectorModel,
  { signalPattern, faults: { exposure, hotPixels } }: Surveyed,
): RecordedQuantity {
  const [units, { pedestal }] = [meanSignalOf(detector), detector];
  const cooled = withoutPixels(signalPattern, detectorShape, hotPixels);
  const usualExposure = exposure ? sum(exposure) / exposure.filter((own) => own > 0).length : 1;
  const value = sum(cooled) / usualExposure / units.value;
  // The pedestal is taken off every pixel, so at a low dose a small error in it is a large one here.
  const ofPedestal = isKnown(pedestal) ? area(detectorShape) * (pedestal.uncertainty ?? 0) : 0;
  const uncertainty = Math.hypot(value * (units.uncertainty ?? 0), ofPedestal) / units.value;
  const isSure = isKnown(units) && ofPedestal <= MOST_DOSE_ERROR * value * units.value;
  return recordOf({ value, uncertainty, origin: isSure ? "measured" : "unknown" });
}

function thresholdShareOf(
  view: View,
  { threshold, pedestal }: DetectorModel,
  { disk, signalPattern }: Surveyed,
): number {
  const bright = bandMask(view.detectorShape, disk, 0, disk.radiusPx);
  const hidden = threshold.value * view.bin ** 2 * view.framesPerPosition - Math.max(0, pedestal.value);
  return (Math.max(0, hidden) * sum(bright)) / dot(signalPattern, bright) || 0;
}

function clippingOf(
  { detectorShape }: View,
  clipped: Float32Array,
  disk: Disk | undefined,
): DetectorFindings["clipped"] {
  const bright = disk && bandMask(detectorShape, disk, 0, disk.radiusPx);
  return {
    pixels: clipped.filter((share) => share > 0).length,
    share: sum(clipped) / area(detectorShape),
    ...(bright && { brightFieldShare: dot(clipped, bright) / sum(bright) || 0 }),
  };
}

/** For `results.detector`. What was given, the saturation and the threshold are in the units of the file's values. */
export function recordDetector(view: View, detector: DetectorModel, surveyed?: Surveyed): DetectorFindings {
  const { kind, gamma, glow, afterglow, missedShare, clipped, wrapsAfter, wrapsNegatives, isNonlinear, stored } =
    detector;
  const { dark, unitsPerElectron } = view.given ?? {};
  return {
    kind,
    pedestal: recordOf(detector.pedestal, typeof dark === "number" ? dark : undefined),
    unitsPerElectron: recordOf(meanSignalOf(detector), unitsPerElectron),
    readNoise: recordOf(detector.readNoise),
    blurPx: recordOf(detector.blurPx),
    saturation: recordOf(detector.saturation, stored?.saturation),
    threshold: recordOf(detector.threshold, stored?.threshold),
    ...(glow && { glow }),
    ...(afterglow && { afterglow }),
    ...(missedShare && { missedShare }),
    ...(surveyed && detector.threshold.value > 0 && { thresholdShare: thresholdShareOf(view, detector, surveyed) }),
    darkRemoved: detector.dark !== undefined || dark !== undefined,
    ...(clipped && { clipped: clippingOf(view, clipped, surveyed?.disk) }),
    ...(wrapsAfter && { wrapsAfter }),
    ...(wrapsNegatives && { wrapsNegatives }),
    ...(isNonlinear && { isNonlinear }),
    ...(detector.darkDrift && { darkDrift: detector.darkDrift.share }),
    ...(gamma && (gamma.knee ? { softSaturation: 1 - slopeOf(gamma) } : { gamma: gamma.power })),
    ...(surveyed && { electronsPerFrame: doseOf(view, detector, surveyed), faults: faultsOf(view, surveyed.faults) }),
  };
}

/** The maps that a report shows. A clean counter has none. */
export function detectorArrays(
  view: View,
  { clipped }: DetectorModel,
  faults?: Faults,
): { clipped?: NdArray<"float32">; exposure?: NdArray<"float64"> } {
  return {
    ...(clipped && { clipped: ndArray("float32", view.detectorShape, clipped) }),
    ...(faults?.exposure && { exposure: ndArray("float64", view.scanShape, faults.exposure) }),
  };
}
