// The options that every analysis shares: how to read a file, what to select, the calibration, and how to run.
import { BAD_PIXEL_POLICIES } from "../compute/backend.ts";
import { BACKEND_NAMES } from "../compute/choose.ts";
import { DTYPES } from "../core/arrays.ts";
import type { Pair, Region } from "../core/geometry.ts";
import {
  choice,
  isPair,
  isRecord,
  type Kind,
  kindOf,
  numberIn,
  type OptionTable,
  SWITCH,
  TEXT,
  whole,
} from "../core/options.ts";

export const REGION_KIND: Kind<Region> = kindOf(
  "rows and cols, each a start and an end",
  (value) => isRecord(value) && isPair(value.rows) && isPair(value.cols),
);

export const LAYOUT = {
  scanShape: {
    kind: kindOf<Pair>("rows and columns", isPair),
    flag: "--scan <ROWSxCOLS>",
    parse: "shape",
    help: "the scan's shape, if the file lacks it",
  },
  serpentine: {
    kind: SWITCH,
    flag: "--serpentine",
    help: "odd rows were scanned backwards",
    negated: "they were not, whatever the file says",
  },
  flyback: { kind: whole(0), flag: "--flyback <N>", parse: "number", help: "drop N frames at the end of each row" },
  skipFrames: { kind: whole(0), flag: "--skip-frames <N>", parse: "number", help: "drop N frames before the scan" },
  scanIndex: { kind: whole(0), flag: "--scan-index <N>", parse: "number", help: "which scan of a series, from 0" },
  sumScans: { kind: SWITCH, flag: "--sum-scans", help: "sum the scans of a series" },
  completeRows: { kind: SWITCH, flag: "--complete-rows", help: "take the complete rows of an aborted scan" },
} as const satisfies OptionTable;

const RAW = {
  rawShape: {
    kind: kindOf<Pair>("rows and columns", isPair),
    flag: "--raw-shape <ROWSxCOLS>",
    parse: "shape",
    help: "the file is bare frames of this shape",
  },
  rawDtype: { kind: choice(DTYPES), flag: "--raw-dtype <DTYPE>", help: "and of this dtype" },
  rawOffset: { kind: whole(0), flag: "--raw-offset <BYTES>", parse: "number", help: "before the first frame's pixels" },
  rawGap: { kind: whole(0), flag: "--raw-gap <BYTES>", parse: "number", help: "between one frame and the next" },
  rawBigEndian: { kind: SWITCH, flag: "--raw-big-endian", help: "their most significant byte comes first" },
} as const satisfies OptionTable;

const isReference = (value: unknown): boolean =>
  (typeof value === "string" && value !== "") ||
  (ArrayBuffer.isView(Object(value).data) && Array.isArray(Object(value).shape));

export const DETECTOR = {
  dark: {
    kind: kindOf("a number, a file or an array", (value) => Number.isFinite(value) || isReference(value)),
    flag: "--dark <FILE|NUMBER>",
    parse: "fileOrNumber",
    help: "What the detector reads with no beam, to subtract: one frame, an acquisition to average, or one level",
  },
  gain: {
    kind: kindOf("a file or an array", isReference),
    flag: "--gain <FILE>",
    parse: "file",
    help: "Each pixel's response, to divide by: a map of values about 1, or an exposure to an even beam",
  },
  unitsPerElectron: {
    kind: kindOf<number>("a number above 0", (value) => Number.isFinite(value) && (value as number) > 0),
    flag: "--units-per-electron <X>",
    parse: "number",
    help: "What one electron adds to a pixel; frames are divided by it, so that results are in electrons",
  },
  saturation: {
    kind: kindOf<number>("a number above 0", (value) => Number.isFinite(value) && (value as number) > 0),
    flag: "--saturation <N>",
    parse: "number",
    help: "The raw value at which a pixel clips, before any correction",
  },
} as const satisfies OptionTable;

export const READING = {
  ...LAYOUT,
  dataset: { kind: TEXT, flag: "--dataset <PATH>", help: "which array, in a file that holds several" },
  ...RAW,
  ...DETECTOR,
  confineTo: { kind: TEXT, incidental: true, help: "a folder that no link or sidecar may lead out of" },
} as const satisfies OptionTable;

export const BAD_PIXELS = {
  badPixels: {
    kind: choice(BAD_PIXEL_POLICIES),
    flag: "--bad-pixels <POLICY>",
    help: "what replaces them (default: zero)",
  },
  mask: {
    kind: kindOf("an array from a script", (mask) => ArrayBuffer.isView(mask) || ArrayBuffer.isView(Object(mask).data)),
    flag: "--mask <FILE.npy>",
    parse: "npyFile",
    help: "more bad pixels: nonzero is bad",
  },
} as const satisfies OptionTable;

export const SELECTION = {
  region: { kind: REGION_KIND, flag: "--region <R0:R1,C0:C1>", parse: "region", help: "part of the scan" },
  detectorRegion: {
    kind: REGION_KIND,
    flag: "--detector-region <R0:R1,C0:C1>",
    parse: "region",
    help: "part of the detector",
  },
  bin: { kind: whole(1), flag: "--bin <N>", parse: "number", help: "sum N × N detector pixels" },
  scanBin: { kind: whole(1), flag: "--scan-bin <N>", parse: "number", help: "sum N × N scan positions" },
  positions: {
    kind: kindOf("a list of [row, column], or random and seed", (value) =>
      Array.isArray(value)
        ? value.every(isPair)
        : isRecord(value) && [value.random, value.seed].every(Number.isInteger),
    ),
    flag: "--positions <LIST>",
    parse: "positions",
    help: 'scattered positions, as "ROW,COL;ROW,COL"',
  },
  ...BAD_PIXELS,
} as const satisfies OptionTable;

/** Their ranges are in src/core/plausible.ts, whose messages name the likely slip of units. */
export const CALIBRATION = {
  voltageKv: { kind: numberIn("kV"), flag: "--voltage <KV>", parse: "kilovolts", help: "accelerating voltage" },
  semiangleMrad: { kind: numberIn("mrad"), flag: "--semiangle <MRAD>", parse: "mrad", help: "convergence semiangle" },
  stepAngstrom: {
    kind: kindOf<number | Pair>("a number in Å, or two in a list", (value) => Number.isFinite(value) || isPair(value)),
    flag: "--step <ANGSTROM>",
    parse: "step",
    help: "scan step; ROW,COL if they differ",
  },
  pixelMrad: {
    kind: numberIn("mrad"),
    flag: "--pixel-size <MRAD>",
    parse: "mrad",
    help: "a detector pixel (default: from the disk)",
  },
} as const satisfies OptionTable;

const isFunction = (value: unknown): boolean => typeof value === "function";

export const PROGRESS = {
  signal: {
    kind: kindOf<AbortSignal>("an AbortSignal", (value) => isFunction(Object(value).throwIfAborted)),
    help: "stops the work",
  },
  onProgress: { kind: kindOf("a function", isFunction), help: "is told the stage, and how far it is" },
} as const satisfies OptionTable;

export const RUNNING = {
  backend: { kind: choice(BACKEND_NAMES), flag: "--backend <NAME>", help: "what computes (default: auto)" },
  threads: { kind: whole(1), flag: "--threads <N>", parse: "number", help: "default: every core" },
  memoryBytes: {
    kind: numberIn("bytes", 0),
    flag: "--memory <SIZE>",
    parse: "bytes",
    help: "a budget such as 4GiB (default: half of the machine's)",
  },
  ...PROGRESS,
} as const satisfies OptionTable;
