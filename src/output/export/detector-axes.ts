// The detector's axes for other programs, which neither find the direct beam nor take a pixel's size from the semiangle.

import { searchMeanPattern } from "../../analyses/reductions/reductions.ts";
import type { RunOptions } from "../../compute/choose.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Pair } from "../../core/geometry.ts";
import { pixelFrequency } from "../../core/optics/wavelength.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import type { FramesWithAxes } from "./output.ts";

/** Measured in a pass of its own. */
export async function measureAxes(
  calibration: Calibration,
  dataset: Dataset,
  options: RunOptions,
  warnings: string[],
): Promise<Pick<FramesWithAxes, "axes" | "beam" | "pixelFromDisk">> {
  const { semiangleMrad, pixelMrad, pixelPerAngstrom } = calibration;
  const { disk, round, edge } = await searchMeanPattern(dataset, options);
  const [rows, cols] = dataset.detectorShape;
  const beam: Pair = disk ? [disk.row, disk.col] : [(rows - 1) / 2, (cols - 1) / 2];
  const hasPixel = pixelMrad || pixelPerAngstrom;
  if (hasPixel && !disk)
    warnings.push("The mean pattern shows no direct beam, so the detector's axes are zero at its middle.");
  if (hasPixel || !semiangleMrad) return { axes: calibration, beam };
  if (!disk || !round || edge !== "sharp") {
    warnings.push("The mean pattern shows no clear disk, so the detector's axes are in pixels. Give --pixel-size.");
    return { axes: calibration, beam };
  }
  const origin = "the semiangle and the disk";
  const frequency = pixelFrequency(calibration, disk.radiusPx);
  const pixel = frequency
    ? { pixelPerAngstrom: { value: frequency, origin } }
    : { pixelMrad: { value: semiangleMrad.value / disk.radiusPx, origin } };
  return { axes: { ...calibration, ...pixel }, beam, pixelFromDisk: true };
}
