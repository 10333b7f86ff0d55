// Measures the detector from a sample of frames.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import type { View } from "../../dataset/view.ts";
import { sampleFrames } from "./frame-sample.ts";
import { type DetectorModel, given, measured, PERFECT_COUNTER, unknown } from "./model.ts";

/** What the user said of the detector, in the units of the view's frames. */
export interface GivenDetector {
  readonly unitsPerElectron?: number;
  readonly saturation?: number;
  /** Whether a dark reference has been taken off the frames. */
  readonly darkened?: boolean;
}

const GLANCE_VALUES = 2 ** 17;
const LEAST_PILE = 8;

export async function measureDetector(
  view: View,
  backend: Backend,
  control: Control,
  { unitsPerElectron, saturation, darkened }: GivenDetector = {},
): Promise<DetectorModel> {
  const { frames } = await sampleFrames(view, backend, GLANCE_VALUES, control);
  let greatest = 0;
  let pile = 0;
  let ones = 0;
  let whole = true;
  for (const frame of frames) {
    for (let pixel = 0; pixel < frame.length; pixel++) {
      const value = frame[pixel];
      if (value > greatest) [greatest, pile] = [value, 0];
      if (value === greatest) pile++;
      if (value === 1) ones++;
      whole &&= value >= 0 && Number.isInteger(value);
    }
  }
  const under = frames.reduce((sum, frame) => sum + frame.filter((value) => value === greatest - 1).length, 0);
  return {
    ...PERFECT_COUNTER,
    ...(!(whole && ones > 0) && {
      kind: "unknown",
      pedestal: unknown(0),
      unitsPerElectron: unknown(1),
      readNoise: unknown(0),
      blurPx: unknown(0),
    }),
    ...(greatest > 1 && pile >= LEAST_PILE + 2 * under && { saturation: measured(greatest) }),
    ...(unitsPerElectron && { unitsPerElectron: given(unitsPerElectron), noiseUnits: unitsPerElectron }),
    ...(saturation && { saturation: given(saturation) }),
    ...(darkened && { pedestal: given(0) }),
  };
}
