// A halo's ridge answers to the search as a faint disk does, so noise on it passes for disks. There, a disk must stand
// out from the rest of its ring. A few patterns say by how much, so that no frame is read twice.
import type { Pair } from "../../../core/geometry.ts";
import { dot } from "../../../core/maths.ts";
import { quantile } from "../../../instrument/beam/pattern.ts";
import { rootOf } from "../frame/blobs.ts";
import { binned, madeReady, Padded, type Taps } from "../frame/pixels.ts";
import { FIXED, reachOf, type Search, spreadAt } from "../frame/rules.ts";
import type { Origins } from "../origins.ts";
import { keptOf, type Peaks } from "../peaks.ts";

/** What a disk on a halo needs: either a rim that is placed so well, or so many counts. */
interface Demand {
  readonly errorPx: number;
  readonly counts: number;
}

const RING_PLACES = 48;
const COSINES = Float64Array.from({ length: RING_PLACES }, (_, i) => Math.cos((2 * Math.PI * i) / RING_PLACES));
/** A disk of so many thresholds lowers the scores within so many radii. Those are left out, if enough places stay. */
const BESIDE_DISK = { thresholds: 2, radii: 2.4, leastClear: 8 };
/** Disks may fill most of a ring, so its level is told by its lower quartile, which noise puts this far under the middle. */
const QUARTILE = { share: 0.25, sigmas: 0.67 };
/** In standard deviations of a score. A lower ridge gives hardly any false disks. */
const LEAST_RIDGE = 1.5;

function maskAbout(places: readonly Pair[], reachPx: number, [rows, cols]: Pair): Uint8Array {
  const mask = new Uint8Array(rows * cols);
  for (const [row, col] of places) {
    for (let r = Math.max(0, Math.ceil(row - reachPx)); r < Math.min(rows, row + reachPx); r++) {
      const half = Math.sqrt(reachPx ** 2 - (r - row) ** 2);
      mask.fill(1, r * cols + Math.max(0, Math.ceil(col - half)), r * cols + Math.min(cols, Math.ceil(col + half)));
    }
  }
  return mask;
}

function fullFilters(
  ready: Float64Array,
  search: Search,
  shape: Pair,
): { image: Padded } & Record<"edge" | "counts" | "levels", Taps> {
  const image = new Padded(shape, reachOf(search.edge));
  image.set(ready);
  const [edge, counts] = [image.tapsOf(search.edge), image.tapsOf(search.counts)];
  return { image, edge, counts, levels: { ...edge, weights: edge.weights.map((weight) => weight * weight) } };
}

/** For each of a pattern's rings, which are a bin apart. Undefined where there is no halo. */
function demandsOf(
  pattern: Float64Array,
  beam: Pair,
  disks: readonly Pair[],
  search: Search,
  shape: Pair,
): (Demand | undefined)[] {
  const { bin, gain, offset, coarseThreshold } = search;
  const ready = madeReady(pattern, search);
  const roots = new Padded([Math.floor(shape[0] / bin), Math.floor(shape[1] / bin)], reachOf(search.coarse) + 1);
  roots.set(binned(ready, shape, bin).map((counts) => rootOf((counts + bin * bin * offset) / gain)));
  const coarse = roots.tapsOf(search.coarse);
  let filters: ReturnType<typeof fullFilters> | undefined;
  const beside = maskAbout(disks, BESIDE_DISK.radii * search.radiusPx, shape);

  return Array.from({ length: Math.hypot(...shape) / 2 / bin }, (_, ring) => {
    if (ring * bin < 2 * search.radiusPx) return undefined;
    const all: Pair[] = [];
    const clear: Pair[] = [];
    for (let i = 0; i < RING_PLACES; i++) {
      const row = Math.round(beam[0] + ring * bin * COSINES[i]);
      const col = Math.round(beam[1] + ring * bin * COSINES[(i + RING_PLACES / 4) % RING_PLACES]);
      if (!(col >= 0 && col < shape[1] && row >= 0 && row < shape[0] && search.usable[row * shape[1] + col])) continue;
      all.push([row, col]);
      if (!beside[row * shape[1] + col]) clear.push([row, col]);
    }
    if (all.length < RING_PLACES / 2) return undefined;
    const places = clear.length >= BESIDE_DISK.leastClear ? clear : all;
    const scoreAt = (place: Pair): number => roots.response(coarse, (place[0] / bin) | 0, (place[1] / bin) | 0);
    // Most rings have no halo, which their first few places show.
    for (let i = 0, low = 0; i < places.length; i++)
      if (!(scoreAt(places[i]) > 0) && ++low > QUARTILE.share * places.length) return undefined;
    const lowOf = (responseAt: (place: Pair) => number): number => quantile(places.map(responseAt), QUARTILE.share);
    filters ??= fullFilters(ready, search, shape);
    const { image, edge, counts, levels } = filters;
    const level = Math.max(lowOf((place) => image.response(levels, ...place)) + offset, FIXED.leastLevel * gain);
    const spread = spreadAt(search, rootOf((bin * bin * level) / gain));
    if (lowOf(scoreAt) / spread + QUARTILE.sigmas < LEAST_RIDGE) return undefined;
    const noise = spread * Math.sqrt(gain * level);
    const sigmas = coarseThreshold + QUARTILE.sigmas;
    const ridge = lowOf((place) => image.response(edge, ...place)) / (noise * Math.sqrt(search.edgeNoise));
    return {
      errorPx: search.unitErrorPx / (Math.max(0, ridge) + sigmas),
      counts:
        lowOf((place) => image.response(counts, ...place)) +
        sigmas * noise * Math.sqrt(dot(counts.weights, counts.weights)),
    };
  });
}

/** `samples` has a few patterns by their positions. The arrays of `peaks` are spoiled. */
export function offHalos(
  peaks: Peaks,
  { rows, cols }: Origins,
  search: Search,
  shape: Pair,
  samples: readonly (readonly [position: number, pattern: Float64Array])[],
): Peaks {
  const { values, errorsPx, offsets } = peaks;
  const surePx = search.unitErrorPx / (BESIDE_DISK.thresholds * search.coarseThreshold);
  const halos: (Demand | undefined)[] = [];
  for (const [position, pattern] of samples) {
    const sure: Pair[] = [];
    for (let peak = offsets[position]; peak < offsets[position + 1]; peak++)
      if (errorsPx[peak] < surePx) sure.push([values[3 * peak], values[3 * peak + 1]]);
    for (const [ring, demand] of demandsOf(pattern, [rows[position], cols[position]], sure, search, shape).entries()) {
      if (!demand) continue;
      // The thickest film counts, and noise moves a false disk a little off the ridge.
      for (const near of [ring - 1, ring, ring + 1]) {
        const { errorPx, counts } = demand;
        const known = halos[near] ?? demand;
        halos[near] = { errorPx: Math.min(errorPx, known.errorPx), counts: Math.max(counts, known.counts) };
      }
    }
  }
  if (halos.length === 0) return peaks;
  return keptOf(peaks, (position, peak) => {
    const awayPx = Math.sqrt((values[3 * peak] - rows[position]) ** 2 + (values[3 * peak + 1] - cols[position]) ** 2);
    const halo = halos[Math.round(awayPx / search.bin)];
    return !halo || errorsPx[peak] < halo.errorPx || values[3 * peak + 2] > halo.counts;
  });
}
