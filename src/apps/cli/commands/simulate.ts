import { type Command, Option } from "commander";
import type { SimulateOptions } from "../../simulate/simulate.ts";
import { printOutcome, writingWithBar } from "../terminal.ts";
import * as parse from "../values.ts";
import { withPlaying } from "./play.ts";

/** The options whose flags have other names. */
const OPTION_OF: Readonly<Record<string, keyof SimulateOptions>> = {
  scan: "scanShape",
  detector: "detectorShape",
  radius: "radiusPx",
  offset: "offsetPx",
  dose: "electronsPerFrame",
  cell: "cellSteps",
  voltage: "voltageKv",
  semiangle: "semiangleMrad",
  step: "stepAngstrom",
  rotation: "rotationDeg",
  transpose: "transposed",
  descan: "descanPx",
  stretchAngle: "stretchAngleDeg",
  depth: "depthNm",
  tilt: "tiltMrad",
  strength: "peakPhaseRad",
  dead: "deadPixels",
  shard: "framesPerShard",
  memory: "memoryBytes",
};

async function run(prefix: string, flags: { json?: boolean; thickness?: number }): Promise<void> {
  const { simulate } = await import("../../simulate/simulate.ts");
  const named = Object.entries(flags).map(([flag, value]) => [OPTION_OF[flag] ?? flag, value]);
  const options: SimulateOptions = { depthNm: flags.thickness, ...Object.fromEntries(named) };
  const made = await writingWithBar((watching) => simulate(prefix, { ...options, ...watching }));
  printOutcome(flags.json, made, `Wrote ${made.path}, with its phase and truth beside it`);
}

export function addSimulate(program: Command): void {
  const command = program
    .command("simulate")
    .description("simulate an acquisition whose true answer is known, in the ARINA format")
    .argument("<OUT>", "the start of the files' names; the one to open is OUT_master.h5")
    .addOption(
      new Option(
        "--preset <NAME>",
        "a ready-made size of scan and detector, from 32 MiB to 18 GiB (default: small)",
      ).choices(["small", "ptycho", "bench", "full"]),
    )
    .addOption(
      new Option("--crystal <NAME>", "the crystal to use as the specimen (default: atoms at random places)").choices([
        "graphene",
        "mos2",
        "ws2",
        "srtio3",
        "silicon",
      ]),
    )
    .option("--scan <ROWSxCOLS>", "how many rows and columns the scan has (default: the preset's)", parse.shape)
    .option("--detector <ROWSxCOLS>", "how many rows and columns the detector has (default: the preset's)", parse.shape)
    .option("--radius <PX>", "the radius of the bright-field disk, in pixels (default: the preset's)", parse.pixels)
    .option(
      "--offset <ROW,COL>",
      "how far the disk's centre is from the middle of the detector, in pixels (default: 0,0)",
      parse.pixelPair,
    )
    .option(
      "--stretch <RATIO>",
      "the patterns' elliptical distortion, as the disk's length over its width (default: 1)",
      parse.number,
    )
    .option(
      "--stretch-angle <DEG>",
      "the direction of the stretch, from the detector's rows axis (default: 0)",
      parse.degrees,
    )
    .option(
      "--descan <PX>",
      "how many pixels the pattern moves from one side of the scan to the other (default: 0)",
      parse.pixels,
    )
    .option("--dose <N>", "how many electrons each frame gets (default: the preset's)", parse.number)
    .option("--cell <N>", "after how many scan steps the specimen repeats", parse.number)
    .option("--voltage <KV>", "the accelerating voltage (default: 300)", parse.kilovolts)
    .option("--semiangle <MRAD>", "the probe's convergence semiangle (default: 25)", parse.mrad)
    .option("--step <ANGSTROM>", "the distance between scan positions (default: 0.18)", parse.angstrom)
    .option(
      "--aberrations <LIST>",
      "the probe's aberrations, with C in nm and phi in radians, such as C10=-4,C12=1.5,phi12=0.5",
      parse.aberrations,
    )
    .option(
      "--rotation <DEG>",
      "the scan rotation, which is the angle from the detector's axes to the scan's (default: 0)",
      parse.degrees,
    )
    .option("--transpose", "swap the detector's rows and columns before rotating")
    .option("--depth <NM>", "the specimen's thickness", parse.nm)
    .option("--thickness <NM>", "another name for --depth", parse.nm)
    .option("--tilt <ROW,COL>", "how far the atomic columns are tilted from the beam, in mrad", parse.mradPair)
    .option(
      "--strength <RAD>",
      "the largest phase shift in the specimen (default: 0.4, or a crystal's true one)",
      parse.radians,
    )
    .option(
      "--background <SHARE>",
      "the fraction of the electrons that is spread evenly over the detector (default: 0.08)",
      parse.number,
    )
    .option(
      "--dead <N>",
      "how many detector pixels are dead, and marked so in the file's mask (default: 4)",
      parse.number,
    )
    .addOption(
      new Option("--dtype <NAME>", "the type of number to store the counts as (default: uint16)").choices([
        "uint8",
        "uint16",
        "uint32",
      ]),
    )
    .option("--shard <N>", "how many frames to put in each data file", parse.number)
    .option(
      "--seed <N>",
      "the seed of the random numbers; the same seed gives the same counts (default: 1)",
      parse.number,
    )
    .option("--threads <N>", "how many threads to compute with (default: one for each core)", parse.number)
    .option("--memory <SIZE>", "the most memory to use, such as 4GiB", parse.bytes)
    .option("--overwrite", "replace the output files if they already exist")
    .option("--json", "print the path and the true settings as JSON, and nothing else");
  withPlaying(command, run);
}
