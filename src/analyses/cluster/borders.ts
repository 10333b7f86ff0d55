// Draws the borders between classes. Where grains overlap, a pattern is most like the brighter one, whichever there is
// more of. But each shows as far into the other, so the border runs along the middle of the strip in which both show.
import type { Pair } from "../../core/geometry.ts";
import { clamp, dot } from "../../core/maths.ts";
import { type Rows, rowAt, rowsOf } from "./rows.ts";

const ROUNDS = 3;
/** A class begins to show, and shows in full, at these shares of its usual pattern. More tells only of tilt and thickness. */
const [FAINT, PLAIN] = [0.08, 0.3];
/** What the amount itself counts for, which decides within a wide overlap. */
const AMOUNT_WEIGHT = 0.3;
/** What a position at a border counts for in its class's usual pattern. */
const BORDER_WEIGHT = 0.1;
/** Of a point's last part. All patterns share it, so it need only stand in for those that have nothing else. */
const BLANK = 0.1;
/** No more classes meet at a point of a map. */
const MOST_MEETING = 4;
const SWEEPS = 12;

/** Each position's own class, and then the others of its eight neighbours. -1 fills the rest. */
function meetingOf(label: Int32Array, [rows, cols]: Pair): Int16Array {
  const meeting = new Int16Array(MOST_MEETING * label.length).fill(-1);
  for (let at = 0; at < label.length; at++) {
    const first = MOST_MEETING * at;
    meeting[first] = label[at];
    if (label[at] < 0) continue;
    let end = first + 1;
    around(at, rows, cols, (other) => {
      let slot = first;
      while (slot < end && meeting[slot] !== label[other]) slot++;
      if (slot === end && end < first + MOST_MEETING && label[other] >= 0) meeting[end++] = label[other];
    });
  }
  return meeting;
}

/** Visits a position and its neighbours, with the weights of a slight blur. */
function around(at: number, rows: number, cols: number, visit: (other: number, weight: number) => void): void {
  const row = Math.floor(at / cols);
  const col = at % cols;
  for (let down = -1; down <= 1; down++)
    for (let across = -1; across <= 1; across++)
      visit(
        clamp(row + down, 0, rows - 1) * cols + clamp(col + across, 0, cols - 1),
        (down ? 0.25 : 0.5) * (across ? 0.25 : 0.5),
      );
}

/** Every point's last part began the same, so dividing by it brings back the pattern's strength. */
function restore({ width, values }: Rows, at: number, pattern: Float64Array): void {
  const last = values[(at + 1) * width - 1];
  for (let part = 0; part < width; part++) pattern[part] = values[at * width + part] / Math.abs(last);
  pattern[width - 1] *= BLANK;
}

function usualPatterns(points: Rows, meeting: Int16Array, classes: number): Rows {
  const { width } = points;
  const sums = new Float32Array(classes * width);
  const weights = new Float64Array(classes);
  const pattern = new Float64Array(width);
  for (let at = 0; at < points.count; at++) {
    const own = meeting[MOST_MEETING * at];
    if (own < 0) continue;
    const weight = meeting[MOST_MEETING * at + 1] < 0 ? 1 : BORDER_WEIGHT;
    restore(points, at, pattern);
    weights[own] += weight;
    for (let part = 0; part < width; part++) sums[own * width + part] += weight * pattern[part];
  }
  return rowsOf(
    sums.map((sum, at) => sum / weights[Math.floor(at / width)]),
    width,
  );
}

/** How much each position holds of each class that meets there, by least squares without negative amounts. */
function amountsOf(points: Rows, meeting: Int16Array, classes: number): Float32Array {
  const usual = usualPatterns(points, meeting, classes);
  const patterns = Array.from({ length: classes }, (_, own) => Float64Array.from(rowAt(usual, own)));
  const between = patterns.map((own) => Float64Array.from(patterns, (other) => dot(own, other)));
  const amounts = new Float32Array(meeting.length);
  const pattern = new Float64Array(points.width);
  const left = new Float64Array(MOST_MEETING);
  for (let first = 0; first < meeting.length; first += MOST_MEETING) {
    let count = 1;
    while (count < MOST_MEETING && meeting[first + count] >= 0) count++;
    if (count === 1) {
      amounts[first] = 1;
      continue;
    }
    restore(points, first / MOST_MEETING, pattern);
    for (let i = 0; i < count; i++) left[i] = dot(pattern, patterns[meeting[first + i]]);
    for (let step = 0; step < SWEEPS * count; step++) {
      const slot = first + (step % count);
      const products = between[meeting[slot]];
      const change = Math.max(-amounts[slot], left[slot - first] / products[meeting[slot]]);
      amounts[slot] += change;
      for (let i = 0; i < count; i++) left[i] -= change * products[meeting[first + i]];
    }
  }
  return amounts;
}

/** A position moves only to a class that shows in its own pattern, so a small particle keeps its place. -1 stays. */
export function redrawBorders(label: Int32Array, points: Rows, classes: number, scanShape: Pair): void {
  for (let round = 0; round < ROUNDS; round++) {
    const meeting = meetingOf(label, scanShape);
    const amounts = amountsOf(points, meeting, classes);
    const shown = amounts.map((amount) => clamp((amount - FAINT) / (PLAIN - FAINT), 0, 1));
    for (let at = 0; at < label.length; at++) {
      if (meeting[MOST_MEETING * at + 1] < 0) continue;
      let most = 0;
      for (let slot = MOST_MEETING * at; slot < MOST_MEETING * (at + 1); slot++) {
        if (amounts[slot] === 0) continue;
        let support = AMOUNT_WEIGHT * amounts[slot];
        around(at, ...scanShape, (other, weight) => {
          for (let its = MOST_MEETING * other; its < MOST_MEETING * (other + 1); its++)
            if (meeting[its] === meeting[slot]) support += weight * shown[its];
        });
        if (support <= most) continue;
        most = support;
        label[at] = meeting[slot];
      }
    }
  }
}
