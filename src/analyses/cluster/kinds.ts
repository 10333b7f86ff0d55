// Joins small groups of patterns into kinds. Two groups are of one kind unless a gap lies between them.
import { dot } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import { type Rows, rowAt } from "./rows.ts";

/** Patterns as alike as this differ only as thickness, dose or a slight tilt makes them. */
const SAME_LIKENESS = 0.95;
/** Patterns less alike than this have different spots, even if overlapping grains lead from one to the other. */
const LEAST_LIKENESS = 0.6;
/** The distance between two groups over the sum of their widths. The halves of an even spread give 1.4. */
const LEAST_GAP = 2;
/** Over the root of its members, what a small group adds to that: a few rows of a bent grain look narrow. */
const GAP_ERROR = 10;
/** Some of a group's neighbours are in other grains. */
const LEAST_PERSISTENCE = 0.4;
/** A smaller group's width cannot be measured. */
const LEAST_MEMBERS = 3;
/** A group is the overlap of two larger ones if their sum is so like it. */
const OVERLAP_LIKENESS = 0.9;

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

  /** Without the last part, which draws faint patterns together. */
  spotsLikenessTo(other: Group): number {
    const [own, others] = [this, other].map(({ sum, members }) => sum[sum.length - 1] / members.length);
    const lengths = Math.sqrt(Math.max(0, this.length ** 2 - own ** 2) * Math.max(0, other.length ** 2 - others ** 2));
    return lengths > 1e-6 ? (this.likenessTo(other) * this.length * other.length - own * others) / lengths : 0;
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
function persistence(a: Group, b: Group, beside: Rows): number {
  const line = lineBetween(a, b);
  return dot(line, lineBetween(Group.of(a.members, beside), Group.of(b.members, beside))) / dot(line, line);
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
    return between < LEAST_LIKENESS && beyond > 0.3 && Math.hypot(first.likeness, beyond) > OVERLAP_LIKENESS;
  });
}

/** The largest first. `beside` holds a neighbour of each point. There are `wanted` of them if that is given, and if there are so many groups. */
export function kindsAmong(groups: readonly Group[], points: Rows, beside: Rows, wanted?: number): Group[] {
  function isOneKind({ a, b, likeness }: Pairing): boolean {
    const fewer = Math.min(a.members.length, b.members.length);
    if (fewer < LEAST_MEMBERS || likeness >= SAME_LIKENESS) return true;
    if (likeness < LEAST_LIKENESS && persistence(a, b, beside) > LEAST_PERSISTENCE) return false;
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
