// Splits unit vectors into many small groups, more than there can be classes.
import type { Random } from "../../core/random.ts";
import { type Multiply, normalise, picked, type Rows, rowsOf } from "./rows.ts";

const SEEDING_ROUNDS = 6;
const ROUNDS = 3;
/** Bounds the products that are held at once. */
const ROWS_AT_ONCE = 2 ** 14;

interface Nearest {
  readonly index: Int32Array;
  /** The product with that centre. */
  readonly likeness: Float32Array;
}

function pickLargest({ count, width, values }: Rows, { index, likeness }: Nearest, first: number): void {
  for (let row = 0; row < count; row++) {
    let best = row * width;
    for (let at = best + 1; at < (row + 1) * width; at++) if (values[at] > values[best]) best = at;
    index[first + row] = best - row * width;
    likeness[first + row] = values[best];
  }
}

export async function nearestOf(points: Rows, centres: Rows, multiply: Multiply): Promise<Nearest> {
  const { count, width, values } = points;
  const nearest = { index: new Int32Array(count), likeness: new Float32Array(count) };
  for (let first = 0; first < count; first += ROWS_AT_ONCE) {
    const part = rowsOf(values.subarray(first * width, (first + ROWS_AT_ONCE) * width), width);
    pickLargest(await multiply(part, centres), nearest, first);
  }
  return nearest;
}

/** The mean direction of each group's points. */
export function centresOf({ count, width, values }: Rows, groupOf: Int32Array, groups: number): Rows {
  const sums = new Float32Array(groups * width);
  for (let point = 0; point < count; point++) {
    const first = groupOf[point] * width;
    for (let part = 0; first >= 0 && part < width; part++) sums[first + part] += values[point * width + part];
  }
  const centres = rowsOf(sums, width);
  normalise(centres);
  return centres;
}

/** A batch at a time, each favouring the points that no seed is like, so that a rare kind gets one. */
async function seedsOf(points: Rows, count: number, random: Random, multiply: Multiply): Promise<number[]> {
  const batch = Math.ceil(count / SEEDING_ROUNDS);
  const seeds = [...random.sample(points.count, batch)];
  const distances = new Float32Array(points.count).fill(2);
  while (seeds.length < count) {
    const { likeness } = await nearestOf(points, picked(points, seeds.slice(-batch)), multiply);
    const waits = distances.map((distance, point) => {
      distances[point] = Math.min(distance, Math.max(0, 1 - likeness[point]));
      return -Math.log(1 - random.uniform()) / distances[point] ** 2;
    });
    const longest = waits.toSorted()[Math.min(batch, count - seeds.length) - 1];
    if (!Number.isFinite(longest)) break;
    for (let point = 0; point < waits.length; point++) if (waits[point] <= longest) seeds.push(point);
  }
  return seeds;
}

/** The points of each group. None is empty. */
export async function smallGroups(points: Rows, most: number, random: Random, multiply: Multiply): Promise<number[][]> {
  const seeds = await seedsOf(points, Math.min(most, points.count), random, multiply);
  let { index } = await nearestOf(points, picked(points, seeds), multiply);
  for (let round = 0; round < ROUNDS; round++)
    ({ index } = await nearestOf(points, centresOf(points, index, seeds.length), multiply));
  return [...Map.groupBy(index.keys(), (point) => index[point]).values()];
}
