// Inputs that are slow to read or to work on, beside another checkout of stemkit or beside Python.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { run } from "../../ffi/build.ts";
import { type Contest, compete, peerScript, STEMKIT, screening } from "../harness/contest.ts";
import { fixtureOf } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";

/** The files' names are those of save_awkward.py. */
const BESIDE_PYTHON = [
  ["TIFF with PackBits", "packbits.tif", "tifffile"],
  ["TIFF with LZW", "lzw.tif", "tifffile"],
  ["TIFF with deflate and a predictor", "predictor.tif", "tifffile"],
  ["TIFF with PackBits, in strips of one row", "strips.tif", "tifffile"],
  ["`.npy` in Fortran order", "fortran.npy", "NumPy"],
];
const SAME_ARRAYS = { screen: ["mean_dp", "total"], radial: ["mean_dp", "radial_counts"] };
const MOST_MEMORY_SHARE = 0.5;

/** `checkout` has been set up. Prints a table of medians, and says whether every target was met. */
export async function compareAwkward(checkout: string, rounds: number): Promise<boolean> {
  const python = await pythonOf("zarr");
  const bench = (await fixtureOf("bench")).path;
  async function saved(name: string): Promise<string> {
    const path = join(dirname(bench), `awkward-${name}`);
    if (existsSync(path)) return path;
    console.error(`Writing ${path}`);
    await run([...peerScript(python, "save_awkward.py"), name.split(".")[0], path]);
    return path;
  }
  function besideCheckout(command: keyof typeof SAME_ARRAYS, path: string, target: number): Contest {
    const ours = (out: string): string[] => [...STEMKIT, command, path, "--out", out, "--backend", "cpu"];
    function check(...bundles: string[]): void {
      for (const name of SAME_ARRAYS[command]) {
        const [one, other] = bundles.map((bundle) => readFileSync(join(bundle, "arrays", `${name}.npy`)));
        insist(one.equals(other), `the two differ in ${name}`);
      }
    }
    return { ours, theirs: (out) => ours(out).with(1, join(checkout, "bin", "stemkit.js")), check, target };
  }

  let met = true;
  const rows: string[][] = [];
  async function measure(work: string, beside: string, contest: Contest, mostShare = Infinity): Promise<void> {
    const { cells, memoryShare, met: isFastEnough } = await compete(contest, rounds);
    const isSmallEnough = memoryShare <= mostShare;
    const memory = `${memoryShare.toFixed(2)} (target ${mostShare}${isSmallEnough ? "" : ", **missed**"})`;
    rows.push([work, beside, ...cells, mostShare < Infinity ? memory : ""]);
    met &&= isFastEnough && isSmallEnough;
  }
  // This comes first, since a child's peak of memory is never less than its parent's.
  const large = besideCheckout("screen", await saved("large.npy"), 3);
  await measure("16 frames of 2048 × 2048", "the release", large, MOST_MEMORY_SHARE);
  const manyFiles = { ...besideCheckout("screen", await saved("zarr.zarr"), 4), isByCpu: true };
  await measure("Zarr in 50,000 files", "the release", manyFiles);
  await measure("`radial` on the screening scan", "the release", besideCheckout("radial", bench, 2.5));
  for (const [work, name, peer] of BESIDE_PYTHON)
    await measure(work, peer, await screening(python, await fixtureOf(await saved(name)), 1));
  printTable(
    ["Work", "Beside", "stemkit, s", "The other, s", "Times as fast", "By CPU time", "Target", "Share of its memory"],
    rows,
  );
  return met;
}
