// Options as they are typed on a command line. The viewer's forms send them so, and the command's own parser reads
// them, which is why the command that the viewer offers repeats what it shows.
import { CommanderError } from "commander";
import { MATERIAL_NAMES, materialNamed } from "../../core/crystal/materials.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import type { Option, OptionTable, ParserName } from "../../core/options.ts";
import { commandInputs } from "../../output/inputs.ts";
import {
  addFlags,
  addSharedFlags,
  flagName,
  optionsFrom,
  quietCommand,
  readCompanions,
  type Scan,
} from "../cli/flags.ts";
import { type Field, type Flags, namesFile, withPaths, wordsOf } from "../viewer/forms/flags.ts";
import { MANIFEST, pathIn } from "./folder.ts";
import { badRequest, type Refusal } from "./refusal.ts";

export const nameOfFlag = (option: Option): string => flagName(option).slice(2);

/** By the flag's parser. */
const FILES: Partial<Record<ParserName, Pick<Field, "file" | "names">>> = {
  file: { file: "frames" },
  fileOrNumber: { file: "frames" },
  patternFile: { file: "frames" },
  scanFile: { file: "acquisition" },
  npyFile: { file: "npy" },
  calibrationBundle: { file: "calibration" },
  addCrystal: { file: "cif", names: MATERIAL_NAMES },
};

/** Where the files that flags name are to be found. */
export interface Place {
  readonly folder: string;
  scan(): Scan | Promise<Scan>;
}

/** A flag that names a file is left out, unless that can be chosen from the served folder. */
export function fieldsOf(table: OptionTable, group?: string): Field[] {
  return Object.values(table).flatMap((option) => {
    const { flag, help, negated, kind } = option;
    const chosen = typeof option.parse === "string" ? FILES[option.parse] : undefined;
    if (!flag || (/<(FILE|DIR|IMAGE)/.test(flag) && !chosen)) return [];
    const name = nameOfFlag(option);
    const form = /<(.*)>/.exec(flag)?.[1];
    const choices = kind.choices?.map(String);
    const repeats = /\brepeat it\b/.test(help);
    return [{ name, form, help, choices, negated, repeats, group, ...chosen }, ...fieldsOf(kind.members ?? {}, name)];
  });
}

export function refused(flag: string, message: string): Refusal {
  return badRequest(message, { flag });
}

/** The file that is read for a field's text, if that names one. It throws unless that lies in the folder. */
function fileFor(field: Field, text: string, folder: string): string[] {
  if (namesFile(field, text)) return [pathIn(folder, field.file === "calibration" ? `${text}/${MANIFEST}` : text)];
  // The command would take an unknown name for a file where it was started.
  if (!field.names || materialNamed(text)) return [];
  throw invalidOption(`${text} is neither a CIF nor one of ${field.names.join(", ")}`);
}

function namedFiles(table: OptionTable, flags: Flags, folder: string): string[] {
  return fieldsOf(table).flatMap((field) => {
    const value = field.file && flags[field.name];
    // Without a value of its own, the flag would take the next word for a path.
    if (typeof value === "boolean") throw invalidOption(`--${field.name} needs the name of a file`);
    return [value ?? []].flat().flatMap((text) => fileFor(field, text, folder));
  });
}

async function parsed(table: OptionTable, flags: Flags, { folder, scan }: Place): Promise<object> {
  const command = addSharedFlags(addFlags(quietCommand(), table), table);
  try {
    const located = withPaths(fieldsOf(table), flags, (name) => pathIn(folder, name));
    const values = command.parse(wordsOf(located, "="), { from: "user" }).opts();
    await readCompanions(values, scan);
    return optionsFrom(table, values);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    throw new StemkitError("invalid-option", error.message.replace(/^error: (.* is invalid\. )?|\.$/gs, ""));
  } finally {
    commandInputs.length = 0;
  }
}

/** Returns the names that are known. */
export function checkNames(table: OptionTable, flags: Flags): string[] {
  const known = fieldsOf(table).map(({ name }) => name);
  const unknown = Object.keys(flags).find((name) => !known.includes(name));
  if (unknown !== undefined) throw refused(unknown, `${unknown} is not known. The flags are ${known.join(", ")}.`);
  return known;
}

/**
 * Parses the flags, and gives their options and the files that they name to `use`. If either finds an option invalid, the refusal names the flag
 * without which that fault goes away, so that a form can say it in the right place.
 */
export async function withOptions<Value>(
  table: OptionTable,
  flags: Flags,
  place: Place,
  use: (options: object, files: readonly string[]) => Value | Promise<Value>,
): Promise<Value> {
  const known = checkNames(table, flags);
  const attempt = async (some: Flags): Promise<Value> => {
    const files = namedFiles(table, some, place.folder);
    return use(await parsed(table, some, place), files);
  };
  try {
    return await attempt(flags);
  } catch (error) {
    if (!(error instanceof StemkitError) || error.code !== "invalid-option") throw error;
    for (const name of known.filter((each) => each in flags).reverse()) {
      const { [name]: _suspect, ...others } = flags;
      const faultRemains = await attempt(others).then(
        () => false,
        (other) => other.message === error.message,
      );
      if (!faultRemains) throw refused(name, error.message);
    }
    throw error;
  }
}
