// The crystals of the survey: drawn from a seed, and simulated once into the cache by abTEM's multislice.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { cacheFolder } from "../../ffi/cache.ts";
import { Random } from "../../src/core/random.ts";
import { pythonOf } from "../harness/python.ts";

/** What the simulator records beside each scan. Lengths of the probe are in nm, the step in angstrom. */
export interface Truth {
  readonly material: string;
  readonly thickness: number;
  readonly voltage: number;
  readonly semiangle: number;
  readonly step: number;
  readonly aberrations: { readonly C10?: number; readonly C12?: number; readonly phi12?: number };
  readonly rotation: number;
  readonly transposed: boolean;
  readonly shear: number;
  /** Of the beam, in mrad along the detector's axes. */
  readonly tilt: readonly [number, number];
}

export interface Specimen {
  readonly name: string;
  readonly path: string;
  readonly truth: Truth;
}

const MATERIALS = ["graphene", "mos2", "srtio3", "silicon"];
const SHEETS = ["graphene", "mos2"];

/** The simulator's arguments for one crystal. */
export function drawCrystal(index: number): string {
  const random = new Random(1000 + index);
  const between = (low: number, high: number): string => (low + (high - low) * random.uniform()).toFixed(2);
  const material = MATERIALS[Math.floor(MATERIALS.length * random.uniform())];
  const singleSheet = random.uniform() < 0.6 && SHEETS.includes(material);
  return [
    material,
    `--thickness ${singleSheet ? 0 : between(0.4, 4)}`,
    `--aberrations C10=${between(-15, 15)},C12=${between(0, 2)},phi12=${between(-1.57, 1.57)}`,
    `--rotation=${between(-180, 180)}${random.uniform() < 0.5 ? " --transposed" : ""}`,
    `--descan ${between(0, 1.5)} --stretch ${between(1, 1.06)}`,
    `--dose ${Math.round(3e4 * 10 ** random.uniform())} --phonons 1 --seed ${index + 1}`,
  ].join(" ");
}

/** `simulator` names a script in bench/simulators. */
export async function specimenOf(
  name: string,
  simulatorArguments: string,
  simulator: "crystal" | "nanobeam" | "grains" = "crystal",
): Promise<Specimen> {
  const folder = join(process.env.STEMKIT_BENCH_DATA ?? join(cacheFolder(), "bench"), "crystals");
  const prefix = join(folder, name);
  if (!existsSync(`${prefix}_truth.json`)) {
    console.error(`Simulating ${name}: ${simulatorArguments}`);
    const script = join(import.meta.dirname, "..", "simulators", `${simulator}.py`);
    await run([await pythonOf("abtem"), script, prefix, ...simulatorArguments.split(" ")]);
  }
  return { name, path: `${prefix}.npy`, truth: JSON.parse(readFileSync(`${prefix}_truth.json`, "utf8")) };
}
