// The acquisitions that benchmarks run on, simulated once into the cache.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { cacheFolder } from "../../ffi/cache.ts";
import { type Dataset, inspect, open, type SimulateOptions, simulate } from "../../mod.ts";
import { sizeOf } from "../../src/core/arrays.ts";
import { InputFile } from "../../src/core/files.ts";
import { area, wholeRegion } from "../../src/core/geometry.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { pythonOf } from "./python.ts";
import type { Labels } from "./record.ts";

export const PROBE = { aberrations: { C10: -4, C12: 1.5, phi12: 0.5 }, rotationDeg: 25 } as const;
/** Every fixture is made with these. */
export const CALIBRATION = { voltageKv: 300, semiangleMrad: 25, stepAngstrom: 0.18 } as const;

const bench = { preset: "bench" } as const;
export const FIXTURES: Readonly<Record<string, SimulateOptions>> = {
  small: { preset: "small", ...PROBE },
  ptycho: { preset: "ptycho", ...PROBE },
  bench,
  full: { preset: "full" },
  uint8: { ...bench, dtype: "uint8" },
  uint32: { ...bench, dtype: "uint32" },
  "low-dose": { ...bench, electronsPerFrame: 8e3 },
  "high-dose": { ...bench, electronsPerFrame: 8e6 },
  "detector-96": { ...bench, detectorShape: [96, 96], radiusPx: 26.7 },
  "detector-256": { ...bench, detectorShape: [256, 256], radiusPx: 71 },
};

export interface Fixture {
  readonly path: string;
  readonly files: readonly string[];
  readonly dataset: Dataset;
  readonly labels: Pick<
    Labels,
    "fixture" | "fixtureHash" | "scanShape" | "detectorShape" | "dtype" | "bin" | "region" | "payloadBytes"
  >;
  /** The specimen's true phase. */
  phase(): ArrayLike<number>;
}

function hashOf(files: readonly string[]): string {
  const hash = createHash("sha256");
  const buffer = new Uint8Array(2 ** 22);
  for (const path of files) {
    using file = new InputFile(path);
    for (let at = 0; at < file.size; at += buffer.length) hash.update(file.readInto(buffer, at));
  }
  return hash.digest("hex").slice(0, 16);
}

const hashes = new Map<string, string>();

/** The chunks of `bench`, as h5py saves them in HDF5's latest format. */
async function inLatestFormat(bin: number): Promise<Fixture> {
  const arina = await fixtureOf("bench");
  const path = arina.path.replace(/_master\.h5$/, "-latest.h5");
  if (!existsSync(path)) {
    const script = join(import.meta.dirname, "..", "peers", "save_latest.py");
    await run([await pythonOf("screening"), script, arina.path, `${path}.part`, ...arina.labels.scanShape.map(String)]);
    renameSync(`${path}.part`, path);
  }
  const fixture = await fixtureOf(path, bin);
  return { ...fixture, labels: { ...fixture.labels, fixture: "latest" }, phase: arina.phase };
}

/** `name` is one of FIXTURES, "latest", or a file. `STEMKIT_BENCH_DATA` names a folder to look in, and to simulate into. */
export async function fixtureOf(name: string, bin = 1, changes: SimulateOptions = {}): Promise<Fixture> {
  if (name === "latest") return await inLatestFormat(bin);
  const label = [name, ...Object.values(changes).flat()].join("-");
  const stem = join(process.env.STEMKIT_BENCH_DATA ?? join(cacheFolder(), "bench"), label);
  const path = name in FIXTURES ? `${stem}_master.h5` : name;
  if (name in FIXTURES && !existsSync(path)) {
    console.error(`Simulating ${path}`);
    await simulate(stem, { ...FIXTURES[name], ...changes, overwrite: true });
  }
  const stored = await open(path, CALIBRATION);
  const { scanShape, detectorShape, dtype } = stored;
  const files = (await inspect(path)).files.map((file) => file.path);
  hashes.set(path, hashes.get(path) ?? hashOf(files));
  const shapes = {
    scanShape,
    detectorShape,
    dtype,
    bin,
    region: wholeRegion(scanShape),
    payloadBytes: area(scanShape) * area(detectorShape) * sizeOf(dtype),
  };
  return {
    path,
    files,
    dataset: stored.select({ bin }),
    labels: { fixture: name in FIXTURES ? label : stored.name, fixtureHash: hashes.get(path) as string, ...shapes },
    phase: () => decodeNpy(readFileSync(`${stem}_phase.npy`), stem).data as Float32Array,
  };
}
