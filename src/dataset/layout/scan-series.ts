// Which scans are read, of an acquisition that holds several one after another.
import { checkWhole } from "../../core/checks.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { formatCount, plural } from "../../core/text.ts";
import type { Source } from "../../io/source.ts";

export interface SeriesOptions {
  /** Which scan of a series, or of repeated scans, from 0. Default: the first, with a warning. */
  readonly scanIndex?: number;
  /** Sums all the scans of a series, position by position. The dtype widens. */
  readonly sumScans?: boolean;
  /** Takes the complete rows of an aborted scan, or sums the whole scans of an aborted series. */
  readonly completeRows?: boolean;
}

/** The scans in a file, as far as its frames and its shape tell. */
export interface Series {
  /** As planned. */
  readonly count: number;
  /** Of those, the ones that were recorded to their end. */
  readonly whole: number;
  /** For people: one scan's shape and where that came from. */
  readonly scan: string;
}

export interface ChosenScans {
  readonly first: number;
  readonly count: number;
  readonly warnings: readonly string[];
}

export function asksForScans({ scanIndex, sumScans }: SeriesOptions): boolean {
  return scanIndex !== undefined || Boolean(sumScans);
}

function summedScans(file: string, { problem }: Source, series: Series, completeRows = false): ChosenScans {
  const { count, whole, scan } = series;
  if (count === 1) return { first: 0, count, warnings: [`There is only one scan, ${scan}, so nothing was summed.`] };
  if (whole === count) return { first: 0, count, warnings: [] };
  const tally = `${formatCount(whole)} of its ${plural(count, "scan")}`;
  if (completeRows && whole > 0)
    return { first: 0, count: whole, warnings: [`The series is incomplete: only the first ${tally} were summed.`] };
  throw new StemkitError("incomplete", `${problem?.reason ?? "the series stops early"}: only ${tally} are whole`, {
    file: problem?.file ?? file,
    nextStep: `Wait for the acquisition to finish${whole > 0 ? ", or sum those with --complete-rows" : ""}`,
  });
}

export function chooseScans(file: string, source: Source, series: Series, options: SeriesOptions): ChosenScans {
  const { scanIndex, sumScans } = options;
  if (sumScans && scanIndex !== undefined) throw invalidOption("give --scan-index or --sum-scans, but not both");
  if (sumScans) return summedScans(file, source, series, options.completeRows);
  if (scanIndex === undefined) {
    const held = `The file holds ${plural(series.whole, "whole scan")}, and only the first was read.`;
    const advice = "Choose with --scan-index, or give --sum-scans.";
    return { first: 0, count: 1, warnings: series.count > 1 && series.whole > 0 ? [`${held} ${advice}`] : [] };
  }
  if (checkWhole("the scan index", scanIndex, 0) >= series.count) {
    const held = `${plural(series.count, "scan")} of ${series.scan}`;
    throw invalidOption(`the scan index counts from 0 and is ${scanIndex}, but ${file} holds ${held}`);
  }
  return { first: scanIndex, count: 1, warnings: [] };
}

/** An analysis of the first scan is true of that scan, but a copy of it alone would pass for the whole file. */
export function checkScansChosen(file: string | undefined, unchosenScans: number | undefined): void {
  if (!unchosenScans) return;
  throw new StemkitError("ambiguous", `it holds ${plural(unchosenScans, "scan")}, and a copy takes one`, {
    file,
    nextStep: "Choose it with --scan-index, or give --sum-scans",
  });
}
