// Each edge votes for the centre that a disk of some radius would have, and faint edges count as much as bright ones.
import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { clamp } from "../../core/maths.ts";
import type { Edge } from "./gradient.ts";
import type { Outline } from "./outline.ts";

export interface Spot {
  readonly point: Pair;
  /** The share of a whole rim that voted for it, less what lacks an opposite side, as the end of a streak does. */
  readonly complete: number;
  /** How much edge it accounts for. */
  readonly weight: number;
}

export type Stretch = Pick<Outline, "u" | "v">;

const MOST_SPOTS = 400;
const LEAST_COMPLETE = 0.35;
const EDGE_VALUES = 5;

/** What a cell of the ballot sums over its votes. */
const VOTES = 0;
const COS_TWICE = 1;
const SIN_TWICE = 2;
const ROW = 3;
const COL = 4;
const WEIGHT = 5;
const DOWN = 6;
const ACROSS = 7;
const FIELDS = 8;

/** The centre of the disk of this size and shape whose rim the edge would be. */
export function centreFor(edge: Edge, radiusPx: number, { u, v }: Stretch): Pair {
  const down = (1 + u) * edge.down + v * edge.across;
  const across = v * edge.down + (1 - u) * edge.across;
  const along = radiusPx / Math.sqrt(Math.sqrt(1 - u * u - v * v) * (down * edge.down + across * edge.across));
  return [edge.row + along * down, edge.col + along * across];
}

/** `edges` has the values of each `Edge` in turn. Lists the row, column, completeness and weight of each place with so many votes, and returns how many values that makes. */
const listCentres = twinned(
  "listCentres",
  (
    peaks: Float64Array,
    edges: Float64Array,
    rows: number,
    cols: number,
    radiusPx: number,
    u: number,
    v: number,
    least: number,
  ): number => {
    const cellPx = Math.max(1, 0.1 * radiusPx);
    const width = Math.ceil(cols / cellPx) + 3;
    // Few cells get a vote, so each points into a short list. Slot 0 stays empty.
    const slots = new Int32Array((Math.ceil(rows / cellPx) + 3) * width);
    const tallies = new Float64Array((edges.length / EDGE_VALUES + 1) * FIELDS);
    const cells: number[] = [];
    for (let i = 0; i < edges.length; i += EDGE_VALUES) {
      const edge = { row: edges[i], col: edges[i + 1], down: edges[i + 2], across: edges[i + 3], slope: edges[i + 4] };
      const centre = centreFor(edge, radiusPx, { u, v });
      const row = centre[0];
      const col = centre[1];
      if (!(row >= 0 && col >= 0 && row <= rows - 1 && col <= cols - 1)) continue;
      const cell = Math.floor(row / cellPx + 1.5) * width + Math.floor(col / cellPx + 1.5);
      slots[cell] ||= cells.push(cell);
      const at = slots[cell] * FIELDS;
      tallies[at + VOTES]++;
      tallies[at + COS_TWICE] += edge.down * edge.down - edge.across * edge.across;
      tallies[at + SIN_TWICE] += 2 * edge.down * edge.across;
      tallies[at + DOWN] += edge.down;
      tallies[at + ACROSS] += edge.across;
      tallies[at + ROW] += row;
      tallies[at + COL] += col;
      tallies[at + WEIGHT] += Math.sqrt(edge.slope);
    }

    const near = (cell: number, field: number): number => {
      let total = 0;
      for (let at = cell - width; at <= cell + width; at += width)
        total +=
          tallies[slots[at - 1] * FIELDS + field] +
          tallies[slots[at] * FIELDS + field] +
          tallies[slots[at + 1] * FIELDS + field];
      return total;
    };
    const lengthOf = (cell: number, one: number, other: number): number =>
      Math.sqrt(near(cell, one) ** 2 + near(cell, other) ** 2);
    let count = 0;
    for (const cell of cells) {
      const votes = near(cell, VOTES);
      if (votes < least) continue;
      // The votes of a straight edge or a ridge all lie along one line, and cancel here.
      const curved = votes - lengthOf(cell, COS_TWICE, SIN_TWICE);
      if (curved < least) continue;
      peaks[count++] = near(cell, ROW) / votes;
      peaks[count++] = near(cell, COL) / votes;
      peaks[count++] = (curved - lengthOf(cell, DOWN, ACROSS)) / Math.max(votes, 2 * Math.PI * radiusPx);
      peaks[count++] = (near(cell, WEIGHT) * curved) / votes;
    }
    return count;
  },
);

/** The disks of a size and shape that some edges vote for, weightiest first. */
export type Ballot = (radiusPx: number, stretch: Stretch) => Spot[];

export function ballotOf(edges: readonly Edge[], shape: Pair): Ballot {
  const packed = new Float64Array(
    edges.flatMap(({ row, col, down, across, slope }) => [row, col, down, across, slope]),
  );
  const listed = new Float64Array(4 * edges.length);
  return (radiusPx, { u, v }) => {
    const least = Math.max(3, LEAST_COMPLETE * 2 * Math.PI * radiusPx);
    const peaks = Array.from(
      { length: listCentres(listed, packed, ...shape, radiusPx, u, v, least) / 4 },
      (_, i): Spot => ({
        point: [listed[4 * i], listed[4 * i + 1]],
        complete: clamp(listed[4 * i + 2], 0, 1),
        weight: listed[4 * i + 3],
      }),
    );
    const apart = Math.max(2.5, 0.8 * radiusPx) ** 2;
    const spots: Spot[] = [];
    for (const peak of peaks.sort((a, b) => b.weight - a.weight)) {
      const [row, col] = peak.point;
      if (spots.every(({ point }) => (point[0] - row) ** 2 + (point[1] - col) ** 2 > apart)) spots.push(peak);
      if (spots.length === MOST_SPOTS) break;
    }
    return spots;
  };
}
