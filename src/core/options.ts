// Options as plain data, from which come their types, checks, flags and reference. A schema library would do the
// checks, but loading one costs every command a tenth of its time.
import { invalidOption } from "./errors.ts";
import type { Pair } from "./geometry.ts";

/** The parsers of src/apps/cli/values.ts, which know the units that a user may type. */
export type ParserName =
  | "number"
  | "kilovolts"
  | "mrad"
  | "degrees"
  | "nm"
  | "step"
  | "mradPair"
  | "shape"
  | "region"
  | "disk"
  | "positions"
  | "bytes"
  | "aberrations"
  | "bounds"
  | "file"
  | "fileOrNumber"
  | "patternFile"
  | "scanFile"
  | "calibrationBundle"
  | "addCrystal"
  | "npyFile";

export interface Kind<Value = unknown> {
  /** Completes "must be". */
  readonly expected: string;
  readonly accepts: (value: unknown) => value is Value;
  readonly choices?: readonly (string | number)[];
  /** Of a group of options. */
  readonly members?: OptionTable;
}

export interface Option<Value = unknown> {
  readonly kind: Kind<Value>;
  /** Such as `--depth <NM>`. Without it the option is for scripts, or the command makes it from other flags. */
  readonly flag?: string;
  readonly help: string;
  /** From the flag's text. A function gets the earlier value too, so a flag can be repeated. Default: the text itself. */
  readonly parse?: ParserName | ((text: string, earlier: never) => unknown);
  /** Text here names an array: the option's value, an image of the scan, or each value of a record. See `resolveArrays`. */
  readonly namesArrays?: "one" | "of the scan" | "each";
  /** The help of `--no-FLAG`, if there is one. */
  readonly negated?: string;
  /** The flag is declared with another option, and does not by itself turn this one's group on. */
  readonly sharesFlag?: boolean;
  /** It changes no result, so it has no say in whether one is reused. */
  readonly incidental?: boolean;
}

export type OptionTable = Readonly<Record<string, Option>>;

export type OptionsOf<Table> = {
  readonly [Name in keyof Table]?: Table[Name] extends { readonly kind: Kind<infer Value> } ? Value : never;
};

export function kindOf<Value>(expected: string, accepts: (value: unknown) => boolean): Kind<Value> {
  return { expected, accepts: accepts as Kind<Value>["accepts"] };
}

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const SWITCH: Kind<boolean> = kindOf("true or false", (value) => typeof value === "boolean");
export const TEXT: Kind<string> = kindOf("text", (value) => typeof value === "string");
export const FUNCTION: Kind = kindOf("a function", (value) => typeof value === "function");

export function numberIn(unit: string, least = Number.NEGATIVE_INFINITY): Kind<number> {
  const expected = `a number in ${unit}${Number.isFinite(least) ? `, ${least} or more` : ""}`;
  return kindOf(expected, (value) => Number.isFinite(value) && (value as number) >= least);
}

export function between(what: string, least: number, most: number): Kind<number> {
  return kindOf(
    `${what} from ${least} to ${most}`,
    (value) => typeof value === "number" && value >= least && value <= most,
  );
}

export function whole(least: number, most = Number.MAX_SAFE_INTEGER): Kind<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  const accepts = (value: unknown): boolean =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most;
  return kindOf(`a whole number ${range}`, accepts);
}

export function choice<const Choice extends string | number>(choices: readonly Choice[]): Kind<Choice> {
  return { ...kindOf(`one of ${choices.join(", ")}`, (value) => choices.includes(value as Choice)), choices };
}

export function isPair(value: unknown): value is Pair {
  return Object(value).length === 2 && [0, 1].every((axis) => Number.isFinite(Object(value)[axis]));
}

export function pairIn(unit: string): Kind<Pair> {
  return kindOf(`two numbers in ${unit}`, isPair);
}

export function recordOf<Value>(expected: string, each: (value: unknown) => boolean): Kind<Value> {
  return kindOf(
    expected,
    (value) => isRecord(value) && Object.values(value).every((one) => one === undefined || each(one)),
  );
}

/** `true` turns the group on with its defaults. */
export function group<Members extends OptionTable>(members: Members): Kind<boolean | OptionsOf<Members>> {
  const expected = `true, false, or some of ${Object.keys(members).join(", ")}`;
  return { ...kindOf(expected, (value) => typeof value === "boolean" || isRecord(value)), members };
}

export function objectOf(members: OptionTable): Kind {
  return { ...kindOf("an object of options", isRecord), members };
}

/** One that is only checked, and that no flag or reference shows. */
export function plainOption(kind: Kind): Option {
  return { kind, help: "" };
}

export function defined<Values extends object>(values: Values): Values {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values;
}

/** Those of the options that a table lists, and that are set. */
export function within<Table extends OptionTable>(table: Table, options: object): OptionsOf<Table> {
  return Object.fromEntries(Object.entries(defined(options)).filter(([name]) => name in table)) as OptionsOf<Table>;
}

export function without<Values extends object>(table: OptionTable, options: Values): Values {
  return Object.fromEntries(Object.entries(options).filter(([name]) => !(name in table))) as Values;
}

/** Follows the refusal of a flag's text, without its full stop, where a decimal comma may be the cause. */
export function commaAdvice(text: string): string {
  return /\d,\d/.test(text) ? ". Decimals take a point, and thousands no separator" : "";
}

export interface Fault {
  /** Such as `fit.order`. */
  readonly path: string;
  readonly option?: Option;
  /** Follows the option's name. */
  readonly problem: string;
}

function shown(value: unknown): string {
  const text =
    typeof value === "object" || typeof value === "string"
      ? JSON.stringify(value, (_, part) => (typeof part === "bigint" ? Number(part) : part))
      : String(value);
  return text.length > 60 ? `${text.slice(0, 57)}...` : text;
}

/** How many letters a slip must share with the start of the name that was meant. */
const LEAST_SHARED_LETTERS = 4;

function sharedLetters(a: string, b: string): number {
  const [first, second] = [a, b].map((name) => name.toLowerCase().replace(/[-_]/g, ""));
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}

/** `voltage` and `voltage_kv` both lead to `voltageKv`. */
function adviceFor(name: string, table: OptionTable): string {
  const names = Object.keys(table);
  const outer = names.find((each) => Object.hasOwn(table[each].kind.members ?? {}, name));
  if (outer) return `It belongs inside ${outer}`;
  const [nearest] = names.toSorted((a, b) => sharedLetters(name, b) - sharedLetters(name, a));
  return nearest && sharedLetters(name, nearest) >= LEAST_SHARED_LETTERS
    ? `The nearest option is ${nearest}`
    : `The options are ${names.join(", ")}`;
}

/**
 * The first value that its option does not accept. What a user gives is `strict`: an unknown name is a fault too.
 * Inside the library, functions hand their options on whole.
 */
export function firstFault(table: OptionTable, options: object, strict: boolean, prefix = ""): Fault | undefined {
  for (const [name, value] of Object.entries(options)) {
    const path = prefix + name;
    const option = Object.hasOwn(table, name) ? table[name] : undefined;
    if (value === undefined || (!strict && !option)) continue;
    if (!option) return { path, problem: `is not known. ${adviceFor(name, table)}` };
    const { kind } = option;
    if (!kind.accepts(value)) return { path, option, problem: `must be ${kind.expected}, not ${shown(value)}` };
    const within = kind.members && isRecord(value) && firstFault(kind.members, value, strict, `${path}.`);
    if (within) return within;
  }
  return undefined;
}

export function checkOptions(table: OptionTable, options: object, strict = false): void {
  const fault = firstFault(table, options, strict);
  if (fault) throw invalidOption(`${fault.path} ${fault.problem}`);
}
