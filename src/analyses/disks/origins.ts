// Where the direct beam is in each pattern: its own disk if that shows, and else the point about which the others pair up.
import { forEachIndex } from "../../core/garbage.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { median } from "../../core/maths.ts";
import { type Descan, descanAt, fitSurface, type Sighting } from "../../instrument/geometry/descan.ts";
import type { Peaks } from "./peaks.ts";
import { placesAt, richestPosition, siteNear } from "./strays/repeats.ts";

/** The direct beam in the middle of the scan, and how it wanders from there. */
export interface BeamSurface {
  readonly centre: Pair;
  readonly descan: Descan;
}

export interface Origins extends BeamSurface {
  readonly rows: Float32Array;
  readonly cols: Float32Array;
  /** In how many patterns the direct beam's own disk was found. */
  readonly seen: number;
  /** Whether the beam is hidden, and was taken to be far from any point of the disks' lattice. */
  readonly isOffLattice?: boolean;
}

interface KnownBeam {
  readonly place: Pair;
  readonly position: Pair;
  readonly isGiven?: boolean;
}

/** In shortest steps of the lattice: a beam within the first is on a point of it, and within the second has only one near. */
const FROM_SITE = { on: 0.12, near: 0.35 };
const FITTED_POSITIONS = 144;
/** Noise leaves hardly any origin so many times as far from the surface as the median one. */
const STRAY_MEDIANS = 4;
/** A beam with a greater error than the first is placed by the pairs about it if they do better, unless theirs exceeds the second. */
const SURE_PX = 0.35;
const VAGUE_PX = 1;
const MOST_PAIRED = 48;

export function beamAt({ centre, descan }: BeamSurface, scanShape: Pair, position: Pair): Pair {
  const offset = descanAt(descan, scanShape, position);
  return [centre[0] + offset[0], centre[1] + offset[1]];
}

/** The number of a position's disk that is nearest to a place, and within reach of it; or -1. */
export function peakNear({ values, offsets }: Peaks, position: number, place: Pair, reachPx: number): number {
  const { 0: row, 1: col } = place;
  let nearest = -1;
  let least = reachPx ** 2;
  for (let peak = offsets[position] | 0; peak < offsets[position + 1]; peak++) {
    const square = (values[3 * peak] - row) ** 2 + (values[3 * peak + 1] - col) ** 2;
    if (square >= least) continue;
    least = square;
    nearest = peak;
  }
  return nearest;
}

/** The mean midpoint of the Friedel pairs about a guess. Undefined if they are vague, as the lumps of a halo are. */
function midpointNear(
  { values, errorsPx, offsets }: Peaks,
  position: number,
  guess: Pair,
  reachPx: number,
  mostErrorPx: number,
): Pair | undefined {
  const { 0: guessRow, 1: guessCol } = guess;
  const end = offsets[position + 1] | 0;
  let row = 0;
  let col = 0;
  let total = 0;
  for (let one = offsets[position] | 0, pairs = 0; one < end && pairs < MOST_PAIRED; one++) {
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
  return 0.5 / Math.sqrt(total) < mostErrorPx ? [guessRow + row / total, guessCol + col / total] : undefined;
}

function originNear(
  peaks: Peaks,
  position: number,
  guess: Pair,
  reachPx: number,
  peak = peakNear(peaks, position, guess, reachPx),
): Pair | undefined {
  const own: Pair | undefined = peak < 0 ? undefined : [peaks.values[3 * peak], peaks.values[3 * peak + 1]];
  const errorPx = own ? Math.min(peaks.errorsPx[peak], VAGUE_PX) : VAGUE_PX;
  return errorPx < SURE_PX ? own : (midpointNear(peaks, position, guess, reachPx, errorPx) ?? own);
}

/** Moves each guess to its pattern's origin, if that shows. Returns in how many the direct beam's own disk does. */
const placeOrigins = twinned(
  "placeOrigins",
  (
    rows: Float32Array,
    cols: Float32Array,
    values: Float32Array,
    errorsPx: Float32Array,
    offsets: Float64Array,
    reachPx: number,
  ): number => {
    const peaks = { values, errorsPx, offsets };
    let seen = 0;
    forEachIndex(rows.length, (position) => {
      const guess: Pair = [rows[position], cols[position]];
      const own = peakNear(peaks, position, guess, reachPx);
      [rows[position], cols[position]] = originNear(peaks, position, guess, reachPx, own) ?? guess;
      if (own >= 0) seen++;
    });
    return seen;
  },
);

/** The surface through most of some sightings. Those that miss `guess`, and then the surface itself, by far are left out. */
function fitBeamSurface(sightings: readonly Sighting[], scanShape: Pair, guess: BeamSurface): BeamSurface {
  let surface = guess;
  let fitted: readonly Sighting[] = [];
  for (let round = 0; round < 2; round++) {
    const misses = sightings.map(({ position, centre }) => {
      const [row, col] = beamAt(surface, scanShape, position);
      return Math.hypot(centre[0] - row, centre[1] - col);
    });
    const mostPx = STRAY_MEDIANS * median(misses) + 0.1;
    const kept = sightings.filter((_, i) => misses[i] <= mostPx);
    if (kept.length === fitted.length && kept.every((sighting, i) => sighting === fitted[i])) break;
    fitted = kept;
    const { centre, descan } = fitSurface(kept, scanShape);
    surface = { centre, descan };
  }
  return surface;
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
function followBeam(peaks: Peaks, scanShape: Pair, known: KnownBeam, radiusPx: number): Origins {
  const [scanRows, scanCols] = scanShape;
  const reachPx = Math.max(3, radiusPx);
  const away = ([row, col]: Pair): number =>
    Math.hypot((row - known.position[0]) / scanRows, (col - known.position[1]) / scanCols);
  const sample = gridOf(scanShape, FITTED_POSITIONS).sort((a, b) => away(a) - away(b));
  let surface: BeamSurface = { centre: known.place, descan: { downScanPx: [0, 0], acrossScanPx: [0, 0] } };
  for (const share of [1 / 32, 1 / 6, 1]) {
    const origins = sample.slice(0, Math.max(12, share * sample.length)).flatMap((position) => {
      const place = originNear(
        peaks,
        position[0] * scanCols + position[1],
        beamAt(surface, scanShape, position),
        reachPx,
      );
      return place ? [{ position, centre: place }] : [];
    });
    if (origins.length >= Math.min(6, sample.length)) surface = fitBeamSurface(origins, scanShape, surface);
  }

  const rows = new Float32Array(area(scanShape));
  const cols = new Float32Array(rows.length);
  forEachIndex(rows.length, (position) => {
    const guess = beamAt(surface, scanShape, [Math.floor(position / scanCols), position % scanCols]);
    rows[position] = guess[0];
    cols[position] = guess[1];
  });
  const seen = placeOrigins(rows, cols, peaks.values, peaks.errorsPx, peaks.offsets, reachPx);
  return { ...surface, rows, cols, seen };
}

/** A hidden beam was placed by the glow or the stop. The disks had no part in that, so their lattice tests it. */
export function findOrigins(peaks: Peaks, scanShape: Pair, known: KnownBeam, radiusPx: number): Origins {
  const origins = followBeam(peaks, scanShape, known, radiusPx);
  if (known.isGiven || origins.seen > area(scanShape) / 2) return origins;
  const richest = richestPosition(peaks);
  const near = siteNear(placesAt(peaks, richest), [origins.rows[richest], origins.cols[richest]], radiusPx);
  if (!near || near.steps < FROM_SITE.on) return origins;
  if (near.steps > FROM_SITE.near) return { ...origins, isOffLattice: true };
  const position: Pair = [Math.floor(richest / scanShape[1]), richest % scanShape[1]];
  return followBeam(peaks, scanShape, { place: near.site, position }, radiusPx);
}
