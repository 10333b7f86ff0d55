import { resolve } from "node:path";
import type { Command } from "commander";
import type { Definition } from "../../../analyses/definition.ts";
import { chooseBackend, memoryBudget, resolveBackendName } from "../../../compute/choose.ts";
import { checkWhole } from "../../../core/checks.ts";
import { invalidOption } from "../../../core/errors.ts";
import { formatBytes } from "../../../core/text.ts";
import type { Flags } from "../../viewer/forms/flags.ts";
import {
  addBadPixelFlags,
  addCalibrationFlags,
  addReadingFlags,
  addRunFlags,
  openOptions,
  type RunFlags,
  runOptions,
  type SourceFlags,
} from "../flags.ts";
import { print } from "../terminal.ts";
import * as parse from "../values.ts";

interface ServeFlags extends SourceFlags, RunFlags {
  port: number;
  token?: boolean;
  analysis?: string[];
}

/** Fills with each flag's text as the command line is parsed. */
function typedFlags(command: Command): Flags {
  const typed: Record<string, string | boolean> = {};
  for (const option of command.options) {
    command.on(`option:${option.name()}`, (text?: string) => {
      const isFile = text !== undefined && option.flags.includes("<FILE");
      typed[option.name().replace(/^no-/, "")] = isFile ? resolve(text) : (text ?? !option.negate);
    });
  }
  return typed;
}

async function ownAnalyses(modules: readonly string[] = []): Promise<Definition[]> {
  const loaded: Definition[] = [];
  for (const module of modules) {
    const definition = await (await import("../../library/own-analysis.ts")).analysisInModule(module);
    if (loaded.some(({ name }) => name === definition.name))
      throw invalidOption(`two of the analyses are named ${definition.name}`);
    loaded.push(definition);
  }
  return loaded;
}

async function run(folder: string, flags: ServeFlags, typed: Flags): Promise<void> {
  const { serve } = await import("../../serve/server.ts");
  const { newToken } = await import("../../serve/token.ts");
  const port = checkWhole("the port", flags.port, 0, 65535);
  const options = runOptions(flags);
  const { threads } = await chooseBackend(options);
  const backend = await resolveBackendName(options.backend);
  const memoryBytes = memoryBudget(options);
  const token = flags.token !== false && newToken();
  const open = openOptions(flags);
  const own = await ownAnalyses(flags.analysis);
  const link = await serve(folder, { own, port, backend, threads, memoryBytes, open, flags: typed, token });

  print(`Serving ${folder} at ${link} (${backend}, within ${formatBytes(memoryBytes)}). Ctrl-C ends it.`);
  await new Promise(() => {});
}

export function addServe(program: Command): void {
  const command = program
    .command("serve")
    .description("start the viewer and the HTTP API, which only this computer can reach")
    .argument("<DIR>", "the folder that holds your acquisitions")
    .option("--port <N>", "the port to listen on; 0 takes any that is free", parse.number, 4747)
    .option(
      "--token",
      "answer only those who have the token in the printed link (the default; set STEMKIT_TOKEN to choose the token)",
    )
    .option("--no-token", "ask for no token, which lets every account on this computer read the data");
  addRunFlags(addCalibrationFlags(addBadPixelFlags(addReadingFlags(command))));
  const typed = typedFlags(command);
  command
    .optionsGroup("Options:")
    .option(
      "--analysis <MODULE>",
      "add a tab and a job for the analysis of your own in this module; repeat it for more",
      (module: string, earlier: string[] = []) => [...earlier, module],
    );
  command.action((folder: string, flags: ServeFlags) => run(folder, flags, typed));
}
