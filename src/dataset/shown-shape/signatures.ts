// A run of frames, each brought down to the few numbers in which they differ most, and how far apart two of them are.
import { dot, mean } from "../../core/maths.ts";
import { Random } from "../../core/random.ts";

/** Of finer tiles, only those count in which one frame says most of the next. */
const MOST_TILES = 128;
/** A weak specimen changes only a few combinations of tiles, and the others would add noise. */
const COMPONENTS = 16;
const ITERATIONS = 24;
/** The weight of a component in which one frame says nothing of the next. It may still mark the ends of rows. */
const LEAST_WEIGHT = 0.02;

function squaredSteps(values: Float64Array): number {
  let total = 0;
  for (let at = 1; at < values.length; at++) total += (values[at] - values[at - 1]) ** 2;
  return total;
}

/** Each tile's course over the frames, about its mean and in units of its change from frame to frame. */
function coursesOf(sums: Float64Array, count: number): Float64Array[] {
  const tiles = sums.length / count;
  const all = Array.from({ length: tiles }, (_, tile) => {
    const course = new Float64Array(count);
    for (let frame = 0; frame < count; frame++) {
      // The root evens out the noise of counting.
      const sum = sums[frame * tiles + tile];
      course[frame] = Math.sign(sum) * Math.sqrt(Math.abs(sum));
    }
    const level = mean(course);
    const step = Math.sqrt(squaredSteps(course));
    for (let frame = 0; frame < count; frame++) course[frame] = step > 0 ? (course[frame] - level) / step : 0;
    return { course, smoothness: dot(course, course) };
  });
  return all
    .sort((a, b) => b.smoothness - a.smoothness)
    .slice(0, MOST_TILES)
    .map(({ course }) => course);
}

/** The principal axes, by orthogonal iteration. */
function axesOf(courses: readonly Float64Array[]): number[][] {
  const lower = courses.map((course, row) => courses.slice(0, row + 1).map((other) => dot(course, other)));
  const covariance = lower.map((_, row) => lower.map((_, col) => lower[Math.max(row, col)][Math.min(row, col)]));
  const random = new Random(0);
  const axes: number[][] = [];
  while (axes.length < Math.min(COMPONENTS, courses.length)) {
    let axis = courses.map(() => random.normal());
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      const next = covariance.map((row) => dot(row, axis));
      for (const earlier of axes) {
        const shared = dot(next, earlier);
        for (let tile = 0; tile < next.length; tile++) next[tile] -= shared * earlier[tile];
      }
      const length = Math.hypot(...next) || 1;
      axis = next.map((value) => value / length);
    }
    axes.push(axis);
  }
  return axes;
}

/** Frames are numbered from the scan's first, and those from `first` up to `end` are here. */
export class Signatures {
  readonly first: number;
  readonly end: number;
  readonly #values: Float64Array;

  /** `sums` has each frame's tiles in turn. A component counts for as much as one frame says of the next. */
  constructor(sums: Float64Array, first: number, count: number) {
    this.first = first;
    this.end = first + count;
    this.#values = new Float64Array(count * COMPONENTS);
    const courses = coursesOf(sums, count);
    for (const [component, axis] of axesOf(courses).entries()) {
      const course = new Float64Array(count);
      for (const [tile, each] of courses.entries())
        for (let frame = 0; frame < count; frame++) course[frame] += axis[tile] * each[frame];
      const correlation = 1 - squaredSteps(course) / (2 * dot(course, course) || 1);
      const scale = Math.sqrt(Math.max(LEAST_WEIGHT, correlation));
      for (let frame = 0; frame < count; frame++) this.#values[frame * COMPONENTS + component] = scale * course[frame];
    }
  }

  /** Squared. */
  distance(a: number, b: number): number {
    const values = this.#values;
    const from = (a - this.first) * COMPONENTS;
    const to = (b - this.first) * COMPONENTS;
    let total = 0;
    for (let at = 0; at < COMPONENTS; at++) {
      const difference = values[from + at] - values[to + at];
      total += difference * difference;
    }
    return total;
  }
}
