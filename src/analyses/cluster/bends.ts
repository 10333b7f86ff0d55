// Tilt changes which spots are bright, so the far ends of a bent grain can be as unlike as two grains. But they pass
// into each other gradually, and two grains meet in a step.
import { indices } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { dot, mean, median, sum } from "../../core/maths.ts";
import { Group, USUAL_WEIGHT } from "./kinds.ts";
import { type Rows, rowAt } from "./rows.ts";

/**
 * A border has no step if the patterns to either side are this alike, and change by under this share of the squared distance
 * between the classes. A step has all of it, and an overlap of four positions a fifth. So less alike patterns must change more slowly.
 */
const GRADUAL = [
  { leastLikeness: 0.92, mostOfDistance: 0.25 },
  { leastLikeness: 0.8, mostOfDistance: 0.15 },
];
/** Of the power at a border, what no sum of the two classes gives. Tilt lights spots that neither has, and an overlap leaves half of this. */
const LEAST_OF_ITS_OWN = 0.08;
/** A shorter border says little, and of a longer one so many places are enough. */
const [FEWEST_PLACES, MOST_PLACES] = [5, 200];

/** Four positions in a line, two to either side of a border. */
type Crossing = readonly number[];

function crossingsOf(label: Int32Array, classes: number, [rows, cols]: Pair): Map<number, Crossing[]> {
  const borders = new Map<number, Crossing[]>();
  function cross(at: number, step: number, place: number, length: number): void {
    const [a, b] = [label[at], label[at + step]];
    if (a === b || Math.min(a, b) < 0 || place < 1 || place + 2 >= length) return;
    if (label[at - step] !== a || label[at + 2 * step] !== b) return;
    const key = Math.min(a, b) * classes + Math.max(a, b);
    if (!borders.has(key)) borders.set(key, []);
    borders.get(key)?.push([at - step, at, at + step, at + 2 * step]);
  }
  for (let at = 0; at < label.length; at++) {
    cross(at, 1, at % cols, cols);
    cross(at, cols, Math.floor(at / cols), rows);
  }
  return borders;
}

/** Only products of different positions are taken, which share their signal and none of their noise. */
function borderOf(crossings: readonly Crossing[], pair: readonly Group[], points: Rows): "step" | "gradual" | "bend" {
  const stride = Math.ceil(crossings.length / MOST_PLACES);
  const lines = crossings.filter((_, i) => i % stride === 0).map((line) => line.map((at) => rowAt(points, at)));
  const usual = points.width - 2;
  const shared = (i: number, j: number): number =>
    mean(lines.map((line) => dot(line[i], line[j]) + (USUAL_WEIGHT ** 2 - 1) * line[i][usual] * line[j][usual]));
  const likeness = shared(0, 3) / Math.sqrt(shared(0, 1) * shared(2, 3));
  const [one, other] = pair.map(({ sum: total, members }) => total.map((part) => part / members.length));
  const apart = one.map((part, at) => part - other[at]);
  const change = median(lines.map(([p, q, r, s]) => dot(r, s) - dot(r, p) - dot(q, s) + dot(q, p)));
  const ofDistance = change / dot(apart, apart);
  if (!GRADUAL.some((own) => likeness > own.leastLikeness && ofDistance < own.mostOfDistance)) return "step";
  const along = dot(one, other) / dot(one, one);
  const axes = [one, other.map((part, at) => part - along * one[at])];
  const ofBoth = mean(
    lines.map(([, q, r]) => sum(axes.map((axis) => (dot(q, axis) * dot(r, axis)) / dot(axis, axis)))),
  );
  return ofBoth < (1 - LEAST_OF_ITS_OWN) * mean(lines.map(([, q, r]) => dot(q, r))) ? "bend" : "gradual";
}

/** For each of the kinds, the first to which borders without a step join it, and whether only a bend explains one of its own. */
export function joinedKinds(
  label: Int32Array,
  points: Rows,
  classes: number,
  scanShape: Pair,
): { first: Int32Array; isBent: Uint8Array } {
  let first = indices(classes);
  const isBent = new Uint8Array(classes);
  const members = Map.groupBy(label.keys(), (at) => label[at]);
  const groups = Array.from({ length: classes }, (_, kind) => Group.of(members.get(kind) ?? [], points));
  for (const [key, crossings] of crossingsOf(label, classes, scanShape)) {
    if (crossings.length < FEWEST_PLACES) continue;
    const pair = [Math.floor(key / classes), key % classes];
    const border = borderOf(
      crossings,
      pair.map((kind) => groups[kind]),
      points,
    );
    if (border === "step") continue;
    if (border === "bend") for (const kind of pair) isBent[kind] = 1;
    const [kept, gone] = pair.map((kind) => first[kind]).sort((a, b) => a - b);
    first = first.map((own) => (own === gone ? kept : own));
  }
  return { first, isBent };
}
