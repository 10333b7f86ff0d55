// summary.csv: a row for each acquisition.
import { ABERRATION_NAMES } from "../../core/optics/aberrations.ts";
import { type BatchItem, problemsOf } from "./item.ts";

type Cell = string | number | boolean | undefined;

/** A spreadsheet would run text that starts like a formula; a leading apostrophe keeps it text. */
function quoted(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^(\s*[=+\-@]|[\t\r\n])/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function warningsOf({ steps }: BatchItem): string[] {
  return [...new Set(steps.flatMap(({ warnings }) => warnings))];
}

export function secondsOf({ steps }: BatchItem): number {
  return Number(steps.reduce((total, { seconds }) => total + seconds, 0).toPrecision(3));
}

function leading(item?: BatchItem): Record<string, Cell> {
  const screening = item?.steps[0];
  return {
    name: item?.name,
    status: item?.status,
    scan_rows: item?.scanShape?.[0],
    scan_cols: item?.scanShape?.[1],
    detector_rows: item?.detectorShape?.[0],
    detector_cols: item?.detectorShape?.[1],
    disk_row_px: item?.disk?.row,
    disk_col_px: item?.disk?.col,
    disk_radius_px: item?.disk?.radiusPx,
    dose_counts_per_frame: item?.countsPerFrame,
    dose_counts_per_square_angstrom: item?.countsPerSquareAngstrom,
    rotation_deg: screening?.rotationDeg,
    transposed: screening?.transposed,
    confidence: screening?.confidence,
  };
}

function ofSteps({ steps }: BatchItem): Record<string, Cell> {
  const cells = steps.slice(1).flatMap(({ name, aberrations = {}, rotationDeg, transposed, confidence, values }) => {
    const probe = ABERRATION_NAMES.map((term) => [
      `${term}_${term.startsWith("C") ? "nm" : "rad"}`,
      Object(aberrations)[term],
    ]);
    const all = [
      ...probe,
      ["rotation_deg", rotationDeg],
      ["transposed", transposed],
      ["confidence", confidence],
      ...Object.entries(values ?? {}),
    ];
    return all.filter(([, value]) => value !== undefined).map(([column, value]) => [`${name}_${column}`, value]);
  });
  return Object.fromEntries(cells);
}

function trailing(item?: BatchItem): Record<string, Cell> {
  return {
    seconds: item?.steps.length ? secondsOf(item) : undefined,
    warnings: item && warningsOf(item).join(" "),
    error: item?.problem && problemsOf(item).join(" "),
    path: item?.path,
  };
}

export function summaryCsv(items: readonly BatchItem[]): string {
  const own = items.map(ofSteps);
  const columns = [...new Set([leading(), ...own, trailing()].flatMap((cells) => Object.keys(cells)))];
  const rows = items.map((item, i) => {
    const cells = { ...own[i], ...leading(item), ...trailing(item) };
    return columns.map((column) => cells[column]);
  });
  const lines = [columns, ...rows].map((row) => `${row.map(quoted).join(",")}\r\n`);
  // Without the byte-order mark, Excel reads the file in the system's code page.
  return `\uFEFF${lines.join("")}`;
}
