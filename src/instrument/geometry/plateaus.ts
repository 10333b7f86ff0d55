// Tells descan from a field. Descan is one smooth surface over the whole scan. A specimen has plateaus, such as domains
// or the sides of a junction, on which the disk follows that surface, each at a level of its own.
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { mean, median } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import { type Descan, descanOfTerms, STILL, termsAt, wanderPx } from "./descan.ts";
import {
  coarser,
  isSeen,
  neighboursIn,
  noisePx,
  residualsOf,
  type ShiftMap,
  structurePx,
  surfaceOf,
} from "./shift-map.ts";

export interface Separation {
  /** Absent where the plateaus do not show it, so that it cannot be told from the field. */
  readonly descan?: Descan;
  /** Where the disk lies without the descan, if it rests at one place on both sides of the field. */
  readonly rest?: Pair;
}

const MOST_PLATEAUS = 6;
/** Shares of the scan: of one plateau, of all, and of all where the field fades away without an edge. */
const [LEAST_PLATEAU, LEAST_COVER, LEAST_COVER_OF_FADING] = [0.09, 1 / 3, 0.6];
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
const SEEDS_ACROSS = 4;
const ROUNDS = 6;
const [FLAT, PLANE, CURVED] = [0, 2, 5];

interface Plateaus {
  readonly terms: readonly Pair[];
  /** For each node, which plateau it is on, or -1. */
  readonly labels: Int8Array;
  readonly levels: readonly Pair[];
  /** How far each node lies from the nearest plateau. */
  readonly misses: Float64Array;
  readonly cover: number;
}

/** A slope passes through every level, along a line. A plateau has a width both ways. */
function withoutLines(labels: Int8Array, [rows, cols]: Pair): Int8Array {
  return labels.map((label, node) => {
    const col = node % cols;
    const isTall = rows === 1 || labels[node - cols] === label || labels[node + cols] === label;
    const isWide =
      cols === 1 || (col > 0 && labels[node - 1] === label) || (col < cols - 1 && labels[node + 1] === label);
    return isTall && isWide ? label : -1;
  });
}

class PlateauSearch {
  readonly #centres: readonly Pair[];
  readonly #terms: readonly number[][];
  readonly #shape: Pair;
  readonly #seen: number;
  readonly #tolerance: number;

  constructor({ sightings, shape, scanShape }: ShiftMap, tolerancePx: number) {
    this.#shape = shape;
    this.#centres = sightings.map(({ centre }) => centre);
    this.#terms = sightings.map(({ position }) => termsAt(position, scanShape));
    this.#seen = sightings.filter(isSeen).length;
    this.#tolerance = tolerancePx;
  }

  /** The surface that the labelled nodes share. */
  #fit(labels: Int8Array, count: number): Pair[] {
    const width = count + Math.max(...labels) + 1;
    const fits = [new LeastSquares(width), new LeastSquares(width)];
    const line = new Array<number>(width).fill(0);
    // What the nodes leave free is held at 0.
    for (let term = 0; term < width; term++) for (const fit of fits) fit.add(line.with(term, 1), 0, 1e-9);
    for (let node = 0; node < labels.length; node++) {
      if (labels[node] < 0 || Number.isNaN(this.#centres[node][0])) continue;
      for (let term = 0; term < width; term++)
        line[term] = term < count ? this.#terms[node][term] : Number(term - count === labels[node]);
      for (let axis = 0; axis < 2; axis++) fits[axis].add(line, this.#centres[node][axis]);
    }
    const [ofRow, ofCol] = fits.map((fit) => fit.solve() ?? line.fill(0));
    return ofRow.slice(0, count).map((part, term) => [part, ofCol[term]]);
  }

  /** The places at which most nodes gather once a surface is taken off, the fullest first. */
  gather(terms: readonly Pair[], most = MOST_PLATEAUS): Plateaus {
    const [down, across] = [0, 1].map((axis) =>
      Float64Array.from(this.#centres, (centre, node) =>
        terms.reduce((left, term, i) => left - term[axis] * this.#terms[node][i], centre[axis]),
      ),
    );
    const misses = new Float64Array(down.length).fill(Number.POSITIVE_INFINITY);
    const labels = new Int8Array(down.length).fill(-1);
    const tolerance = this.#tolerance;
    const near = (row: number, col: number): { count: number; level: Pair } => {
      let [count, rowSum, colSum] = [0, 0, 0];
      for (let node = 0; node < down.length; node++) {
        // The fringe of one plateau is not another.
        if (misses[node] < 2 * tolerance || !((down[node] - row) ** 2 + (across[node] - col) ** 2 < tolerance ** 2))
          continue;
        count++;
        rowSum += down[node];
        colSum += across[node];
      }
      return { count, level: [rowSum / count, colSum / count] };
    };
    const levels: Pair[] = [];
    while (levels.length < most) {
      // Steps of the golden ratio cover the grid evenly.
      const tried = Array.from({ length: 32 }, (_, i) => Math.floor(((i * 0.6180339887) % 1) * down.length));
      const best = tried.map((node) => near(down[node], across[node])).reduce((a, b) => (b.count > a.count ? b : a));
      const { count, level } = near(...best.level);
      if (count < (levels.length > 0 ? LEAST_PLATEAU * this.#seen : 1)) break;
      for (let node = 0; node < down.length; node++) {
        const miss = Math.sqrt((down[node] - level[0]) ** 2 + (across[node] - level[1]) ** 2);
        if (miss < tolerance && labels[node] < 0) labels[node] = levels.length;
        misses[node] = Math.min(misses[node], miss);
      }
      levels.push(level);
    }
    const wide = withoutLines(labels, this.#shape);
    return { terms, labels: wide, levels, misses, cover: wide.filter((label) => label >= 0).length / this.#seen };
  }

  grow(start: Plateaus, count: number, rounds = ROUNDS): Plateaus {
    const next = this.gather(this.#fit(start.labels, count));
    return rounds > 1 && next.cover > start.cover ? this.grow(next, count, rounds - 1) : next;
  }

  seededIn(patch: Int8Array): Plateaus {
    return this.gather(this.#fit(patch, PLANE));
  }
}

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
  const isCloser = (more: Plateaus, fewer: Plateaus): boolean => {
    const squares = ({ misses }: Plateaus): number =>
      mean(misses.filter((_, node) => fewer.labels[node] >= 0).map((miss) => miss * miss));
    return squares(more) < CLOSER * squares(fewer);
  };
  return [flat, planes[0], curved[0]].reduce((fewer, more) =>
    more.cover > fewer.cover + LEAST_GAIN || isCloser(more, fewer) ? more : fewer,
  );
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
function surroundsField({ labels }: Plateaus, [rows, cols]: Pair): boolean {
  const shareOf = (length: number, first: number, step: number): number =>
    mean(Array.from({ length }, (_, i) => Number(labels[first + i * step] === 0)));
  const sides = [
    [shareOf(cols, 0, 1), shareOf(cols, (rows - 1) * cols, 1)],
    [shareOf(rows, 0, cols), shareOf(rows, cols - 1, cols)],
  ];
  const countOf = (isOn: (label: number) => boolean): number => labels.filter(isOn).length;
  return (
    countOf((label) => label === 1) < countOf((label) => label === 0) / 2 &&
    sides.some((pair) => Math.min(...pair) > 0.5) &&
    sides.every(([one, other]) => Math.abs(one - other) < 0.7)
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
    return { descan, rest: surroundsField(plateaus, map.shape) ? levels[0] : undefined };
  }
  return fieldPx < HIGHER_TERMS * wanderPx(smooth) ? undefined : {};
}
