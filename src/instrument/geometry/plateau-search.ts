// Fits one surface to the even areas of a map, each at a level of its own.
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { mean } from "../../core/maths.ts";
import { termsAt } from "./descan.ts";
import { isSeen, type ShiftMap } from "./shift-map.ts";

/** How many terms a surface has. */
export const [FLAT, PLANE, CURVED] = [0, 2, 5];
const MOST_PLATEAUS = 6;
/** Of the scan. */
const LEAST_PLATEAU = 0.09;
const ROUNDS = 6;
/** Taking in a side of the scan may raise the squared misses of the rest by this factor. */
const MOST_STRAIN = 1.15;

export interface Plateaus {
  readonly terms: readonly Pair[];
  /** For each node, which plateau it is on, or -1. */
  readonly labels: Int8Array;
  readonly levels: readonly Pair[];
  /** How far each node lies from the nearest plateau. */
  readonly misses: Float64Array;
  readonly cover: number;
}

/** The nodes along the top and the bottom, and along the left and the right. */
export function sidesOf([rows, cols]: Pair): number[][][] {
  const line = (length: number, first: number, step: number): number[] =>
    Array.from({ length }, (_, i) => first + i * step);
  return [
    [line(cols, 0, 1), line(cols, (rows - 1) * cols, 1)],
    [line(rows, 0, cols), line(rows, cols - 1, cols)],
  ];
}

/** The mean squared miss of one answer, on the nodes that another has labelled. */
export function squaresOn({ misses }: Plateaus, labels: Int8Array): number {
  return mean(misses.filter((_, node) => labels[node] >= 0).map((miss) => miss * miss));
}

/** A plateau's rim may hold the foot of a slope. */
function withoutRims(labels: Int8Array, [, cols]: Pair): Int8Array {
  return labels.map((label, node) => {
    const beside = [
      node - cols,
      node + cols,
      node % cols > 0 ? node - 1 : node,
      (node + 1) % cols > 0 ? node + 1 : node,
    ];
    return beside.every((other) => (labels[other] ?? label) === label) ? label : -1;
  });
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

export class PlateauSearch {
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

  /** Fits again without the rims. A side of the scan joins the largest plateau if it can, however thin its strip, since it holds the surface best. */
  polished(found: Plateaus): Plateaus {
    const core = withoutRims(found.labels, this.#shape);
    if (2 * core.filter((label) => label >= 0).length < found.cover * this.#seen) return found;
    let best = { fitted: core, plateaus: this.gather(this.#fit(core, found.terms.length)) };
    const inward = [this.#shape[1], -this.#shape[1], 1, -1];
    for (const [which, side] of sidesOf(this.#shape).flat().entries()) {
      if (side.some((node) => core[node] >= 0)) continue;
      const fitted = best.fitted.slice();
      for (const node of side) fitted[node] = 0;
      const joined = this.gather(this.#fit(fitted, found.terms.length));
      const [own, next, third] = [0, 1, 2].map((depth) =>
        mean(side.map((node) => joined.misses[node + depth * inward[which]])),
      );
      // The end of a slope can be met by bending the surface, but it does not level off.
      const levelsOff = own < this.#tolerance / 2 && next - own < (third - next) / 2;
      if (!levelsOff || !(squaresOn(joined, core) < MOST_STRAIN * squaresOn(best.plateaus, core))) continue;
      best = { fitted, plateaus: joined };
    }
    return {
      ...best.plateaus,
      labels: best.plateaus.labels.map((label, node) => (label < 0 && core[node] < 0 ? best.fitted[node] : label)),
    };
  }

  seededIn(patch: Int8Array): Plateaus {
    return this.gather(this.#fit(patch, PLANE));
  }
}
