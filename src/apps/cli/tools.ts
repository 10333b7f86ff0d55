// The commands that are not analyses.
import { type Command, Option } from "commander";
import { addBatch } from "./batch.ts";
import { addConvert } from "./convert.ts";
import { addDescribe } from "./describe.ts";
import { addFigure } from "./figure.ts";
import { addInspect } from "./inspect.ts";
import { addMeasure } from "./measure.ts";
import { addMovie } from "./movie.ts";
import { addParity } from "./parity.ts";
import { addServe } from "./serve.ts";
import { addSimulate } from "./simulate.ts";

export function addTools(stemkit: Command): void {
  const commands = [addInspect, addConvert, addSimulate];
  for (const add of [...commands, addBatch, addFigure, addMovie, addServe, addParity, addMeasure, addDescribe])
    add(stemkit);
  stemkit
    .command("doctor")
    .description("what this machine can run, and how to get the rest")
    .addOption(new Option("--build <BACKEND>", "first compile its library").choices(["cuda", "metal"]))
    .option("--json", "print JSON and nothing else")
    .action(async (flags) => (await import("./doctor.ts")).doctor(flags));
}
