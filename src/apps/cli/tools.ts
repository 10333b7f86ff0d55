// The commands that are not analyses.
import { type Command, Option } from "commander";
import { addBatch } from "./batch.ts";
import { addConvert } from "./convert.ts";
import { addFigure } from "./figure.ts";
import { addInspect } from "./inspect.ts";
import { addLive } from "./live.ts";
import { addMeasure } from "./measure.ts";
import { addMovie } from "./movie.ts";
import { addParity } from "./parity.ts";
import { addServe } from "./serve.ts";
import { addSimulate } from "./simulate.ts";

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
    .action(async (flags) => (await import("./doctor.ts")).doctor(flags));
}
