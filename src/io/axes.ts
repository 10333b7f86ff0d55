// Scan shapes and calibration from the axes of an array.
import { formatShape, type Pair } from "../base/geometry.ts";
import { NotAnAcquisition } from "./access.ts";
import { type Calibration, known, knownPair, type Sourced } from "./source.ts";

export interface Axis {
  readonly step?: number;
  readonly unit?: string;
}

const ANGSTROMS: ReadonlyMap<string, number> = new Map(
  Object.entries({
    pm: 0.01,
    a: 1,
    å: 1,
    ang: 1,
    angstrom: 1,
    ångström: 1,
    nm: 10,
    um: 1e4,
    μm: 1e4,
    mm: 1e7,
    m: 1e10,
  }),
);
const MRADS: ReadonlyMap<string, number> = new Map(Object.entries({ mrad: 1, rad: 1e3 }));

/** Writers spell one unit in many ways: `[n_m^-1]`, `1 / nm`, `nm⁻¹`. */
function spelling(unit = ""): string {
  return unit
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s[\]_${}\\]|s$/g, "")
    .replace(/^(.+?)\^?[-−]1$/, "1/$1");
}

function inUnits({ step, unit }: Axis, table: ReadonlyMap<string, number>): number {
  return Math.abs(step ?? Number.NaN) * (table.get(spelling(unit)) ?? Number.NaN);
}

function perAngstrom({ step, unit }: Axis): number {
  const name = spelling(unit);
  return Math.abs(step ?? Number.NaN) / ((name.startsWith("1/") && ANGSTROMS.get(name.slice(2))) || Number.NaN);
}

/** The last two axes are the detector. Pixels that are not square have no one size, and so give none. */
export function calibrationOfAxes(axes: readonly Axis[], origin: string): Calibration {
  const pixel = (size: (axis: Axis) => number): Sourced<number> | undefined => {
    const [down, across] = axes.slice(-2).map(size);
    return Math.abs(down / across - 1) < 1e-3 ? known(down, origin) : undefined;
  };
  const [down, across] = axes.length === 4 ? axes.slice(0, 2).map((axis) => inUnits(axis, ANGSTROMS)) : [];
  return {
    stepAngstrom: knownPair(down, across, origin),
    pixelPerAngstrom: pixel(perAngstrom),
    pixelMrad: pixel((axis) => inUnits(axis, MRADS)),
  };
}

/** Past four axes, trailing ones of length 1 are padding, and not the detector. */
export function withoutPadding(shape: readonly number[]): readonly number[] {
  return shape.length > 4 && shape.at(-1) === 1 ? withoutPadding(shape.slice(0, -1)) : shape;
}

/** One axis for a stack of frames, two for a scan. Axes of length 1 count only while there are at most two. */
export function scanAxesOf(shape: readonly number[]): number[] {
  const axes = withoutPadding(shape).slice(0, -2);
  while (axes.length > 2 && axes.includes(1)) axes.splice(axes.indexOf(1), 1);
  return axes;
}

export function scanShapeOf(shape: readonly number[], file: string, what: string): Sourced<Pair> | undefined {
  const axes = scanAxesOf(shape);
  if (axes.length === 1) return undefined;
  if (axes.length === 2) return knownPair(axes[0], axes[1], "the array's shape");
  const size = shape.length === 0 ? "one value" : formatShape(shape);
  throw new NotAnAcquisition(
    file,
    `${what} is ${size}, and 4D-STEM data has 3 or 4 axes`,
    "Give the acquisition's own file",
  );
}
