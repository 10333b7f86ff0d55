// `ssb`, `parallax` and `ptycho` on protein shells in ice, told only the three nominal optics.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { open, type PtychoOptions, type PtychoResult, parallax, ptycho, ssb } from "../../mod.ts";
import { ndArray } from "../../src/core/arrays.ts";
import { correlation, mean } from "../../src/core/maths.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import { phaseAtPositions, scorePhase } from "./ptycho-score.ts";

/** The truth has this many pixels to a step. */
const FINE = 4;
export const GATES = { least: 0.7, parallaxBehind: 0.05, grid: 0.03 };

/** The first is held to all the gates, and the others to all but the least correlation. */
const SCANS: readonly Readonly<Record<string, number>>[] = [
  { dose: 30 },
  { dose: 30, seed: 2, scan: 44 },
  { dose: 15, seed: 3, haze: 0 },
  { dose: 300, seed: 4, scan: 36 },
  { dose: 50, seed: 5, scan: 36, step: 24, c10: -2200 },
  { dose: 50, seed: 6, step: 10, c10: -1000, haze: 0.4, "haze-blur": 1.8 },
];

export interface Scored {
  readonly correlation: number;
  /** The size of what repeats with every step of the scan, over that of the whole image. */
  readonly grid: number;
  readonly confidence: string;
}

function score(image: ArrayLike<number>, truth: ArrayLike<number>, side: number, confidence: string): Scored {
  const cellOf = (at: number): number => (Math.floor(at / side) % FINE) * FINE + ((at % side) % FINE);
  const values = Float64Array.from(image);
  const cell = Array.from({ length: FINE ** 2 }, (_, part) => mean(values.filter((_, at) => cellOf(at) === part)));
  const repeating = values.map((_, at) => cell[cellOf(at)]);
  return { correlation: correlation(values, truth), grid: scorePhase(repeating, values).scale, confidence };
}

/** On the truth's grid, from the first position to the last. */
function fineFromPtycho(result: PtychoResult, side: number): Float64Array {
  const { data, shape } = result.arrays.positions;
  const [first, below, beside] = [0, shape[1] * (shape[0] - 1), shape[1] - 1].map((at) => data.subarray(2 * at));
  const places = Float32Array.from({ length: 2 * side * side }, (_, at) => {
    const [axis, row, col] = [at % 2, Math.floor(at / 2 / side), (at >> 1) % side];
    return first[axis] + (row * (below[axis] - first[axis]) + col * (beside[axis] - first[axis])) / (side - 1);
  });
  const positions = ndArray("float32", [side, side, 2], places);
  return phaseAtPositions({ ...result, arrays: { ...result.arrays, positions } });
}

/** `prefix` is that of a scan from cryo.py. */
export async function scoreCryo(
  prefix: string,
  stepAngstrom: number,
  given: Pick<PtychoOptions, "aberrations" | "rotationDeg"> = {},
): Promise<Record<"ssb" | "parallax" | "ptycho", Scored>> {
  using scan = await open(`${prefix}.npy`, { voltageKv: 300, semiangleMrad: 4, stepAngstrom });
  const whole = FINE * scan.scanShape[0];
  const side = whole - FINE + 1;
  const inScan = (image: ArrayLike<number>): Float64Array =>
    Float64Array.from({ length: side * side }, (_, at) => image[Math.floor(at / side) * whole + (at % side)]);
  const truthPath = `${prefix}_phase.npy`;
  const truth = inScan(decodeNpy(readFileSync(truthPath), truthPath).data as Float32Array);
  const direct = await ssb(scan, { ...given, fit: true, regularised: true, upsample: FINE });
  const aligned = await parallax(scan, { ...given, fit: true, upsample: FINE });
  const iterated = await ptycho(scan, given);
  return {
    ssb: score(inScan(direct.arrays.phase.data), truth, side, direct.results.confidence),
    parallax: score(inScan(aligned.arrays.phase?.data ?? []), truth, side, aligned.results.confidence),
    ptycho: score(fineFromPtycho(iterated, side), truth, side, iterated.results.confidence),
  };
}

/** Returns whether every gate is met. */
export async function surveyCryo(): Promise<boolean> {
  using held = new DisposableStack();
  const prefix = join(scratchFolder(held), "ice");
  const python = await pythonOf("abtem");
  let allMet = true;
  console.log("| Scan | SSB | `parallax` | `ptycho` | Grid in `ptycho` | Gates |\n|---|---|---|---|---|---|");
  for (const [index, settings] of SCANS.entries()) {
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    await run([python, join(import.meta.dirname, "..", "simulators", "cryo.py"), prefix, ...flags]);
    const found = await scoreCryo(prefix, settings.step ?? 15.6);
    // An inverted SSB would be no standard.
    const standard = Math.abs(found.ssb.correlation);
    const met =
      found.ptycho.correlation >= Math.max(standard, index === 0 ? GATES.least : 0) &&
      found.parallax.correlation >= standard - GATES.parallaxBehind &&
      found.ptycho.grid < GATES.grid;
    const cells = Object.values(found).map((each) => `${each.correlation.toFixed(2)}, ${each.confidence}`);
    console.log(`| ${[flags.join(" "), ...cells, found.ptycho.grid.toFixed(3), met ? "met" : "MISSED"].join(" | ")} |`);
    allMet &&= met;
  }
  return allMet;
}
