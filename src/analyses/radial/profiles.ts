// The pass: each position's rings, gathered into statistics over the scan and, if asked for, kept.
import { collectGarbage } from "../../../ffi/web.ts";
import type { Backend } from "../../compute/backend.ts";
import { type FrameResults, Totals } from "../../compute/frame-work.ts";
import { indices } from "../../core/arrays.ts";
import { type Control, partOf } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { positionsPerSpan } from "../../dataset/reading.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import { ringsHit } from "./ring-spikes.ts";
import { CELL, CELL_VALUES, type Rings, ringStatistics, TOTAL, TOTAL_VALUES, totalsOf, wholeRing } from "./rings.ts";

/** What is kept for each position, ring after ring. */
export interface Kept {
  readonly counts: Uint32Array | Float64Array;
  readonly means: Float32Array;
  readonly variances: Float32Array;
  readonly polar?: Float32Array;
}

/** The bits of 0 / 0 depend on how it was compiled, and a bundle is compared by its bytes. */
function meanOf(total: number, count: number): number {
  return count > 0 ? total / count : Number.NaN;
}

export function keep(kept: Kept, cells: ArrayLike<number>, position: number, rings: number): void {
  for (let ring = 0; ring < rings; ring++) {
    const { counts, mean, variance } = wholeRing(cells, ring, rings);
    kept.counts[position * rings + ring] = counts;
    kept.means[position * rings + ring] = mean;
    kept.variances[position * rings + ring] = variance;
  }
  const count = cells.length / CELL_VALUES;
  for (let cell = 0, at = 0; kept.polar && cell < count; cell++, at += CELL_VALUES)
    kept.polar[position * count + cell] = meanOf(cells[at + CELL.sum], cells[at + CELL.pixels]);
}

/** Over the scan, for each ring. All but the counts are NaN for a ring with no sound pixel. */
export type Profiles = Record<"counts" | "mean" | "betweenPositions" | "aroundRing", Float64Array>;

function profilesOf(totals: Float64Array, typical: Float64Array): Profiles {
  const totalOf = (ring: number, which: number): number => totals[TOTAL_VALUES * ring + which];
  const perPosition = (which: number): Float64Array =>
    typical.map((_, ring) => meanOf(totalOf(ring, which), totalOf(ring, TOTAL.positions)));
  const excess = perPosition(TOTAL.excess);
  const whereKnown = (values: Float64Array): Float64Array =>
    values.map((value) => (Number.isNaN(value) ? Number.NaN : value));
  return {
    counts: typical.map((_, ring) => totalOf(ring, TOTAL.counts)),
    mean: whereKnown(typical.map((value, ring) => value + excess[ring])),
    betweenPositions: whereKnown(
      perPosition(TOTAL.squaredExcess).map((square, ring) => Math.max(0, square - excess[ring] ** 2)),
    ),
    aroundRing: perPosition(TOTAL.variance),
  };
}

/** A band's results are held by the back end, and then copied. */
const BAND_BYTES = 16 * 2 ** 20;

function bandLength(view: View, cells: number): number {
  const fitting = Math.ceil(BAND_BYTES / (8 * CELL_VALUES * cells));
  const span = positionsPerSpan(view);
  return Math.min(area(view.scanShape), span > 4 * fitting ? 4 * fitting : span * Math.ceil(fitting / span));
}

/** For cells that are kept. */
export function passBytes(view: View, cells: number): number {
  return 3 * 8 * CELL_VALUES * cells * bandLength(view, cells);
}

type OnCells = (cells: ArrayLike<number>, position: number) => void;

export async function sumRings(
  view: View,
  backend: Backend,
  layout: Omit<Rings, "centres">,
  centreAt: (position: number) => Pair,
  onCells: OnCells | undefined,
  found: Survey,
  control: Control,
): Promise<Profiles & { nonFinite: number }> {
  async function reduceAt(
    places: Int32Array,
    typical: Float64Array,
    keepsCells: boolean,
    part: Control,
  ): Promise<FrameResults & { nonFinite: number }> {
    const centres = new Float64Array(2 * places.length);
    for (const [i, place] of places.entries()) centres.set(centreAt(place), 2 * i);
    const work = [ringStatistics({ ...layout, centres, typical, keepsCells: Number(keepsCells) })];
    const reduced = await backend.reduce(streamOf(view, backend, places), { work }, part);
    return { ...(reduced.work as FrameResults[])[0], nonFinite: reduced.nonFinite };
  }

  const { rings, sectors } = layout;
  const zeros = new Float64Array(rings);
  const positions = area(view.scanShape);
  const [sound, bad] = [false, true].map((isBad) =>
    indices(positions).filter((place) => found.faults.badFrames.has(place) === isBad),
  );
  const atFirst = await reduceAt(sound.length > 0 ? sound.subarray(0, 1) : indices(1), zeros, false, {
    signal: control.signal,
  });
  const typical = profilesOf(atFirst.totals, zeros).mean.map((mean) => (Number.isFinite(mean) ? mean : 0));
  const standsOut = new Float64Array(positions);
  async function sumOver(
    all: Int32Array,
    visit: OnCells | undefined,
    whole: Control,
  ): Promise<{ totals: Float64Array; nonFinite: number }> {
    const length = visit ? bandLength(view, rings * sectors) : positions;
    const totals = new Totals(TOTAL_VALUES * rings);
    let nonFinite = 0;
    for (let first = 0; first < all.length; first += length) {
      const places = all.slice(first, first + length);
      const band = await reduceAt(
        places,
        typical,
        Boolean(visit),
        partOf(whole, first / length, Math.ceil(all.length / length)),
      );
      totals.add(band.totals);
      for (let i = 0; i < places.length; i++) {
        const end = band.starts[i + 1] - 1;
        standsOut[places[i]] = band.values[end];
        visit?.(band.values.subarray(band.starts[i], end), places[i]);
      }
      nonFinite += band.nonFinite;
      // Beside large arrays that are kept, a runtime would let as much again pile up.
      if (positions > length) collectGarbage();
    }
    return { totals: totals.values(), nonFinite };
  }
  const quiet = { signal: control.signal };
  const { totals, nonFinite } = await sumOver(sound, onCells, control);
  // A bad frame has no say in the means and variances, and nor has a ring that a spike hit. Their counts are kept like any others.
  const ofBad = await sumOver(bad, onCells, quiet);
  for (let at = TOTAL.counts; at < totals.length; at += TOTAL_VALUES) totals[at] += ofBad.totals[at];
  const hit = await ringsHit(view, backend, found, standsOut, layout, centreAt, quiet);
  function leaveOut(cells: ArrayLike<number>, position: number): void {
    for (const ring of hit.get(position) ?? []) {
      if (totals[TOTAL_VALUES * ring + TOTAL.positions] < 2) continue;
      for (const [which, value] of totalsOf(cells, ring, typical).entries())
        if (which !== TOTAL.counts) totals[TOTAL_VALUES * ring + which] -= value;
    }
  }
  await sumOver(
    sound.filter((place) => hit.has(place)),
    leaveOut,
    quiet,
  );
  return { ...profilesOf(totals, typical), nonFinite: nonFinite + ofBad.nonFinite };
}
