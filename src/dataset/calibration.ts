// The user's calibration over the file's, and what binning does to it.

import type { Calibration, Sourced } from "../core/calibration.ts";
import { invalidOption } from "../core/errors.ts";
import { formatShape, type Pair, sameShape } from "../core/geometry.ts";
import { defined, type OptionsOf } from "../core/options.ts";
import { checkPossible, formatRange, isWithinRange, likelySlip, QUANTITIES } from "../core/plausible.ts";
import { formatNumber } from "../core/text.ts";
import type { Source } from "../io/source.ts";
import { GIVEN } from "./layout/scan-mismatch.ts";
import type { CALIBRATION } from "./options.ts";

/** Values as recorded, before any binning. Each overrides the file's. */
export type CalibrationOptions = OptionsOf<typeof CALIBRATION>;

type Name = keyof typeof QUANTITIES;

const NAMES = Object.keys(QUANTITIES) as Name[];

const STANDARD = "from a standard";

function numbersOf({ value }: Sourced<number | Pair>): number[] {
  return [...new Set([value].flat())];
}

function isPossible(name: Name, recorded: Sourced<number | Pair>): boolean {
  return numbersOf(recorded).every((value) => isWithinRange(value, QUANTITIES[name].possible));
}

function given(name: Name, value: number | undefined): Sourced<number> | undefined {
  return value === undefined ? undefined : { value: checkPossible(QUANTITIES[name], value), origin: GIVEN };
}

function givenStep(step: CalibrationOptions["stepAngstrom"]): Sourced<Pair> | undefined {
  if (step === undefined) return undefined;
  const pair = typeof step === "number" ? [step, step] : step;
  if (pair?.length !== 2) throw invalidOption("the scan step must be one number or two, in Å");
  const [down, across] = Array.from(pair, (value) => checkPossible(QUANTITIES.stepAngstrom, value));
  return { value: [down, across], origin: GIVEN };
}

function overlaid(known: Calibration, options: CalibrationOptions): Calibration {
  const pixelMrad = given("pixelMrad", options.pixelMrad);
  const saved = options.calibration;
  const ofStandard = <Value>(value: Value | undefined): Sourced<Value> | undefined =>
    value === undefined ? undefined : { value, origin: STANDARD };
  return {
    voltageKv: given("voltageKv", options.voltageKv) ?? known.voltageKv,
    semiangleMrad: given("semiangleMrad", options.semiangleMrad) ?? known.semiangleMrad,
    stepAngstrom: givenStep(options.stepAngstrom) ?? known.stepAngstrom,
    pixelMrad: pixelMrad ?? (saved ? undefined : known.pixelMrad),
    pixelPerAngstrom: pixelMrad ? undefined : (ofStandard(saved?.pixelPerAngstrom) ?? known.pixelPerAngstrom),
    ellipse: ofStandard(saved?.ellipse) ?? known.ellipse,
  };
}

/** An impossible value is refused if it is given, and left out if it is recorded: the file is still of use. */
export function overrideCalibration(known: Calibration, options: CalibrationOptions): Calibration {
  const entries = Object.entries(overlaid(known, options));
  return Object.fromEntries(
    entries.filter(
      ([name, sourced]) => sourced && (name === "ellipse" || isPossible(name as Name, sourced as Sourced<number>)),
    ),
  );
}

function doubtOf(name: Name, sourced: Sourced<number | Pair>): string | undefined {
  const quantity = QUANTITIES[name];
  const odd = numbersOf(sourced).find((value) => !isWithinRange(value, quantity.likely));
  if (odd === undefined) return undefined;
  const values = numbersOf(sourced).map((value) => formatNumber(value, 5));
  const subject = `${quantity.name.replace("the", "The")}, ${values.join(" × ")} ${quantity.unit} (${sourced.origin}),`;
  if (!isPossible(name, sourced))
    return `${subject} is one that no microscope has, so it was not used. Give ${quantity.flag}.`;
  const advice =
    (sourced.origin === GIVEN && likelySlip(quantity, odd)) || `Check it, and give ${quantity.flag} if it is wrong`;
  return `${subject} is unlikely: ${formatRange(quantity, quantity.likely)} is usual. ${advice}.`;
}

/** Doubts about the values that count in the end: one that is overridden raises none. */
export function calibrationWarnings(
  {
    acquisition,
    selection,
  }: { acquisition: { source: Source; store?: { detectorShape: Pair } }; selection: CalibrationOptions },
  options: CalibrationOptions = {},
): string[] {
  const calibration = overlaid(overlaid(acquisition.source.calibration, selection), options);
  const warnings = NAMES.flatMap((name) => (calibration[name] && doubtOf(name, calibration[name])) ?? []);
  const saved = options.calibration ?? selection.calibration;
  const [shape, voltageKv] = [acquisition.store?.detectorShape, calibration.voltageKv?.value];
  if (saved?.detectorShape && shape && !sameShape(saved.detectorShape, shape))
    warnings.push(
      `The calibration is of a detector of ${formatShape(saved.detectorShape)} pixels, and this one has ${formatShape(shape)}. It holds if the camera was only cropped. If it was binned otherwise, calibrate with that binning.`,
    );
  if (saved?.voltageKv && voltageKv && Math.abs(saved.voltageKv / voltageKv - 1) > 0.01)
    warnings.push(
      `The calibration was made at ${saved.voltageKv} kV, and does not hold at ${voltageKv} kV. Calibrate at that voltage.`,
    );
  const step = acquisition.source.uncalibratedStepAngstrom;
  if (step && !calibration.stepAngstrom)
    warnings.push(
      `The scan step is uncalibrated: ${step.origin} marks its ${formatNumber(step.value)} Å so, and it was not used. Give --step.`,
    );
  return warnings;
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
  return defined(binned);
}
