// Tells descan from a field. Descan is one smooth surface over the whole scan. A specimen has plateaus, such as domains
// or the sides of a junction, on which the disk follows that surface, each at a level of its own.
import type { Pair } from "../../core/geometry.ts";
import { mean, median } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import { type Descan, descanOfTerms, STILL, wanderPx } from "./descan.ts";
import { CURVED, FLAT, PLANE, PlateauSearch, type Plateaus, sidesOf, squaresOn } from "./plateau-search.ts";
import { coarser, neighboursIn, noisePx, residualsOf, type ShiftMap, structurePx, surfaceOf } from "./shift-map.ts";

export interface Separation {
  /** Absent where the plateaus do not show it, so that it cannot be told from the field. */
  readonly descan?: Descan;
  /** Where the disk lies without the descan, if it rests at one place on both sides of the field. */
  readonly rest?: Pair;
  /** The plateaus lie to one side, and the descan is carried on from them over the rest. */
  readonly isCarried?: boolean;
}

/** Shares of the scan: that all plateaus must cover, and the same where the field fades away without an edge. */
const [LEAST_COVER, LEAST_COVER_OF_FADING] = [1 / 3, 0.6];
/** A plateau holds what lies within so many times the noise, or this share of the field, as domains ripple. */
const [NOISES, RIPPLES] = [3, [0.06, 0.2, 0.5]];
/** A field has an edge if it departs from the plateaus by so many tolerances within two nodes of them. */
const ABRUPT = 3;
/** Of the wander. Descan's own higher terms leave less. */
const HIGHER_TERMS = 0.03;
/** More terms must add this share of the scan to the plateaus, or bring those this much closer to the surface. */
const [LEAST_GAIN, CLOSER] = [0.03, 0.9];
/** A map whose noise is over this share of its field is made coarser, down to so many nodes a side. */
const [MOST_NOISE, LEAST_SIDE] = [0.25, 8];
/** Descan can hide up to half of a wall, whose domains then cover at least this share. */
const [MOST_GROWTH, COVER_OF_DOMAINS] = [1.2, 0.7];
/** Of each side of the scan. */
const LEAST_SPAN = 0.7;
const SEEDS_ACROSS = 4;

/** The plane of the usual step between neighbours, which the walls of even fine domains do not move. */
function usualSlopes({ sightings, shape }: ShiftMap): Pair[] {
  const centres = sightings.map(({ centre }) => centre);
  return [0, 1].map((axis) => {
    const pairs = neighboursIn(centres, shape, axis);
    const [row, col] = [0, 1].map((part) => shape[axis] * median(pairs.map(([a, b]) => b[part] - a[part])) || 0);
    return [row, col];
  });
}

function widestPlateaus(map: ShiftMap, tolerancePx: number): Plateaus {
  const [rows, cols] = map.shape;
  const search = new PlateauSearch(map, tolerancePx);
  const patchOf = (node: number): number =>
    Math.floor((SEEDS_ACROSS * Math.floor(node / cols)) / rows) * SEEDS_ACROSS +
    Math.floor((SEEDS_ACROSS * (node % cols)) / cols);
  const seeds = Array.from({ length: SEEDS_ACROSS ** 2 }, (_, patch) =>
    search.seededIn(Int8Array.from(map.sightings, (_, node) => (patchOf(node) === patch ? 0 : -1))),
  );
  const byCover = (a: Plateaus, b: Plateaus): number => b.cover - a.cover;
  const flat = search.gather([]);
  const starts = [flat, search.gather(usualSlopes(map)), ...seeds.sort(byCover).slice(0, 3)];
  const planes = starts.map((start) => search.grow(start, PLANE)).sort(byCover);
  const curved = planes.map((plane) => search.grow(plane, CURVED)).sort(byCover);
  // Each is judged on the simpler one's own plateaus, so that bending toward a field's foot gains nothing.
  const isCloser = (more: Plateaus, fewer: Plateaus): boolean =>
    squaresOn(more, fewer.labels) < CLOSER * squaresOn(fewer, fewer.labels);
  const best = [flat, planes[0], curved[0]].reduce((fewer, more) =>
    more.cover > fewer.cover + LEAST_GAIN || isCloser(more, fewer) ? more : fewer,
  );
  return search.polished(best);
}

function isAbrupt({ labels, misses }: Plateaus, [, cols]: Pair, tolerancePx: number): boolean {
  const beside = misses.filter(
    (_, node) =>
      labels[node] < 0 &&
      [-2, 2].some(
        (step) =>
          labels[node + step * cols] >= 0 ||
          (Math.floor((node + step) / cols) === Math.floor(node / cols) && labels[node + step] >= 0),
      ),
  );
  return percentile(beside, 0.9) > ABRUPT * tolerancePx;
}

/** Whether the largest plateau stands alone, and lies on both sides of the rest. */
function surroundsField({ labels }: Plateaus, shape: Pair): boolean {
  const sides = sidesOf(shape).map((pair) => pair.map((side) => mean(side.map((node) => Number(labels[node] === 0)))));
  const countOf = (isOn: (label: number) => boolean): number => labels.filter(isOn).length;
  return (
    countOf((label) => label === 1) < countOf((label) => label === 0) / 2 &&
    sides.some((pair) => Math.min(...pair) > 0.5) &&
    sides.every(([one, other]) => Math.abs(one - other) < 0.7)
  );
}

function spansScan({ labels }: Plateaus, [rows, cols]: Pair): boolean {
  const nodes = [...labels.keys()].filter((node) => labels[node] >= 0);
  const spanOf = (places: number[]): number => Math.max(...places) - Math.min(...places) + 1;
  return (
    spanOf(nodes.map((node) => Math.floor(node / cols))) >= LEAST_SPAN * rows &&
    spanOf(nodes.map((node) => node % cols)) >= LEAST_SPAN * cols
  );
}

/** Undefined if a smooth surface explains the map. */
export function separateField(map: ShiftMap): Separation | undefined {
  const smooth = surfaceOf(map).descan;
  const residuals = residualsOf(map, smooth);
  const fieldPx = structurePx(residuals, map.shape);
  const noise = noisePx(residuals, map.shape);
  if (noise > MOST_NOISE * fieldPx && fieldPx > 0 && Math.max(...map.shape) >= 2 * LEAST_SIDE) {
    const clearer = separateField(coarser(map, LEAST_SIDE));
    if (clearer) return clearer;
  }
  if (fieldPx === 0) return undefined;
  for (const ripple of RIPPLES) {
    const tolerancePx = Math.max(NOISES * noise, ripple * fieldPx);
    const plateaus = widestPlateaus(map, tolerancePx);
    const { terms, levels, cover } = plateaus;
    if (cover < LEAST_COVER) continue;
    const hasEdge = isAbrupt(plateaus, map.shape, tolerancePx) || (levels.length > 1 && cover > 1 - LEAST_COVER);
    if (!hasEdge && fieldPx < HIGHER_TERMS * wanderPx(smooth)) return undefined;
    if (!hasEdge && (terms.length === CURVED || cover < LEAST_COVER_OF_FADING)) continue;
    const descan = terms.length === FLAT ? STILL : descanOfTerms(terms);
    // The flanks of a wave are parallel too, but taking their slope off leaves more than there was.
    const [before, after] = [STILL, descan].map((each) => structurePx(residualsOf(map, each), map.shape));
    if (after > MOST_GROWTH * before && (cover < COVER_OF_DOMAINS || after > 2 * MOST_GROWTH * before)) continue;
    const isCarried = descan !== STILL && !spansScan(plateaus, map.shape);
    return { descan, isCarried, rest: surroundsField(plateaus, map.shape) ? levels[0] : undefined };
  }
  return fieldPx < HIGHER_TERMS * wanderPx(smooth) ? undefined : {};
}
