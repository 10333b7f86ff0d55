// A torn frame can pass for a sound one whose disk has leapt aside, and one such leap would bend the whole phase.
import type { Pair } from "../../core/geometry.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";

const LEAST_LEAP_PX = 1;
/** Times the distance between the neighbours, which a field's sharpest feature would pull apart too. */
const BEYOND_NEIGHBOURS = 8;

/** The positions whose disk lies far from where all eight neighbours agree that it is. */
export function straysOf({ row, col }: VectorField, [rows, cols]: Pair): number[] {
  const apart = (one: number, other: number): number =>
    Math.sqrt((row[one] - row[other]) ** 2 + (col[one] - col[other]) ** 2);
  const strays: number[] = [];
  for (let at = 0; at < row.length; at++) {
    const beside = at % cols > 0 ? at - 1 : at + 1;
    const leapPx = apart(at, beside);
    if (!(leapPx > LEAST_LEAP_PX)) continue;
    const [y, x] = [Math.floor(at / cols), at % cols];
    const around = [-1, 0, 1].flatMap((down) =>
      [-1, 0, 1].flatMap((across) => {
        const isOn = y + down >= 0 && y + down < rows && x + across >= 0 && x + across < cols;
        return isOn && (down !== 0 || across !== 0) ? [at + down * cols + across] : [];
      }),
    );
    if (around.length >= 3 && around.every((other) => !(BEYOND_NEIGHBOURS * apart(other, beside) > leapPx)))
      strays.push(at);
  }
  return strays;
}
