// Iterative ptychography on a thin and a thick crystal, beside PtyRAD; and how it grows with the scan.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { openBundle, type PtychoResult, simulate } from "../../mod.ts";
import { median } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { formatNumber } from "../../src/core/text.ts";
import { type Specimen, specimenOf } from "../crystals/specimens.ts";
import { commandOf } from "../harness/cases.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";
import { phaseAtPositions, scorePhase } from "./ptycho-score.ts";

const CASES = [
  {
    name: "ptycho-mos2",
    title: "A MoS2 sheet, 1,760 × 80², blind",
    simulation: "mos2 --step 0.5 --scan 40 44 --dopants 4 --aberrations C10=-10,C12=1.5,phi12=0.5 --rotation 140",
    flags: "",
    slices: 1,
    modes: 1,
    target: 0.92,
    speedUp: 1.2,
  },
  {
    name: "ptycho-srtio3",
    title: "8 nm of SrTiO3, 1,600 × 96², 8 slices, 2 modes",
    simulation:
      "srtio3 --thickness 8 --step 0.45 --scan 40 40 --semiangle 25 --dose 1e6 --dopants 8 --aberrations C10=-10 --rotation 20",
    flags: "--thickness 8 --aberrations C10=-10 --rotation 20",
    slices: 8,
    modes: 2,
    target: 0.87,
    speedUp: 1.6,
  },
];
/** Correlations that differ by less are as good as each other. */
const SAME_CORRELATION = 0.001;

interface Seconds {
  readonly wall: number;
  readonly cpu: number;
}

interface Run {
  readonly result: PtychoResult;
  readonly whole: Seconds;
  readonly passSeconds: number;
  readonly peakMiB: number;
}

interface PeerRun {
  readonly passes: readonly (Seconds & { readonly correlation: number })[];
  /** As many of PyTorch's transforms as a pass needs. */
  readonly transforms: Seconds;
}

async function runCommand(file: string, flags: string, checkout?: string): Promise<Run> {
  using held = new DisposableStack();
  const out = scratchFolder(held);
  const words = ["ptycho", file, ...flags.split(" ").filter(Boolean), "--backend", "cpu", "--out", out, "--refresh"];
  const began = performance.now();
  const command = [
    process.execPath,
    "--preload",
    join(import.meta.dirname, "../harness/report-peak.ts"),
    commandOf(checkout),
    ...words,
  ];
  const { exitCode, stderr, resourceUsage } = Bun.spawnSync(command);
  const whole = { wall: (performance.now() - began) / 1000, cpu: Number(resourceUsage.cpuTime.total) / 1e6 };
  insist(exitCode === 0, stderr.toString());
  const result = (await openBundle(out)) as PtychoResult;
  const passSeconds = result.timing.stages.iterate / 1000 / result.results.iterations;
  return { result, whole, passSeconds, peakMiB: Number(/^VmHWM:\s*(\d+)/m.exec(stderr.toString())?.[1]) / 1024 };
}

export async function runPtyrad(
  prefix: string,
  { slices, modes, target }: { slices: number; modes: number; target: number },
  passes: number,
  device: "cpu" | "cuda",
): Promise<PeerRun> {
  const script = join(import.meta.dirname, "..", "peers", "with_ptyrad.py");
  const words = [slices, modes, passes, availableParallelism(), target, device].map(String);
  const env = { ...process.env, OMP_NUM_THREADS: String(availableParallelism()) };
  const { exitCode, stdout, stderr } = Bun.spawnSync([await pythonOf("ptyrad"), script, prefix, ...words], { env });
  insist(exitCode === 0, stderr.toString());
  return JSON.parse(stdout.toString().trim().split("\n").at(-1) as string);
}

/** It is kept beside the scan. */
async function runPeer({ path }: Specimen, each: (typeof CASES)[number], passes: number): Promise<PeerRun> {
  const prefix = path.replace(/\.npy$/, "");
  const kept = `${prefix}_ptyrad-${passes}-${availableParallelism()}.json`;
  if (!existsSync(kept)) writeFileSync(kept, JSON.stringify(await runPtyrad(prefix, each, passes, "cpu")));
  return JSON.parse(readFileSync(kept, "utf8"));
}

const seconds = (value: number): string => `${formatNumber(value, value < 1 ? 2 : 3)} s`;

/** The case's crystal, and a scored run of a checkout on it, which has been started once. */
async function prepared(
  each: (typeof CASES)[number],
  checkout?: string,
): Promise<{ specimen: Specimen; run(): Promise<Run & { correlation: number }> }> {
  const specimen = await specimenOf(each.name, each.simulation);
  const { voltage, semiangle, step } = specimen.truth;
  const flags = `--voltage ${voltage} --semiangle ${semiangle} --step ${step} --slices ${each.slices} --modes ${each.modes} ${each.flags}`;
  const truthPath = specimen.path.replace(/\.npy$/, "_phase.npy");
  const truth = decodeNpy(readFileSync(truthPath), truthPath).data as Float32Array;
  await runCommand(specimen.path, `${flags} --iterations 1 --region 0:24,0:24`, checkout);
  return {
    specimen,
    async run() {
      const ran = await runCommand(specimen.path, flags, checkout);
      return { ...ran, correlation: scorePhase(phaseAtPositions(ran.result), truth).correlation };
    },
  };
}

/** Whole processes, in turn. Returns whether this checkout is as good as the other, and as much faster as is wanted. */
export async function racePtycho(checkout: string, rounds: number): Promise<boolean> {
  const rows: string[][] = [];
  for (const each of CASES) {
    const sides = [await prepared(each, checkout), await prepared(each)];
    const runs: (Run & { correlation: number })[][] = [[], []];
    for (let round = 0; round < rounds; round++)
      for (const side of round % 2 ? [1, 0] : [0, 1]) runs[side].push(await sides[side].run());
    const [other, own] = runs.map((all) => ({ ...all[0], wall: median(all.map(({ whole }) => whole.wall)) }));
    const isMet = other.wall / own.wall >= each.speedUp && own.correlation > other.correlation - SAME_CORRELATION;
    rows.push([
      each.title,
      ...[other, own].map(
        ({ wall, correlation, result }) =>
          `${seconds(wall)}, ${correlation.toFixed(4)} after ${result.results.iterations}`,
      ),
      `${(other.wall / own.wall).toFixed(2)} ×`,
      `${each.speedUp} ×, ${isMet ? "met" : "missed"}`,
    ]);
  }
  printTable(["Crystal", "The other: time, correlation and passes", "This checkout", "As fast", "Target"], rows);
  return rows.every((row) => row.at(-1)?.endsWith("met"));
}

/** PtyRAD stops at the target, or after `peerPasses`. */
export async function comparePtycho(peerPasses: number): Promise<void> {
  const columns: Record<string, string>[] = [];
  for (const each of CASES) {
    const { specimen, run } = await prepared(each);
    const { result, whole, passSeconds, correlation } = await run();
    insist(correlation >= each.target, `${each.name} correlates only ${correlation} with the truth`);

    const { passes, transforms } = await runPeer(specimen, each, peerPasses);
    const peerPass = Math.min(...passes.map(({ wall }) => wall));
    const reached = passes[passes.length - 1].correlation;
    const ratio = formatNumber((passes.length * peerPass) / whole.wall, 2);
    columns.push({
      "Target correlation": `${each.target}`,
      "stemkit: correlation, and passes": `${correlation.toFixed(3)} after ${result.results.iterations}`,
      "stemkit: whole process": `${seconds(whole.wall)} (${seconds(whole.cpu)} of CPU)`,
      "stemkit: a pass": seconds(passSeconds),
      "A pass's FFTs alone, by PyTorch": seconds(transforms.wall),
      "PtyRAD: a pass": `${seconds(peerPass)} (${formatNumber(peerPass / passSeconds, 2)} ×)`,
      "PtyRAD: correlation, and passes": `${reached.toFixed(3)} after ${passes.length}`,
      "PtyRAD's passes over stemkit's whole process":
        reached >= each.target ? `${ratio} ×` : `Over ${ratio} ×: it was stopped short`,
    });
  }
  const rows = Object.keys(columns[0]).map((label) => [label, ...columns.map((column) => column[label])]);
  printTable(["", ...CASES.map(({ title }) => title)], rows);
}

/** One pass with 6 slices and 4 modes on frames of 128², within 4 GiB, on a tenth of the scan and on all of it. */
export async function scalePtycho(side: number): Promise<void> {
  using held = new DisposableStack();
  const file = join(scratchFolder(held), "scan_master.h5");
  const aberrations = { C10: -10, C12: 0 };
  const optics = { voltageKv: 300, semiangleMrad: 25, stepAngstrom: 0.4, aberrations, rotationDeg: 20 };
  await simulate(file, { ...optics, scanShape: [side, side], detectorShape: [128, 128], radiusPx: 26, cellSteps: 32 });
  const flags =
    "--voltage 300 --semiangle 25 --step 0.4 --aberrations C10=-10,C12=0 --rotation 20 --slices 6 --thickness 6 --modes 4 --iterations 1 --memory 4GiB";
  const rows: string[][] = [];
  let first: number | undefined;
  for (const length of [Math.round(side / Math.sqrt(10)), side]) {
    const { passSeconds, whole, peakMiB, result } = await runCommand(file, `${flags} --region 0:${length},0:${length}`);
    first ??= passSeconds;
    const kept = `${Math.round(100 * result.metrics.cachedShare)}%`;
    rows.push([
      `${length}²`,
      seconds(passSeconds),
      `${formatNumber(passSeconds / first)} ×`,
      seconds(whole.cpu),
      `${Math.round(peakMiB)} MiB`,
      kept,
    ]);
  }
  printTable(
    ["Positions", "A pass", "Against the first", "CPU time of the process", "Peak memory", "Counts kept"],
    rows,
  );
}
