// The commands that Python offers: the command line's own, and a few that give something which stays open.
import type { Command, Option as Flag } from "commander";
import type { Definition } from "../../analyses/definition.ts";
import { ANALYSES } from "../../analyses/registry.ts";
import { type OptionTable, without } from "../../core/options.ts";
import { addAnalysis } from "../cli/analysis.ts";
import { addFlags, addRunFlags, addSharedFlags, addSourceFlags, quietCommand, readNamedArrays } from "../cli/flags.ts";
import { addTools } from "../cli/tools.ts";

const addOwn = (command: Command, table: OptionTable): Command => addFlags(readNamedArrays(command, table), table);

export function commandLine(): readonly Command[] {
  const stemkit = quietCommand("stemkit");
  for (const definition of ANALYSES) addAnalysis(stemkit, definition);
  addTools(stemkit);
  return stemkit.commands;
}

/** Of a user's own analysis. */
export async function commandIn(module: string): Promise<Command> {
  const { analysisInModule } = await import("../library/own-analysis.ts");
  const stemkit = quietCommand("stemkit");
  addAnalysis(stemkit, await analysisInModule(module));
  return stemkit.commands[0];
}

export function openCommand(): Command {
  return addRunFlags(addSourceFlags(quietCommand("open").argument("<FILE>"))).description(
    "open an acquisition as a scan that is indexed like an array, and read only where it is",
  );
}

export function loadCommand(): Command {
  return addRunFlags(addSourceFlags(quietCommand("load").argument("<FILE>"))).description(
    "read an acquisition into memory, exact and compressed, as a scan on which all further work is quicker",
  );
}

export interface SessionCommands {
  /** The options that `prepare` takes, beside those of the scan. */
  readonly fixed: OptionTable;
  readonly adjustable: OptionTable;
  prepare(): Command;
  step(): Command;
}

export async function sessionCommands({ name, options, sessions }: Definition): Promise<SessionCommands | undefined> {
  if (!sessions) return undefined;
  const { adjustable } = await sessions();
  const fixed = without(adjustable, options);

  return {
    fixed,
    adjustable,
    prepare: () =>
      addRunFlags(addSourceFlags(addOwn(quietCommand(`prepare_${name}`).argument("<FILE>"), fixed))).description(
        `read an acquisition once, as a session whose reconstruct gives each further ${name} result quickly`,
      ),
    step: () =>
      addSharedFlags(addOwn(quietCommand("reconstruct"), adjustable), adjustable).description(
        "give the result for these options, from what the session has prepared",
      ),
  };
}

export const keywordOf = ({ long = "" }: Flag): string => long.replace(/^--(no-)?/, "").replaceAll("-", "_");
