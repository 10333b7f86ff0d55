import { choice, kindOf, numberIn, type OptionTable, SWITCH, whole } from "../../core/options.ts";
import { GEOMETRY, ORIENTATION, PROBE } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const PTYCHO_OPTIONS = {
  slices: {
    kind: whole(1, 128),
    flag: "--slices <N>",
    parse: "number",
    help: "how many slices to divide the specimen into along the beam (default: as many as the thickness needs)",
  },
  thicknessNm: {
    kind: numberIn("nm", 0),
    flag: "--thickness <NM>",
    parse: "nm",
    help: "the specimen's thickness, which the slices share; C10 refers to the middle of the specimen (default: found from the data)",
  },
  tiltMrad: {
    ...PROBE.tiltMrad,
    help: "how far the atomic columns are tilted from the beam, in mrad; it needs more than one slice (default: found from the data)",
  },
  modes: {
    kind: whole(1, 32),
    flag: "--modes <N>",
    parse: "number",
    help: "how many incoherent modes describe the probe; more than one allows for partial coherence (default: as many as the data shows, up to 3)",
  },
  iterations: {
    kind: whole(1, 100_000),
    flag: "--iterations <N>",
    parse: "number",
    help: "how many passes to make over the data (default: go on until the result has converged)",
  },
  seed: {
    kind: whole(0),
    flag: "--seed <N>",
    sharesFlag: true,
    help: "the seed of the random order in which the patterns are taken (default: 42)",
  },
  aberrations: {
    ...PROBE.aberrations,
    help: "the aberrations of the starting probe, with C in nm and phi in radians, such as C10=-4,C12=1.5,phi12=0.5 (default: fitted to the data)",
  },
  ...ORIENTATION,
  ...GEOMETRY,
  loss: {
    kind: choice(["poisson", "amplitude"]),
    flag: "--loss <NAME>",
    help: "how the mismatch between the modelled and the measured patterns is scored (default: poisson)",
  },
  fixedProbe: { kind: SWITCH, flag: "--fixed-probe", help: "keep the starting probe, and do not refine it" },
  fixedPositions: {
    kind: SWITCH,
    flag: "--fixed-positions",
    help: "keep the scan positions on their grid, and refine neither them nor the grid's step and shear",
  },
  depthSmoothing: {
    kind: kindOf<number>("a number from 0 to 20", (value) => typeof value === "number" && value >= 0 && value <= 20),
    flag: "--depth-smoothing <X>",
    parse: "number",
    help: "how strongly neighbouring slices are made to resemble each other; 0 leaves them free (default: 1)",
  },
  denoise: {
    kind: SWITCH,
    flag: "--denoise",
    help: "filter out the fine detail that is only noise (the default)",
    negated: "leave the noise in the result",
  },
  frc: {
    kind: SWITCH,
    flag: "--frc",
    help: "also measure the resolution by Fourier ring correlation, which reconstructs two halves of the positions",
  },
  checkpointSeconds: {
    kind: numberIn("seconds", 0),
    flag: "--checkpoint <SECONDS>",
    incidental: true,
    parse: "number",
    help: "how often to save a checkpoint, from which a stopped run can resume (default: every 5 s, or less often if saving is slow)",
  },
} as const satisfies OptionTable;

export type PtychoOptions = AnalysisOptions<typeof PTYCHO_OPTIONS>;
