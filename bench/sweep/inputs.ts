// The sweep's two specimens, each in four sizes, simulated once. Commands make them, so that this process stays small.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { cacheFolder } from "../../ffi/cache.ts";
import { specimenOf } from "../crystals/specimens.ts";
import { peerScript, STEMKIT } from "../harness/contest.ts";
import { load } from "../harness/page-cache.ts";
import { pythonOf } from "../harness/python.ts";

/** No other benchmark has these shapes. */
export const SIZES = {
  small: { rows: 26, cols: 24, side: 80 },
  larger: { rows: 78, cols: 48, side: 160 },
  positions: { rows: 80, cols: 78, side: 80 },
  pixels: { rows: 26, cols: 24, side: 320 },
} as const;

export type Size = Readonly<Record<keyof typeof SIZES.small, number>>;
export type Specimen = "sheet" | "gold";

export interface Input extends Size {
  /** It holds the two scans, and no other acquisition. */
  readonly folder: string;
  readonly scan: string;
  /** The same frames, with the scan turned by a right angle. */
  readonly turned: string;
  /** Of the frames as they were simulated, beside which lies their truth. */
  readonly prefix: string;
  /** Their bundles of screening. */
  readonly bundles: readonly [string, string];
}

export const SHEET = { voltage: 80, semiangle: 25, step: 0.4, radiusShare: 0.2, defocusNm: 6, rotation: 30 } as const;
const GOLD = "gold --scan 26 22 --detector 320 320 --pixel 0.009 --semiangle 3 --grains 8 --precession 0.7 --seed 11";

export function sheetFlags({ rows, cols, side }: Size): string[] {
  const { voltage, semiangle, step, radiusShare, defocusNm, rotation } = SHEET;
  return [
    ...`--crystal=mos2 --dose=5e4 --dead=0 --scan=${rows}x${cols} --detector=${side}x${side}`.split(" "),
    ...`--voltage=${voltage} --semiangle=${semiangle} --step=${step} --radius=${radiusShare * side}`.split(" "),
    ...[`--aberrations=C10=${defocusNm}`, `--rotation=${rotation}`],
  ];
}

/** Writes the frames under `prefix`, and gives the flags of their calibration. */
async function simulated(specimen: Specimen, size: Size, prefix: string): Promise<string[]> {
  if (specimen === "sheet") {
    await run([...STEMKIT, "simulate", prefix, "--overwrite", ...sheetFlags(size)]);
    await run([...STEMKIT, "convert", `${prefix}_master.h5`, `${prefix}.npy`, "--overwrite"]);
    return [`--voltage=${SHEET.voltage}`, `--semiangle=${SHEET.semiangle}`, `--step=${SHEET.step}`];
  }
  const { path, truth } = await specimenOf(`grains-gold-${Bun.hash.crc32(GOLD)}`, GOLD, "grains");
  const words = ["resize", path, prefix, size.rows, size.cols, size.side].map(String);
  await run([...peerScript(await pythonOf("screening"), "save_resized.py"), ...words]);
  const { voltage, semiangle, step, radius, detector } = Object(truth);
  const pixelMrad = ((semiangle / radius) * detector[0]) / size.side;
  return [`--voltage=${voltage}`, `--semiangle=${semiangle}`, `--step=${step}`, `--pixel-size=${pixelMrad}`];
}

export async function inputOf(specimen: Specimen, size: Size): Promise<Input> {
  const name = `sweep-${specimen}-${size.rows}x${size.cols}-${size.side}`;
  const root = join(process.env.STEMKIT_BENCH_DATA ?? join(cacheFolder(), "bench"), name);
  const [folder, prefix] = [join(root, "scans"), join(root, "simulated")];
  const [scan, turned] = [join(folder, "scan.npy"), join(folder, "turned.npy")];
  const bundles = [join(root, "scan_screen"), join(root, "turned_screen")] as const;
  if (!existsSync(bundles[1])) {
    console.error(`Writing ${root}`);
    mkdirSync(folder, { recursive: true });
    const calibration = [...(await simulated(specimen, size, prefix)), "--overwrite"];
    const unnoted = join(root, "turned.npy");
    await run([...peerScript(await pythonOf("screening"), "save_resized.py"), "turn", `${prefix}.npy`, unnoted]);
    await run([...STEMKIT, "convert", `${prefix}.npy`, scan, ...calibration]);
    await run([...STEMKIT, "convert", unnoted, turned, ...calibration]);
    rmSync(unnoted);
    for (const [i, file] of [scan, turned].entries()) await run([...STEMKIT, "screen", file, "--out", bundles[i]]);
  }
  load([scan, turned, `${prefix}.npy`]);
  return { ...size, folder, scan, turned, prefix, bundles };
}
