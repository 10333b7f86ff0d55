// `fields` beside `screen`, as whole commands on the same file.
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { packageRoot } from "../../ffi/package.ts";
import { type FieldsResult, openBundle } from "../../mod.ts";
import { mean } from "../../src/core/maths.ts";
import { compete, STEMKIT, screenCommand } from "../harness/contest.ts";
import { fixtureOf } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";

const MOST_TIMES_AS_LONG = 3;
const DOMAIN_MICRORAD = 12.13;

async function checkDomains(bundle: string): Promise<void> {
  const { deflection_col } = ((await openBundle(bundle)) as FieldsResult).arrays;
  const right = deflection_col?.data.filter((_, at) => at % deflection_col.shape[1] > 40) ?? [];
  insist(Math.abs(mean(right) - DOMAIN_MICRORAD) < 0.2, "the domain's deflection is over 0.2 µrad off");
}

async function checkStill(bundle: string): Promise<void> {
  const { lostPositions, noisePx } = ((await openBundle(bundle)) as FieldsResult).results;
  insist(lostPositions === 0 && noisePx < 0.2, "the disk was not followed");
}

/** Returns whether the target is met. */
export async function compareFields(rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const wall = join(scratchFolder(held), "wall");
  const simulator = join(packageRoot, "bench", "simulators", "lorentz.py");
  await run([await pythonOf("screening"), simulator, wall, "wall", "--grains=0.06", "--descan=2"]);
  const optics = ["--voltage=200", "--semiangle=0.5", "--step=100"];
  const cases = [
    ["Domains, with a vacuum scan", `${wall}.npy`, ["--vacuum", `${wall}_vacuum.npy`, ...optics], checkDomains],
    ["Domains, alone", `${wall}.npy`, optics, checkDomains],
    ["The `bench` scan", (await fixtureOf("bench")).path, [], checkStill],
  ] as const;
  let allMet = true;
  console.log(
    "| Scan | `fields` (s) | `screen` (s) | Times as fast | By CPU time | Target |\n|---|---|---|---|---|---|",
  );
  for (const [name, path, flags, check] of cases) {
    const words = ["fields", path, ...flags, "--rotation=0", "--no-transpose", "--backend=cpu"];
    const ours = (out: string): string[] => [...STEMKIT, ...words, "--out", out];
    const theirs = (out: string): string[] => screenCommand(path, out);
    const { cells, met } = await compete({ ours, theirs, check, target: 1 / MOST_TIMES_AS_LONG }, rounds);
    console.log(`| ${[name, ...cells].join(" | ")} |`);
    allMet &&= met;
  }
  return allMet;
}
