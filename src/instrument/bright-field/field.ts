// The bright-field pixels of an acquisition, calibrated: where ptychography and parallax both start.
import type { Backend } from "../../compute/backend.ts";
import type { Aperture } from "../../compute/spectral.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Pair } from "../../core/geometry.ts";
import type { View } from "../../dataset/view.ts";
import type { DetectorModel } from "../detector/model.ts";
import type { DetectorFindings } from "../detector/record.ts";
import type { DarkFields } from "../dpc/polarity.ts";
import type { PatternGeometry } from "../geometry/geometry.ts";
import type { Survey } from "../survey/survey.ts";
import type { FrameCorrection } from "./corrected-frames.ts";

export interface BrightField {
  /** As the user selected it, which is what a result records. `view` is the same with its hot and dead pixels marked as bad. */
  readonly selected: View;
  readonly view: View;
  readonly backend: Backend;
  readonly memoryBytes: number;
  readonly survey: Survey;
  readonly geometry: PatternGeometry;
  /** Absent if the frames serve as they are. */
  readonly correction?: FrameCorrection;
  /** The survey's, with what the disk's rim adds to it. */
  readonly detector: DetectorModel;
  readonly recordedDetector: DetectorFindings;
  /** The mean pattern less the dark level, unclipped and at the usual exposure, but as blurred as the detector left it. */
  readonly signalPattern: Float64Array;
  readonly calibration: Calibration;
  readonly aperture: Aperture;
  readonly step: Pair;
  /** The good pixels of the bright-field band, in raster order. */
  readonly pixels: Uint32Array;
  /** Their frequencies in the detector's frame, made round, as pairs in 1/angstrom. */
  readonly frequencies: Float64Array;
  /** Their means over the scan. */
  readonly means: Float64Array;
  readonly darkFields: DarkFields;
  /** The warning, if the detector makes any phase doubtful. A method's own doubts would then blame the wrong cause, and are left unsaid. */
  readonly spoiledBy?: string;
  /** That, or where the disk lies, its size, or how it wanders. `warnings` says which. */
  readonly inDoubt: boolean;
  readonly warnings: readonly string[];
}
