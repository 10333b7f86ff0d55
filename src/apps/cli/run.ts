// `stemkit run MODULE.ts FILE`. The module declares the flags, so it is loaded before they are parsed.
import type { Command } from "commander";
import { invalidOption } from "../../core/errors.ts";
import { addAnalysis } from "./analysis.ts";

export async function addRun(program: Command, [word, module = ""]: readonly string[]): Promise<void> {
  const command = program.command("run").argument("<MODULE>", "a module whose default export is from defineAnalysis");
  if (word === "run" && !module.startsWith("-") && module !== "") {
    const { analysisInModule } = await import("../library/own-analysis.ts");
    return addAnalysis(program, await analysisInModule(module), command.usage(`${module} [options] <FILE>`));
  }
  command
    .description("run an analysis of your own; with --help after the module, it lists that one's flags")
    .argument("<FILE>", "the acquisition to analyse")
    .allowUnknownOption()
    .allowExcessArguments()
    .action(() => {
      throw invalidOption("the module comes straight after run: stemkit run MODULE.ts FILE");
    });
}
