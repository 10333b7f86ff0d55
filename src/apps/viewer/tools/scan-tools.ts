// The point or region of the scan whose pattern is shown, and the tools that move such things on an image.
import type { Mark } from "../../../analyses/presentation/presentation.ts";
import { type Pair, type Region, shapeOfRegion } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import type { Controls } from "../panes/pane.ts";
import type { Raster } from "../panes/picture.ts";
import { mapPair, type Tool } from "../panes/stage.ts";
import type { Opened } from "../server/opened.ts";
import type { State } from "../state.ts";
import { state, update } from "../store.ts";

/** An image of the scan, which may have several pixels for each position. */
export interface ScanImage {
  readonly scanShape: Pair;
  readonly upsample: number;
}

/** Undefined unless the raster covers exactly the scan's field. */
export function scanImageOf(raster: Raster | undefined, { scanShape, scanScale }: Opened): ScanImage | undefined {
  if (!raster || raster.centre || raster.isDiagram || raster.scale.unit !== scanScale.unit) return undefined;
  const upsample = raster.array.shape[0] / scanShape[0];
  const fits = (axis: number): boolean =>
    raster.array.shape[axis] === upsample * scanShape[axis] &&
    Math.abs((upsample * raster.scale.size[axis]) / scanScale.size[axis] - 1) < 1e-6;
  return Number.isInteger(upsample) && fits(0) && fits(1) ? { scanShape, upsample } : undefined;
}

function inScan(point: Pair, scanShape: Pair): Pair {
  return mapPair((axis) => clamp(Math.round(point[axis]), 0, scanShape[axis] - 1) + 0);
}

/** Both corners are in it. */
function spanning(a: Pair, b: Pair): Region {
  const [rows, cols] = [0, 1].map((axis) => [Math.min(a[axis], b[axis]), Math.max(a[axis], b[axis]) + 1] as const);
  return { rows, cols };
}

const firstOf = ({ rows, cols }: Region): Pair => [rows[0], cols[0]];
const lastOf = ({ rows, cols }: Region): Pair => [rows[1] - 1, cols[1] - 1];

export function pointOf(scanShape: Pair): Pair {
  return inScan(state.point ?? mapPair((axis) => scanShape[axis] >> 1), scanShape);
}

/** Default: the middle fifth. */
export function regionWithin(region: Region | undefined, scanShape: Pair): Region {
  const first = region ? firstOf(region) : mapPair((axis) => 0.4 * scanShape[axis]);
  const last = region ? lastOf(region) : mapPair((axis) => 0.6 * scanShape[axis] - 1);
  return spanning(inScan(first, scanShape), inScan(last, scanShape));
}

export function regionMark({ rows, cols }: Region, { upsample }: ScanImage, colour: Mark["colour"]): Mark {
  const [down, across] = [rows, cols].map(([start, end]) => [start * upsample, end * upsample] as const);
  return { kind: "rectangle", region: { rows: down, cols: across }, colour };
}

function shifted(region: Region, by: Pair, scanShape: Pair): Region {
  const shape = shapeOfRegion(region);
  const first = mapPair((axis) => clamp(firstOf(region)[axis] + by[axis], 0, scanShape[axis] - shape[axis]));
  return spanning(
    first,
    mapPair((axis) => first[axis] + shape[axis] - 1),
  );
}

/** Inside the region, a drag moves it; outside, it draws a new one. A click does nothing. `onEnd` follows a drag, and Enter. */
export function regionTool(
  { scanShape, upsample }: ScanImage,
  given: Region | undefined,
  onMove: (region: Region) => void,
  onEnd?: () => void,
): Omit<Tool, "name" | "title"> {
  const region = regionWithin(given, scanShape);
  const [first, last] = [firstOf(region), lastOf(region)];
  const positionAt = (point: Pair): Pair =>
    inScan(
      mapPair((axis) => (point[axis] + 0.5) / upsample - 0.5),
      scanShape,
    );
  return {
    grab(point, reachPx) {
      let isDrag = false;
      const start = positionAt(point);
      const isInside = given && start.every((at, axis) => at >= first[axis] && at <= last[axis]);
      const canMove = isInside && shapeOfRegion(region).some((length, axis) => length < scanShape[axis]);
      function move(at: Pair): void {
        // A hand moves a little during a click.
        isDrag ||= Math.hypot(at[0] - point[0], at[1] - point[1]) > reachPx / 2;
        if (!isDrag) return;
        const now = positionAt(at);
        onMove(
          canMove
            ? shifted(
                region,
                mapPair((axis) => now[axis] - start[axis]),
                scanShape,
              )
            : spanning(start, now),
        );
      }
      return { move, end: () => isDrag && onEnd?.() };
    },
    nudge: (by) => onMove(shifted(region, by, scanShape)),
    grow(by, inHeight) {
      const end = mapPair((axis) => Math.max(first[axis], last[axis] + (inHeight === (axis === 0) ? by : 0)));
      onMove(spanning(first, inScan(end, scanShape)));
    },
    confirm: onEnd,
  };
}

/** For choosing the part of the scan whose pattern is shown. */
export function patternControls(image: ScanImage, where: State["where"]): Required<Controls> {
  const { scanShape, upsample } = image;
  if (where === "region") {
    const region = regionWithin(state.region, scanShape);
    const tool = regionTool(image, region, (moved) => update({ region: moved }));
    return { tools: [{ ...tool, name: "probe", title: "Move region" }], marks: [regionMark(region, image, "blue")] };
  }
  const point = pointOf(scanShape);
  const moveTo = (point: Pair): void => update({ where: "point", point: inScan(point, scanShape) });
  const tool: Tool = {
    name: "probe",
    title: "Move point",
    grab: () => ({ move: (at) => moveTo(mapPair((axis) => at[axis] / upsample)) }),
    nudge: (by) => moveTo(mapPair((axis) => point[axis] + by[axis])),
  };
  const radiusPx = (upsample * Math.max(30, ...scanShape)) / 60 / (state.image.zoom ?? 1) ** 0.5;
  const ring: Mark = { kind: "circle", center: mapPair((axis) => point[axis] * upsample), radiusPx };
  return { tools: [tool], marks: where === "point" ? [ring] : [] };
}
