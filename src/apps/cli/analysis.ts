// An analysis's command, from its definition.
import type { Command } from "commander";
import type { Definition } from "../../analyses/definition.ts";
import { invalidOption } from "../../core/errors.ts";
import { addFlags, addRunFlags, addSourceFlags, flagName, type OutputFlags, optionsFrom } from "./flags.ts";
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

export function addAnalysis(program: Command, definition: Definition): void {
  const command = program.command(definition.name).description(definition.summary);
  for (const { name, help = "", isList } of definition.inputs) {
    if (isList) command.argument(`<${name}...>`, help, withWildcards);
    else command.argument(`<${name}>`, help);
  }
  addFlags(command, definition.options).optionsGroup("Output:");
  if (definition.hasParts) command.requiredOption("--out <DIR>", "a bundle for each result goes in DIR/NAME");
  else command.option("--out <DIR>", `the bundle's folder (default: NAME_${definition.name})`);
  command
    .option("--json", `print ${definition.hasParts ? "the results as JSON" : "the manifest"} and nothing else`)
    .option("--tiff", "also save the images as float32 TIFF")
    .option("--refresh", "compute again even if the bundle is current")
    .option("--overwrite", "replace a bundle of another source or analysis");
  addRunFlags(addSourceFlags(command)).action(async () => {
    const flags = command.opts<OutputFlags>();
    for (const [name, value] of Object.entries(flags))
      if (typeof value === "function") Object(flags)[name] = await value();
    const options = analysisOptions(definition, flags);
    await (await import("./run-analysis.ts")).runCommand(command.processedArgs.flat(), flags, definition, options);
  });
}
