// The `stemkit` command. Each command loads its code only when it runs, to keep start-up short.
import { Command, CommanderError } from "commander";
import { packageVersion } from "../../../ffi/package.ts";
import { ANALYSES, analysisNamed } from "../../analyses/registry.ts";
import { type ErrorCode, StemkitError } from "../../core/errors.ts";
import { addAnalysis } from "./analysis.ts";
import { Interrupted, print, printError } from "./terminal.ts";

const UNUSABLE_INPUT = 1;
const WRONG_USAGE = 2;

/** For people, or for a program that has asked for the code. */
function printFailure(
  prefix: string,
  { code, message, file }: { code: ErrorCode; message: string; file?: string },
): void {
  printError(process.env.STEMKIT_JSON_ERRORS ? JSON.stringify({ error: { code, message, file } }) : prefix + message);
}

/** `--unbundled` is for launch.ts. */
function addPythonCommands(stemkit: Command): void {
  stemkit
    .command("describe", { hidden: true })
    .action(async () => print(JSON.stringify(await (await import("../bridge/describe.ts")).describe())));
  stemkit
    .command("bridge [SCRATCH]", { hidden: true })
    .option("--unbundled")
    .action(async (scratch) => (await import("../bridge/bridge.ts")).bridge(scratch));
}

/** If the first word names an analysis, the other commands are left out. */
async function program(words: readonly string[]): Promise<Command> {
  const stemkit = new Command("stemkit")
    .description("Fast, exact 4D-STEM analysis")
    .version(packageVersion)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => print(text.trimEnd()),
      writeErr: (text) => printError(text.trimEnd()),
      outputError: (text) => printFailure("", { code: "invalid-option", message: text.trimEnd() }),
    });
  const named = analysisNamed(words[0]);
  for (const definition of named ? [named] : ANALYSES) addAnalysis(stemkit, definition);
  if (!named) await (await import("./run.ts")).addRun(stemkit, words);
  if (!named) (await import("./tools.ts")).addTools(stemkit);
  addPythonCommands(stemkit);
  return stemkit;
}

async function exitCodeOf(words: string[]): Promise<number> {
  try {
    await (await program(words)).parseAsync(words, { from: "user" });
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
    if (error instanceof Interrupted) return error.exitCode;
    if (!(error instanceof StemkitError)) throw error;
    printFailure("stemkit: ", error);
    return error.code === "invalid-option" ? WRONG_USAGE : UNUSABLE_INPUT;
  }
}

// No top-level await: the bundled command is CommonJS.
exitCodeOf(process.argv.slice(2)).then((code) => process.exit(code));
