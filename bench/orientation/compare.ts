// Orientation maps beside pyxem's: how many positions are right, how long the whole process takes, and how that grows.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { type OrientationResult, openBundle } from "../../mod.ts";
import { fromEuler } from "../../src/core/crystal/rotations.ts";
import { median } from "../../src/core/maths.ts";
import { commandOf } from "../harness/cases.ts";
import { insist } from "../harness/gates.ts";
import { scratchFolder } from "../harness/processes.ts";
import { peakOf } from "../memory/peak.ts";
import { printTable } from "../tables.ts";
import {
  foundByPyxem,
  pyxemMap,
  repeated,
  runPyxem,
  SCANS,
  type Scan,
  scoreOf,
  simulated,
  throughScintillator,
  wordsFor,
} from "./scans.ts";

/** The least share within 3°, and with the right phase, and the greatest median error. The others must beat pyxem. */
const TARGETS: Partial<Record<keyof typeof SCANS, { right: number; phase?: number; errorDeg?: number }>> = {
  gold: { right: 0.92, errorDeg: 0.3 },
  steel: { right: 0.75, phase: 0.98 },
  titanium: { right: 0.65 },
};
const LEAST_RIGHT_OF_MARKED = 0.95;
const SCINTILLATOR_LOSS = 0.05;
const LEAST_RATIO = 20;
const MOST_GROWTH = 11;
const BUDGET_MIB = 1024;

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const ours = (words: readonly string[]): Promise<void> => run([process.execPath, commandOf(), ...words]);

async function secondsOf(work: () => Promise<unknown>, rounds = 1): Promise<number> {
  const seconds = [];
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    await work();
    seconds.push((performance.now() - began) / 1e3);
  }
  return median(seconds);
}

async function scored(scan: Scan, file: string, out: string): Promise<ReturnType<typeof scoreOf>> {
  await ours(wordsFor(scan, file, out));
  const { crystal, euler, reliable } = ((await openBundle(out)) as OrientationResult).arrays;
  return scoreOf(scan, (at) => ({
    phase: crystal.data[at],
    matrix: fromEuler(euler.data.subarray(3 * at)),
    isReliable: reliable.data[at] > 0,
  }));
}

/** pyxem takes minutes, so its maps are remembered beside the scans. Without `withPeer` it makes only those that could beat ours. */
export async function compareAccuracy(withPeer: boolean): Promise<boolean> {
  using held = new DisposableStack();
  const out = join(scratchFolder(held), "bundle");
  const rows: string[][] = [];
  for (const name of Object.keys(SCANS) as (keyof typeof SCANS)[]) {
    const scan = await simulated(name);
    const plain = await scored(scan, `${scan.prefix}.npy`, out);
    const canBeBeaten = !TARGETS[name] && plain.right < 1;
    if (!existsSync(pyxemMap(scan)) && (withPeer || canBeBeaten)) await runPyxem(scan);
    const peer = existsSync(pyxemMap(scan)) ? scoreOf(scan, foundByPyxem(scan)) : undefined;
    const { right, phase = 0, errorDeg = 3 } = TARGETS[name] ?? { right: peer?.right ?? 1, errorDeg: peer?.errorDeg };
    for (const loss of TARGETS[name] ? [0, SCINTILLATOR_LOSS] : [0]) {
      const own = loss ? await scored(scan, await throughScintillator(scan), out) : plain;
      const isMet =
        own.right >= right - loss &&
        own.phase >= phase - loss &&
        own.errorDeg < errorDeg &&
        own.rightOfMarked >= LEAST_RIGHT_OF_MARKED - loss &&
        own.markedOfRight > 0.5;
      const [ownText, peerText] = [own, peer].map((score) =>
        score ? `${percent(score.right)}, ${score.errorDeg.toFixed(2)}°` : "",
      );
      const shares = [own.phase, own.rightOfMarked, own.markedOfRight].map(percent);
      rows.push([
        loss ? `${name}, scintillator` : name,
        ownText,
        loss ? "" : peerText,
        ...shares,
        isMet ? "met" : "missed",
      ]);
    }
  }
  printTable(
    [
      "Scan",
      "Within 3°, median error",
      "pyxem's",
      "Right phase",
      "Right, of the reliable",
      "Reliable, of the right",
      "Target",
    ],
    rows,
  );
  return rows.every((row) => row.at(-1) === "met");
}

export async function compareSpeed(rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const folder = scratchFolder(held);
  const out = join(folder, "bundle");
  const scan = await simulated("gold");
  const file = `${scan.prefix}.npy`;
  insist((await scored(scan, file, out)).right >= (TARGETS.gold?.right as number), "the map is wrong");
  const own = await secondsOf(() => ours(wordsFor(scan, file, out)), rounds);
  // Its first run compiles what later ones find in a cache.
  if (!existsSync(pyxemMap(scan))) await runPyxem(scan);
  const peer = await secondsOf(() => runPyxem(scan));

  async function tiled(rows: number, cols: number): Promise<string[]> {
    const path = await repeated(file, folder, rows, cols);
    return [...wordsFor(scan, path, out), `--scan=${rows}x${cols}`];
  }
  const [small, large, largest] = [await tiled(80, 96), await tiled(320, 240), await tiled(512, 512)];
  const growth = (await secondsOf(() => ours(large))) / (await secondsOf(() => ours(small)));
  let peakMiB = Number.NaN;
  const largestSeconds = await secondsOf(async () => {
    const outcome = await peakOf(largest, BUDGET_MIB);
    insist(outcome.neededMiB === undefined, `the largest scan was refused, and needs ${outcome.neededMiB} MiB`);
    peakMiB = outcome.peakMiB;
  });
  printTable(
    ["Measure", "Result", "Target"],
    [
      ["40 × 48 patterns, the whole command", `${own.toPrecision(3)} s`, ""],
      [
        "pyxem, from the same file to its map",
        `${peer.toPrecision(3)} s, ${(peer / own).toFixed(0)} × as long`,
        `${LEAST_RATIO} ×`,
      ],
      ["320 × 240 patterns, against 80 × 96", `${growth.toFixed(1)} × as long`, `at most ${MOST_GROWTH} ×`],
      [
        "512 × 512 patterns",
        `${largestSeconds.toPrecision(3)} s, ${peakMiB.toFixed(0)} MiB`,
        `at most ${BUDGET_MIB} MiB`,
      ],
    ],
  );
  return peer / own >= LEAST_RATIO && growth <= MOST_GROWTH && peakMiB <= BUDGET_MIB;
}
