// The order of a folder's frames, from the numbers in their files' names.
import { StemkitError } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { byNumberedName } from "../../core/text.ts";
import { NotAnAcquisition } from "../access.ts";

export const FRAME_ENDING: RegExp = /\.(tiff?|dm[34]|npy|mrc)$/i;
const NUMBERS = /\d+/g;
/** Before a number that counts columns. Without such a label, the first of two numbers counts rows. */
const COLUMN_LABEL = /(^|[^a-z])(x|c|col|column)[_\-= ]?$/i;

/** A word that runs into its number, as in scan2_0001, names one of several scans and no row. */
const SCAN_LABEL = /(?<![a-z])(?!(row|line|col|column)$)[a-z]{3,}$/i;
/** Numbers that are sparser than this are times or the like, and not a count with gaps. */
const LEAST_SHARE_PRESENT = 0.25;

/** Files whose names differ only in their numbers. */
export interface NumberedFiles {
  /** The name with # for each number. */
  readonly template: string;
  readonly names: readonly string[];
}

export interface FrameOrder {
  /** The frames up to any gap. */
  readonly names: readonly string[];
  readonly framesExpected: number;
  /** If the names give a row and a column. */
  readonly shape?: Pair;
  /** The name that the first absent frame would have. */
  readonly missing?: string;
}

const stemOf = (name: string): string => name.replace(FRAME_ENDING, "");

/** The largest set first. */
export function numberedFilesAmong(names: Iterable<string>): NumberedFiles[] {
  const frames = [...names].filter((name) => FRAME_ENDING.test(name) && !name.startsWith("."));
  const templateOf = (name: string): string =>
    stemOf(name).replace(NUMBERS, "#") + name.slice(stemOf(name).length).toLowerCase();
  return [...Map.groupBy(frames, templateOf)]
    .map(([template, names]) => ({ template, names }))
    .filter(({ names }) => names.length > 1)
    .sort((a, b) => b.names.length - a.names.length || byNumberedName(a.template, b.template));
}

/** One of the numbers in a name, through all the names. */
interface Counter {
  readonly place: number;
  readonly values: readonly number[];
  readonly least: number;
  readonly span: number;
  readonly distinct: number;
}

function countersOf(names: readonly string[]): Counter[] {
  const numbers = names.map((name) => stemOf(name).match(NUMBERS)?.map(Number) ?? []);
  return numbers[0].map((_, place) => {
    const values = numbers.map((each) => each[place]);
    const least = values.reduce((a, b) => Math.min(a, b));
    const span = values.reduce((a, b) => Math.max(a, b)) - least + 1;
    return { place, values, least, span, distinct: new Set(values).size };
  });
}

/** Those that place a frame, the slowest first. A time or the like may change beside them. */
function placingCounters({ template, names }: NumberedFiles): Counter[] {
  const changing = countersOf(names).filter(({ distinct }) => distinct > 1);
  const [running] = changing.filter(({ distinct }) => distinct === names.length).sort((a, b) => a.span - b.span);
  const others = changing.filter((counter) => counter !== running);
  const isGrid = others.length === 2 && (!running || others[0].span * others[1].span === names.length);
  if (!isGrid) return running ? [running] : changing.length === 1 ? changing : [];
  const label = template.split("#")[others[0].place];
  if (SCAN_LABEL.test(label)) return [];
  return COLUMN_LABEL.test(label) ? others.toReversed() : others;
}

function nameOfFrame(frame: number, counters: readonly Counter[], like: string): string {
  const counts = counters.length === 1 ? [frame] : [Math.floor(frame / counters[1].span), frame % counters[1].span];
  let place = -1;
  const stem = stemOf(like).replace(NUMBERS, (digits) => {
    place++;
    const at = counters.findIndex((counter) => counter.place === place);
    return at < 0 ? digits : String(counters[at].least + counts[at]).padStart(digits.length, "0");
  });
  return stem + like.slice(stemOf(like).length);
}

export function frameOrderOf(folder: string, files: NumberedFiles): FrameOrder {
  const ambiguous = (reason: string): StemkitError =>
    new StemkitError("ambiguous", reason, {
      file: folder,
      nextStep: "Keep each scan's frames in a folder of their own",
    });
  const counters = placingCounters(files);
  if (counters.length === 0)
    throw ambiguous(`the numbers in ${files.template} do not put its files in the order of one scan`);
  const framesExpected = counters.reduce((total, { span }) => total * span, 1);
  if (files.names.length < LEAST_SHARE_PRESENT * framesExpected)
    throw new NotAnAcquisition(
      folder,
      `the numbers in ${files.template} do not count frames`,
      "Number the files 1, 2, 3 and so on",
    );
  const byFrame = new Map<number, string>();
  for (const [i, name] of files.names.entries()) {
    const frame = counters.reduce((before, { values, least, span }) => before * span + values[i] - least, 0);
    if (byFrame.has(frame)) throw ambiguous(`${byFrame.get(frame)} and ${name} have the same number`);
    byFrame.set(frame, name);
  }
  const names: string[] = [];
  for (let name = byFrame.get(0); name; name = byFrame.get(names.length)) names.push(name);
  return {
    names,
    framesExpected,
    shape: counters.length === 2 ? [counters[0].span, counters[1].span] : undefined,
    missing:
      names.length < framesExpected ? nameOfFrame(names.length, counters, names.at(-1) ?? files.names[0]) : undefined,
  };
}
