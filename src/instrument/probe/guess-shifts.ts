// A blind first guess at how the image shifts across the disk, at any defocus.
//
// A shift that is linear in the ray's angle makes G(pixel, q) a plane wave across the detector, whose
// frequency is linear in q. So a transform over the detector shows one peak for each q; two such peaks
// fix the linear map, and the other peaks vote on it. Nothing here has a length scale of its own.

import type { QPoints } from "../../compute/spectral.ts";
import type { Fourier } from "../../core/fft.ts";
import { frequencyIndex, modulo, type Pair } from "../../core/geometry.ts";
import { type Matrix, multiply } from "../../core/linear-algebra.ts";
import type { BrightField } from "../bright-field/field.ts";
import { roundingMatrix } from "../geometry/geometry.ts";
import type { FitBand } from "./band.ts";

const VOTERS = 32;
/** The disk is binned to at most this many pixels across, and padded to twice that. */
const MOST_ACROSS = 64;

interface Voter {
  readonly q: Pair;
  /** Power at each detector frequency, as a share of the greatest. */
  readonly map: Float32Array;
  readonly peak: Pair;
}

function voterOf(q: Pair, values: Float32Array, cells: Int32Array, size: number, { fft2 }: Fourier): Voter {
  const grid = new Float64Array(2 * size * size);
  for (let pixel = 0; pixel < cells.length; pixel++) {
    grid[2 * cells[pixel]] += values[2 * pixel];
    grid[2 * cells[pixel] + 1] += values[2 * pixel + 1];
  }
  fft2(grid, [size, size]);
  const map = new Float32Array(size * size);
  let best = 0;
  for (let at = 0; at < map.length; at++) {
    map[at] = grid[2 * at] * grid[2 * at] + grid[2 * at + 1] * grid[2 * at + 1];
    if (map[at] > map[best]) best = at;
  }
  // Near focus the peak is split in two, so take the centroid around it.
  const row = frequencyIndex(Math.floor(best / size), size);
  const col = frequencyIndex(best % size, size);
  const greatest = map[best] || 1;
  const centroid = [0, 0, Number.MIN_VALUE];
  for (let down = -3; down <= 3; down++) {
    for (let across = -3; across <= 3; across++) {
      const weight = (map[modulo(row + down, size) * size + modulo(col + across, size)] / greatest) ** 2;
      for (const [i, moment] of [down, across, 1].entries()) centroid[i] += weight * moment;
    }
  }
  for (let at = 0; at < map.length; at++) map[at] /= greatest;
  return { q, map, peak: [row + centroid[0] / centroid[2], col + centroid[1] / centroid[2]] };
}

function support(voters: readonly Voter[], [a, b, c, d]: Matrix, size: number): number {
  let votes = 0;
  for (const { q, map } of voters) {
    const row = a * q[0] + b * q[1];
    const col = c * q[0] + d * q[1];
    const top = Math.floor(row);
    const left = Math.floor(col);
    const at = (down: number, across: number): number =>
      map[modulo(top + down, size) * size + modulo(left + across, size)];
    const along = (down: number): number => at(down, 0) + (col - left) * (at(down, 1) - at(down, 0));
    votes += along(0) + (row - top) * (along(1) - along(0));
  }
  return votes;
}

function bestMap(voters: readonly Voter[], size: number): Matrix {
  let best: Matrix = [0, 0, 0, 0];
  let bestVotes = support(voters, best, size);
  const consider = (matrix: Matrix): boolean => {
    const votes = support(voters, matrix, size);
    if (!(votes > bestVotes)) return false;
    [best, bestVotes] = [matrix, votes];
    return true;
  };
  for (const [i, { q: u, peak: p }] of voters.entries()) {
    for (const { q: v, peak: r } of voters.slice(0, i)) {
      const span = u[0] * v[1] - u[1] * v[0];
      if (Math.abs(span) < 0.3 * Math.hypot(...u) * Math.hypot(...v)) continue;
      const solve = (axis: number): Pair => [
        (p[axis] * v[1] - r[axis] * u[1]) / span,
        (r[axis] * u[0] - p[axis] * v[0]) / span,
      ];
      consider([...solve(0), ...solve(1)]);
    }
  }
  const reach = Math.max(...voters.map(({ q }) => Math.hypot(...q)));
  for (let step = 0.5 / reach, round = 0; round < 24; round++) {
    const moves = [0, 1, 2, 3].flatMap((entry) =>
      [-step, step].map((by) => consider(best.with(entry, best[entry] + by) as unknown as Matrix)),
    );
    if (!moves.includes(true)) step /= 2;
  }
  return best;
}

export function mradPerFrequency({ aperture }: BrightField): number {
  return 1e3 * aperture.wavelengthAngstrom;
}

/** `shift = matrix * angle`, in angstrom and detector-frame mrad. `values` are the band's at the q points. */
export function guessShifts({ field }: FitBand, { q }: QPoints, values: readonly Float32Array[]): Matrix {
  const cols = field.view.detectorShape[1];
  const across = 2 * field.geometry.disk.radiusPx + 1;
  const bin = Math.ceil(across / MOST_ACROSS);
  const size = 2 ** Math.ceil(Math.log2((2 * across) / bin));
  const cells = Int32Array.from(
    field.pixels,
    (pixel) => (Math.floor(pixel / cols / bin) % size) * size + (Math.floor((pixel % cols) / bin) % size),
  );

  const voters = values
    .slice(0, VOTERS)
    .map((spectrum, i) => voterOf([q[2 * i], q[2 * i + 1]], spectrum, cells, size, field.backend.fourier));
  const [a, b, c, d] = bestMap(voters, size);
  const cellMrad = size * bin * field.aperture.pixel * mradPerFrequency(field);
  return multiply([a / cellMrad, c / cellMrad, b / cellMrad, d / cellMrad], roundingMatrix(field.geometry.ellipse, -1));
}
