import { isPair, kindOf, numberIn, type OptionsOf, type OptionTable } from "../../core/options.ts";
import { addPair, DISK, PAIRS, REGION } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export interface Probe {
  readonly shape: readonly number[];
  readonly data: ArrayLike<number> | ArrayLike<bigint>;
}

function isProbe(probe: unknown): boolean {
  const { shape, data } = Object(probe);
  const isList = ArrayBuffer.isView(data) || (Array.isArray(data) && data.every((value) => typeof value === "number"));
  return (
    isPair(shape) &&
    shape.every((side) => Number.isInteger(side) && side > 0) &&
    isList &&
    Object(data).length === shape[0] * shape[1]
  );
}

export const SEARCH_OPTIONS = {
  probe: {
    kind: kindOf<Probe>("one pattern: a shape of two sides, and its data", isProbe),
    flag: "--probe <FILE>",
    parse: "patternFile",
    help: "a pattern or a scan of the probe in vacuum, which shows what a disk looks like (default: learn that from the data)",
  },
  vacuum: {
    kind: REGION,
    flag: "--vacuum <R0:R1,C0:C1>",
    parse: "region",
    help: "a part of the selected scan that has no specimen, which shows what a disk looks like",
  },
  ...DISK,
  threshold: {
    kind: numberIn("standard deviations", 2),
    flag: "--threshold <SIGMAS>",
    parse: "number",
    help: "how many standard deviations a disk must stand above the noise to be kept (default: 4.5)",
  },
} as const satisfies OptionTable;

export const DISKS_OPTIONS = {
  ...SEARCH_OPTIONS,
  darkFields: {
    kind: PAIRS,
    flag: "--dark-field <ROW,COL>",
    parse: addPair("--dark-field", "ROW,COL"),
    help: "make a dark-field image from the disk at this pixel of the map of all disks; repeat it for more images",
  },
} as const satisfies OptionTable;

export type SearchOptions = OptionsOf<typeof SEARCH_OPTIONS>;
export type DisksOptions = AnalysisOptions<typeof DISKS_OPTIONS>;
