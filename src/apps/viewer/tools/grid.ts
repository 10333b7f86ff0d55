// Keeps points and regions on their part of the specimen or the detector, when a crop or a bin numbers the pixels anew.
import type { Pair, Region } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { changed, type Flags } from "../forms/flags.ts";
import { mapPair } from "../panes/stage.ts";
import type { Opened } from "../server/opened.ts";
import type { AnalysisForm } from "../server/protocol.ts";
import type { Band, Grid, Sampling } from "../state.ts";
import { state, update } from "../store.ts";
import { formatRegion, parseRegion } from "./regions.ts";

type Change = readonly [from: Sampling, to: Sampling];

/** `edge` counts from the first pixel's outer side. */
function movedEdge(edge: number, axis: number, [from, to]: Change): number {
  return (from[axis] + edge * from[2] - to[axis]) / to[2];
}

const movedPoint = (point: Pair, change: Change): Pair =>
  mapPair((axis) => movedEdge(point[axis] + 0.5, axis, change) - 0.5);

/** What is left of it, if anything. */
function movedRegion(region: Region, change: Change): Region | undefined {
  const shape = change[1].slice(3);
  const [rows, cols] = [region.rows, region.cols].map((ends, axis): Pair => {
    const [first, end] = ends.map((edge) => clamp(movedEdge(edge, axis, change), 0, shape[axis]));
    // Positions that lie partly outside count only if no other is left.
    return Math.ceil(first) < Math.floor(end)
      ? [Math.ceil(first), Math.floor(end)]
      : [Math.floor(first), Math.ceil(end)];
  });
  return rows[0] < rows[1] && cols[0] < cols[1] ? { rows, cols } : undefined;
}

function movedBand({ row, col, inner, outer }: Band, change: Change): Band {
  const ratio = change[0][2] / change[1][2];
  const numbers = [...movedPoint([row, col], change), inner * ratio, outer * ratio].map((at) => Number(at.toFixed(2)));
  return { row: numbers[0], col: numbers[1], inner: numbers[2], outer: numbers[3] };
}

/** Flags are known by the form of their value. */
function movedFlags({ fields }: AnalysisForm, flags: Flags, [ofScan, ofDetector]: Change[]): Flags {
  const moved = fields.flatMap(({ name, form }) => {
    const region = form === "R0:R1,C0:C1" && parseRegion(flags[name]);
    if (region) {
      const left = movedRegion(region, ofScan);
      return [[name, left && formatRegion(left)]];
    }
    const [row, col, outer] = String(flags[name]).split(",").map(Number);
    if (form !== "ROW,COL,RADIUS" || !Number.isFinite(row + col + outer)) return [];
    const disk = movedBand({ row, col, inner: 0, outer }, ofDetector);
    return [[name, `${disk.row},${disk.col},${disk.outer}`]];
  });
  return changed(flags, Object.fromEntries(moved));
}

/** The settings may have been changed here, in another window, or since a bookmark was made. */
export function followGrid(
  { described: { selection }, scanShape, detectorShape }: Opened,
  forms: readonly AnalysisForm[],
): void {
  if (!selection) return;
  const { region, scanBin, window, bin } = selection;
  const grid: Grid = [
    [region.rows[0], region.cols[0], scanBin, ...scanShape],
    [window.rows[0], window.cols[0], bin, ...detectorShape],
  ];
  const before = state.grid;
  if (String(before) === String(grid)) return;
  update({ grid });
  if (!before) return;
  const changes = grid.map((to, part): Change => [before[part], to]);
  const [ofScan, ofDetector] = changes;
  const options = forms
    .filter(({ name }) => name in state.options)
    .map((form) => [form.name, movedFlags(form, state.options[form.name], changes)]);
  update({
    options: Object.fromEntries(options),
    detectors: state.detectors.map((band) => movedBand(band, ofDetector)),
    point: state.point && movedPoint(state.point, ofScan),
    region: state.region && movedRegion(state.region, ofScan),
  });
}
