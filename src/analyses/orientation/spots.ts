// The disks that were found, as the matching takes them: about the direct beam, on the specimen's axes.
import { forEachIndex } from "../../core/garbage.ts";
import { apply, inverse, type Matrix } from "../../core/linear-algebra.ts";
import { select } from "../../core/maths.ts";
import { peaksOf, type WithDisks } from "../disks/disks.ts";
import type { Peaks } from "../disks/peaks.ts";
import { afterglowsAmong, showsAfterglow } from "./afterglow.ts";
import { factorAt, NO_WARP, type Warp } from "./calibration/warp.ts";
import { thresholdAt } from "./matching/pattern.ts";
import { HEADER, MOST_SPOTS, PATTERN_VALUES, RULES, type Setting, SPOT_VALUES } from "./matching/rules.ts";

export interface Camera {
  /** From a step on the detector, as (row, column), to (y, x) in round pixels. Its determinant is ±1. */
  readonly toSpecimen: Matrix;
  readonly warp: Warp;
}

/** What the matching assumes of the microscope. */
export interface Optics extends Camera {
  /** In 1/Å. */
  readonly pixel: number;
  /** How far spots lie from the crystal's own lattice, as a share of their radius. */
  readonly tolerance: number;
  /** In radians. */
  readonly precession: number;
  /** The least half width of a rocking curve, in 1/Å. */
  readonly width: number;
}

export interface Spot {
  /** Its number among all the scan's disks. */
  readonly peak: number;
  readonly x: number;
  readonly y: number;
  readonly radius: number;
  readonly errorPx: number;
  readonly intensity: number;
}

/** No disk is placed better than this, in pixels, against a direct beam that has an error too. */
const LEAST_ERROR_PX = 0.12;
/** So many disks show how faint a disk can be found, and how far out. */
const SURVEYED_DISKS = 20_000;
/** No stray is so many times as bright as the faintest disks. */
const CLEAR = 3;
const THRESHOLD_RINGS = 12;
/** Of the disks in a ring, this share is taken to lie under the threshold. */
const FAINTEST_SHARE = 0.05;

/** A distortion takes a spot at most so much further out. */
const DISTORTED_REACH = 1.05;

export const PLAIN_CAMERA: Camera = { toSpecimen: [1, 0, 0, 1], warp: NO_WARP };

/** The background falls outward, and so does the threshold. */
function thresholdsOf(spots: readonly Spot[], radiusPx: number): Float64Array {
  const reachPx = DISTORTED_REACH * spots.reduce((most, { radius }) => Math.max(most, radius), radiusPx);
  const ringOf = (radius: number): number => Math.floor((radius / reachPx) * THRESHOLD_RINGS);
  const rings = Map.groupBy(spots, ({ radius }) => ringOf(radius));
  const faintest = Array.from({ length: THRESHOLD_RINGS }, (_, ring) => {
    const intensities = Float64Array.from(rings.get(ring) ?? [], ({ intensity }) => intensity);
    return intensities.length > 0
      ? select(intensities, Math.floor(FAINTEST_SHARE * intensities.length))
      : Number.POSITIVE_INFINITY;
  });
  const innermost = faintest.find(Number.isFinite) ?? 1;
  return Float64Array.from({ length: Math.ceil(reachPx) }, (_, radius) =>
    Math.min(innermost, ...faintest.slice(0, ringOf(radius) + 1)),
  );
}

export class Spots {
  readonly peaks: Peaks;
  readonly positions: number;
  /** 1 for each disk that is left out as a screen's afterglow, if there is one. */
  readonly afterglows: Uint8Array | undefined;
  /** The least intensity that is found at each whole radius in pixels, out to the furthest disk. */
  readonly thresholds: Float64Array;
  readonly #found: WithDisks;

  /** By default the disks themselves show whether the screen glows. A counting detector has no screen. */
  constructor(found: WithDisks, glows?: boolean) {
    this.#found = found;
    this.peaks = peaksOf(found.arrays);
    this.positions = this.peaks.offsets.length - 1;
    const { source, results } = found;
    const along = [this.peaks, source.scanShape, results.disk.radiusPx] as const;
    glows ??= results.detector?.kind !== "counting" && !source.positions && showsAfterglow(...along);
    this.afterglows = glows ? afterglowsAmong(...along) : undefined;
    const stride = Math.ceil(this.peaks.errorsPx.length / SURVEYED_DISKS) | 1;
    const surveyed: Spot[] = [];
    for (let position = 0; position < this.positions; position += stride)
      surveyed.push(...this.at(position, PLAIN_CAMERA, true));
    this.thresholds = thresholdsOf(surveyed, results.disk.radiusPx);
  }

  /** All but the direct beam. */
  at(position: number, { toSpecimen: [a, b, c, d], warp }: Camera, withAfterglows = false): Spot[] {
    const { values, errorsPx, offsets } = this.peaks;
    const { arrays, results } = this.#found;
    const beamPx = Math.max(2, results.disk.radiusPx);
    const spots: Spot[] = [];
    for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
      if (!withAfterglows && this.afterglows?.[peak]) continue;
      const down = values[3 * peak] - arrays.origin_row.data[position];
      const across = values[3 * peak + 1] - arrays.origin_col.data[position];
      const factor = factorAt(warp, a * down + b * across, c * down + d * across);
      const y = factor * (a * down + b * across);
      const x = factor * (c * down + d * across);
      const radius = Math.sqrt(x * x + y * y);
      const errorPx = Math.sqrt(errorsPx[peak] ** 2 + LEAST_ERROR_PX ** 2);
      const intensity = values[3 * peak + 2];
      if (radius > beamPx && intensity > 0) spots.push({ peak, x, y, radius, errorPx, intensity });
    }
    return spots;
  }

  /** Whether noise cannot have made it. */
  isClear({ radius, intensity }: Spot): boolean {
    return intensity > CLEAR * thresholdAt(this, radius);
  }

  clearAt(position: number): Spot[] {
    return this.at(position, PLAIN_CAMERA).filter((spot) => this.isClear(spot));
  }

  /** In how many directions, up to 2, each pattern has clear spots. One row fixes no orientation. */
  directions(): Uint8Array {
    const counts = new Uint8Array(this.positions);
    forEachIndex(this.positions, (position) => {
      const [first, ...others] = this.clearAt(position);
      const isAcross = ({ x, y, radius }: Spot): boolean =>
        Math.abs(x * first.y - y * first.x) > RULES.leastSine * radius * first.radius;
      counts[position] = Number(others.length > 0) + Number(others.some(isAcross));
    });
    return counts;
  }

  /** Writes a pattern of the spots within `reach` 1/Å into `row`. */
  write(row: Float32Array, position: number, optics: Optics, reach: number): void {
    let spots = this.at(position, optics).filter(({ radius }) => radius * optics.pixel < reach);
    if (spots.length > MOST_SPOTS) spots = spots.sort((a, b) => b.intensity - a.intensity).slice(0, MOST_SPOTS);
    row[HEADER.count] = spots.length;
    row[HEADER.pixel] = optics.pixel;
    row[HEADER.tolerance] = optics.tolerance;
    row[HEADER.precession] = optics.precession;
    row[HEADER.width] = optics.width;
    let at = HEADER.length;
    for (const { x, y, errorPx, intensity } of spots.sort((a, b) => a.radius - b.radius)) {
      row[at] = x;
      row[at + 1] = y;
      row[at + 2] = errorPx;
      row[at + 3] = intensity;
      at += SPOT_VALUES;
    }
  }

  /** A pattern for each of the positions under each of the optics. */
  patterns(positions: ArrayLike<number>, trials: readonly Optics[], reach: number): Float32Array {
    const patterns = new Float32Array(PATTERN_VALUES * positions.length * trials.length);
    for (let i = 0; i < positions.length * trials.length; i++)
      this.write(
        patterns.subarray(PATTERN_VALUES * i),
        positions[i % positions.length],
        trials[Math.floor(i / positions.length)],
        reach,
      );
    return patterns;
  }

  /** Where a spot is on the detector. */
  windowOf({ toSpecimen }: Camera): Setting["window"] {
    const { disk } = this.#found.results;
    const toDetector = inverse(toSpecimen);
    const [byX, byY] = [apply(toDetector, [0, 1]), apply(toDetector, [1, 0])];
    return [disk.row, disk.col].flatMap((centre, axis) => [
      byX[axis],
      byY[axis],
      disk.radiusPx - centre,
      this.#found.source.detectorShape[axis] - 1 - disk.radiusPx - centre,
    ]);
  }
}
