// An analysis's command, from its definition.
import type { Command } from "commander";
import type { Definition } from "../../analyses/definition.ts";
import { invalidOption } from "../../core/errors.ts";
import {
  addFlags,
  addRunFlags,
  addSourceFlags,
  flagName,
  type OutputFlags,
  openOptions,
  optionsFrom,
  readCompanions,
  readNamedArrays,
} from "./flags.ts";
import { fileBehind } from "./lent.ts";
import { withWildcards } from "./wildcards.ts";

export function analysisOptions(
  { options, needsOneOf }: Pick<Definition, "options" | "needsOneOf">,
  flags: object,
): object {
  const given = optionsFrom(options, flags);
  if (!needsOneOf || needsOneOf.some((name) => given[name])) return given;
  const ways = needsOneOf.map((name) => `${flagName(options[name])} (${options[name].help})`);
  throw invalidOption(`give ${ways.join(", or ")}`);
}

/** `command` may have arguments of its own, which come before the inputs. */
export function addAnalysis(
  program: Command,
  definition: Definition,
  command: Command = program.command(definition.name),
): void {
  const leading = command.description(definition.summary).registeredArguments.length;
  for (const { name, help = "", isList } of definition.inputs) {
    if (isList) command.argument(`<${name}...>`, help, withWildcards);
    else command.argument(`<${name}>`, help);
  }
  addFlags(readNamedArrays(command, definition.options), definition.options).optionsGroup("Output:");
  if (definition.hasParts)
    command.requiredOption("--out <DIR>", "the folder for the results; each is saved as a bundle in DIR/NAME");
  else
    command.option("--out <DIR>", `the folder to save the result in, as a bundle (default: NAME_${definition.name})`);
  command
    .option(
      "--json",
      `print ${definition.hasParts ? "the results" : "the bundle's manifest"} as JSON, and nothing else`,
    )
    .option("--tiff", "also save the images as float32 TIFF files, for ImageJ")
    .option("--refresh", "compute the result again, even if the saved one is up to date")
    .option("--overwrite", "allow replacing a bundle that came from another file or another analysis");
  addRunFlags(addSourceFlags(command)).action(async () => {
    const flags = command.opts<OutputFlags>();
    const paths = command.processedArgs.slice(leading).flat();
    await readCompanions(flags, () => fileBehind(paths[0], openOptions(flags)));
    const options = analysisOptions(definition, flags);
    await (await import("./run-analysis.ts")).runCommand(paths, flags, definition, options);
  });
}
