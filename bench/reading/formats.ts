// Screening other formats: uncompressed ones beside the same frames as .npy, and Zarr beside zarr with NumPy.
import { existsSync } from "node:fs";
import { run } from "../../ffi/build.ts";
import { openBundle, type ScreenResult } from "../../mod.ts";
import { type Contest, compete, peerScript, savedAs, screenCommand, screening } from "../harness/contest.ts";
import { type Fixture, fixtureOf } from "../harness/fixtures.ts";
import { screenGate } from "../harness/gates.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";

/** The names are those of save_formats.py. */
const UNCOMPRESSED = ["dm4", "mrc", "raw"];
const ZARR = ["zarr-automatic", "zarr-frames", "zarr-sharded", "zarr-zstd"];
/** Of the time for .npy. */
const MOST_TIMES_AS_LONG = 1.2;
const LEAST_TIMES_AS_FAST = 2;

function besideNpy(npy: Fixture, path: string): Contest {
  const { detectorShape, dtype } = npy.dataset;
  const described = path.endsWith(".raw") ? ["--raw-shape", detectorShape.join("x"), "--raw-dtype", dtype] : [];
  const gate = screenGate(npy);
  return {
    ours: (out) => [...screenCommand(path, out), ...described],
    theirs: (out) => screenCommand(npy.path, out),
    async check(...bundles) {
      for (const bundle of bundles) await gate.check((await openBundle(bundle)) as ScreenResult);
    },
    target: 1 / MOST_TIMES_AS_LONG,
  };
}

export interface FormatChoices {
  readonly formats?: readonly string[];
  readonly fixture: string;
  readonly side: number;
  readonly rounds: number;
}

/** Prints a table of medians, and says whether every target was met. */
export async function compareFormats({ formats, fixture, side, rounds }: FormatChoices): Promise<boolean> {
  const python = await pythonOf("zarr");
  const npy = await savedAs(python, "npy", await fixtureOf(fixture), side);
  let met = true;
  const rows: string[][] = [];
  for (const format of formats ?? [...UNCOMPRESSED, ...ZARR]) {
    const isZarr = ZARR.includes(format);
    const path = npy.path.replace(/npy\.npy$/, `${format}.${isZarr ? "zarr" : format}`);
    if (!existsSync(path)) {
      console.error(`Writing ${path}`);
      await run([...peerScript(python, "save_formats.py"), npy.path, format, path]);
    }
    const contest = isZarr ? await screening(python, { ...npy, path }, LEAST_TIMES_AS_FAST) : besideNpy(npy, path);
    const outcome = await compete(contest, rounds);
    rows.push([format, isZarr ? "zarr and NumPy" : "stemkit on `.npy`", ...outcome.cells]);
    met &&= outcome.met;
  }
  printTable(["Format", "Beside", "stemkit, s", "The other, s", "Times as fast", "By CPU time", "Target"], rows);
  return met;
}
