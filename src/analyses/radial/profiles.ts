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

type Layout = Omit<Rings, "centres">;

/** Each ring's mean in one frame. */
export async function typicalOf(
  view: View,
  backend: Backend,
  layout: Layout,
  centre: Pair,
  position: number,
  control: Control,
): Promise<Float64Array> {
  const zeros = new Float64Array(layout.rings);
  const work = [ringStatistics({ ...layout, centres: centre, typical: zeros, keepsCells: 0 })];
  const reduced = await backend.reduce(streamOf(view, backend, Int32Array.of(position)), { work }, control);
  return profilesOf((reduced.work as FrameResults[])[0].totals, zeros).mean.map((mean) =>
    Number.isFinite(mean) ? mean : 0,
  );
}

/** `isSummed` says that the survey has done the work for these rings, about the typical means of the first frame. */
export async function sumRings(
  view: View,
  backend: Backend,
  layout: Layout,
  centreAt: (position: number) => Pair,
  onCells: OnCells | undefined,
  found: Survey,
  control: Control,
  isSummed = false,
): Promise<Profiles & { nonFinite: number }> {
  async function reduceAt(
    places: Int32Array,
    keepsCells: boolean,
    part: Control,
  ): Promise<FrameResults & { nonFinite: number }> {
    const centres = new Float64Array(2 * places.length);
    for (let i = 0; i < places.length; i++) centres.set(centreAt(places[i]), 2 * i);
    const work = [ringStatistics({ ...layout, centres, typical, keepsCells: Number(keepsCells) })];
    const reduced = await backend.reduce(streamOf(view, backend, places), { work }, part);
    return { ...(reduced.work as FrameResults[])[0], nonFinite: reduced.nonFinite };
  }

  const { rings, sectors } = layout;
  const { badFrames } = found.faults;
  const positions = area(view.scanShape);
  const quiet = { signal: control.signal };
  const bad = Int32Array.from(badFrames.keys()).sort();
  const sound = bad.length > 0 ? indices(positions).filter((place) => !badFrames.has(place)) : indices(positions);
  const typical = await typicalOf(view, backend, layout, centreAt(sound[0] ?? 0), sound[0] ?? 0, quiet);
  const summed =
    isSummed && bad.length === 0 && found.workDone?.values.length === positions ? found.workDone : undefined;
  const standsOut = (summed?.values as Float64Array | undefined) ?? new Float64Array(positions);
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
  const { totals, nonFinite } = summed
    ? { ...summed, nonFinite: found.nonFinite }
    : await sumOver(sound, onCells, control);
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
    Int32Array.from(hit.keys())
      .filter((place) => !badFrames.has(place))
      .sort(),
    leaveOut,
    quiet,
  );
  return { ...profilesOf(totals, typical), nonFinite: nonFinite + ofBad.nonFinite };
}
