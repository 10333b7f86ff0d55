import { definitionOf } from "../../analyses/definition.ts";
import { isMask, type Mask } from "../../analyses/reductions/mask-forms.ts";
import { screen } from "../../analyses/table.ts";
import {
  FUNCTION,
  isRecord,
  type Kind,
  kindOf,
  type OptionsOf,
  type OptionTable,
  recordOf,
  TEXT,
  whole,
} from "../../core/options.ts";
import { BAD_PIXELS, CALIBRATION, DETECTOR, LAYOUT, RAW, RUNNING } from "../../dataset/options.ts";
import type { Pipeline } from "../batch/pipeline.ts";

export interface Notice {
  readonly text: string;
  /** Frames are being lost, or may soon be. */
  readonly isWarning: boolean;
}

export const OWN = {
  out: { kind: TEXT, flag: "--out <DIR>", help: "the folder for the recordings, whose results go in DIR/results" },
  scanShape: { ...LAYOUT.scanShape, help: "how many rows and columns each scan has, which no stream tells" },
  flyback: LAYOUT.flyback,
  serpentine: LAYOUT.serpentine,
  series: {
    kind: whole(1),
    flag: "--series <N>",
    parse: "number",
    help: "end after this many scans (default: go on until Ctrl-C)",
  },
  pipeline: {
    kind: kindOf<Pipeline | string>("a pipeline or its path", (value) => typeof value === "string" || isRecord(value)),
    flag: "--pipeline <FILE>",
    help: "a batch's pipeline, as JSON or a TypeScript module, to run on each scan after its screening",
  },
  detectors: {
    kind: recordOf<Readonly<Record<string, Mask>>>("masks by name", isMask),
    help: "the virtual detectors of the partial results (default: bf and adf, as screening has them)",
  },
  onNotice: {
    kind: FUNCTION as Kind<(notice: Notice) => void>,
    help: "a function that is told at once of the connection, lost frames, refused messages and the disk",
  },
} as const satisfies OptionTable;

export const SCREENING = definitionOf(screen).options;
export const FRAMES = { ...RAW, ...DETECTOR, ...BAD_PIXELS } as const satisfies OptionTable;
const { backend, threads, memoryBytes, signal } = RUNNING;
export const RUN = { backend, threads, memoryBytes, signal } as const satisfies OptionTable;

export const LIVE_OPTIONS = { ...OWN, ...FRAMES, ...CALIBRATION, ...SCREENING, ...RUN } as const satisfies OptionTable;

export type LiveOptions = OptionsOf<typeof LIVE_OPTIONS> & { readonly out: string };
