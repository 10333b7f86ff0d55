// The top of a smooth hill, between the pixels at which it is known.
import { FIXED } from "./rules.ts";

export interface Summit {
  /** From the middle pixel. */
  readonly down: number;
  readonly across: number;
  readonly height: number;
  /** How quickly the hill falls away in its flattest direction: minus the second derivative. */
  readonly curvature: number;
}

/** The value and the first two derivatives, at `x`, of the quartic through five values at -2 to 2. */
function quartic(values: readonly number[], x: number): [number, number, number] {
  const [a, b, c, d, e] = values;
  const first = (a - e + 8 * (d - b)) / 12;
  const second = (16 * (b + d) - 30 * c - a - e) / 24;
  const third = (e - a + 2 * (b - d)) / 12;
  const fourth = (a + e - 4 * (b + d) + 6 * c) / 24;
  return [
    c + x * (first + x * (second + x * (third + x * fourth))),
    first + x * (2 * second + x * (3 * third + x * 4 * fourth)),
    2 * second + x * (6 * third + x * 12 * fourth),
  ];
}

/**
 * From the 5 × 5 heights about the highest pixel. A parabola through three would draw each summit toward a pixel's
 * centre. Undefined if there is no summit within a pixel, as on a ridge.
 */
export function summitOf(heightAt: (down: number, across: number) => number): Summit | undefined {
  const steps = [-2, -1, 0, 1, 2];
  const heights = steps.map((down) => steps.map((across) => heightAt(down, across)));
  let summit: Summit = { down: 0, across: 0, height: 0, curvature: 0 };
  for (let step = 0; step < FIXED.newtonSteps; step++) {
    const alongRows = heights.map((row) => quartic(row, summit.across));
    const downward = (derivative: number): number[] =>
      quartic(
        alongRows.map((row) => row[derivative]),
        summit.down,
      );
    const [height, slopeDown, bendDown] = downward(0);
    const [slopeAcross, twist] = downward(1);
    const [bendAcross] = downward(2);
    const determinant = bendDown * bendAcross - twist * twist;
    if (!(bendDown < 0 && determinant > 0)) return undefined;
    summit = {
      down: summit.down - (bendAcross * slopeDown - twist * slopeAcross) / determinant,
      across: summit.across - (bendDown * slopeAcross - twist * slopeDown) / determinant,
      height,
      curvature: -(bendDown + bendAcross + Math.hypot(bendDown - bendAcross, 2 * twist)) / 2,
    };
  }
  return Math.abs(summit.down) < 1 && Math.abs(summit.across) < 1 ? summit : undefined;
}
