// The simulated polycrystals that `orientation` is measured on, how it is run on them, and how a map is scored.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { readCif, wavelengthAngstrom } from "../../mod.ts";
import { readCrystal } from "../../src/core/crystal/crystal.ts";
import { DEGREE, type Matrix3, misorientation, times, turnBy } from "../../src/core/crystal/rotations.ts";
import { median } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { specimenOf } from "../crystals/specimens.ts";
import { pythonOf } from "../harness/python.ts";

export const SCANS = {
  gold: "gold --precession 0.7 --rotation 20 --seed 3",
  steel: "ferrite austenite --descan 2 --seed 3",
  titanium: "titanium --dose 2e4 --seed 3",
  rutile: "rutile --scan 24 28 --grains 30 --rotation=-35 --transposed",
  zirconia: "zirconia --scan 20 24 --grains 24",
};

export interface Scan {
  readonly prefix: string;
  readonly phases: readonly string[];
  readonly voltage: number;
  readonly pixel: number;
  readonly precession: number;
  readonly rotation: number;
  readonly transposed: boolean;
}

/** The phase and the orientation that a program gives to a position. */
export type Found = (position: number) => { phase: number; matrix: Matrix3; isReliable?: boolean };

const PIXEL_ERROR = 1.02;
const RIGHT_DEG = 3;

export async function simulated(name: keyof typeof SCANS): Promise<Scan> {
  const { path, truth } = await specimenOf(`grains-${name}-${Bun.hash.crc32(SCANS[name])}`, SCANS[name], "grains");
  return { ...Object(truth), prefix: path.replace(/\.npy$/, "") };
}

export async function throughScintillator({ prefix }: Scan): Promise<string> {
  const path = `${prefix}-scintillator.npy`;
  const script = join(import.meta.dirname, "..", "simulators", "camera.py");
  if (!existsSync(path)) await run([await pythonOf("screening"), script, `${prefix}.npy`, path, "scintillator"]);
  return path;
}

/** The path of a stack of `rows` × `cols` frames, which repeats the scan in `file`. */
export async function repeated(file: string, folder: string, rows: number, cols: number): Promise<string> {
  const path = join(folder, `tiled-${rows}.h5`);
  const script = join(import.meta.dirname, "..", "peers", "save_tiled.py");
  await run([await pythonOf("screening"), script, file, path, `${rows}`, `${cols}`]);
  return path;
}

/** The command's words. Its pixel size is 2% off. */
export function wordsFor(scan: Scan, file: string, out: string): string[] {
  const pixelMrad = 1e3 * PIXEL_ERROR * scan.pixel * wavelengthAngstrom(scan.voltage);
  return [
    ...["orientation", file, "--out", out, "--refresh", "--overwrite", "--backend=cpu"],
    ...scan.phases.map((phase) => `--crystal=${scan.prefix}_${phase}.cif`),
    ...[
      `--voltage=${scan.voltage}`,
      `--pixel-size=${pixelMrad}`,
      `--precession=${scan.precession}`,
      `--rotation=${scan.rotation}`,
    ],
    ...(scan.transposed ? ["--transpose"] : []),
  ];
}

export const valuesOf = (path: string): Float64Array =>
  Float64Array.from(decodeNpy(readFileSync(path), path).data as Float64Array);

export const pyxemMap = ({ prefix }: Scan): string => `${prefix}_pyxem.npy`;

export async function runPyxem(scan: Scan): Promise<void> {
  const script = join(import.meta.dirname, "..", "peers", "with_pyxem.py");
  await run([await pythonOf("pyxem"), script, scan.prefix, pyxemMap(scan)]);
}

/** pyxem's frame is the detector's, with x and z reversed. */
export function foundByPyxem(scan: Scan): Found {
  const values = valuesOf(pyxemMap(scan));
  const toDetector = scan.transposed ? [0, -1, 0, 1, 0, 0, 0, 0, 1] : [-1, 0, 0, 0, 1, 0, 0, 0, -1];
  const toScan = times(turnBy(0, 0, -scan.rotation * DEGREE), toDetector);
  return (position) => ({ phase: values[10 * position], matrix: times(toScan, values.subarray(10 * position + 1)) });
}

/** Over the positions with one grain. All but the error are shares. */
export function scoreOf({ prefix, phases }: Scan, found: Found) {
  const [matrices, truePhases, alone] = ["matrix", "phase", "alone"].map((name) => valuesOf(`${prefix}_${name}.npy`));
  const crystals = phases.map((phase) => readCrystal(readCif(`${prefix}_${phase}.cif`).cif, phase));
  const all = [...alone.keys()]
    .filter((position) => alone[position] && truePhases[position] >= 0)
    .map((position) => {
      const { phase, matrix, isReliable } = found(position);
      const isPhase = phase === truePhases[position];
      const errorDeg = isPhase
        ? misorientation(matrix, matrices.subarray(9 * position), crystals[phase].symmetries) / DEGREE
        : 180;
      return { isPhase, errorDeg, isReliable };
    });
  const right = all.filter(({ errorDeg }) => errorDeg < RIGHT_DEG);
  const rightAndMarked = right.filter(({ isReliable }) => isReliable).length;
  return {
    right: right.length / all.length,
    errorDeg: median(right.map(({ errorDeg }) => errorDeg)),
    phase: all.filter(({ isPhase }) => isPhase).length / all.length,
    rightOfMarked: rightAndMarked / all.filter(({ isReliable }) => isReliable).length,
    markedOfRight: rightAndMarked / right.length,
  };
}
