// `bun run bench ptycho-thick`: `ptycho` on thick, tilted and sheared crystals, told only the three nominal optics.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { open, type PtychoOptions, type PtychoResult, ptycho, StemkitError } from "../../mod.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { Random } from "../../src/core/random.ts";
import { errorsOf, phaseAtPositions, scorePhase, sliceShares } from "../analyses/ptycho-score.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";
import { type Specimen, specimenOf } from "./specimens.ts";

/** The most nm of each. MoS2 is imaged at 80 kV, where it scatters far more. */
const MATERIALS = [
  ["silicon", 20],
  ["srtio3", 20],
  ["silicon", 20],
  ["srtio3", 20],
  ["mos2", 8],
] as const;
const DETECTORS = ["empad", "counter", "undarkened", "scintillator", "shallow-counter", "phosphor"];
const SMALL_SCAN = "--box 15.8 --grid 128 --detector 64 64 --scan 28 30 --phonons 3";
const ALLOWED = { correlation: 0.9, scale: 0.2, thickness: 0.2, tiltMrad: 1, shear: 0.005, sliceShare: 0.4 };
const LEAST_RIGHT = 21 / 24;
/** From this thickness on, a run is also timed with the true thickness given. Finding it may take so many times as long. */
const SEARCH = { leastNm: 10, mostRatio: 2 };

export interface Draw {
  readonly specimen: Specimen;
  readonly detector: string;
  readonly path: string;
  readonly nominalStep: number;
}

export async function drawOf(index: number): Promise<Draw> {
  const random = new Random(3000 + index);
  const between = (low: number, high: number): number => Number((low + (high - low) * random.uniform()).toFixed(3));
  const [material, mostNm] = MATERIALS[index % MATERIALS.length];
  const [tilt, azimuth] = [between(0, 6), between(0, 2 * Math.PI)];
  const flags = [
    `${material} ${SMALL_SCAN} --thickness ${between(1, mostNm)} --step ${between(0.3, 0.42)}`,
    `--tilt ${(tilt * Math.cos(azimuth)).toFixed(2)} ${(tilt * Math.sin(azimuth)).toFixed(2)}`,
    `--shear=${between(-0.02, 0.02)} --source ${between(0, 0.3)}`,
    `--aberrations C10=${between(-12, 12)},C12=${between(0, 1.5)},phi12=${between(-1.57, 1.57)}`,
    `--rotation=${between(-180, 180)}${random.uniform() < 0.5 ? " --transposed" : ""}`,
    `--dose ${Math.round(3e4 * 10 ** random.uniform())} --seed ${index + 1}`,
  ];
  const specimen = await specimenOf(`thick-${index}`, flags.join(" "));
  const detector = DETECTORS[index % DETECTORS.length];
  const stem = specimen.path.replace(/\.npy$/, `-${detector}`);
  const script = join(import.meta.dirname, "..", "simulators", "camera.py");
  if (!existsSync(`${stem}_camera.json`))
    await run([await pythonOf("abtem"), script, specimen.path, `${stem}.npy`, detector, `--seed=${index + 1}`]);
  return { specimen, detector, path: `${stem}.npy`, nominalStep: specimen.truth.step * between(0.96, 1.04) };
}

export async function reconstruct(
  { specimen, path, nominalStep }: Draw,
  options?: PtychoOptions,
): Promise<PtychoResult> {
  const { voltage, semiangle } = specimen.truth;
  using scan = await open(path, { voltageKv: voltage, semiangleMrad: semiangle, stepAngstrom: nominalStep });
  return await ptycho(scan, options);
}

/** An image is right if its phase and its shape are. The rest is for the whole answer to be right. */
export function judge(
  { specimen }: Draw,
  result: PtychoResult,
): { isImageRight: boolean; isRight: boolean; cells: string[] } {
  const truthPath = specimen.path.replace(/\.npy$/, "_phase.npy");
  const truth = decodeNpy(readFileSync(truthPath), truthPath).data as Float32Array;
  const { correlation, scale } = scorePhase(phaseAtPositions(result), truth);
  const { thickness, tiltMrad, shear, aspect, step } = errorsOf(result, specimen.truth);
  const shares = sliceShares(result, truth);
  const isImageRight =
    correlation >= ALLOWED.correlation && Math.abs(scale - 1) <= ALLOWED.scale && shear < ALLOWED.shear;
  return {
    isImageRight,
    isRight:
      isImageRight &&
      Math.abs(thickness) <= ALLOWED.thickness &&
      tiltMrad <= ALLOWED.tiltMrad &&
      shares.every((share) => Math.abs(share - 1) <= ALLOWED.sliceShare),
    cells: [
      correlation.toFixed(3),
      scale.toFixed(2),
      `${(100 * thickness).toFixed(0)}%`,
      tiltMrad.toFixed(1),
      `${(100 * shear).toFixed(2)}%`,
      `${(100 * aspect).toFixed(1)}%`,
      `${(100 * step).toFixed(1)}%`,
      `${Math.min(...shares).toFixed(2)} to ${Math.max(...shares).toFixed(2)}`,
      `${shares.length} × ${result.results.modeShares.length}`,
      result.results.confidence,
    ],
  };
}

/** A refusal has no result. */
async function timed(draw: Draw, options?: PtychoOptions): Promise<{ result?: PtychoResult; seconds: number }> {
  const before = process.cpuUsage();
  const result = await reconstruct(draw, options).catch((error) => {
    if (!(error instanceof StemkitError)) throw error;
    return undefined;
  });
  const { user, system } = process.cpuUsage(before);
  return { result, seconds: (user + system) / 1e6 };
}

/** Returns whether enough are right, no wrong image has high confidence, and the thickness is found cheaply enough. */
export async function surveyThick(first: number, count: number): Promise<boolean> {
  const rows: string[][] = [];
  let [right, sure, wrongAndSure, mostRatio] = [0, 0, 0, 0];
  for (let index = first; index < first + count; index++) {
    const draw = await drawOf(index);
    const { material, thickness } = draw.specimen.truth;
    const { result, seconds } = await timed(draw);
    const ratio = thickness >= SEARCH.leastNm && seconds / (await timed(draw, { thicknessNm: thickness })).seconds;
    mostRatio = Math.max(mostRatio, ratio || 0);
    const verdict = result && judge(draw, result);
    if (verdict?.isRight) right++;
    if (verdict?.isRight && result?.results.confidence === "high") sure++;
    if (result?.results.confidence === "high" && !verdict?.isImageRight) wrongAndSure++;
    const cost = [seconds.toFixed(1), ratio ? ratio.toFixed(2) : ""];
    const outcome = verdict ? [verdict.isRight ? "Yes" : "No", ...verdict.cells, ...cost] : ["Refused"];
    rows.push([`${index}`, `${thickness.toFixed(1)} nm of ${material}`, draw.detector, ...outcome]);
  }
  const errors = ["Thickness", "Tilt, mrad", "Shear", "Aspect", "Step"];
  const rest = ["Slices' shares", "Slices × modes", "Confidence", "CPU, s", "Over that with --thickness"];
  printTable(["Seed", "Crystal", "Detector", "All right", "Correlation", "Scale", ...errors, ...rest], rows);
  console.log(
    `\n${right} of ${count} are right in every respect, ${sure} of them with high confidence, and ${wrongAndSure} images are wrong with high confidence.`,
    `From ${SEARCH.leastNm} nm on, a run that finds the thickness takes at most ${mostRatio.toFixed(2)} times the processor time of one that is given it.`,
  );
  return right >= LEAST_RIGHT * count && wrongAndSure === 0 && mostRatio <= SEARCH.mostRatio;
}
