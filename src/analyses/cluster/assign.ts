// Gives each position its class. Where two grains overlap, that is the one of which there is more, and not the brighter.
import { median } from "../../core/maths.ts";
import { centresOf, type Nearest, nearestOf, pickLargest } from "./k-means.ts";
import type { Multiply, Rows } from "./rows.ts";

/** The shares of two classes that are more alike than this cannot be told. */
const MOST_ALIKE = 0.7;
/** A second class is in a pattern if it accounts for so much of its length. */
const LEAST_SECOND = 0.15;

/** Every point's last part began the same, so it is smaller the stronger the pattern was. */
function strengthsOf({ width, values }: Rows, index: Int32Array, count: number): number[] {
  const strengths = Array.from({ length: count }, (): number[] => []);
  for (let point = 0; point < index.length; point++)
    strengths[index[point]].push(1 / Math.abs(values[(point + 1) * width - 1]));
  return strengths.map(median);
}

export async function assign(points: Rows, rough: Rows, multiply: Multiply): Promise<Nearest> {
  const { count } = rough;
  const { index: roughly } = await nearestOf(points, rough, multiply);
  const centres = centresOf(points, roughly, count);
  const strengths = strengthsOf(points, roughly, count);
  const between = (await multiply(centres, centres)).values;
  const apart = between.map((likeness) => (likeness < MOST_ALIKE ? 1 / Math.sqrt(1 - likeness ** 2) : 0));

  function pickGreater(products: Rows, nearest: Nearest, first: number): void {
    pickLargest(products, nearest, first);
    const { index, likeness } = nearest;
    for (let row = 0, point = first; row < products.count; row++, point++) {
      const best = index[point];
      let second = -1;
      let most = LEAST_SECOND;
      for (let other = 0, pair = best * count; other < count; other++, pair++) {
        const beyond = (products.values[row * count + other] - between[pair] * likeness[point]) * apart[pair];
        if (beyond <= most) continue;
        second = other;
        most = beyond;
      }
      if (second < 0) continue;
      const ofSecond = most * apart[best * count + second];
      const ofBest = likeness[point] - between[best * count + second] * ofSecond;
      if (!(ofSecond / strengths[second] > ofBest / strengths[best])) continue;
      index[point] = second;
      likeness[point] = products.values[row * count + second];
    }
  }
  return await nearestOf(points, centres, multiply, pickGreater);
}
