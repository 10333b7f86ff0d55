// The peak memory of a whole process that was given a budget. Linux only.
import { execFile } from "node:child_process";
import { join } from "node:path";

const CALIBRATION = "--voltage 200 --semiangle 12 --step 0.5";
const PROBE = `${CALIBRATION} --rotation 0 --aberrations C10=100`;

/** After the file, a command's words. OUT is a folder to write to. */
const COMMANDS: Record<string, string> = {
  screen: "screen --out OUT/result --refresh",
  "screen-binned": "screen --scan-bin 2 --out OUT/result --refresh",
  ssb: `ssb ${PROBE} --out OUT/result --refresh`,
  "ssb-loss": `ssb ${PROBE} --loss --out OUT/result --refresh`,
  "ssb-upsample": `ssb ${PROBE} --upsample 4 --out OUT/result --refresh`,
  "ssb-fit": `ssb ${CALIBRATION} --fit --out OUT/result --refresh`,
  parallax: `parallax ${CALIBRATION} --out OUT/result --refresh`,
  ptycho: `ptycho ${PROBE},C12=0 --iterations 1 --out OUT/result --refresh`,
  "ptycho-slices": `ptycho ${PROBE},C12=0 --slices 8 --thickness 4 --modes 3 --iterations 1 --out OUT/result --refresh`,
  image: "image --out OUT/result --refresh",
  radial: "radial --each profile --out OUT/result --refresh",
  disks: "disks --out OUT/result --refresh",
  convert: "convert OUT/copy_master.h5 --overwrite",
  "convert-narrow": "convert OUT/copy.npy --dtype uint8 --overwrite",
};
const CALLS = ["virtualImages", "centerOfMass", "pattern", "fold", "load", "read"];
export const ANALYSES: readonly string[] = [...Object.keys(COMMANDS), ...CALLS];

export interface Run {
  readonly analysis: string;
  readonly file: string;
  readonly out: string;
  readonly threads: number;
  readonly budgetMiB: number;
}

export interface Outcome {
  readonly peakMiB: number;
  /** If it was refused: the figure in the message. */
  readonly neededMiB?: number;
}

/** `words` are those of the command, or of another `program`. */
export function peakOf(
  words: readonly string[],
  budgetMiB: number,
  program = "../../src/apps/cli/main.ts",
): Promise<Outcome> {
  const script = [
    "--preload",
    join(import.meta.dirname, "../harness/report-peak.ts"),
    join(import.meta.dirname, program),
  ];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [...script, ...words, "--memory", `${budgetMiB}MiB`], (error, _stdout, stderr) => {
      const peakMiB = Number(/^VmHWM:\s*(\d+)/m.exec(stderr)?.[1]) / 1024;
      const needed = /needs at least (\d+) MiB/.exec(stderr);
      if (error && !needed) reject(new Error(`${words.join(" ")} failed: ${stderr}`));
      else resolve({ peakMiB, neededMiB: needed ? Number(needed[1]) : undefined });
    });
  });
}

export function runWithin({ analysis, file, out, threads, budgetMiB }: Run): Promise<Outcome> {
  const [command, ...flags] = (COMMANDS[analysis] ?? analysis).split(" ").map((word) => word.replace(/^OUT/, out));
  const words = [command, file, ...flags, "--threads", String(threads)];
  return peakOf(words, budgetMiB, analysis in COMMANDS ? undefined : "call.ts");
}

/** Runs within the budget or, if that is refused, within the figure that the refusal gave. */
export async function runWithinOrAsAdvised(run: Run): Promise<Outcome & { readonly budgetMiB: number }> {
  const first = await runWithin(run);
  if (first.neededMiB === undefined) return { ...first, budgetMiB: run.budgetMiB };
  return { ...(await runWithin({ ...run, budgetMiB: first.neededMiB })), budgetMiB: first.neededMiB };
}
