// Options as they are typed on a command line: what the page's forms hold, and the server parses.
import { NUMERAL } from "../../../core/text.ts";

/** By the flag's name, without its dashes. `false` stands for `--no-NAME`, and a list for a flag that is repeated. */
export type Flags = Readonly<Record<string, string | boolean | readonly string[]>>;

/** A flag, as a form needs to know it. */
export interface Field {
  readonly name: string;
  /** Such as `ROWSxCOLS`. A switch has none. */
  readonly form?: string;
  readonly help: string;
  readonly choices?: readonly string[];
  /** The help of `--no-NAME`, if there is one. */
  readonly negated?: string;
  readonly repeats: boolean;
  /** The flag of its group, such as `fit`. */
  readonly group?: string;
  /** It takes the name of a file of this kind in the served folder, or else one of the `names`. */
  readonly file?: FileKind;
  readonly names?: readonly string[];
  /** It is no flag, but a further argument of the command. */
  readonly isInput?: boolean;
}

export type FileKind = "acquisition" | "frames" | "npy" | "cif" | "calibration";

/** Of the texts that such a field takes, the others are numbers and the names of materials. */
export function namesFile({ file, form = "", names }: Field, text: string): boolean {
  if (names) return /[./\\]/.test(text);
  return file !== undefined && !(form.endsWith("|NUMBER") && NUMERAL.test(text.trim()));
}

/** The same flags, with a path for each file's name. */
export function withPaths(fields: readonly Field[], flags: Flags, pathOf: (name: string) => string): Flags {
  const located = fields.flatMap((field) => {
    const value = flags[field.name];
    const locate = (text: string): string => (namesFile(field, text) ? pathOf(text) : text);
    if (value === undefined || typeof value === "boolean") return [];
    return [[field.name, typeof value === "string" ? locate(value) : value.map(locate)]];
  });
  return { ...flags, ...Object.fromEntries(located) };
}

export function isFlags(value: unknown): value is Flags {
  const isText = (each: unknown): boolean => typeof each === "string";
  return (
    value?.constructor === Object &&
    Object.values(value).every(
      (each) => isText(each) || typeof each === "boolean" || (Array.isArray(each) && each.every(isText)),
    )
  );
}

/** A flag and its value are two words, or one if there is a `joint`. */
export function wordsOf(flags: Flags, joint?: string): string[] {
  return Object.entries(flags).flatMap(([name, value]) => {
    if (typeof value === "boolean") return value ? `--${name}` : `--no-${name}`;
    return [value].flat().flatMap((text) => (joint ? `--${name}${joint}${text}` : [`--${name}`, text]));
  });
}

/** In the order of their names, so that equal flags make equal text. An undefined change removes its flag. */
export function changed(flags: Flags, changes: Partial<Flags> = {}): Flags {
  const entries = Object.entries({ ...flags, ...changes }).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1))) as Flags;
}

/** As `changed`, for changes that travel as JSON: there an empty text removes its flag. */
export function patched(flags: Flags, changes: Flags): Flags {
  return Object.fromEntries(Object.entries(changed(flags, changes)).filter(([, value]) => value !== ""));
}

export function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** For a POSIX shell. */
export function commandLine(
  analysis: string | readonly string[],
  file: string | readonly string[],
  flags: Flags,
): string {
  return ["stemkit", analysis, file, ...wordsOf(flags)].flat().map(quoted).join(" ");
}
