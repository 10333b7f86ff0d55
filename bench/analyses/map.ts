// A user's radial variance of each frame: by `map`, beside `fold` and LiberTEM, and in C beside our own `radial`.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { packageRoot } from "../../ffi/package.ts";
import { type Dataset, encodeNpy, fold, map, type NdArray, open, radial, save } from "../../mod.ts";
import { defaultThreads } from "../../src/compute/choose.ts";
import { ndArray, sizeOf } from "../../src/core/arrays.ts";
import { area } from "../../src/core/geometry.ts";
import { median } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { peerScript } from "../harness/contest.ts";
import { fixtureOf } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { converse, scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";

/** Ours, the other, and how many times as fast ours must be. */
const TARGETS = [
  ["map", "fold", 1.7],
  ["map", "LiberTEM", 3],
  ["map in C", "radial", 1],
] as const;

interface Rings {
  readonly ring: Int32Array;
  readonly size: Float64Array;
}

/** Each gives the variances, if it computes them. */
type Ways = Record<string, () => Promise<NdArray["data"] | undefined>>;

function ringsOf({ detectorShape: [rows, cols] }: Dataset): Rings {
  const radiusOf = (_: number, at: number): number =>
    Math.hypot(Math.floor(at / cols) - rows / 2, (at % cols) - cols / 2);
  const ring = new Int32Array(rows * cols).map(radiusOf);
  const size = new Float64Array(ring[0] + 1);
  for (const each of ring) size[each]++;
  return { ring, size };
}

function variance(frame: ArrayLike<number>, { ring, size }: Rings): Float64Array {
  const sum = new Float64Array(size.length);
  const squares = new Float64Array(size.length);
  for (let i = 0; i < frame.length; i++) {
    sum[ring[i]] += frame[i];
    squares[ring[i]] += frame[i] * frame[i];
  }
  return squares.map((square, r) => square / size[r] - (sum[r] / size[r]) ** 2);
}

function byFold(scan: Dataset, rings: Rings): Promise<Float64Array> {
  const [pixels, length] = [rings.ring.length, rings.size.length];
  return fold(scan, new Float64Array(area(scan.scanShape) * length), (all, { first, frames }) => {
    for (let i = 0; i < frames.shape[0]; i++)
      all.set(variance(frames.data.subarray(i * pixels, (i + 1) * pixels) as Uint16Array, rings), (first + i) * length);
    return all;
  });
}

/** The manual's own example. */
async function inC(scan: Dataset, { ring, size }: Rings, folder: string): Promise<Ways[string]> {
  const [source, library] = ["variance.c", "variance.so"].map((name) => join(folder, name));
  writeFileSync(
    source,
    /^```c\n(.*?)^```/ms.exec(readFileSync(join(packageRoot, "docs", "recipes.md"), "utf8"))?.[1] ?? "",
  );
  await run([
    "cc",
    "-O2",
    "-march=native",
    "-shared",
    "-fPIC",
    "-I",
    join(packageRoot, "native"),
    source,
    "-o",
    library,
  ]);
  const order = ring.map((_, at) => at).sort((a, b) => ring[a] - ring[b]);
  const ends = size.map((_, r) => size.subarray(0, r + 1).reduce((a, b) => a + b));
  const options = { parameters: { order, ends }, shape: [size.length] };
  return async () => (await map(scan, { library, name: "radial_variance" }, options)).data;
}

async function byLibertem(path: string, { ring }: Rings, folder: string, held: DisposableStack): Promise<Ways[string]> {
  const job = { path, out: join(folder, "out.npy"), ring: join(folder, "ring.npy"), threads: defaultThreads() };
  writeFileSync(job.ring, encodeNpy(ndArray("int32", [ring.length], ring)));
  const { ask } = converse(
    [...peerScript(await pythonOf("screening"), "radial_variance.py"), JSON.stringify(job)],
    held,
  );
  await ask("");
  return async () => {
    await ask("\n");
    return decodeNpy(readFileSync(job.out), job.out).data;
  };
}

/** They take turns. A first round warms the caches, and its results must agree. */
async function secondsOf(ways: Ways, rounds: number): Promise<Record<string, number>> {
  const samples = Object.fromEntries(Object.keys(ways).map((name) => [name, [] as number[]]));
  let expected: Float64Array | undefined;
  for (let round = 0; round <= rounds; round++) {
    for (const [name, way] of Object.entries(ways)) {
      const began = performance.now();
      const values = (await way()) as Float64Array | undefined;
      if (round > 0) samples[name].push((performance.now() - began) / 1e3);
      expected ??= values;
      if (round > 0 || !values) continue;
      const agrees = expected?.every((value, at) => Math.abs(values[at] - value) <= 1e-9 * (1 + value));
      insist(agrees === true, `${name} gives other variances`);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, times]) => [name, median(times)]));
}

/** Prints a table, and says whether every target was met. */
export async function compareMap(mebibytes: number, rounds: number): Promise<boolean> {
  using held = new DisposableStack();
  const { path: whole, dataset } = await fixtureOf("bench");
  const [, cols] = dataset.scanShape;
  const rows = Math.ceil((mebibytes * 2 ** 20) / (cols * area(dataset.detectorShape) * sizeOf(dataset.dtype)));
  const compressed = dataset.select({ region: { rows: [0, rows], cols: [0, cols] } });
  const path = whole.replace(/_master\.h5$/, `-${rows}-rows.npy`);
  if (!existsSync(path)) await save(compressed, path);
  const rings = ringsOf(dataset);
  const lines: string[][] = [];
  let met = true;
  for (const [format, scan] of Object.entries({ ".npy": await open(path), Arina: compressed })) {
    const folder = scratchFolder(held);
    const ways: Ways = {
      fold: () => byFold(scan, rings),
      map: async () => (await map(scan, variance, { parameters: rings })).data,
      "map in C": await inC(scan, rings, folder),
      radial: () => radial(scan, { each: "profile", backend: "cpu" }).then(() => undefined),
      // It is at its best on a file that it can map into memory.
      ...(scan !== compressed && { LiberTEM: await byLibertem(path, rings, folder, held) }),
    };
    const seconds = await secondsOf(ways, rounds);
    for (const [ours, other, target] of TARGETS.filter(([, name]) => name in ways)) {
      const ratio = seconds[other] / seconds[ours];
      const times = [ours, other].flatMap((name) => [name, `${seconds[name].toFixed(2)} s`]);
      lines.push([format, ...times, ratio.toFixed(2), `${target}${ratio >= target ? "" : ", **missed**"}`]);
      met &&= ratio >= target;
    }
  }
  printTable(["File", "Ours", "Time", "Beside", "Its time", "As fast", "Target"], lines);
  return met;
}
