// What a detector has lost beyond repair, and what to say of it.
import { mean } from "../../core/maths.ts";
import { formatNumber, formatPercent } from "../../core/text.ts";
import type { DetectorModel } from "../detector/model.ts";
import type { DetectorFindings } from "../detector/record.ts";
import { deadTimeWarnings, lossWarnings, MOST_MISSED, wrappingWarning } from "../detector/warnings.ts";
import type { BrightField } from "./field.ts";
import { clippedShare } from "./restoration.ts";

/** Of the disk's values. Past this, too little is left to tell what the rest held. */
const MOST_CLIPPED = 0.35;
const LEAST_CLIPPED = 0.001;
/** A direct method puts the mean pattern in for a bad frame, and so loses their share of its contrast. */
const MOST_BAD_FRAMES = 0.1;
/** The read noise's variance over the shot noise's in the disk. Past this it has taken over a quarter of the dose. */
const MOST_READ_NOISE = 0.35;

export interface DetectorHarm {
  /** Whether it makes any phase doubtful. It is then the cause of other doubts too. */
  readonly spoils: boolean;
  readonly warnings: readonly string[];
}

/** `means` are those of the disk's `pixels`. */
export function harmOf(
  detector: DetectorModel,
  recorded: DetectorFindings,
  pixels: Uint32Array,
  means: Float64Array,
): DetectorHarm {
  const { readNoise, noiseUnits, wrapsAfter, missedShare = 0 } = detector;
  if (wrapsAfter) return { spoils: true, warnings: [wrappingWarning(recorded)] };
  const clipped = clippedShare(detector, pixels);
  const clips = `The detector clips ${formatPercent(clipped)} of the bright field's values`;
  if (clipped > MOST_CLIPPED)
    return {
      spoils: true,
      warnings: [
        `${clips}, so the phase may be too weak or too strong, or wrong altogether. Record with less current, a shorter exposure or a deeper counter.`,
      ],
    };
  if (missedShare > MOST_MISSED) return { spoils: true, warnings: deadTimeWarnings(missedShare) };
  const losses = lossWarnings(recorded);
  if (losses.length > 0) return { spoils: true, warnings: losses };
  if (readNoise.value ** 2 > MOST_READ_NOISE * noiseUnits * mean(means))
    return {
      spoils: true,
      warnings: [
        `The detector's read noise is ${formatNumber(readNoise.value / Math.sqrt(noiseUnits * mean(means)), 2)} times the shot noise in the disk, so the phase is noisier and less sure than this dose should give. Record with more current, a shorter camera length or a coarser bin on the camera.`,
      ],
    };
  return {
    spoils: false,
    warnings:
      clipped > LEAST_CLIPPED
        ? [`${clips}. Those are taken to mean "at least that much".`]
        : deadTimeWarnings(missedShare),
  };
}

/** What a direct method should say, whose fit or check of the probe left it with these doubts. */
export function directDoubts({ spoiledBy, survey }: BrightField, doubts: readonly string[]): readonly string[] {
  const badShare = survey.faults.badFrames.size / survey.totals.length;
  if (badShare > MOST_BAD_FRAMES)
    return [
      `With ${formatPercent(badShare)} of the frames bad, the image is too weak. Give a --region without them, or use ptycho.`,
    ];
  return spoiledBy ? [] : doubts;
}
