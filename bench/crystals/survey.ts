// `bun run bench crystals`: how often each command is right on crystals, and whether it knows when it is not.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../ffi/package.ts";
import { tableOf } from "../tables.ts";
import { COMMANDS, judge, type Outcome } from "./judge.ts";
import { drawCrystal, type Specimen, specimenOf } from "./specimens.ts";

const SLAB =
  "srtio3 --thickness 8 --step 0.45 --aberrations C10=-10 --dopants 6 --rotation 35 --scan 40 44 --phonons 1";
const WRONG_STEPS = [0.1, 0.5, 0.75, 1.4, 2, 10];

interface Group {
  readonly title: string;
  readonly runs: readonly (readonly [Specimen, stepFactor: number])[];
}

async function groupsOf(first: number, count: number): Promise<Group[]> {
  const crystals = await Array.fromAsync({ length: count }, (_, i) =>
    specimenOf(String(first + i).padStart(2, "0"), drawCrystal(first + i)),
  );
  return [
    { title: `${count} crystals`, runs: crystals.map((crystal) => [crystal, 1]) },
    {
      title: "The same, with a wrong step",
      runs: crystals.map((crystal, i) => [crystal, WRONG_STEPS[i % WRONG_STEPS.length]]),
    },
    { title: "An 8 nm slab, coarsely scanned", runs: [[await specimenOf("slab", SLAB), 1]] },
  ];
}

function tally(outcomes: readonly Outcome[]): number[] {
  const count = (right: boolean, high: boolean): number =>
    outcomes.filter((outcome) => outcome.right === right && (outcome.confidence === "high") === high).length;
  return [count(true, true), count(true, false), count(false, false), count(false, true)];
}

/** Prints the table, and with `keep` puts it into the manual. False if any answer was wrong and sure. */
export async function surveyCrystals(first: number, count: number, keep: boolean): Promise<boolean> {
  const rows: (string | number)[][] = [];
  let trustworthy = true;
  for (const { title, runs } of await groupsOf(first, count)) {
    for (const command of COMMANDS) {
      const outcomes: Outcome[] = [];
      for (const [specimen, stepFactor] of runs) {
        const outcome = await judge(command, specimen, stepFactor);
        outcomes.push(outcome);
        if (outcome.right || outcome.confidence !== "high") continue;
        console.error(`${command} is wrong and sure on ${specimen.name}, with ${stepFactor} times the step`);
        trustworthy = false;
      }
      rows.push([command === COMMANDS[0] ? title : "", `\`${command}\``, ...tally(outcomes)]);
    }
  }
  const columns = ["Input", "Command", "Right, `high`", "Right, `low`", "Wrong and `low`, or refused", "Wrong, `high`"];
  const printed = tableOf(columns, rows);
  console.log(printed);
  if (keep) {
    const page = join(packageRoot, "docs", "judging-a-fit.md");
    const table = /(?<=<!-- survey -->\n)[\s\S]*(?=<!-- \/survey -->)/;
    writeFileSync(page, readFileSync(page, "utf8").replace(table, `${printed}\n`));
  }
  return trustworthy;
}
