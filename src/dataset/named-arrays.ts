// Arrays that an option gives by name, as in `grains.npy` or `found/grain=3`. Each door has its own places to look in,
// and puts the arrays in place of their names. The library takes only arrays, so no request can make it read a path.
import { type ArrayDtype, type NdArray, ndArray, toFloat64 } from "../core/arrays.ts";
import { invalidOption } from "../core/errors.ts";
import type { Pair, Region } from "../core/geometry.ts";
import { isRecord, type OptionTable } from "../core/options.ts";

/** Which of a file's positions the pixels of a result's images stand for. */
export interface Placement {
  readonly region: Region;
  readonly scanBin: number;
  readonly positions?: readonly Pair[];
  readonly scanShape: Pair;
  readonly stored: { readonly scanShape: Pair };
}

export type FoundArray = NdArray<ArrayDtype> & { readonly source?: Partial<Placement> };
export type FindArray = (name: string) => FoundArray | Promise<FoundArray>;

/** What tells a name from the other text that a flag takes. */
export const ARRAY_NAME: RegExp = /[/\\]|\.npy/i;
const WITH_VALUES = /^(.+?)\s*==?\s*(-?\d+(?:\s*,\s*-?\d+)*)\s*$/s;

/** 1 where the image has one of the values. */
export function whereEqual(values: ArrayLike<unknown>, wanted: readonly number[]): Uint8Array {
  const isWanted = new Set(wanted);
  return Uint8Array.from(values, (value) => Number(isWanted.has(Number(value))));
}

/** `NAME=3,5` is the boolean image of where NAME has those values. */
export async function arrayNamed(text: string, find: FindArray): Promise<FoundArray> {
  const [, name = text, values] = WITH_VALUES.exec(text) ?? [];
  const found = await find(name);
  if (found.dtype === "complex64") throw invalidOption(`the array ${name} is complex`);
  if (!values) return found;
  const chosen = whereEqual(toFloat64(found.data), values.split(",").map(Number));
  if (!chosen.includes(1)) throw invalidOption(`the array ${name} nowhere has the value ${values}`);
  return { ...ndArray("uint8", found.shape, chosen), source: found.source };
}

export function arrayOfResult(
  { arrays, source }: { readonly arrays: object; readonly source: Partial<Placement> },
  name: string,
  resultName: string,
): FoundArray {
  const array = Object.hasOwn(arrays, name) && Object(arrays)[name];
  if (array) return { ...array, source };
  throw invalidOption(`${resultName} has no array named ${name}, only ${Object.keys(arrays).join(", ")}`);
}

/** The same options, with arrays in place of their names. Names that are not `isFindable` stay. */
export async function resolveArrays<Options extends object>(
  table: OptionTable,
  options: Options,
  find: FindArray,
  isFindable: (name: string) => boolean = () => true,
): Promise<Options> {
  const resolved: Record<string, unknown> = { ...(options as object) };
  for (const [name, value] of Object.entries(options)) {
    const option = Object.hasOwn(table, name) ? table[name] : undefined;
    const { members } = option?.kind ?? {};
    const arrayFor = async (given: unknown): Promise<unknown> => {
      if (typeof given !== "string" || !isFindable(given)) return given;
      const { source, ...array } = await arrayNamed(given, find);
      return option?.namesArrays === "of the scan" ? { where: array, of: source && placementOf(source) } : array;
    };
    if (members && isRecord(value)) resolved[name] = await resolveArrays(members, value, find, isFindable);
    else if (option?.namesArrays === "each" && isRecord(value)) {
      const each: [string, unknown][] = [];
      for (const [key, given] of Object.entries(value)) each.push([key, await arrayFor(given)]);
      resolved[name] = Object.fromEntries(each);
    } else if (option?.namesArrays) resolved[name] = await arrayFor(value);
  }
  return resolved as Options;
}

function placementOf({ region, scanBin, positions, scanShape, stored }: Partial<Placement>): Placement | undefined {
  if (!region || !scanBin || !scanShape || !stored) return undefined;
  return { region, scanBin, positions, scanShape, stored: { scanShape: stored.scanShape } };
}

export function unresolved(what: string, name: string): Error {
  return invalidOption(`in a script, give ${what} as an array and not by a name such as ${JSON.stringify(name)}`);
}
