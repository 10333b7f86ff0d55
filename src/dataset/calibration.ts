// The user's calibration over the file's, and what binning does to it.
import { checkPositive } from "../base/checks.ts";
import { invalidOption } from "../base/errors.ts";
import type { Pair } from "../base/geometry.ts";
import type { Calibration, Sourced } from "../io/source.ts";
import { GIVEN } from "./scan-layout.ts";

/** Values as recorded, before any binning. Each overrides the file's. */
export interface CalibrationOptions {
  readonly voltageKv?: number;
  readonly semiangleMrad?: number;
  /** One number, or one for rows and one for columns. */
  readonly stepAngstrom?: number | Pair;
  /** The size of a detector pixel. Without it, the bright-field disk's radius is the semiangle. */
  readonly pixelMrad?: number;
}

function given(name: string, value: number | undefined): Sourced<number> | undefined {
  return value === undefined ? undefined : { value: checkPositive(name, value), origin: GIVEN };
}

function givenStep(step: CalibrationOptions["stepAngstrom"]): Sourced<Pair> | undefined {
  if (step === undefined) return undefined;
  const pair = typeof step === "number" ? [step, step] : step;
  if (pair.length !== 2) throw invalidOption("the scan step must be one number or two");
  return { value: [checkPositive("the scan step", pair[0]), checkPositive("the scan step", pair[1])], origin: GIVEN };
}

export function overrideCalibration(known: Calibration, options: CalibrationOptions): Calibration {
  const pixelMrad = given("the pixel size", options.pixelMrad);
  return {
    voltageKv: given("the voltage", options.voltageKv) ?? known.voltageKv,
    semiangleMrad: given("the semiangle", options.semiangleMrad) ?? known.semiangleMrad,
    stepAngstrom: givenStep(options.stepAngstrom) ?? known.stepAngstrom,
    pixelMrad: pixelMrad ?? known.pixelMrad,
    pixelPerAngstrom: pixelMrad ? undefined : known.pixelPerAngstrom,
  };
}

/** A `scanBin` of undefined stands for scattered positions, which have no step. Unknown values are left out. */
export function binCalibration(calibration: Calibration, bin: number, scanBin: number | undefined): Calibration {
  const originAfter = (origin: string, by: number): string => (by === 1 ? origin : `${origin}, binned by ${by}`);
  const pixel = (size?: Sourced<number>): Sourced<number> | undefined =>
    size && { value: size.value * bin, origin: originAfter(size.origin, bin) };
  const step = calibration.stepAngstrom;
  const binned: Calibration = {
    ...calibration,
    pixelMrad: pixel(calibration.pixelMrad),
    pixelPerAngstrom: pixel(calibration.pixelPerAngstrom),
    stepAngstrom:
      step && scanBin
        ? { value: [step.value[0] * scanBin, step.value[1] * scanBin], origin: originAfter(step.origin, scanBin) }
        : undefined,
  };
  return Object.fromEntries(Object.entries(binned).filter(([, value]) => value !== undefined));
}
