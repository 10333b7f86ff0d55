import { choice, kindOf, numberIn, type OptionTable, SWITCH, whole } from "../../core/options.ts";
import { GEOMETRY, ORIENTATION, PROBE } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const PTYCHO_OPTIONS = {
  slices: {
    kind: whole(1, 128),
    flag: "--slices <N>",
    parse: "number",
    help: "of the specimen (default: 1); more need a thickness",
  },
  thicknessNm: {
    kind: numberIn("nm", 0),
    flag: "--thickness <NM>",
    parse: "nm",
    help: "what the slices span; C10 is that at mid-depth",
  },
  tiltMrad: { ...PROBE.tiltMrad, help: "the lean of the specimen's columns, in mrad; it needs slices" },
  modes: {
    kind: whole(1, 32),
    flag: "--modes <N>",
    parse: "number",
    help: "incoherent modes of the probe (default: 1)",
  },
  iterations: {
    kind: whole(1, 100_000),
    flag: "--iterations <N>",
    parse: "number",
    help: "passes over the data (default: until it has converged)",
  },
  seed: {
    kind: whole(0),
    flag: "--seed <N>",
    sharesFlag: true,
    help: "of the order in which patterns are taken (default: 42)",
  },
  aberrations: { ...PROBE.aberrations, help: `the probe to start from (default: fitted); ${PROBE.aberrations.help}` },
  ...ORIENTATION,
  ...GEOMETRY,
  loss: { kind: choice(["poisson", "amplitude"]), flag: "--loss <NAME>", help: "what is minimised (default: poisson)" },
  fixedProbe: { kind: SWITCH, flag: "--fixed-probe", help: "do not refine the probe" },
  fixedPositions: { kind: SWITCH, flag: "--fixed-positions", help: "do not refine the positions" },
  depthSmoothing: {
    kind: kindOf<number>("a number from 0 to 20", (value) => typeof value === "number" && value >= 0 && value <= 20),
    flag: "--depth-smoothing <X>",
    parse: "number",
    help: "how strongly neighbouring slices are held alike (default: 1)",
  },
  denoise: {
    kind: SWITCH,
    flag: "--denoise",
    help: "filter out the fine detail that is only noise (default)",
    negated: "keep it",
  },
  frc: { kind: SWITCH, flag: "--frc", help: "also measure the resolution, by reconstructing two halves of the counts" },
  checkpointSeconds: {
    kind: numberIn("seconds", 0),
    flag: "--checkpoint <SECONDS>",
    incidental: true,
    parse: "number",
    help: "the time between checkpoints, from which a stopped run goes on (default: 5, or more if saving is slow)",
  },
} as const satisfies OptionTable;

export type PtychoOptions = AnalysisOptions<typeof PTYCHO_OPTIONS>;
