// All that stays the same while one reconstruction is solved.
import type { Matrix } from "../../../core/linear-algebra.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { descanAt } from "../../../instrument/geometry/descan.ts";
import type { Setting } from "../../../instrument/probe/setting.ts";
import { resolvesColumns } from "../finish/depth.ts";
import { type Model, NEVER_CLIPS, PLACEMENT } from "../gradient/model.ts";
import { countDtypeOf } from "../measured/counts.ts";
import type { Detector } from "../measured/detector.ts";
import { blurOf, lossFromNoise, type Spread, spreadOf } from "../measured/response.ts";
import type { Request } from "../request.ts";
import type { Peak } from "../start/plane.ts";
import { propagatorOf, supportOf } from "../start/probe.ts";
import { type Layout, layOut, onGrid } from "./layout.ts";

/** The columns round a part of the scan, along the object's axes and in angstrom from the middle of its positions. */
export interface Cell {
  readonly positions: readonly number[];
  readonly columns: readonly Peak[];
}

/** What is chosen or fitted before the iteration. */
export interface Configuration {
  /** Its `depth` is the thickness. */
  readonly setting: Setting;
  readonly slices: number;
  readonly modes: number;
  /** From where the scan was meant to put a probe to where it did. Absent if that was not fitted. */
  readonly distortion?: Matrix;
  /** Whether that is known better than the iteration could find it. */
  readonly isDistortionSettled?: boolean;
  /** How high the highest columns are, in radians. */
  readonly peak?: number;
  /** Present if they are heavy, and a slab has found them. */
  readonly cell?: Cell;
  /** In place of what was measured on the disk's rim, which a thick specimen softens too. */
  readonly spread?: Spread;
}

export interface Problem {
  readonly field: BrightField;
  readonly request: Request;
  readonly detector: Detector;
  readonly setting: Setting;
  readonly layout: Layout;
  readonly model: Model;
  readonly support: Float64Array;
  /** Between slices. Each lies in the middle of its share of the thickness. */
  readonly spacingAngstrom: number;
  /** What noise alone gives a pattern. */
  readonly noiseLoss: number;
  /** These are as in its configuration. */
  readonly peak: number;
  readonly cell?: Cell;
  readonly spread: Spread;
  readonly isDistortionSettled: boolean;
}

export function poseProblem(
  field: BrightField,
  request: Request,
  detector: Detector,
  configuration: Configuration,
): Problem {
  const { view } = field;
  const { dark, saturation } = field.detector;
  const { noise } = detector;
  const {
    setting,
    slices,
    modes,
    peak = 0,
    isDistortionSettled = false,
    spread = spreadOf(field.detector),
  } = configuration;
  const layout = layOut(field, configuration);
  const { side, subpixels, origin, objectShape } = layout;
  const spacingAngstrom = (10 * (setting.values.depth ?? 0)) / slices;
  const { support, reach } = supportOf(layout);
  const model: Model = {
    side,
    slices,
    modes,
    reach,
    objectShape,
    propagator: propagatorOf(layout, setting, spacingAngstrom),
    detectorShape: view.detectorShape,
    subpixels,
    origin,
    dtype: countDtypeOf(view.dtype),
    gains: onGrid(layout, view.detectorShape, detector.gains),
    darks: onGrid(layout, view.detectorShape, dark),
    saturation: Math.min(saturation.value, NEVER_CLIPS),
    readFloor: noise.readFloor,
    unsharedNoise: noise.unsharedNoise,
    blur: blurOf(field.detector, noise.noiseShare, side, subpixels, spread),
  };
  const noiseLoss = detector.means.reduce(
    (total, mean) => total + lossFromNoise(mean, request.loss === "poisson", noise),
    0,
  );
  return {
    field,
    request,
    detector,
    setting,
    layout,
    model,
    support,
    spacingAngstrom,
    noiseLoss,
    peak,
    cell: configuration.cell,
    spread,
    isDistortionSettled: isDistortionSettled || request.fixedPositions || !resolvesColumns(field.aperture),
  };
}

/** Of the patterns at some positions. `corrections` are pairs of pixels, for the whole scan. */
export function placementsOf(
  { field, layout, detector }: Problem,
  positions: Int32Array,
  corrections: Float64Array,
): Float64Array {
  const { scanShape } = field.view;
  const [, scanCols] = scanShape;
  const descan = field.correction?.descan;
  const placements = new Float64Array(PLACEMENT.length * positions.length);
  for (let i = 0, at = 0; i < positions.length; i++, at += PLACEMENT.length) {
    const position = positions[i];
    const offset = descan
      ? descanAt(descan, scanShape, [Math.floor(position / scanCols), position % scanCols])
      : [0, 0];
    for (let axis = 0; axis < 2; axis++) {
      const centre = layout.nominal[2 * position + axis] + corrections[2 * position + axis];
      placements[at + PLACEMENT.corner + axis] = Math.round(centre) - layout.side / 2;
      placements[at + PLACEMENT.shift + axis] = centre - Math.round(centre);
      placements[at + PLACEMENT.descan + axis] = offset[axis] * layout.subpixels;
    }
    placements[at + PLACEMENT.exposure] = detector.weights?.[position] ?? 1;
    placements[at + PLACEMENT.glow] = detector.background?.glows[position] ?? 0;
  }
  return placements;
}
