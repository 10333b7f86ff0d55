// Regions of the scan, between a selection's positions, a file's, and text.
import type { Region } from "../../../core/geometry.ts";

/** The part of a file's scan that is selected, and how it is binned. */
export interface ScanSelection {
  readonly region: Region;
  readonly scanBin: number;
}

/** `part` counts the selection's own positions. */
export function regionInFile(part: Region, { region, scanBin }: ScanSelection): Region {
  const inFile = (axis: keyof Region): Region["rows"] => {
    const [first, end] = region[axis];
    return [first + part[axis][0] * scanBin, Math.min(end, first + part[axis][1] * scanBin)];
  };
  return { rows: inFile("rows"), cols: inFile("cols") };
}

export function formatRegion({ rows, cols }: Region): string {
  return `${rows.join(":")},${cols.join(":")}`;
}

export function parseRegion(text: unknown): Region | undefined {
  const ends = /^(\d+):(\d+),(\d+):(\d+)$/.exec(String(text).replace(/\s/g, ""))?.slice(1).map(Number);
  return ends && { rows: [ends[0], ends[1]], cols: [ends[2], ends[3]] };
}
