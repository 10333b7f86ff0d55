// A sample of a large scan often gives the rings' geometry as well as the whole does. The rings are then summed in the
// pass that surveys the scan, and that survey only has to bear the geometry out.
import type { Backend } from "../../compute/backend.ts";
import type { Stages } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import type { View } from "../../dataset/view.ts";
import { measureGeometry, roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { countFrames } from "../../instrument/survey/sample.ts";
import type { Glimpse } from "../../instrument/survey/survey.ts";
import { LEAST_DESCAN_PX, type Measured, measureRings } from "./geometry.ts";
import type { RadialOptions } from "./options.ts";

/** With fewer, measuring the geometry twice takes longer than a second pass. */
const LEAST_POSITIONS = 2 ** 14;
/** Of a pixel, or of a narrower ring: the most by which the sample's rings may lie off the whole scan's. */
const MOST_APART = 0.04;
/** A sample places a centre to a hundredth of a pixel or two, and finer steps would be its noise. */
const SAMPLE_STEP_PX = 1 / 32;

/** Undefined where the whole scan would hardly agree: it follows descan better, and outlines a shadow better. */
export async function measureEarly(
  view: View,
  backend: Backend,
  glimpse: Glimpse,
  options: RadialOptions,
  stages: Stages,
): Promise<Measured | undefined> {
  const { search, cells } = glimpse;
  if (area(view.scanShape) < LEAST_POSITIONS || !search.disk || search.shadow || options.descan) return undefined;
  // Declined, a descan is only reported.
  const still = { ...options, descan: false };
  const wanders = ({ declined }: Pick<Partial<Measured>, "declined">): boolean =>
    declined !== undefined && options.descan !== false;
  if (wanders(measureGeometry(view, glimpse, still, LEAST_DESCAN_PX))) return undefined;
  const measured = await measureRings(view, backend, glimpse, still, stages, countFrames(cells));
  if (measured.search.shadow || wanders(measured)) return undefined;
  const { disk } = measured.geometry;
  const [row, col] = [disk.row, disk.col].map((place) => Math.round(place / SAMPLE_STEP_PX) * SAMPLE_STEP_PX);
  const placed = options.disk ?? { ...disk, row, col };
  return { ...measured, geometry: { ...measured.geometry, disk: placed } };
}

/** The whole scan's measurement, about the sample's centre and ellipse. Undefined unless it bears them out. */
export function borneOut(
  { geometry: early, masked }: Measured,
  whole: Measured,
  { detectorShape }: View,
  ringWidthPx: number,
): Measured | undefined {
  const { disk, ellipse, descan, centreErrorPx, stretchError } = whole.geometry;
  const movedPx = Math.hypot(early.disk.row - disk.row, early.disk.col - disk.col);
  const [one, other] = [early.ellipse, ellipse].map((each) => roundingMatrix(each));
  const stretched = Math.SQRT2 * Math.hypot(...one.map((part, i) => part - other[i]));
  const apartPx = movedPx + (stretched / 2) * (Math.hypot(...detectorShape) / 2);
  if (descan || !(apartPx <= MOST_APART * Math.min(1, ringWidthPx)) || Buffer.compare(masked, whole.masked) !== 0)
    return undefined;
  return {
    ...whole,
    geometry: {
      ...whole.geometry,
      disk: { ...early.disk, radiusPx: disk.radiusPx },
      ellipse: early.ellipse,
      centreErrorPx: centreErrorPx && Math.hypot(centreErrorPx, movedPx),
      stretchError: stretchError && Math.hypot(stretchError, stretched),
    },
  };
}
