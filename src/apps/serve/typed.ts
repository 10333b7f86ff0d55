// Options as they are typed on a command line. The viewer's forms send them so, and the command's own parser reads
// them, which is why the command that the viewer offers repeats what it shows.
import { Command, CommanderError } from "commander";
import { StemkitError } from "../../core/errors.ts";
import type { Option, OptionTable } from "../../core/options.ts";
import { addFlags, flagName, optionsFrom } from "../cli/flags.ts";
import * as parse from "../cli/values.ts";
import { type Field, type Flags, wordsOf } from "../viewer/flags.ts";
import { Refusal } from "./refusal.ts";

/** Each option that has a flag, those within groups too. */
function flagged(table: OptionTable): Option[] {
  return Object.values(table)
    .flatMap((option) => [option, ...flagged(option.kind.members ?? {})])
    .filter(({ flag }) => flag);
}

export const nameOfFlag = (option: Option): string => flagName(option).slice(2);

/** No path ever comes from a client, so the flags that name a file are left out. */
export function fieldsOf(table: OptionTable, group?: string): Field[] {
  return Object.values(table).flatMap((option) => {
    const { flag, help, negated, kind } = option;
    if (!flag || /<(FILE|DIR)/.test(flag)) return [];
    const name = nameOfFlag(option);
    const form = /<(.*)>/.exec(flag)?.[1];
    const choices = kind.choices?.map(String);
    const repeats = /\brepeat it\b/.test(help);
    return [{ name, form, help, choices, negated, repeats, group }, ...fieldsOf(kind.members ?? {}, name)];
  });
}

function refused(flag: string, message: string): Refusal {
  return new Refusal(400, "invalid-option", message, { flag });
}

function parsed(table: OptionTable, flags: Flags): object {
  const command = addFlags(new Command(), table)
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  for (const { flag = "" } of flagged(table).filter(({ sharesFlag }) => sharesFlag))
    if (!command.options.some((added) => added.flags === flag)) command.option(flag, "", parse.number);
  try {
    return optionsFrom(table, command.parse(wordsOf(flags, "="), { from: "user" }).opts());
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    throw new StemkitError("invalid-option", error.message.replace(/^error: (.* is invalid\. )?|\.$/gs, ""));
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
 * Parses the flags, and gives their options to `use`. If either finds an option invalid, the refusal names the flag
 * without which that fault goes away, so that a form can say it in the right place.
 */
export async function withOptions<Value>(
  table: OptionTable,
  flags: Flags,
  use: (options: object) => Value | Promise<Value>,
): Promise<Value> {
  const known = checkNames(table, flags);
  const attempt = async (some: Flags): Promise<Value> => use(parsed(table, some));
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
