// Flags from tables of options, and the library's options back from the flags.
import { Command, Option as Flag } from "commander";
import type { RunOptions } from "../../compute/choose.ts";
import { invalidOption } from "../../core/errors.ts";
import { firstFault, type Option, type OptionsOf, type OptionTable, type ParserName } from "../../core/options.ts";
import type { OpenOptions } from "../../dataset/dataset.ts";
import { resolveArrays } from "../../dataset/named-arrays.ts";
import { BAD_PIXELS, CALIBRATION, OPENING, READING, RUNNING, SELECTION } from "../../dataset/options.ts";
import { arrayAt } from "../../output/bundle/array-at.ts";
import { hostSignal } from "./terminal.ts";
import * as parse from "./values.ts";

export interface SourceFlags {
  random?: number;
  seed?: number;
}

export interface RunFlags {
  json?: boolean;
}

export interface OutputFlags extends SourceFlags, RunFlags {
  out?: string;
  refresh?: boolean;
  tiff?: boolean;
  overwrite?: boolean;
}

export type Scan = readonly [path: string, options: OpenOptions];

const PARSERS: Readonly<Record<ParserName, (text: string) => unknown>> = parse;

export function flagName({ flag = "" }: Option): string {
  return flag.split(" ")[0];
}

/** Puts arrays in place of the names that the flags of `table` give. */
export function readNamedArrays(command: Command, table: OptionTable): Command {
  const naming = Object.values(table).filter(({ flag, namesArrays }) => flag && namesArrays);
  const byFlag = Object.fromEntries(naming.map((option) => [new Flag(option.flag ?? "").attributeName(), option]));
  return command.hook("preAction", async () => {
    Object.assign(command.opts(), await resolveArrays(byFlag, command.opts(), arrayAt));
  });
}

/** A flag that names another recording is parsed to a function, which reads that as the `scan` is read. */
export async function readCompanions(flags: object, scan: () => Scan | Promise<Scan>): Promise<void> {
  for (const [name, value] of Object.entries(flags))
    if (typeof value === "function") Object(flags)[name] = await value(...(await scan()));
}

export function addFlags(command: Command, table: OptionTable, heading?: string): Command {
  if (heading) command.optionsGroup(heading);
  for (const option of Object.values(table)) {
    const { flag, help, kind, parse: parser, negated, sharesFlag } = option;
    if (!flag || sharesFlag) continue;
    if (kind.members) command.optionsGroup(`Each of these implies ${flag}:`);
    const added = new Flag(flag, help);
    if (kind.choices) added.choices(kind.choices.map(String));
    if (parser) added.argParser((typeof parser === "string" ? PARSERS[parser] : parser) as (text: string) => unknown);
    command.addOption(added);
    if (negated) command.option(flag.replace("--", "--no-"), negated);
    if (kind.members) addFlags(command, kind.members).optionsGroup(heading ?? "Options:");
  }
  return command;
}

/** Each option that has a flag, those within groups too. */
function flagged(table: OptionTable): Option[] {
  return Object.values(table)
    .flatMap((option) => [option, ...flagged(option.kind.members ?? {})])
    .filter(({ flag }) => flag);
}

/** For a command that may lack the options with which those flags are declared. */
export function addSharedFlags(command: Command, table: OptionTable): Command {
  for (const { flag = "", help } of flagged(table).filter(({ sharesFlag }) => sharesFlag))
    if (!command.options.some((added) => added.flags === flag)) command.option(flag, help, parse.number);
  return command;
}

/** Failures are thrown, and nothing is printed. Subcommands inherit that. */
export function quietCommand(name?: string): Command {
  return new Command(name).exitOverride().configureOutput({ writeErr: () => {} });
}

function valuesOf(table: OptionTable, flags: object): Record<string, unknown> {
  const entries = Object.entries(table).map(([name, { flag, kind }]): [string, unknown] => {
    const value = flag && Object(flags)[new Flag(flag).attributeName()];
    if (!kind.members) return [name, value];
    const members = valuesOf(kind.members, flags);
    const implied = Object.keys(members).some((member) => !kind.members?.[member].sharesFlag);
    return [name, value || implied ? members : undefined];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Checked, with a message that names the flag. */
export function optionsFrom<Table extends OptionTable>(table: Table, flags: object): OptionsOf<Table> {
  const options = valuesOf(table, flags);
  const fault = firstFault(table, options, true);
  if (fault?.option) throw invalidOption(`${flagName(fault.option)} ${fault.problem}`);
  return options as OptionsOf<Table>;
}

export function addCalibrationFlags(command: Command): Command {
  return addFlags(
    command,
    CALIBRATION,
    "Calibration (give the values before any binning; a unit may follow, as in 0.02nm):",
  );
}

export function addReadingFlags(command: Command): Command {
  return addFlags(command, READING, "Reading the file:");
}

export function addBadPixelFlags(command: Command): Command {
  return addFlags(command, BAD_PIXELS);
}

export function addSourceFlags(command: Command): Command {
  addFlags(addReadingFlags(command), SELECTION, "Selecting part of the data:")
    .addOption(
      new Flag("--random <N>", "use only N scan positions, drawn at random")
        .argParser(parse.number)
        .conflicts("positions"),
    )
    .option("--seed <N>", "the seed of the random numbers; the same seed gives the same choice", parse.number);
  return addCalibrationFlags(readNamedArrays(command, SELECTION));
}

export function addRunFlags(command: Command): Command {
  return addFlags(command, RUNNING, "Running:");
}

export function openOptions(flags: SourceFlags): OpenOptions {
  const options = optionsFrom(OPENING, flags) as OpenOptions;
  return flags.random === undefined
    ? options
    : { ...options, positions: { random: flags.random, seed: flags.seed ?? 0 } };
}

export function runOptions(flags: RunFlags): RunOptions {
  const signal = hostSignal();
  return { ...(optionsFrom(RUNNING, flags) as RunOptions), ...(signal && { signal }) };
}
