// From Python's values to a command's flags. Each flag's own parser decides how a list is written, and checks it.
import type { Command, Option as Flag } from "commander";
import { invalidOption } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { isRecord } from "../../core/options.ts";
import * as parse from "../cli/values.ts";
import { keywordOf } from "./commands.ts";

type End = number | null;
/** Numbers come as their text. A dict comes as its entries, and a slice as its ends. */
export type Value =
  | string
  | boolean
  | null
  | readonly Value[]
  | { readonly named: readonly (readonly [string, Value])[] }
  | { readonly ends: readonly [start: End, stop: End] };

export type Keywords = Readonly<Record<string, Value>>;

/** The shape that a region's open ends refer to, given the flags that are settled so far. */
export type Extent = (keyword: string, settled: readonly string[]) => Promise<Pair>;

/** Between the items of a list, and within them. Where 1,5 could be one and a half, it is refused and 1, 5 is not. */
const SEPARATORS = [
  [",", ","],
  [", ", ":"],
  [":", ":"],
  ["x", ":"],
  [",", ":"],
  [";", ","],
];

function itemsOf(value: Value): readonly Value[] | undefined {
  if (Array.isArray(value)) return value;
  return isRecord(value) && "named" in value ? value.named.map((entry) => ({ named: [entry] })) : undefined;
}

function textOf(value: Value, between: string, within: string): string {
  if (value === null || typeof value !== "object") return String(value ?? "");
  if ("ends" in value) return `${value.ends[0] ?? 0}:${value.ends[1] ?? ""}`;
  if ("named" in value) return value.named.map(([name, each]) => `${name}=${textOf(each, within, within)}`).join(",");
  return value.map((each) => textOf(each, within, within)).join(between);
}

/** Undefined if the parser refuses any of them. */
function parsed({ parseArg }: Flag, texts: readonly string[]): string | undefined {
  try {
    return (
      JSON.stringify(
        texts.reduce<unknown>((earlier, text) => (parseArg ? parseArg(text, earlier) : text), undefined),
      ) ?? ""
    );
  } catch {
    return undefined;
  }
}

function spelling(flag: Flag, value: Value): string {
  if (typeof value === "string") return value;
  const texts = SEPARATORS.map(([between, within]) => textOf(value, between, within));
  return texts.find((text) => parsed(flag, [text]) !== undefined) ?? texts[0];
}

/** One for each time that the flag is given. A flag may be repeated if a second one does not just replace the first. */
function spellings(flag: Flag, value: Value): string[] {
  const each = itemsOf(value)?.map((item) => spelling(flag, item));
  if (each?.length === 0) return Array.isArray(value) ? [""] : [];
  const adds = (text: string, _: number, [first]: string[]): boolean =>
    parsed(flag, [first, text]) !== parsed(flag, [text]);
  return each && parsed(flag, [each[0]]) !== undefined && each.slice(0, 2).some(adds) ? each : [spelling(flag, value)];
}

/** Rows and columns, as NumPy reads them: either may be a slice, a pair of ends or one index, or be left out. */
async function regionOf(keyword: string, value: Value, extent: () => Promise<Pair>): Promise<string> {
  const axes: readonly Value[] = Array.isArray(value) ? value : [value];
  // Two bare numbers may be meant as one range.
  if (axes.length > 2 || axes.every((each) => typeof each === "string" && !each.includes(":")))
    throw invalidOption(`${keyword} takes rows and columns, such as np.s_[0:64, 32:96]`);
  const ranges: string[] = [];
  for (const axis of [0, 1]) {
    const given = axes[axis] ?? { ends: [null, null] };
    const isIndex = typeof given === "string" && /^-?\d+$/.test(given);
    const ends: readonly End[] | undefined = isIndex ? [Number(given), Number(given) + 1 || null] : Object(given).ends;
    if (!Array.isArray(ends)) {
      ranges.push(textOf(given, ":", ":"));
      continue;
    }
    const [start, stop] = [ends[0] ?? 0, ends[1]];
    const length = stop === null || start < 0 || stop < 0 ? (await extent())[axis] : 0;
    ranges.push([start, stop ?? length].map((end) => (end < 0 ? Math.max(0, length + end) : end)).join(":"));
  }
  return ranges.join(",");
}

/** These are in the file's own pixels, and any other region is a part of what they select. */
export const SELECTING_REGIONS: readonly string[] = ["region", "detector_region"];

export async function flagsOf(command: Command, keywords: Keywords, extent: Extent): Promise<string[]> {
  const words: string[] = [];
  const regions: [string, Flag][] = [];
  for (const [keyword, value] of Object.entries(keywords)) {
    const forms = command.options.filter((flag) => keywordOf(flag) === keyword);
    const flag = forms.find(({ required }) => required);
    if (forms.length === 0) throw invalidOption(`${command.name()} has no option ${keyword}`);
    if (typeof value === "boolean" && (!flag || forms.some(({ negate }) => negate)))
      words.push(...forms.filter((form) => !form.required && form.negate !== value).map(({ long = "" }) => long));
    else if (!flag) throw invalidOption(`${keyword} must be True or False, not ${textOf(value, ", ", ", ")}`);
    else if (flag.parseArg !== parse.region || typeof value === "string")
      words.push(...spellings(flag, value).map((text) => `${flag.long}=${text}`));
    else regions[SELECTING_REGIONS.includes(keyword) ? "unshift" : "push"]([keyword, flag]);
  }
  for (const [keyword, { long }] of regions)
    words.push(`${long}=${await regionOf(keyword, keywords[keyword], () => extent(keyword, words))}`);
  return words;
}
