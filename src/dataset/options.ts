// The options that every analysis shares: how to read a file, what to select, the calibration, and how to run.
import { BAD_PIXEL_POLICIES } from "../compute/backend.ts";
import { BACKEND_NAMES } from "../compute/choose.ts";
import { DTYPES } from "../core/arrays.ts";
import type { SavedCalibration } from "../core/calibration.ts";
import type { Pair, Region } from "../core/geometry.ts";
import {
  choice,
  FUNCTION,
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
import { isPositions } from "./positions.ts";

export const REGION_KIND: Kind<Region> = kindOf(
  "rows and cols, each a start and an end",
  (value) => isRecord(value) && isPair(value.rows) && isPair(value.cols),
);

export const LAYOUT = {
  scanShape: {
    kind: kindOf<Pair>("rows and columns", isPair),
    flag: "--scan <ROWSxCOLS>",
    parse: "shape",
    help: "how many rows and columns the scan has, for a file that does not record it",
  },
  serpentine: {
    kind: SWITCH,
    flag: "--serpentine",
    help: "every second row was scanned backwards, so turn those rows round",
    negated: "every row was scanned in the same direction, whatever the file says",
  },
  flyback: {
    kind: whole(0),
    flag: "--flyback <N>",
    parse: "number",
    help: "how many extra frames to drop at the end of each row, recorded while the beam flew back",
  },
  skipFrames: {
    kind: whole(0),
    flag: "--skip-frames <N>",
    parse: "number",
    help: "how many frames to drop at the start of the file, recorded before the scan began",
  },
  scanIndex: {
    kind: whole(0),
    flag: "--scan-index <N>",
    parse: "number",
    help: "which scan to take from a file that holds several, counting from 0",
  },
  sumScans: { kind: SWITCH, flag: "--sum-scans", help: "add up all the scans in a file that holds several" },
  completeRows: {
    kind: SWITCH,
    flag: "--complete-rows",
    help: "use the rows that are complete in a scan that was stopped early",
  },
} as const satisfies OptionTable;

export const RAW = {
  rawShape: {
    kind: kindOf<Pair>("rows and columns", isPair),
    flag: "--raw-shape <ROWSxCOLS>",
    parse: "shape",
    help: "read the file as bare frames with this many rows and columns",
  },
  rawDtype: {
    kind: choice(DTYPES),
    flag: "--raw-dtype <DTYPE>",
    help: "the type of number that each pixel of a bare frame is stored as",
  },
  rawOffset: {
    kind: whole(0),
    flag: "--raw-offset <BYTES>",
    parse: "number",
    help: "how many bytes come before the pixels of the first bare frame",
  },
  rawGap: {
    kind: whole(0),
    flag: "--raw-gap <BYTES>",
    parse: "number",
    help: "how many bytes lie between the pixels of one bare frame and those of the next",
  },
  rawBigEndian: {
    kind: SWITCH,
    flag: "--raw-big-endian",
    help: "the pixels of the bare frames are stored with their most significant byte first",
  },
} as const satisfies OptionTable;

const isReference = (value: unknown): boolean =>
  (typeof value === "string" && value !== "") ||
  (ArrayBuffer.isView(Object(value).data) && Array.isArray(Object(value).shape));

export const DETECTOR = {
  dark: {
    kind: kindOf("a number, a file or an array", (value) => Number.isFinite(value) || isReference(value)),
    flag: "--dark <FILE|NUMBER>",
    parse: "fileOrNumber",
    help: "subtract this dark reference, which is a frame, an acquisition to average, or one number for all pixels",
  },
  gain: {
    kind: kindOf("a file or an array", isReference),
    flag: "--gain <FILE>",
    parse: "file",
    help: "divide by this gain reference, which is a map of each pixel's response or an exposure to an even beam",
  },
  unitsPerElectron: {
    kind: kindOf<number>("a number above 0", (value) => Number.isFinite(value) && (value as number) > 0),
    flag: "--units-per-electron <X>",
    parse: "number",
    help: "how much one electron adds to a pixel; frames are divided by it, so that results are in electrons",
  },
  saturation: {
    kind: kindOf<number>("a number above 0", (value) => Number.isFinite(value) && (value as number) > 0),
    flag: "--saturation <N>",
    parse: "number",
    help: "the raw value at which a pixel clips, before any correction",
  },
} as const satisfies OptionTable;

export const READING = {
  ...LAYOUT,
  dataset: { kind: TEXT, flag: "--dataset <PATH>", help: "which array to read, in a file that holds several" },
  ...RAW,
  ...DETECTOR,
  confineTo: { kind: TEXT, incidental: true, help: "refuse any link or sidecar that leads out of this folder" },
} as const satisfies OptionTable;

export const BAD_PIXELS = {
  badPixels: {
    kind: choice(BAD_PIXEL_POLICIES),
    flag: "--bad-pixels <POLICY>",
    help: "whether bad pixels become zero, become the median of their neighbours, or keep their values (default: zero)",
  },
  mask: {
    kind: kindOf("an array from a script", (mask) => ArrayBuffer.isView(mask) || ArrayBuffer.isView(Object(mask).data)),
    flag: "--mask <FILE.npy>",
    parse: "npyFile",
    help: "an array of the detector's shape that marks more bad pixels, wherever it is not zero",
  },
} as const satisfies OptionTable;

export const SELECTION = {
  region: {
    kind: REGION_KIND,
    flag: "--region <R0:R1,C0:C1>",
    parse: "region",
    help: "use only these rows and columns of the scan; 0:64 means 0 to 63",
  },
  detectorRegion: {
    kind: REGION_KIND,
    flag: "--detector-region <R0:R1,C0:C1>",
    parse: "region",
    help: "use only these rows and columns of the detector",
  },
  bin: {
    kind: whole(1),
    flag: "--bin <N>",
    parse: "number",
    help: "bin the detector, by summing blocks of N × N pixels",
  },
  scanBin: {
    kind: whole(1),
    flag: "--scan-bin <N>",
    parse: "number",
    help: "bin the scan, by summing the frames of N × N positions",
  },
  positions: {
    kind: kindOf("a list of [row, column], a boolean image, where and equals, or random and seed", isPositions),
    flag: "--positions <LIST|IMAGE>",
    parse: "positions",
    namesArrays: "of the scan",
    help: 'use only these scan positions: a list such as "ROW,COL;ROW,COL", a boolean image in FILE.npy, or where an array has some values, as in BUNDLE/grain=3',
  },
  ...BAD_PIXELS,
} as const satisfies OptionTable;

const isSize = (value: unknown): boolean => Number.isFinite(value) && (value as number) > 0;

export function isEllipse(given: unknown): boolean {
  return (
    isRecord(given) &&
    Number.isFinite(given.angleDeg) &&
    isSize(given.stretch) &&
    Math.abs(Number(given.stretch) - 2) <= 1
  );
}

function isSavedCalibration(given: unknown): boolean {
  if (!isRecord(given)) return false;
  const { pixelPerAngstrom, ellipse, voltageKv, detectorShape } = given;
  return (
    isSize(pixelPerAngstrom) &&
    (!ellipse || isEllipse(ellipse)) &&
    isSize(voltageKv ?? 1) &&
    isPair(detectorShape ?? [1, 1])
  );
}

/** Their ranges are in src/core/plausible.ts, whose messages name the likely slip of units. */
export const CALIBRATION = {
  voltageKv: {
    kind: numberIn("kV"),
    flag: "--voltage <KV>",
    parse: "kilovolts",
    help: "the microscope's accelerating voltage",
  },
  semiangleMrad: {
    kind: numberIn("mrad"),
    flag: "--semiangle <MRAD>",
    parse: "mrad",
    help: "the probe's convergence semiangle",
  },
  stepAngstrom: {
    kind: kindOf<number | Pair>("a number in Å, or two in a list", (value) => Number.isFinite(value) || isPair(value)),
    flag: "--step <ANGSTROM>",
    parse: "step",
    help: "the distance between scan positions; give ROW,COL if it differs between the two axes",
  },
  pixelMrad: {
    kind: numberIn("mrad"),
    flag: "--pixel-size <MRAD>",
    parse: "mrad",
    help: "the angle that one detector pixel covers (default: the semiangle divided by the disk's radius)",
  },
  calibration: {
    kind: kindOf<SavedCalibration>("the results.calibration of radial with a standard", isSavedCalibration),
    flag: "--calibration <DIR>",
    parse: "calibrationBundle",
    help: "take the pixel size and the ellipse from the bundle that radial made of a standard, at the same camera length",
  },
} as const satisfies OptionTable;

/** All that `open` takes. */
export const OPENING = { ...READING, ...SELECTION, ...CALIBRATION } as const satisfies OptionTable;

export const PROGRESS = {
  signal: {
    kind: kindOf<AbortSignal>("an AbortSignal", (value) => FUNCTION.accepts(Object(value).throwIfAborted)),
    help: "abort this signal to stop the work",
  },
  onProgress: {
    kind: FUNCTION,
    help: "a function that is called with the stage of the work, and how far it has come",
  },
} as const satisfies OptionTable;

export const RUNNING = {
  backend: {
    kind: choice(BACKEND_NAMES),
    flag: "--backend <NAME>",
    help: "which back end does the computing: the CPU, a GPU, or the slow reference (default: auto)",
  },
  threads: {
    kind: whole(1),
    flag: "--threads <N>",
    parse: "number",
    help: "how many threads to compute with (default: one for each core)",
  },
  memoryBytes: {
    kind: numberIn("bytes", 0),
    flag: "--memory <SIZE>",
    parse: "bytes",
    help: "the most memory to use, such as 4GiB (default: half of the computer's memory)",
  },
  ...PROGRESS,
} as const satisfies OptionTable;
