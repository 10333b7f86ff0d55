// `cluster` on simulated polycrystals, beside scikit-learn's randomised PCA and k-means.
import { join } from "node:path";
import { Matrix } from "ml-matrix";
import { run } from "../../ffi/build.ts";
import { cluster, open, openBundle, save } from "../../mod.ts";
import { multiplierOn, rowsOf } from "../../src/analyses/cluster/rows.ts";
import { chooseBackend } from "../../src/compute/choose.ts";
import { compete, peerScript, STEMKIT } from "../harness/contest.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import { peakOf } from "../memory/peak.ts";
import { repeated, simulated, valuesOf } from "../orientation/scans.ts";
import { printTable } from "../tables.ts";
import { adjustedRandIndex } from "./rand-index.ts";

const LEAST_INDEX = 0.85;
const LEAST_RATIO = 10;
const BUDGET_MIB = 1024;
const TIMED_SCAN = [120, 144] as const;

const peer = (python: string, file: string, out: string, classes: number): string[] => [
  ...peerScript(python, "cluster_by_sklearn.py"),
  ...[file, out, `${classes}`],
];

async function compareLabels(python: string, folder: string): Promise<boolean> {
  const rows: string[][] = [];
  for (const name of ["gold", "steel", "titanium"] as const) {
    const { prefix } = await simulated(name);
    const [grains, alone] = ["grain", "alone"].map((array) => valuesOf(`${prefix}_${array}.npy`));
    const { arrays, results } = await cluster(await open(`${prefix}.npy`));
    await run(peer(python, `${prefix}.npy`, join(folder, "labels.npy"), new Set(grains).size));
    const whereAlone = (labels: ArrayLike<number>): number[] => Array.from(labels).filter((_, at) => alone[at]);
    const index = adjustedRandIndex(arrays.label.data, grains);
    rows.push([
      name,
      `${results.classes.length} of ${new Set(grains).size}`,
      `${index.toFixed(2)}${index < LEAST_INDEX ? `, **under ${LEAST_INDEX}**` : ""}`,
      adjustedRandIndex(whereAlone(arrays.label.data), whereAlone(grains)).toFixed(2),
      adjustedRandIndex(valuesOf(join(folder, "labels.npy")), grains).toFixed(2),
    ]);
  }
  printTable(["Scan", "Classes", "Rand index", "Where grains do not overlap", "scikit-learn's"], rows);
  return !rows.join().includes("under");
}

/** Of the largest product that the analysis takes. */
async function timesAsFastAsLibrary(): Promise<number> {
  const [a, b] = [Matrix.rand(2048, 1600), Matrix.rand(64, 1600)];
  const [ourA, ourB] = [a, b].map((matrix) => rowsOf(Float32Array.from(matrix.to1DArray()), matrix.columns));
  const multiply = multiplierOn(await chooseBackend({ backend: "cpu" }), {});
  const began = performance.now();
  await multiply(ourA, ourB);
  const middle = performance.now();
  a.mmul(b.transpose());
  return (performance.now() - middle) / (middle - began);
}

export async function compareCluster(rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const folder = scratchFolder(held);
  const python = await pythonOf("screening");
  const isRight = await compareLabels(python, folder);

  const { prefix } = await simulated("gold");
  const classes = new Set(valuesOf(`${prefix}_grain.npy`)).size;
  const file = join(folder, "timed.npy");
  await save(await open(await repeated(`${prefix}.npy`, folder, ...TIMED_SCAN), { scanShape: TIMED_SCAN }), file);
  const { cells, met } = await compete(
    {
      ours: (out) => [...STEMKIT, "cluster", file, "--out", out],
      theirs: (out) => peer(python, file, out, classes),
      async check(ours) {
        const found = Object((await openBundle(ours)).results).classes.length;
        insist(Math.abs(found - classes) < 0.25 * classes, `${found} classes were found for ${classes} grains`);
      },
      target: LEAST_RATIO,
    },
    rounds,
  );
  const largest = await repeated(`${prefix}.npy`, folder, 512, 512);
  const { peakMiB, neededMiB } = await peakOf(
    ["cluster", largest, "--scan=512x512", "--out", join(folder, "out")],
    BUDGET_MIB,
  );
  insist(neededMiB === undefined, `the largest scan was refused, and needs ${neededMiB} MiB`);
  console.log();
  printTable(
    ["Measure", "Result", "Target"],
    [
      [`${TIMED_SCAN.join(" × ")} patterns, the whole command`, `${cells[0]} s`, ""],
      ["scikit-learn, from the same file", `${cells[1]} s, ${cells[2]} × as long`, cells[4]],
      ["ml-matrix, for one product of matrices", `${(await timesAsFastAsLibrary()).toFixed(0)} × as long`, ""],
      ["512 × 512 patterns", `${peakMiB.toFixed(0)} MiB`, `at most ${BUDGET_MIB} MiB`],
    ],
  );
  return isRight && met && peakMiB <= BUDGET_MIB;
}
