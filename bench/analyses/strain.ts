// Strain maps beside py4DSTEM's disk search: the error on a known answer, and the time. Then the error through real detectors.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openBundle } from "../../mod.ts";
import { mean, median } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { specimenOf } from "../crystals/specimens.ts";
import { commandOf } from "../harness/cases.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";

const SCANS = [
  { title: "2e5 electrons, descan", rotationDeg: 20, flags: "--dose 2e5 --lattice 25 --descan 3" },
  { title: "2e5, descan, beam stop", rotationDeg: -115, flags: "--dose 2e5 --lattice 0 --descan 3 --beam-stop" },
  { title: "5e4, descan", rotationDeg: -70, flags: "--dose 5e4 --lattice 63 --descan 2" },
  { title: "5e4, descan, beam stop", rotationDeg: 0, flags: "--dose 5e4 --lattice 130 --descan 3 --beam-stop" },
];
const MAPS = ["strain_rr", "strain_cc", "strain_rc", "lattice_rotation"] as const;
/** Each records the first scan again. The last is a counter with faults. */
const CAMERAS = [
  "empad",
  "undarkened",
  "scintillator",
  "phosphor",
  "shallow-counter",
  "counter --bad-frames 6 --spikes 1 --dead 10 --flicker 0.02",
];
const LEAST_RATIO = 35;
const MOST_LEFT_OUT = 0.02;

interface Outcome {
  readonly seconds: number;
  readonly error: number;
  readonly leftOut: number;
  /** The root mean square of the errors that were stated. */
  readonly stated?: number;
}

function printedBy(command: readonly string[]): string {
  const { exitCode, stdout, stderr } = Bun.spawnSync([...command], { env: { ...process.env, TQDM_DISABLE: "1" } });
  insist(exitCode === 0, stderr.toString());
  return stdout.toString().trim().split("\n").at(-1) as string;
}

async function simulated({ rotationDeg, flags }: (typeof SCANS)[number]): Promise<string> {
  const words = `--rotation=${rotationDeg} ${flags}`;
  const { path } = await specimenOf(`nanobeam-${Bun.hash.crc32(words)}`, words, "nanobeam");
  return path.replace(/\.npy$/, "");
}

async function recorded(source: string, camera: string): Promise<string> {
  const prefix = `${source}-${camera.split(" ")[0]}`;
  if (existsSync(`${prefix}_truth.json`)) return prefix;
  const script = join(import.meta.dirname, "..", "simulators", "camera.py");
  printedBy([await pythonOf("screening"), script, `${source}.npy`, `${prefix}.npy`, ...camera.split(" ")]);
  for (const ending of ["_probe.npy", "_strain.npy", "_truth.json"]) copyFileSync(source + ending, prefix + ending);
  return prefix;
}

async function ours(prefix: string, rotationDeg: number, rounds: number, out: string): Promise<Outcome> {
  const flags = [
    `--rotation=${rotationDeg}`,
    "--reference=0:12,0:60",
    "--backend=cpu",
    "--refresh",
    "--overwrite",
    "--out",
    out,
  ];
  const times = Array.from({ length: rounds + 1 }, () => {
    const began = performance.now();
    printedBy([process.execPath, commandOf(), "strain", `${prefix}.npy`, ...flags]);
    return (performance.now() - began) / 1e3;
  });
  const arrays: Record<string, { data: Float32Array }> = Object((await openBundle(out)).arrays);
  const truth = decodeNpy(readFileSync(`${prefix}_strain.npy`), prefix).data;
  const misses = MAPS.flatMap((name) => [...arrays[name].data]).map((value, at) => value - Number(truth[at]));
  const squares = misses.filter(Number.isFinite).map((miss) => miss * miss);
  const stated = MAPS.flatMap((name) => [...arrays[`${name}_error`].data]).filter(Number.isFinite);
  return {
    stated: Math.sqrt(mean(stated.map((error) => error * error))),
    seconds: median(times.slice(1)),
    error: Math.sqrt(mean(squares)),
    leftOut: 1 - squares.length / misses.length,
  };
}

/** Its best settings are remembered beside the scan. */
async function theirs(prefix: string): Promise<Outcome> {
  const command = [
    await pythonOf("screening"),
    join(import.meta.dirname, "..", "peers", "with_py4dstem_disks.py"),
    prefix,
  ];
  const settings = `${prefix}_py4dstem.json`;
  if (!existsSync(settings)) writeFileSync(settings, printedBy([...command, "tune"]));
  const { seconds, errors, leftOut } = JSON.parse(printedBy([...command, readFileSync(settings, "utf8")]));
  return { seconds, error: Math.hypot(...errors) / Math.sqrt(errors.length), leftOut };
}

/** Prints two tables, and says whether every target was met. */
export async function compareStrain(rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const out = join(scratchFolder(held), "bundle");
  let met = true;
  const rows: string[][] = [];
  for (const scan of SCANS) {
    const prefix = await simulated(scan);
    const own = await ours(prefix, scan.rotationDeg, rounds, out);
    const peer = await theirs(prefix);
    const ratio = peer.seconds / own.seconds;
    const errors = [own, peer].map(({ error }) => error.toFixed(4));
    const times = [own, peer].map(({ seconds }) => `${seconds.toPrecision(3)} s`);
    rows.push([scan.title, ...errors, `${(100 * own.leftOut).toFixed(1)}%`, ...times, `${ratio.toFixed(0)} ×`]);
    met &&= own.error <= peer.error && own.leftOut <= MOST_LEFT_OUT && ratio >= LEAST_RATIO;
  }
  printTable(["Scan", "Error", "py4DSTEM's", "Left out", "Time", "py4DSTEM's", "As fast"], rows);
  const source = await simulated(SCANS[0]);
  const cameraRows: string[][] = [];
  for (const camera of CAMERAS) {
    const prefix = await recorded(source, camera);
    const own = await ours(prefix, SCANS[0].rotationDeg, 0, out);
    const peer = await theirs(prefix);
    const errors = [own.error, own.stated ?? 0, peer.error].map((error) => error.toFixed(4));
    cameraRows.push([camera.split(" ")[0], ...errors, `${(100 * own.leftOut).toFixed(1)}%`]);
    met &&= own.error <= peer.error && own.leftOut <= MOST_LEFT_OUT;
  }
  printTable(["Detector", "Error", "As stated", "py4DSTEM's", "Left out"], cameraRows);
  return met;
}
