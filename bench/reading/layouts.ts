// Screening and `convert` on ordinary layouts, side by side with h5py and NumPy, as whole processes.
import { InputFile } from "../../src/core/files.ts";
import { parseNpyHeader } from "../../src/core/npy.ts";
import { type Contest, compete, peerScript, STEMKIT, savedAs, screening } from "../harness/contest.ts";
import { type Fixture, fixtureOf } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";

/** How many times as fast screening must be. The names are those of save_layouts.py. */
const SCREENING_TARGETS: Readonly<Record<string, number>> = {
  automatic: 2,
  hyperspy: 2,
  lzf: 2,
  "lzf-automatic": 2,
  contiguous: 1.5,
  float32: 1.5,
  npy: 1.5,
};
const COMPARED_BYTES = 2 ** 24;

const python = await pythonOf("screening");

function checkSameArray(ours: string, theirs: string): void {
  using first = new InputFile(ours);
  using second = new InputFile(theirs);
  const [firstHeader, secondHeader] = [first, second].map((file) => parseNpyHeader(file.read(0, 1024), file.path));
  insist(Bun.deepEquals(firstHeader, secondHeader) && first.size === second.size, "the copies differ in shape");
  for (let at = firstHeader.dataOffset; at < first.size; at += COMPARED_BYTES)
    insist(first.read(at, COMPARED_BYTES).equals(second.read(at, COMPARED_BYTES)), "the copies differ");
}

function converting({ path }: Fixture): Contest {
  return {
    ours: (out) => [...STEMKIT, "convert", path, out, "--backend", "cpu"],
    theirs: (out) => [...peerScript(python, "on_layouts.py"), "convert", path, out],
    check: checkSameArray,
    target: 1,
  };
}

const CONTESTS = {
  screen: (fixture: Fixture, layout: string): Promise<Contest> => screening(python, fixture, SCREENING_TARGETS[layout]),
  convert: converting,
};

export interface LayoutChoices {
  readonly layouts?: readonly string[];
  readonly operations?: readonly (keyof typeof CONTESTS)[];
  readonly fixture: string;
  readonly side: number;
  readonly rounds: number;
}

/** Prints a table of medians, and says whether every target was met. */
export async function compareLayouts({ layouts, operations, fixture, side, rounds }: LayoutChoices): Promise<boolean> {
  const source = await fixtureOf(fixture);
  let met = true;
  const rows: string[][] = [];
  for (const operation of operations ?? (["screen", "convert"] as const)) {
    for (const layout of layouts ?? Object.keys(SCREENING_TARGETS)) {
      const contest = await CONTESTS[operation](await savedAs(python, layout, source, side), layout);
      const outcome = await compete(contest, rounds);
      rows.push([operation, layout, ...outcome.cells]);
      met &&= outcome.met;
    }
  }
  printTable(["Work", "Layout", "stemkit, s", "h5py and NumPy, s", "Times as fast", "By CPU time", "Target"], rows);
  return met;
}
