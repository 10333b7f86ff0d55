// The commands that are not analyses.
import { type Command, Option } from "commander";
import { addBatch } from "./commands/batch.ts";
import { addConvert } from "./commands/convert.ts";
import { addFigure } from "./commands/figure.ts";
import { addInspect } from "./commands/inspect.ts";
import { addLive } from "./commands/live.ts";
import { addMeasure } from "./commands/measure.ts";
import { addMovie } from "./commands/movie.ts";
import { addParity } from "./commands/parity.ts";
import { addServe } from "./commands/serve.ts";
import { addSimulate } from "./commands/simulate.ts";

export function addTools(stemkit: Command): void {
  const commands = [addInspect, addConvert, addSimulate];
  for (const add of [...commands, addBatch, addLive, addFigure, addMovie, addServe, addParity, addMeasure])
    add(stemkit);
  stemkit
    .command("doctor")
    .description("show what works on this computer, and how to get what is missing")
    .addOption(
      new Option("--build <BACKEND>", "compile the library of this GPU back end first").choices(["cuda", "metal"]),
    )
    .option("--json", "print the outcome as JSON, and nothing else")
    .action(async (flags) => (await import("./commands/doctor.ts")).doctor(flags));
}
