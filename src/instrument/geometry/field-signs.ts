// The geometry for what reads the specimen from the disk. Only a scan that shows signs of a field pays for a closer look.
import type { Backend } from "../../compute/backend.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { mean, sum } from "../../core/maths.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { formatNumber } from "../../core/text.ts";
import type { CalibrationOptions } from "../../dataset/calibration.ts";
import type { View } from "../../dataset/view.ts";
import type { GeometryOptions } from "../options.ts";
import { sumCells } from "../survey/sample.ts";
import type { Survey } from "../survey/survey.ts";
import { bareAreaOf } from "./bare-area.ts";
import { descanAt, followRim, STILL, wanderPx } from "./descan.ts";
import { measureGeometry, type PatternGeometry, roundingMatrix, withDescan } from "./geometry.ts";
import { gridOver, mapOn, residualsOf, structurePx, surfaceOf, TOO_FEW_NODES } from "./shift-map.ts";

/** Times the shot noise of a cell's centre of mass, which the rim's does not exceed. */
const BEYOND_NOISE = 4;
/** The rim is not followed better than this, nor than this share of its wander. */
const [LEAST_SCATTER_PX, LEAST_SCATTER_SHARE] = [0.05, 0.02];
const GRID_SIDE = 20;
const FRAMES_AT_EACH_END = 12;
/** A field moves the rim as far as the centre of mass. Grains and atoms move it by a small part of that. */
const LEAST_FOLLOWED = 0.5;

/** A step in angstroms, and a semiangle. */
const [ATOMIC_STEP, ATOMIC_MRAD] = [2, 8];

/** The fields of atoms shade the disk of such a probe, and do not move it. */
export function resolvesAtoms({ stepAngstrom, semiangleMrad }: Calibration): boolean {
  return (
    stepAngstrom !== undefined &&
    Math.max(...stepAngstrom.value) < ATOMIC_STEP &&
    (semiangleMrad?.value ?? 0) > ATOMIC_MRAD
  );
}

/** The phase itself shades the disk of a probe that is wider than the step. Detail that spans several coarser steps moves the rim. */
function isLowMagnification({ stepAngstrom, semiangleMrad, voltageKv }: Calibration): boolean {
  if (!stepAngstrom || !semiangleMrad || !voltageKv || semiangleMrad.value > ATOMIC_MRAD) return false;
  return Math.min(...stepAngstrom.value) > wavelengthAngstrom(voltageKv.value) / (1e-3 * semiangleMrad.value);
}

function isRimUnsteady({ disk, cells, detector }: Survey, { seen }: PatternGeometry): boolean {
  if (!seen || seen.scatterPx < Math.max(LEAST_SCATTER_PX, LEAST_SCATTER_SHARE * wanderPx(seen.descan))) return false;
  const signal = sum(cells[0].pattern) - (detector.dark ? cells[0].frames * sum(detector.dark) : 0);
  return seen.scatterPx > (BEYOND_NOISE * disk.radiusPx * Math.sqrt(detector.noiseUnits / signal)) / 2;
}

/** The rim was seen in a few cells only. Where the centre of mass departs from its path between them, it is looked at again. */
async function causeOfContrast(
  view: View,
  backend: Backend,
  survey: Survey,
  geometry: PatternGeometry,
  control: Control,
): Promise<"shift" | "shading" | undefined> {
  if (!geometry.seen || survey.search.hidden || area(view.scanShape) <= TOO_FEW_NODES) return undefined;
  if (isRimUnsteady(survey, geometry)) return "shift";
  const { scanShape, detectorShape } = view;
  const { centres, totals } = survey;
  const descan = geometry.descan ?? geometry.declined ?? STILL;
  const grid = gridOver(scanShape, GRID_SIDE);
  const map = mapOn(grid, scanShape, (at) =>
    totals[at] > 0 ? [centres.row[at], centres.col[at]] : [Number.NaN, Number.NaN],
  );
  const residuals = residualsOf(map, descan === STILL ? STILL : surfaceOf(map, descan.bendPx !== undefined).descan);
  if (structurePx(residuals, grid.shape) === 0) return undefined;

  const nodes = [...residuals.keys()].filter((node) => Number.isFinite(residuals[node][0]));
  const [ofRows, ofCols] = [0, 1].map((part) => sum(nodes.map((node) => residuals[node][part] ** 2)));
  const part = Number(ofCols > ofRows);
  nodes.sort((a, b) => residuals[a][part] - residuals[b][part]);
  const count = Math.min(FRAMES_AT_EACH_END, nodes.length >> 1);
  const ends = [nodes.slice(0, count), nodes.slice(-count)];
  const { cells } = await sumCells(
    view,
    backend,
    ends.map((end) => end.map((node) => grid.positions[node])),
    control,
  );
  const rim = {
    disk: geometry.disk,
    distortion: roundingMatrix(geometry.ellipse, -1),
    shape: detectorShape,
    bad: view.badInView(),
  };
  const [low, high] = ends.map((end, i): Pair => {
    const wander = mean(end.map((node) => descanAt(descan, scanShape, map.sightings[node].position)[part]));
    return [
      mean(end.map((node) => residuals[node][part])),
      (followRim(cells[i].pattern, rim)?.[part] ?? Number.NaN) - wander,
    ];
  });
  return high[1] - low[1] < LEAST_FOLLOWED * (high[0] - low[0]) ? "shading" : "shift";
}

/** As `measureGeometry`, but what a field in the specimen does to the disk is not taken for descan, or for an ellipse. */
export async function geometryBesideField(
  view: View,
  backend: Backend,
  survey: Survey,
  options: GeometryOptions & CalibrationOptions,
  leastPx: number,
  { signal }: Control,
): Promise<PatternGeometry> {
  const plain = withLoops(backend.loops, () => measureGeometry(view, survey, options, leastPx));
  const calibration = view.calibration(options);
  const cause = resolvesAtoms(calibration)
    ? undefined
    : await causeOfContrast(view, backend, survey, plain, { signal });
  if (cause !== "shift") return cause ? { ...plain, isShaded: isLowMagnification(calibration) } : plain;
  const { examineField } = await import("./specimen-field.ts");
  const found = await examineField(view, backend, survey, plain.seen?.descan ?? STILL, { signal });
  const { field } = found;
  const isShaded = found.isShaded && isLowMagnification(calibration);
  if (!field) return { ...plain, isShaded };
  const ellipse = calibration.ellipse?.value ?? (options.disk ? undefined : found.ellipse);
  const descan = options.descan && !field.isToldFromDescan ? plain.descan : found.descan;
  const still = { disk: survey.disk, meanPattern: survey.meanPattern };
  const isDue = descan && (options.descan || wanderPx(descan) >= leastPx);
  return { ...(isDue ? withDescan(view, survey, options, still, descan) : still), ellipse, field, isShaded };
}

/** What keeps DPC from showing the field. The user may have said whether there is descan. */
export function fieldDoubts(
  { field, isShaded }: Pick<PatternGeometry, "field" | "isShaded">,
  { descan }: GeometryOptions,
): string[] {
  const isOpen = field !== undefined && descan === undefined;
  return [
    isOpen &&
      !field.isToldFromDescan &&
      "A field in the specimen moves the disk, and leaves no even area in which to measure descan, so any descan stays in the result. Give --no-descan if there is none, or run fields with a --vacuum scan.",
    isOpen &&
      field.isDescanDisputed &&
      "Beside the specimen, the disk does not follow the descan that was measured on it, so a part of the field may have been taken for descan. Run fields with a --vacuum scan.",
    isShaded &&
      "Most of the centre of mass comes from contrast within the disk, as grains and bends give it, and not from a shift of the disk. So DPC and iDPC do not show the field. Run fields, which follows the disk's edge.",
  ].filter((doubt) => typeof doubt === "string");
}

/** In mrad. A film of iron that is 200 nm thick deflects the beam this far. */
const STRONGEST_FIELD_MRAD = 0.3;
/** Of the detector's side. A smaller disk was recorded for the diffraction around it, and not for its shift. */
const LEAST_RADIUS_SHARE = 1 / 8;

/** One scan cannot tell descan from a field that is a plane or a bowl. This says so, if the recording leaves room for such a field. */
export function hiddenFieldWarning(
  { descan, disk }: PatternGeometry,
  { totals, detectorShape }: Survey,
  { semiangleMrad, pixelMrad, stepAngstrom }: Calibration,
): string[] {
  if (!descan || disk.radiusPx < LEAST_RADIUS_SHARE * Math.min(...detectorShape)) return [];
  const mradPerPx = pixelMrad?.value ?? (semiangleMrad?.value ?? 0) / disk.radiusPx;
  const mayBeField =
    mradPerPx * disk.radiusPx <= ATOMIC_MRAD &&
    !(stepAngstrom && Math.max(...stepAngstrom.value) < ATOMIC_STEP) &&
    (mradPerPx * wanderPx(descan)) / 2 < STRONGEST_FIELD_MRAD &&
    // A path that goes on beside the specimen is the instrument's.
    !bareAreaOf(totals);
  const warning = `A smooth move of the disk, by ${formatNumber(wanderPx(descan), 2)} px over the scan, was taken off as descan. A field that changes evenly across the scan looks the same. Say which it is with --descan or --no-descan, or run fields with a --vacuum scan.`;
  return mayBeField ? [warning] : [];
}
