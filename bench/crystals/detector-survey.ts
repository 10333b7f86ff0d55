// `bun run bench detector-phase`: whether a real detector gives the phase that its electrons would, if cleanly counted.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../ffi/build.ts";
import { open, ptycho, StemkitError, ssb } from "../../mod.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { Random } from "../../src/core/random.ts";
import { phaseAtPositions, scorePhase } from "../analyses/ptycho-score.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";
import { type Specimen, specimenOf } from "./specimens.ts";

const SMALL_SCAN = "--scan 32 32 --detector 64 64 --dose 1e6 --phonons 1";
const SPECIMENS = [
  "mos2 --step 0.36 --aberrations C10=-8,C12=1,phi12=0.4 --rotation=140",
  "graphene --step 0.3 --aberrations C10=5,C12=0.6,phi12=-0.8 --rotation=-25 --transposed",
  "srtio3 --thickness 0.8 --box 15.6 --grid 128 --step 0.3 --aberrations C10=-6 --rotation=70 --stretch 1.03",
  "mos2 --step 0.38 --aberrations C10=13,C12=1.5,phi12=1.1 --rotation=-100 --descan 0.8",
  "silicon --thickness 1.2 --semiangle 20 --box 16 --grid 128 --step 0.31 --aberrations C10=3,C12=0.5,phi12=0.2 --rotation=15 --transposed",
];
const DETECTORS = ["empad", "undarkened", "scintillator", "shallow-counter", "counter", "phosphor"];
/** These lose information, so they are allowed twice as much. */
const SCINTILLATORS = ["scintillator", "phosphor"];
const ALLOWED = { correlation: 0.03, scale: 0.1 };
const COMMANDS = ["ssb --fit", "ptycho"] as const;

export interface Draw {
  readonly specimen: Specimen;
  readonly detector: string;
  readonly electrons: number;
  readonly faults: readonly string[];
  /** The same electrons, as the detector and as a perfect counter record them. */
  readonly path: string;
  readonly cleanPath: string;
}

interface Outcome extends ReturnType<typeof scorePhase> {
  readonly confidence: "high" | "low" | "refused";
  readonly warnings: readonly string[];
}

export async function drawOf(index: number): Promise<Draw> {
  const random = new Random(2000 + index);
  const number = index % SPECIMENS.length;
  const specimen = await specimenOf(`small-${number}`, `${SPECIMENS[number]} ${SMALL_SCAN} --seed ${number + 1}`);
  const detector = DETECTORS[index % DETECTORS.length];
  const electrons = Math.round(1000 * 100 ** random.uniform());
  const faults = [
    `--flicker=${(0.005 + 0.025 * random.uniform()).toFixed(3)}`,
    `--long-first=${2 + random.below(7)}`,
    `--bad-frames=${1 + random.below(6)}`,
    `--spikes=${(0.01 + 0.1 * random.uniform()).toFixed(2)}`,
    `--dead=${1 + random.below(20)}`,
  ].filter(() => random.uniform() < (detector === "counter" ? 0.8 : 0.4));
  const record = async (name: string, flags: readonly string[]): Promise<string> => {
    const stem = specimen.path.replace(/\.npy$/, `-${index}-${name}`);
    const script = join(import.meta.dirname, "..", "simulators", "camera.py");
    const common = [`--electrons=${electrons}`, `--seed=${index + 1}`];
    if (!existsSync(`${stem}_camera.json`))
      await run([await pythonOf("abtem"), script, specimen.path, `${stem}.npy`, ...flags, ...common]);
    return `${stem}.npy`;
  };
  const cleanPath = await record("clean", ["counter"]);
  return { specimen, detector, electrons, faults, cleanPath, path: await record(detector, [detector, ...faults]) };
}

export async function outcomeOf(
  command: (typeof COMMANDS)[number],
  path: string,
  specimen: Specimen,
): Promise<Outcome> {
  const { voltage, semiangle, step } = specimen.truth;
  const truthPath = specimen.path.replace(/\.npy$/, "_phase.npy");
  const truth = decodeNpy(readFileSync(truthPath), truthPath).data as Float32Array;
  using scan = await open(path, { voltageKv: voltage, semiangleMrad: semiangle, stepAngstrom: step });
  try {
    const result = command === "ptycho" ? await ptycho(scan) : await ssb(scan, { fit: true });
    const phase = result.operation === "ptycho" ? phaseAtPositions(result) : result.arrays.phase.data;
    return { ...scorePhase(phase, truth), confidence: result.results.confidence, warnings: result.warnings };
  } catch (error) {
    if (!(error instanceof StemkitError) || error.code !== "no-signal") throw error;
    return { correlation: 0, scale: 0, confidence: "refused", warnings: [error.message] };
  }
}

export function isAsGood(found: Outcome, clean: Outcome, detector: string): boolean {
  const times = SCINTILLATORS.includes(detector) ? 2 : 1;
  return (
    found.correlation >= clean.correlation - times * ALLOWED.correlation &&
    Math.abs(found.scale - clean.scale) <= times * ALLOWED.scale * clean.scale
  );
}

/** False if any answer was worse than allowed, and sure. */
export async function surveyDetectors(first: number, count: number): Promise<boolean> {
  const tallies = COMMANDS.map(() => [0, 0, 0, 0]);
  for (let index = first; index < first + count; index++) {
    const { specimen, detector, electrons, faults, path, cleanPath } = await drawOf(index);
    const cells: string[] = [];
    for (const [at, command] of COMMANDS.entries()) {
      const clean = await outcomeOf(command, cleanPath, specimen);
      const found = await outcomeOf(command, path, specimen);
      const [isRight, isSure] = [isAsGood(found, clean, detector), found.confidence === "high"];
      tallies[at][isRight ? Number(!isSure) : 2 + Number(isSure)]++;
      const scale = clean.scale ? (found.scale / clean.scale).toFixed(2) : "none";
      const cell = `${found.correlation.toFixed(2)} (${clean.correlation.toFixed(2)}); ${scale}; ${found.confidence} (${clean.confidence})`;
      cells.push(isRight ? cell : `**${cell}**`);
    }
    const named = faults.map((flag) => flag.replace(/^--|=.*/g, "").replace("-", " ")).join(", ");
    console.error([index, specimen.truth.material, detector, `${electrons} electrons`, named, ...cells].join(" | "));
  }
  printTable(
    ["Command", "As good, `high`", "As good, `low`", "Worse and `low`, or refused", "Worse, `high`"],
    COMMANDS.map((command, at) => [`\`${command}\``, ...tallies[at]]),
  );
  return tallies.every(([, , , worseAndSure]) => worseAndSure === 0);
}
