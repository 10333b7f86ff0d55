// Joins small groups of patterns into kinds. Two groups are of one kind unless a gap lies between them.
import { dot } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import { type Rows, rowAt } from "./rows.ts";
import type { SpotTest } from "./spots.ts";

/** Patterns as alike as this differ only as thickness, dose or a slight tilt makes them. */
const SAME_LIKENESS = 0.95;
/** For that, what is usual counts for more, or the slightest change in a film would be all that there is to compare. */
export const USUAL_WEIGHT = 2.5;
/** Patterns less alike than this have different spots, even if overlapping grains lead from one to the other. */
const LEAST_LIKENESS = 0.55;
/** Groups that do not meet in the scan are no bent grain, so less of a difference parts them. */
const LEAST_LIKENESS_APART = 0.8;
/** The distance between two groups over the sum of their widths. The halves of an even spread give 1.4. */
const LEAST_GAP = 2;
/** Over the root of its members, what a small group adds to that: a few rows of a bent grain look narrow. */
const GAP_ERROR = 10;
/** Some of a group's neighbours are in other grains. */
const LEAST_PERSISTENCE = 0.4;
/** A smaller group's width cannot be measured. */
const LEAST_MEMBERS = 3;
/** A group is the overlap of two larger ones if their sum is so like it. Less will do for a strip, a few times smaller than either. */
const [OVERLAP_LIKENESS, STRIP_LIKENESS, STRIP_TIMES] = [0.85, 0.75, 4];

export class Group {
  readonly members: readonly number[];
  readonly sum: Float64Array;
  /** The length of the mean, less what the noise of so few points adds to it. */
  readonly length: number;

  constructor(members: readonly number[], sum: Float64Array) {
    this.members = members;
    this.sum = sum;
    const count = members.length;
    // Each point's product with itself is 1, and holds its noise.
    this.length = count > 1 ? Math.sqrt(Math.max(1e-6, (dot(sum, sum) - count) / (count * (count - 1)))) : 1;
  }

  static of(members: readonly number[], points: Rows): Group {
    const sum = new Float64Array(points.width);
    for (const member of members)
      for (let part = 0; part < sum.length; part++) sum[part] += points.values[member * sum.length + part];
    return new Group(members, sum);
  }

  with(other: Group): Group {
    return new Group(
      [...this.members, ...other.members],
      this.sum.map((part, at) => part + other.sum[at]),
    );
  }

  /** The group of its members' neighbours. */
  moved(beside: Int32Array, points: Rows): Group {
    return Group.of(
      this.members.map((member) => beside[member]),
      points,
    );
  }

  /** Without the last part, which draws faint patterns together. The one before, of what is usual, counts so many times. */
  spotsLikenessTo(other: Group, usualWeight = 1): number {
    const product = (a: Group, b: Group, whole: number): number => {
      const [usual, last] = [2, 1].map((back) => a.sum[a.sum.length - back] * b.sum[a.sum.length - back]);
      return whole + ((usualWeight ** 2 - 1) * usual - last) / (a.members.length * b.members.length);
    };
    const [own, others] = [this, other].map((group) => Math.max(0, product(group, group, group.length ** 2)));
    const between = product(this, other, this.likenessTo(other) * this.length * other.length);
    return own * others > 1e-12 ? between / Math.sqrt(own * others) : 0;
  }

  likenessTo(other: Group): number {
    return dot(this.sum, other.sum) / (this.members.length * other.members.length * this.length * other.length);
  }
}

function lineBetween(a: Group, b: Group): Float64Array {
  return a.sum.map((part, at) => part / a.members.length - b.sum[at] / b.members.length);
}

/** Along the line between their means. Each point is measured as if it were in neither, or its own noise would open a gap. */
export function gapBetween(a: Group, b: Group, points: Rows): number {
  const line = lineBetween(a, b);
  const [first, second] = [a, b].map(({ members, sum }, side) =>
    spreadOf(
      members.map((member) => {
        const point = rowAt(points, member);
        const own = members.length > 1 ? (1 - dot(point, sum) / members.length) / (members.length - 1) : 0;
        return dot(point, line) + (side === 0 ? -own : own);
      }),
    ),
  );
  return (first.middle - second.middle) / (first.deviation + second.deviation);
}

/** The share of two groups' difference that their neighbours in the scan have too. A difference of noise has none. */
function persistence(a: Group, b: Group, points: Rows, beside: Int32Array): number {
  const line = lineBetween(a, b);
  return dot(line, lineBetween(a.moved(beside, points), b.moved(beside, points))) / dot(line, line);
}

export interface Evidence {
  /** For each point, one next to it in the scan. */
  readonly beside: Int32Array;
  touch(a: Group, b: Group): boolean;
  readonly isSpotty: SpotTest;
}

interface Pairing {
  readonly a: Group;
  readonly b: Group;
  readonly likeness: number;
}

/** The most alike first, for as long as more than `fewest` are left. */
function joined(given: readonly Group[], fewest: number, least: number, agree: (pair: Pairing) => boolean): Group[] {
  const groups = new Set<Group>();
  let pairs: Pairing[] = [];
  function add(a: Group): void {
    for (const b of groups) {
      if (a.likenessTo(b) >= least) pairs.push({ a, b, likeness: Math.min(1, a.spotsLikenessTo(b)) });
    }
    groups.add(a);
  }
  given.forEach(add);
  while (groups.size > fewest && pairs.length > 0) {
    const best = pairs.reduce((most, pair) => (pair.likeness > most.likeness ? pair : most));
    if (agree(best)) {
      groups.delete(best.a);
      groups.delete(best.b);
      add(best.a.with(best.b));
    }
    pairs = pairs.filter((pair) => pair !== best && groups.has(pair.a) && groups.has(pair.b));
  }
  return [...groups].sort((a, b) => b.members.length - a.members.length);
}

/** Whether a sum of two of the others, both in it, accounts for the group. */
function isOverlap(group: Group, larger: readonly Group[]): boolean {
  const [first, ...rest] = larger
    .map((other) => ({ other, likeness: group.likenessTo(other) }))
    .sort((a, b) => b.likeness - a.likeness);
  return rest.some(({ other, likeness }) => {
    const between = first.other.likenessTo(other);
    const beyond = (likeness - between * first.likeness) / Math.sqrt(1 - between ** 2);
    const isStrip = [first.other, other].every(({ members }) => members.length > STRIP_TIMES * group.members.length);
    const least = isStrip ? STRIP_LIKENESS : OVERLAP_LIKENESS;
    return between < LEAST_LIKENESS && beyond > 0.3 && Math.hypot(first.likeness, beyond) > least;
  });
}

/** The largest first. There are `wanted` of them if that is given, and if there are so many groups. */
export function kindsAmong(
  groups: readonly Group[],
  points: Rows,
  { beside, touch, isSpotty }: Evidence,
  wanted?: number,
): Group[] {
  function isOneKind({ a, b, likeness }: Pairing): boolean {
    const fewer = Math.min(a.members.length, b.members.length);
    if (fewer < LEAST_MEMBERS) return true;
    // Two members that are neighbours by chance share their own noise.
    const persists = (): boolean => persistence(a, b, points, beside) > LEAST_PERSISTENCE + 1 / fewer;
    // However faint they are beside a film, spots that only one has make another kind.
    if (a.spotsLikenessTo(b, 0) < LEAST_LIKENESS && persists() && isSpotty(lineBetween(a, b))) return false;
    if (a.spotsLikenessTo(b, USUAL_WEIGHT) >= SAME_LIKENESS) return true;
    if ((likeness < LEAST_LIKENESS || (likeness < LEAST_LIKENESS_APART && !touch(a, b))) && persists()) return false;
    return !(gapBetween(a, b, points) > LEAST_GAP + GAP_ERROR / Math.sqrt(fewer));
  }
  const natural = joined(groups, wanted ?? 1, LEAST_LIKENESS, isOneKind);
  const fewest = Math.min(LEAST_MEMBERS, natural[0].members.length);
  const pure = natural.filter(
    (group, rank) => group.members.length >= fewest && (rank < 2 || !isOverlap(group, natural.slice(0, rank))),
  );
  if (wanted === undefined) return pure;
  return joined(pure.length < wanted ? natural : pure, wanted, Number.NEGATIVE_INFINITY, () => true);
}
