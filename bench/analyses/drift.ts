// `drift` beside another build's, on pairs of 256 × 256 images whose drift is known.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, type NdArray, openBundle } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { compete, STEMKIT } from "../harness/contest.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";

const SIDE = 256;
/** During each scan, down and across. */
const DRIFT_PX = [8, -5];
const NOISE = 0.1;
const TARGET = 5;

type Wave = readonly [down: number, across: number, phase: number, height: number];

function specimens(): Record<string, Wave[]> {
  const random = new Random(1);
  const disorder = (height: number): Wave[] =>
    Array.from({ length: 200 }, () => [0.4 * random.normal(), 0.4 * random.normal(), 7 * random.uniform(), height]);
  const lattice = [0.2, 1.25, 2.3].map((angle): Wave => [0.8 * Math.cos(angle), 0.8 * Math.sin(angle), angle, 0.3]);
  return { glass: disorder(0.04), crystal: [...lattice, ...disorder(0.01)] };
}

/** The second scan follows the first, and is turned by 90°. */
function scanOf(waves: readonly Wave[], which: number): NdArray {
  const random = new Random(2, which);
  const data = Float64Array.from({ length: SIDE ** 2 }, (_, at) => {
    const [row, col] = [Math.floor(at / SIDE), at % SIDE].map((index) => index - (SIDE - 1) / 2);
    const [y, x] = (which ? [-col, row] : [row, col]).map(
      (place, axis) => place - DRIFT_PX[axis] * (which + at / SIDE ** 2),
    );
    return waves.reduce(
      (sum, wave) => sum + wave[3] * Math.cos(wave[0] * y + wave[1] * x + wave[2]),
      NOISE * random.normal(),
    );
  });
  return { dtype: "float64", shape: [SIDE, SIDE], data };
}

async function check(bundle: string): Promise<void> {
  const { data } = Object((await openBundle(bundle)).arrays).drift_second;
  const errors = DRIFT_PX.map((px, axis) => data.at(axis - 2) - px * (2 - 1 / SIDE));
  insist(Math.hypot(...errors) < 0.1, "the drift is over 0.1 px off");
}

/** `checkout` has been set up. Returns whether the target is met. */
export async function compareDrift(checkout: string, rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const folder = scratchFolder(held);
  let allMet = true;
  console.log("| Specimen | Ours (s) | Theirs (s) | Times as fast | By CPU time | Target |\n|---|---|---|---|---|---|");
  for (const [name, waves] of Object.entries(specimens())) {
    const files = [0, 1].map((which) => join(folder, `${name}${which}.npy`));
    for (const [which, file] of files.entries()) writeFileSync(file, encodeNpy(scanOf(waves, which)));
    const ours = (out: string): string[] => [...STEMKIT, "drift", ...files, "--out", out];
    const theirs = (out: string): string[] => ours(out).with(1, join(checkout, "bin", "stemkit.js"));
    const { cells, met } = await compete({ ours, theirs, check, target: TARGET }, rounds);
    console.log(`| ${[name, ...cells].join(" | ")} |`);
    allMet &&= met;
  }
  return allMet;
}
