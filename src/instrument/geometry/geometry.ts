// The geometry of the patterns, measured once for every analysis: the disk's shape, and how it wanders.

import { isFloat } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { Matrix } from "../../core/linear-algebra.ts";
import type { CalibrationOptions } from "../../dataset/calibration.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../beam/bands.ts";
import { eveningOf } from "../beam/faults/seams.ts";
import { findDisk, unusablePixels } from "../beam/find-disk.ts";
import type { Ellipse } from "../beam/outline.ts";
import { followRings, ringPatternOf } from "../beam/rings.ts";
import { grown, penumbraPx } from "../beam/stop/shadow.ts";
import { fitPlane } from "../dpc/center-of-mass.ts";
import { HANN, taperOf } from "../dpc/faded-spectrum.ts";
import type { GeometryOptions } from "../options.ts";
import { countFrames } from "../survey/sample.ts";
import type { Survey } from "../survey/survey.ts";
import { type Descan, descanAt, fitDescan, followRim, type Sighting, STILL, wanderPx } from "./descan.ts";
import { PatternShifter } from "./shift-pattern.ts";

/** What was measured and corrected in the derived results. What is absent was not. */
export interface Corrections {
  readonly descan?: Descan;
  readonly ellipse?: Ellipse;
}

/** The specimen deflects the whole disk, in a way that descan does not. */
export interface SpecimenField {
  /** If not, no descan is taken off. */
  readonly isToldFromDescan: boolean;
  /** Where there is no specimen, the disk follows another slope than that of the even areas. */
  readonly isDescanDisputed?: boolean;
  /** The centre of mass, less the descan, on both sides of the field. Absent unless they agree. */
  readonly restPx?: Pair;
  /** What the centre of mass adds to the descan, as it lags where the scattering reaches past the detector. */
  readonly lag?: Descan;
}

export interface PatternGeometry extends Corrections {
  /** These two are as they would be without the descan. */
  readonly disk: Disk;
  readonly meanPattern: Float64Array;
  /** The wander that was seen, and kept because the user declined its correction. */
  readonly declined?: Descan;
  /** The best smooth path of the rim, corrected or not, and how far the rim strays from it. */
  readonly seen?: { readonly descan: Descan; readonly scatterPx: number };
  readonly field?: SpecimenField;
  /** Most of the centre of mass comes from contrast within the disk, whose rim does not move with it. */
  readonly isShaded?: boolean;
}

/** What of a survey the geometry is measured from. */
export type Sighted = Pick<Survey, "disk" | "meanPattern" | "search" | "cells"> &
  Partial<Pick<Survey, "totals" | "centres">>;

/** Past this, the wander blurs the mean pattern enough to mislead the disk finder. */
const BLURRING_PX = 2;
/** Seams can cross most of a smaller beam's rim, so they are evened and not left out. */
const SEAM_HIDES_PX = 6;

/** Takes offsets on the detector to those of a round disk of the same area; with `power` -1, back again. */
export function roundingMatrix(ellipse: Ellipse | undefined, power: 1 | -1 = 1): Matrix {
  if (!ellipse) return [1, 0, 0, 1];
  const long = ellipse.stretch ** (-power / 2);
  const short = 1 / long;
  const cos = Math.cos((ellipse.angleDeg * Math.PI) / 180);
  const sin = Math.sin((ellipse.angleDeg * Math.PI) / 180);
  const shear = (long - short) * cos * sin;
  return [long * cos * cos + short * sin * sin, shear, shear, long * sin * sin + short * cos * cos];
}

function alignedMean(view: View, { cells }: Sighted, descan: Descan): Float64Array {
  const shifter = new PatternShifter(view.detectorShape);
  const shifted = new Float32Array(area(view.detectorShape));
  const mean = new Float64Array(shifted.length);
  for (const { pattern, position } of cells) {
    shifter.shift(pattern, descanAt(descan, view.scanShape, position), 1 / countFrames(cells), shifted);
    for (let pixel = 0; pixel < mean.length; pixel++) mean[pixel] += shifted[pixel];
  }
  return mean;
}

function slopeOfCenterOfMass({ scanShape }: View, { totals, centres }: Sighted): Descan {
  if (!totals || !centres) return STILL;
  const taper = taperOf(scanShape, HANN);
  const [ofRow, ofCol] = [centres.row, centres.col].map((values) => fitPlane(values, totals, scanShape, taper));
  return { downScanPx: [ofRow[0], ofCol[0]], acrossScanPx: [ofRow[1], ofCol[1]] };
}

/** Where the rim lies in each part of the scan. Rings show it better beside a small beam, and behind a stop. */
function sightingsOf(
  view: View,
  { disk, search, cells, meanPattern }: Sighted,
  ellipse: Ellipse | undefined,
  isGiven: boolean,
): Sighting[] {
  const shape = view.detectorShape;
  const bad = view.badInView();
  const { rings, shadow, hidden } = search;
  const evening = search.gaps && disk.radiusPx < SEAM_HIDES_PX ? eveningOf(meanPattern, shape, search.gaps) : undefined;
  const gaps = evening ? search.gaps?.filter(({ lackingPx }) => !lackingPx) : search.gaps;
  const evened = (pattern: ArrayLike<number>): ArrayLike<number> =>
    evening?.map((factor, pixel) => factor * pattern[pixel]) ?? pattern;
  const sighted = (centreOf: (pattern: ArrayLike<number>) => Pair | undefined): Sighting[] =>
    cells.flatMap(({ pattern, position }) => {
      const centre = centreOf(evened(pattern));
      return centre ? [{ position, centre }] : [];
    });
  if (rings && cells.length > 1) {
    const masked = unusablePixels(
      { ...search, gaps, shadow: shadow && grown(shadow, shape, penumbraPx(shape)) },
      bad,
      shape,
    );
    const byRings = sighted((pattern) =>
      followRings(ringPatternOf(pattern, shape, masked, hidden ? 0 : disk.radiusPx), rings),
    );
    if (hidden || byRings.length === cells.length) return byRings;
  }
  const rim = {
    disk,
    distortion: roundingMatrix(ellipse, -1),
    shape,
    bad: gaps ? unusablePixels({ ...search, gaps }, bad, shape) : bad,
  };
  return hidden && !isGiven ? [] : sighted((pattern) => followRim(pattern, rim));
}

/** It takes any smooth move of the disk for descan. A wander under `leastPx` is left alone unless it is asked for. */
export function measureGeometry(
  view: View,
  survey: Sighted,
  options: GeometryOptions & CalibrationOptions,
  leastPx: number,
): PatternGeometry {
  const { disk, meanPattern, search } = survey;
  const given = view.calibration(options).ellipse?.value;
  const still = { disk, meanPattern, ellipse: given ?? (options.disk ? undefined : search.ellipse) };
  if (view.positions || !(options.disk || search.disk)) return still;

  const sightings = sightingsOf(view, survey, still.ellipse, options.disk !== undefined);
  // Without the direct beam, the centre of mass says nothing of where the pattern lies.
  const fit = fitDescan(sightings, view.scanShape, () => (search.hidden ? STILL : slopeOfCenterOfMass(view, survey)));
  if (!fit) return still;
  const isDue = options.descan || (fit.significant && wanderPx(fit.descan) >= leastPx);
  return { ...(isDue ? withDescan(view, survey, options, still, fit.descan) : still), seen: fit };
}

/** A still geometry, corrected for a descan unless the user declines that. */
export function withDescan(
  view: View,
  survey: Sighted,
  options: GeometryOptions & CalibrationOptions,
  still: PatternGeometry,
  descan: Descan,
): PatternGeometry {
  if (options.descan === false) return { ...still, declined: descan };
  if (wanderPx(descan) < BLURRING_PX) return { ...still, descan };

  const aligned = alignedMean(view, survey, descan);
  if (!aligned.every(Number.isFinite)) return { ...still, descan };
  const sharp = options.disk
    ? undefined
    : findDisk(aligned, view.detectorShape, view.badInView(), isFloat(view.dtype) ? 0 : 1 / countFrames(survey.cells));
  return {
    descan,
    meanPattern: aligned,
    disk: sharp?.disk ?? still.disk,
    ellipse: view.calibration(options).ellipse?.value ?? (sharp?.disk ? sharp.ellipse : still.ellipse),
  };
}

export function correctionsOf({ descan, ellipse }: Corrections): { corrected?: Corrections } {
  return descan || ellipse ? { corrected: { ...(descan && { descan }), ...(ellipse && { ellipse }) } } : {};
}
