// Two whole processes that do the same work on one file, and take turns.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { packageRoot } from "../../ffi/package.ts";
import { openBundle, type ScreenResult, screen } from "../../mod.ts";
import { area } from "../../src/core/geometry.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { formatNumber } from "../../src/core/text.ts";
import { type Fixture, fixtureOf } from "./fixtures.ts";
import { insist, screenGate } from "./gates.ts";
import { scratchFolder } from "./processes.ts";

/** In the order of the peer's images. */
const IMAGES = ["bf", "abf", "adf", "df", "total"] as const;

export const STEMKIT: readonly string[] = [process.execPath, join(packageRoot, "bin", "stemkit.js")];
/** The same, which also reports its own peak of memory to `timed`. */
export const WEIGHED_STEMKIT: readonly string[] = STEMKIT.toSpliced(
  1,
  0,
  `--preload=${join(import.meta.dirname, "report-peak.ts")}`,
);

export function peerScript(python: string, name: string): string[] {
  return [python, join(import.meta.dirname, "..", "peers", name)];
}

export function screenCommand(path: string, out: string): string[] {
  return [...STEMKIT, "screen", path, "--out", out, "--backend", "cpu"];
}

/** Two commands that do the same work, each into its own path, and the check of what they wrote. */
export interface Contest {
  ours(out: string): string[];
  theirs(out: string): string[];
  check(ours: string, theirs: string): void | Promise<void>;
  /** How many times as fast ours must be. */
  readonly target: number;
  /** Whether the target is for CPU time. */
  readonly isByCpu?: boolean;
}

export interface Took {
  readonly wallSeconds: number;
  readonly cpuSeconds: number;
  readonly peakMemory: number;
}

export async function savedAs(python: string, layout: string, source: Fixture, side: number): Promise<Fixture> {
  const path = source.path.replace(/_master\.h5$/, `-${side}-${layout}.${layout === "npy" ? "npy" : "h5"}`);
  const [, scanCols] = source.dataset.scanShape;
  if (!existsSync(path)) {
    console.error(`Writing ${path}`);
    await run([...peerScript(python, "save_layouts.py"), source.path, String(scanCols), String(side), layout, path]);
  }
  return await fixtureOf(path);
}

/** The peer sums in float32. */
function checkClose(name: string, ours: ArrayLike<number | bigint>, theirs: (at: number) => number): void {
  for (let at = 0; at < ours.length; at++)
    insist(Math.abs(theirs(at) - Number(ours[at])) <= 1e-4 * Number(ours[at]), `the peer's ${name} differs`);
}

export async function screening(python: string, fixture: Fixture, target: number): Promise<Contest> {
  const { row, col, radiusPx } = (await screen(fixture.dataset, { backend: "cpu" })).results.disk;
  const gate = screenGate(fixture);
  return {
    ours: (out) => screenCommand(fixture.path, out),
    theirs: (out) => [
      ...peerScript(python, "on_layouts.py"),
      "screen",
      fixture.path,
      out,
      ...[row, col, radiusPx].map(String),
    ],
    async check(ours, theirs) {
      const result = (await openBundle(ours)) as ScreenResult;
      await gate.check(result);
      const images = decodeNpy(readFileSync(theirs), theirs);
      for (const [i, name] of IMAGES.entries())
        checkClose(name, result.arrays[name].data, (at) => Number(images.data[at * images.shape[2] + i]));
      const pattern = decodeNpy(readFileSync(`${theirs}.pattern.npy`), theirs).data;
      checkClose("pattern", result.arrays.mean_dp.data, (at) => Number(pattern[at]) / area(fixture.dataset.scanShape));
    },
    target,
  };
}

export function timed(command: string[], env: Record<string, string> = {}): Took {
  const began = performance.now();
  const { exitCode, stderr, resourceUsage } = Bun.spawnSync(command, { env: { ...process.env, ...env } });
  const wallSeconds = (performance.now() - began) / 1e3;
  insist(exitCode === 0, stderr.toString());
  const peakMemory = 1024 * Number(/^VmHWM:\s*(\d+)/m.exec(stderr.toString())?.[1]) || resourceUsage.maxRSS;
  return { wallSeconds, cpuSeconds: Number(resourceUsage.cpuTime.total) / 1e6, peakMemory };
}

function medianOf(samples: readonly Took[]): Took {
  const middle = (name: keyof Took): number =>
    samples.map((each) => each[name]).sort((a, b) => a - b)[samples.length >> 1];
  return { wallSeconds: middle("wallSeconds"), cpuSeconds: middle("cpuSeconds"), peakMemory: middle("peakMemory") };
}

/** A first round warms the caches, and its outputs are checked. The cells are both times, both ratios and the target. */
export async function compete(
  contest: Contest,
  rounds: number,
): Promise<{ cells: string[]; met: boolean; memoryShare: number }> {
  const samples = { ours: [] as Took[], theirs: [] as Took[] };
  for (let round = 0; round <= rounds; round++) {
    using held = new DisposableStack();
    const folder = scratchFolder(held);
    const outOf = (side: string): string => join(folder, `${side}.npy`);
    for (const side of round % 2 ? (["ours", "theirs"] as const) : (["theirs", "ours"] as const)) {
      const took = timed(contest[side](outOf(side)));
      if (round === 0) continue;
      samples[side].push(took);
      // Otherwise the other would wait for this one's pages to reach the disk.
      rmSync(outOf(side), { recursive: true });
    }
    if (round === 0) await contest.check(outOf("ours"), outOf("theirs"));
  }
  const ours = medianOf(samples.ours);
  const theirs = medianOf(samples.theirs);
  const ratio = theirs.wallSeconds / ours.wallSeconds;
  const cpuRatio = theirs.cpuSeconds / ours.cpuSeconds;
  const met = (contest.isByCpu ? cpuRatio : ratio) >= contest.target;
  const figures = [ours.wallSeconds, theirs.wallSeconds, ratio, cpuRatio];
  const verdict = `${formatNumber(contest.target, 2)}${contest.isByCpu ? " by CPU time" : ""}${met ? "" : ", **missed**"}`;
  return {
    cells: [...figures.map((value) => value.toFixed(2)), verdict],
    met,
    memoryShare: ours.peakMemory / theirs.peakMemory,
  };
}
