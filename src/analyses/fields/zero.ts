// Where the disk would lie at each position if there were no field.
import { combination } from "../../core/arrays.ts";
import { invalidOption } from "../../core/errors.ts";
import { formatShape, type Pair, type Region, sameShape, shapeOfRegion } from "../../core/geometry.ts";
import { mean } from "../../core/maths.ts";
import { formatNumber } from "../../core/text.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { type Descan, descanImages, fitSurface, STILL, wanderPx } from "../../instrument/geometry/descan.ts";
import { type Separation, separateField } from "../../instrument/geometry/plateaus.ts";
import {
  blockMap,
  isSeen,
  lengthOf,
  MAP_SIDE,
  noisePx,
  residualsOf,
  structurePx,
} from "../../instrument/geometry/shift-map.ts";
import { driftDoubts, unprovenPx } from "./checks.ts";
import type { FieldsOptions } from "./options.ts";
import type { VacuumPath } from "./vacuum.ts";

export interface Zero {
  /** `sides` is the place at which the disk rests on both sides of the field. */
  readonly from: "vacuum" | "reference" | "sides" | "mean";
  /** `plateaus` are even areas, such as domains. `smooth` means all of the scan, which showed nothing else. */
  readonly descanFrom: "vacuum" | "plateaus" | "smooth" | "none";
  /** Present if zero is from the vacuum: whether the scan's own vacuum, or its field, bears it out. If not, it rests on a steady beam. */
  readonly isChecked?: boolean;
}

export interface Zeroed {
  readonly shift: VectorField;
  readonly zero: Zero;
  readonly descan?: Descan;
  readonly doubts: string[];
}

/** Of the field over the whole scan. A reference that varies by more is not free of it. */
const MOST_UNEVENNESS = 0.15;
/** Steps in a vacuum scan are harmless under this size, or this share of the field that is left. */
const [LEAST_FIELD_PX, MOST_IN_VACUUM] = [0.02, 0.3];
/** Of the field, or of the descan where that is all that moves the disk. */
const [MOST_UNPROVEN, MOST_OF_DESCAN] = [0.1, 0.01];
const VACUUM = "Give --vacuum, with the same scan recorded without the specimen";

const less = (a: VectorField, b: VectorField): VectorField => ({
  row: combination(1, a.row, -1, b.row),
  col: combination(1, a.col, -1, b.col),
});

function within({ row, col }: VectorField, cols: number, region: Region): VectorField {
  const [height, width] = shapeOfRegion(region);
  const crop = (image: Float64Array): Float64Array =>
    new Float64Array(height * width).map(
      (_, at) => image[(region.rows[0] + Math.floor(at / width)) * cols + region.cols[0] + (at % width)],
    );
  return { row: crop(row), col: crop(col) };
}

const meanOf = ({ row, col }: VectorField): Pair => [
  mean(row.filter(Number.isFinite)),
  mean(col.filter(Number.isFinite)),
];

function variationPx(centres: VectorField, shape: Pair): number {
  const map = blockMap(centres, shape, MAP_SIDE);
  return structurePx(residualsOf(map, STILL), map.shape);
}

function ownDescan(
  centres: VectorField,
  scanShape: Pair,
  wanted: boolean | undefined,
): { descanFrom: Zero["descanFrom"] } & Separation {
  const map = blockMap(centres, scanShape, MAP_SIDE);
  const separation = separateField(map);
  if (wanted === false) return { descanFrom: "none", rest: separation?.descan === STILL ? separation.rest : undefined };
  if (separation?.descan) return { descanFrom: "plateaus", ...separation };
  if (separation && !wanted) return { descanFrom: "none" };
  return { descanFrom: "smooth", descan: fitSurface(map.sightings.filter(isSeen), scanShape).descan };
}

function vacuumDoubts({ scanShape: own, fieldPx }: VacuumPath, moved: VectorField, scanShape: Pair): string[] {
  return [
    fieldPx > LEAST_FIELD_PX &&
      fieldPx > MOST_IN_VACUUM * variationPx(moved, scanShape) &&
      "The disk of the vacuum scan has steps or kinks in its path, as a field gives it. Check that --vacuum names the scan without the specimen.",
    own[0] * scanShape[1] !== own[1] * scanShape[0] &&
      `The vacuum scan is ${formatShape(own)} and the specimen's ${formatShape(scanShape)}, so they cannot cover the same area, and the descan may be wrong. Record both alike.`,
  ].filter((doubt) => doubt !== false);
}

/** A vacuum of one frame gives the zero, and no descan. With a vacuum scan, a reference makes up for the beam's drift between the two. */
export function takeZero(
  centres: VectorField,
  scanShape: Pair,
  totals: Float64Array,
  vacuum: VacuumPath | undefined,
  { reference, descan: wanted }: FieldsOptions,
): Zeroed {
  const isScanned = vacuum !== undefined && !sameShape(vacuum.scanShape, [1, 1]);
  const own = isScanned ? undefined : ownDescan(centres, scanShape, wanted);
  const { descanFrom = "vacuum", descan = vacuum?.descan, rest } = own ?? {};
  const steady = own?.descan ? less(centres, descanImages(own.descan, scanShape)) : centres;
  const moved = vacuum ? less(steady, vacuum.centres) : steady;
  const doubts = isScanned ? vacuumDoubts(vacuum, moved, scanShape) : [];
  if (descanFrom === "none" && wanted === undefined)
    doubts.push(
      `The field leaves no even area in which to measure descan, so any descan stays in it. ${VACUUM}, or --no-descan if there is none.`,
    );
  if (own?.isCarried && !wanted)
    doubts.push(
      `The descan could be measured on one side of the scan only, and may be wrong on the other. ${VACUUM}, or scan past the field on both sides.`,
    );
  const variationInReference = (field: VectorField): number =>
    reference ? variationPx(within(field, scanShape[1], reference), shapeOfRegion(reference)) : 0;
  // A reference has no field, so a move that it shares is descan.
  const isBorneOut = (): boolean => variationInReference(centres) > 2 * variationInReference(moved);
  if (
    descanFrom === "smooth" &&
    descan &&
    wanted === undefined &&
    variationPx(centres, scanShape) > 2 * variationPx(moved, scanShape) &&
    !isBorneOut()
  )
    doubts.push(
      `The disk moves smoothly, by ${formatNumber(wanderPx(descan), 2)} px over the scan. That was taken off as descan, but a smooth field looks the same. ${VACUUM}; or say which it is, with --descan or --no-descan.`,
    );

  let level: Pair = vacuum ? [0, 0] : (rest ?? meanOf(moved));
  if (reference) {
    const part = within(moved, scanShape[1], reference);
    level = meanOf(part);
    if (Number.isNaN(level[0])) throw invalidOption("no frame of the reference region shows a disk. Choose another");
    const unevenPx = variationInReference(moved);
    const shownPx = variationPx(moved, scanShape);
    if (
      unevenPx >
      Math.max(
        MOST_UNEVENNESS * shownPx,
        noisePx(residualsOf(blockMap(part, shapeOfRegion(reference), Infinity), STILL), shapeOfRegion(reference)),
      )
    )
      doubts.push(
        `The deflection varies by ${formatNumber(unevenPx, 2)} px within the reference region, ${isScanned ? "though the vacuum scan's descan was taken off. So the beam drifted during the scan, or that region holds a field. Scan faster or let the beam settle, or choose a region that is even" : "so that holds a field or descan. Choose a region that is even, or give --vacuum"}.`,
      );
    if (own?.descan && own.descan !== STILL && !wanted && doubts.length === 0) {
      const errorPx = unprovenPx(own.descan, part, reference, scanShape);
      const fieldPx = lengthOf(
        blockMap(moved, scanShape, MAP_SIDE).sightings.map(({ centre }) => [
          centre[0] - level[0],
          centre[1] - level[1],
        ]),
      );
      if (errorPx > Math.max(MOST_UNPROVEN * fieldPx, MOST_OF_DESCAN * wanderPx(own.descan)))
        doubts.push(
          `The reference region bears out the descan only to ${formatNumber(errorPx, 2)} px over the scan, so a smooth part of the field may have been taken off with it. ${VACUUM}; or a larger --reference; or --descan, if the areas that look even are so.`,
        );
    }
  } else if (!vacuum) {
    const taken = rest ? "the place at which the disk rests on both sides of the field" : "the mean over the scan";
    doubts.push(
      `Zero is taken to be ${taken}, so the field may lack a constant, and the phase a slope. ${VACUUM}, or --reference with a region that has no field.`,
    );
  }
  const from = reference ? "reference" : vacuum ? "vacuum" : rest ? "sides" : "mean";
  const shift = { row: moved.row.map((place) => place - level[0]), col: moved.col.map((place) => place - level[1]) };
  const drift = from === "vacuum" ? driftDoubts(shift, scanShape, totals, vacuum?.total) : undefined;
  doubts.push(...(drift ?? []));
  return {
    shift,
    zero: { from, descanFrom, ...(drift && { isChecked: drift.length === 0 }) },
    descan: descan === STILL || (!isScanned && !own?.descan) ? undefined : descan,
    doubts,
  };
}
