// An analysis's command, from its definition.
import type { Command } from "commander";
import type { Definition } from "../../analyses/definition.ts";
import { invalidOption } from "../../core/errors.ts";
import { addFlags, addRunFlags, addSourceFlags, flagName, type OutputFlags, optionsFrom } from "./flags.ts";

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
  const command = program.command(definition.name).description(definition.summary).argument("<FILE>");
  addFlags(command, definition.options)
    .optionsGroup("Output:")
    .option("--out <DIR>", `the bundle's folder (default: NAME_${definition.name})`)
    .option("--json", "print the manifest and nothing else")
    .option("--tiff", "also save the images as float32 TIFF")
    .option("--refresh", "compute again even if the bundle is current")
    .option("--overwrite", "replace a bundle of another source or analysis");
  addRunFlags(addSourceFlags(command)).action(async (file: string, flags: OutputFlags) => {
    for (const [name, value] of Object.entries(flags))
      if (typeof value === "function") Object(flags)[name] = await value();
    const options = analysisOptions(definition, flags);
    await (await import("./run-analysis.ts")).runCommand(file, flags, definition, options);
  });
}
