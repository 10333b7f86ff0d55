// Where the direct beam is in each pattern: its own disk if that shows, and else the point about which the others pair up.
import { forEachIndex } from "../../core/garbage.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { median } from "../../core/maths.ts";
import { type Descan, descanAt } from "../../instrument/geometry/descan.ts";
import type { Peaks } from "./peaks.ts";

/** The direct beam in the middle of the scan, and how it wanders from there. */
export interface BeamPlane {
  readonly centre: Pair;
  readonly descan: Descan;
}

export interface Origins extends BeamPlane {
  readonly rows: Float32Array;
  readonly cols: Float32Array;
  /** In how many patterns the direct beam's own disk was found. */
  readonly seen: number;
}

const FITTED_POSITIONS = 1024;
const MOST_PAIRED = 48;

export function beamAt({ centre, descan }: BeamPlane, scanShape: Pair, position: Pair): Pair {
  const [down, across] = descanAt(descan, scanShape, position);
  return [centre[0] + down, centre[1] + across];
}

/** The number of a position's disk that is nearest to a place, and within reach of it; or -1. */
export function peakNear({ values, offsets }: Peaks, position: number, place: Pair, reachPx: number): number {
  const [row, col] = place;
  let nearest = -1;
  let least = reachPx ** 2;
  for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
    const square = (values[3 * peak] - row) ** 2 + (values[3 * peak + 1] - col) ** 2;
    if (square >= least) continue;
    least = square;
    nearest = peak;
  }
  return nearest;
}

/** The mean midpoint of the Friedel pairs about a guess. */
function midpointNear(
  { values, errorsPx, offsets }: Peaks,
  position: number,
  guess: Pair,
  reachPx: number,
): Pair | undefined {
  const [guessRow, guessCol] = guess;
  const end = offsets[position + 1];
  let row = 0;
  let col = 0;
  let total = 0;
  for (let one = offsets[position], pairs = 0; one < end && pairs < MOST_PAIRED; one++) {
    // Disks are listed nearly row by row, so a partner is sought from the end, and not far past its row.
    const wantedRow = 2 * guessRow - values[3 * one];
    const wantedCol = 2 * guessCol - values[3 * one + 1];
    for (let other = end - 1; other > one && values[3 * other] > wantedRow - 4 * reachPx; other--) {
      const down = (values[3 * other] - wantedRow) / 2;
      const across = (values[3 * other + 1] - wantedCol) / 2;
      if (down * down + across * across > (reachPx / 2) ** 2) continue;
      const weight = 1 / (errorsPx[one] ** 2 + errorsPx[other] ** 2 + 0.005);
      row += weight * down;
      col += weight * across;
      total += weight;
      pairs++;
    }
  }
  return total > 0 ? [guessRow + row / total, guessCol + col / total] : undefined;
}

function originNear(peaks: Peaks, position: number, guess: Pair, reachPx: number): Pair | undefined {
  const peak = peakNear(peaks, position, guess, reachPx);
  return peak < 0
    ? midpointNear(peaks, position, guess, reachPx)
    : [peaks.values[3 * peak], peaks.values[3 * peak + 1]];
}

/** The plane through most of some origins. `plane` is a guess at it, which stays if there are none. */
export function fitBeamPlane(
  origins: readonly { position: Pair; place: Pair }[],
  scanShape: Pair,
  guess: BeamPlane,
): BeamPlane {
  let plane = guess;
  for (let round = 0; round < 3 && origins.length > 0; round++) {
    const misses = origins.map(({ position, place }) => {
      const [row, col] = beamAt(plane, scanShape, position);
      return Math.hypot(place[0] - row, place[1] - col);
    });
    const scalePx = 2 * median(misses) + 0.01;
    const [ofRow, ofCol] = [0, 1].map((axis) => {
      const fit = new LeastSquares(3);
      // A line scan fixes one slope only: this holds the other at 0.
      fit.add([1, 0, 0], 0, 1e-6);
      fit.add([0, 1, 0], 0, 1e-6);
      for (const [i, { position, place }] of origins.entries()) {
        const shares = [(position[0] + 0.5) / scanShape[0] - 0.5, (position[1] + 0.5) / scanShape[1] - 0.5, 1];
        fit.add(shares, place[axis], 1 / (1 + (misses[i] / scalePx) ** 2));
      }
      return fit.solve() ?? [0, 0, plane.centre[axis]];
    });
    plane = {
      centre: [ofRow[2], ofCol[2]],
      descan: { downScanPx: [ofRow[0], ofCol[0]], acrossScanPx: [ofRow[1], ofCol[1]] },
    };
  }
  return plane;
}

/** About `most` positions, evenly spread. */
export function gridOf([rows, cols]: Pair, most: number): Pair[] {
  const countDown = Math.min(rows, Math.max(Math.round(Math.sqrt(most)), Math.floor(most / cols)));
  const countAcross = Math.min(cols, Math.floor(most / countDown));
  return Array.from({ length: countDown * countAcross }, (_, at) => [
    Math.floor(((Math.floor(at / countAcross) + 0.5) * rows) / countDown),
    Math.floor((((at % countAcross) + 0.5) * cols) / countAcross),
  ]);
}

/** The beam is followed outward from where it is known, so it may wander by far more than the disks' spacing. */
export function findOrigins(
  peaks: Peaks,
  scanShape: Pair,
  known: { place: Pair; position: Pair },
  radiusPx: number,
): Origins {
  const [scanRows, scanCols] = scanShape;
  const reachPx = Math.max(3, radiusPx);
  const away = ([row, col]: Pair): number =>
    Math.hypot((row - known.position[0]) / scanRows, (col - known.position[1]) / scanCols);
  const sample = gridOf(scanShape, FITTED_POSITIONS).sort((a, b) => away(a) - away(b));
  let plane: BeamPlane = { centre: known.place, descan: { downScanPx: [0, 0], acrossScanPx: [0, 0] } };
  for (const share of [1 / 32, 1 / 6, 1]) {
    const origins = sample.slice(0, Math.max(12, share * sample.length)).flatMap((position) => {
      const place = originNear(
        peaks,
        position[0] * scanCols + position[1],
        beamAt(plane, scanShape, position),
        reachPx,
      );
      return place ? [{ position, place }] : [];
    });
    if (origins.length >= Math.min(6, sample.length)) plane = fitBeamPlane(origins, scanShape, plane);
  }

  const rows = new Float32Array(area(scanShape));
  const cols = new Float32Array(rows.length);
  let seen = 0;
  forEachIndex(rows.length, (position) => {
    const guess = beamAt(plane, scanShape, [Math.floor(position / scanCols), position % scanCols]);
    [rows[position], cols[position]] = originNear(peaks, position, guess, reachPx) ?? guess;
    if (peakNear(peaks, position, guess, reachPx) >= 0) seen++;
  });
  return { ...plane, rows, cols, seen };
}
