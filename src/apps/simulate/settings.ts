// What a simulation is asked for: a preset, and changes to it.
import { checkBetween, checkChoice, checkFinite, checkPositive, checkWhole } from "../../core/checks.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { LIMITS } from "../../core/limits.ts";
import { type Aberrations, checkAberrations } from "../../core/optics/aberrations.ts";
import { checkPossible, QUANTITIES } from "../../core/plausible.ts";
import { CRYSTAL_NAMES, type CrystalName, cellStepsFor, latticeFor } from "./crystals.ts";

/** The known answer: everything that a simulated acquisition was made from. */
export interface Simulation {
  readonly scanShape: Pair;
  readonly detectorShape: Pair;
  /** The bright-field disk's radius, and its centre's offset from pixel (rows / 2, columns / 2), rounded down. */
  readonly radiusPx: number;
  readonly offsetPx: Pair;
  readonly electronsPerFrame: number;
  /** Scan steps in one period of the specimen. */
  readonly cellSteps: number;
  readonly voltageKv: number;
  readonly semiangleMrad: number;
  readonly stepAngstrom: number;
  readonly aberrations: Aberrations;
  readonly rotationDeg: number;
  readonly depthNm: number;
  readonly tiltMrad: Pair;
  readonly peakPhaseRad: number;
  /** The share of the electrons that is spread evenly. */
  readonly background: number;
  readonly deadPixels: number;
  readonly dtype: "uint8" | "uint16" | "uint32";
  readonly framesPerShard: number;
  readonly seed: number;
  /** Default: atoms at random places. */
  readonly crystal?: CrystalName;
  /** The crystal's cell along the scan's rows and columns, once strained to repeat with `cellSteps`. */
  readonly latticeAngstrom?: Pair;
  readonly transposed?: boolean;
  /** How far the pattern moves from one side of the scan to the other. */
  readonly descanPx?: number;
  /** The disk's length along `stretchAngleDeg` over its width. `radiusPx` is their geometric mean. */
  readonly stretch?: number;
  /** On the detector, from the rows axis toward the columns axis. */
  readonly stretchAngleDeg?: number;
}

const LARGE = { detectorShape: [192, 192], radiusPx: 53.3, electronsPerFrame: 8e4, cellSteps: 32 } as const;
const PRESETS = {
  small: {
    scanShape: [64, 64],
    detectorShape: [64, 64],
    radiusPx: 14,
    electronsPerFrame: 2e4,
    cellSteps: 64,
    framesPerShard: 1500,
  },
  ptycho: { scanShape: [128, 128], detectorShape: [96, 96], radiusPx: 26.7, electronsPerFrame: 5e4, cellSteps: 64 },
  bench: { scanShape: [256, 256], ...LARGE },
  full: { scanShape: [512, 512], ...LARGE },
} as const;

export type Preset = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as Preset[];

const DEFAULTS = {
  offsetPx: [0, 0],
  voltageKv: 300,
  semiangleMrad: 25,
  stepAngstrom: 0.18,
  aberrations: {},
  rotationDeg: 0,
  depthNm: 0,
  tiltMrad: [0, 0],
  peakPhaseRad: 0.4,
  background: 0.08,
  deadPixels: 4,
  dtype: "uint16",
  framesPerShard: 10_000,
  seed: 1,
} as const;

/** These have no default, and are in the truth only when given. */
const OPTIONAL = ["crystal", "transposed", "descanPx", "stretch", "stretchAngleDeg"] as const;

export function simulationOf(options: Partial<Simulation> & { preset?: Preset }): Simulation {
  const base: Simulation = {
    ...DEFAULTS,
    ...PRESETS[checkChoice("the preset", options.preset ?? "small", PRESET_NAMES)],
  };
  const chosen = Object.fromEntries([
    ...Object.entries(base).map(([name, value]) => [name, options[name as keyof Simulation] ?? value]),
    ...OPTIONAL.filter((name) => options[name] !== undefined).map((name) => [name, options[name]]),
  ]) as unknown as Simulation;
  for (const axis of [0, 1]) {
    checkWhole("the scan's side", chosen.scanShape[axis], 1);
    checkWhole("the detector's side", chosen.detectorShape[axis], 2, 2048);
    checkFinite("the offset", chosen.offsetPx[axis]);
    checkFinite("the tilt", chosen.tiltMrad[axis]);
  }
  checkWhole("the number of scan positions", area(chosen.scanShape), 1, LIMITS.frames);
  checkPositive("the disk's radius", chosen.radiusPx);
  checkPossible(QUANTITIES.voltageKv, chosen.voltageKv);
  checkPossible(QUANTITIES.semiangleMrad, chosen.semiangleMrad);
  checkPossible(QUANTITIES.stepAngstrom, chosen.stepAngstrom);
  const crystal = chosen.crystal === undefined ? undefined : checkChoice("the crystal", chosen.crystal, CRYSTAL_NAMES);
  const cellSteps = options.cellSteps ?? (crystal ? cellStepsFor(crystal, chosen.stepAngstrom) : chosen.cellSteps);
  const periodAngstrom = checkWhole("the cell", cellSteps, 1) * chosen.stepAngstrom;
  checkBetween("the specimen's period in angstrom", periodAngstrom, 0, 500);
  checkBetween("the descan in pixels", chosen.descanPx ?? 0, -2048, 2048);
  checkBetween("the stretch", chosen.stretch ?? 1, 0.25, 4);
  checkFinite("the stretch's angle", chosen.stretchAngleDeg ?? 0);
  checkBetween("the dose", chosen.electronsPerFrame, 0, 1e15);
  checkBetween("the depth", chosen.depthNm, 0, 1000);
  checkBetween("the background", chosen.background, 0, 1);
  checkFinite("the rotation", chosen.rotationDeg);
  checkFinite("the peak phase", chosen.peakPhaseRad);
  checkWhole("the number of dead pixels", chosen.deadPixels, 0, area(chosen.detectorShape));
  checkWhole("the number of frames a shard", chosen.framesPerShard, 1);
  checkWhole("the seed", chosen.seed, 0);
  checkChoice("the dtype", chosen.dtype, ["uint8", "uint16", "uint32"]);
  const lattice = crystal && { latticeAngstrom: latticeFor(crystal, periodAngstrom) };
  return { ...chosen, cellSteps, aberrations: checkAberrations(chosen.aberrations), ...lattice };
}
