// What the user says of the detector, and the correction that follows: (raw - dark) / gain / units.
import { basename } from "node:path";
import type { FlatField } from "../../compute/backend.ts";
import { type NdArray, sizeOf } from "../../core/arrays.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, formatShape, type Pair, sameShape } from "../../core/geometry.ts";
import { mean, select } from "../../core/maths.ts";
import { formatCount } from "../../core/text.ts";
import type { FrameStore, Source } from "../../io/source.ts";

/** A reference is the path of one frame or of an acquisition to average, or an array of the detector's shape. */
export interface DetectorOptions<Path = string> {
  /** What the detector reads with no beam. It is subtracted. */
  readonly dark?: number | Path | NdArray;
  /** Each pixel's response. Frames are divided by it. */
  readonly gain?: Path | NdArray;
  /** Frames are divided by it, and are then in electrons. */
  readonly unitsPerElectron?: number;
  /** The raw value at which a pixel clips. */
  readonly saturation?: number;
}

export interface ReferenceRecord {
  readonly path?: string;
  /** How many were averaged. */
  readonly frames: number;
  readonly sha256: string;
}

/** The mean of a reference's frames, which is not finite where a pixel is bad. */
export interface Reference {
  readonly record: ReferenceRecord;
  readonly shape: readonly number[];
  readonly values: Float64Array;
}

export interface DetectorRecord {
  readonly dark?: number | ReferenceRecord;
  readonly gain?: ReferenceRecord & { readonly kind: "map" | "exposure" };
  readonly unitsPerElectron?: number;
  readonly saturation?: number;
}

/** The arrays have a value for each stored pixel. */
export interface GivenDetector {
  readonly record: DetectorRecord;
  /** Absent if the stored values are right as they are. */
  readonly flatField?: FlatField;
  /** 1 where a reference makes a pixel bad. */
  readonly bad?: Uint8Array;
  /** For frames that were corrected before they were stored. */
  readonly clipLevels?: Float64Array;
}

/** A map of relative gains lies about 1. One frame that is further off than this factor holds a detector's readings. */
const MAP_RANGE = 10;
/** A pixel that gives under this share of the others' reading is dead: dividing by that would only magnify noise. */
const LEAST_RESPONSE = 0.1;
/** Gaps between chips and the corners around a round screen are less of a detector than this. */
const MOST_UNUSABLE = 1 / 3;

function nameOf(option: string, { record }: Reference): string {
  return `the ${option} reference${record.path ? ` ${record.path}` : ""}`;
}

function checkedValues(option: string, reference: Reference, shape: Pair): Float64Array {
  if (sameShape(reference.shape, shape)) return reference.values;
  throw invalidOption(
    `${nameOf(option, reference)} is ${formatShape(reference.shape)}, but the detector is ${formatShape(shape)}. A reference has the pixels of the file, before any region or bin`,
  );
}

function checkUsable(name: string, values: Float64Array, fault: string): void {
  const unusable = values.reduce((count, value) => count + Number(!Number.isFinite(value)), 0);
  if (unusable > MOST_UNUSABLE * values.length)
    throw invalidOption(`${name} is ${fault} in ${formatCount(unusable)} of its ${formatCount(values.length)} pixels`);
}

function darkOf(dark: number | Reference, shape: Pair): Float64Array {
  if (typeof dark === "number") return new Float64Array(area(shape)).fill(dark);
  const values = checkedValues("dark", dark, shape);
  checkUsable(nameOf("dark", dark), values, "not finite");
  return values;
}

export function medianOfFinite(values: Float64Array): number {
  const finite = values.filter(Number.isFinite);
  return finite.length > 0 ? select(finite, finite.length >> 1) : 0;
}

/** Each pixel's relative gain, which is NaN where it has none. */
function gainOf(gain: Reference, dark: Float64Array, shape: Pair): { kind: "map" | "exposure"; values: Float64Array } {
  const name = nameOf("gain", gain);
  const values = checkedValues("gain", gain, shape);
  const typical = medianOfFinite(values);
  if (gain.record.frames === 1 && typical >= 1 / MAP_RANGE && typical <= MAP_RANGE) {
    const negative = values.findIndex((value) => value < 0 && Number.isFinite(value));
    if (negative >= 0)
      throw invalidOption(
        `${name} is ${values[negative]} at pixel (${Math.floor(negative / shape[1])}, ${negative % shape[1]}), but a gain cannot be negative. Mark a dead pixel with 0`,
      );
    const map = values.map((value) => value || Number.NaN);
    checkUsable(name, map, "zero or not finite");
    return { kind: "map", values: map };
  }
  const lit = values.map((value, pixel) => value - dark[pixel]);
  const least = LEAST_RESPONSE * medianOfFinite(lit);
  const response = lit.map((value) => (least > 0 && value > least ? value : Number.NaN));
  checkUsable(name, response, "not an even exposure: it is hardly above the dark level");
  const level = mean(response.filter(Number.isFinite));
  return { kind: "exposure", values: response.map((value) => value / level) };
}

/** Undefined if nothing was given. */
export function givenDetector(
  source: Source,
  {
    dark,
    gain,
    unitsPerElectron,
    saturation,
  }: Omit<DetectorOptions, "dark" | "gain"> & { dark?: number | Reference; gain?: Reference },
): GivenDetector | undefined {
  if ([dark, gain, unitsPerElectron, saturation].every((value) => value === undefined)) return undefined;
  if (source.narrowing?.kind === "scaled")
    throw invalidOption(
      "these frames were scaled to 16 bits, and no longer hold the detector's readings. Correct the original",
    );
  const { detectorShape, dtype: storedDtype } = source.store as FrameStore;
  const darks = darkOf(dark ?? 0, detectorShape);
  const gains = gain && gainOf(gain, darks, detectorShape);
  const record = {
    dark: typeof dark === "object" ? dark.record : dark,
    gain: gain && gains && { ...gain.record, kind: gains.kind },
    unitsPerElectron,
    saturation,
  };
  const Floats = sizeOf(storedDtype) === 8 ? Float64Array : Float32Array;
  const flatField = { storedDtype, dark: new Floats(darks), scale: new Floats(darks.length) };
  const bad = new Uint8Array(darks.length);
  for (let pixel = 0; pixel < bad.length; pixel++) {
    flatField.scale[pixel] = 1 / ((gains?.values[pixel] ?? 1) * (unitsPerElectron ?? 1));
    if (flatField.scale[pixel] > 0 && Number.isFinite(flatField.scale[pixel] + flatField.dark[pixel])) continue;
    bad[pixel] = 1;
    flatField.dark[pixel] = flatField.scale[pixel] = 0;
  }
  // A counter's references may do no more than mark its dead pixels, and its counts then stay whole.
  const changesValues = bad.some(
    (isBad, pixel) => !isBad && (flatField.dark[pixel] !== 0 || flatField.scale[pixel] !== 1),
  );
  return { record, bad, flatField: changesValues ? flatField : undefined };
}

/** What the pass makes of one raw value at each stored pixel. */
export function correctedLevels(raw: number, { dark, scale }: FlatField): Float64Array {
  const round = dark instanceof Float32Array ? Math.fround : Number;
  return Float64Array.from(dark, (level, pixel) => round(round(round(raw) - level) * scale[pixel]));
}

/** What was taken out of the frames, for a person. Undefined if nothing was. */
export function describeGiven({ dark, gain, unitsPerElectron }: DetectorRecord): string | undefined {
  const fileOf = ({ path, frames }: ReferenceRecord): string =>
    `${path ? basename(path) : "an array"}${frames > 1 ? ` (the mean of ${formatCount(frames)} frames)` : ""}`;
  const parts = [
    dark && `a dark level ${typeof dark === "number" ? `of ${dark}` : `from ${fileOf(dark)}`}`,
    gain && `the gain in ${fileOf(gain)}`,
    unitsPerElectron && `${unitsPerElectron} units for each electron`,
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}
