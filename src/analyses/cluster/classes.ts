// From each position's scores to its class.
import type { Pair } from "../../core/geometry.ts";
import { dot, median, sum } from "../../core/maths.ts";
import type { Random } from "../../core/random.ts";
import { percentile } from "../../core/robust.ts";
import { joinedKinds } from "./bends.ts";
import { redrawBorders } from "./borders.ts";
import { centresOf, nearestOf, smallGroups } from "./k-means.ts";
import { type Evidence, Group, gapBetween, kindsAmong } from "./kinds.ts";
import { MOST_CLASSES } from "./options.ts";
import { type Multiply, normalise, picked, type Rows, rowAt, rowsOf, stacked, transposed } from "./rows.ts";

/** The kinds are found among so many positions, and among those others that they account for least. */
const MOST_SAMPLED = 4096;
const MOST_STRANGERS = 512;
const MOST_RARE_GROUPS = 32;
const NOISE_SHARE = 0.1;
const MEMBERS_PER_GROUP = 8;
/** A small scan can have as many kinds as a larger one, so its groups are smaller. */
const USUAL_GROUPS = 100;
/** Vacuum scatters nothing, so it has under this share of the usual noise. */
const VACUUM_NOISE = 0.35;
/** For patterns without noise: a hundredth of what one electron in an empty cell gives. */
const LEAST_NOISE = 0.003;

export interface Classes {
  /** The share of the signal by which patterns differ from their class's mean. */
  readonly unexplained: number;
  /** The largest class is 0. */
  readonly label: Int32Array;
  readonly likeness: Float32Array;
  /** For each class, the one that it is least apart from, and by how many of their widths. */
  readonly rivals: readonly ({ readonly label: number; readonly gap: number } | undefined)[];
}

/** What is usual in the scan, such as a film's halo or a camera's glow, is kept at this share, so that faint spots count. */
const SHARE_OF_USUAL = 0.15;

function usualDirection(sample: Rows): Float32Array {
  const columns = transposed(sample);
  const usual = rowsOf(
    new Float32Array(sample.width).map((_, part) => median(rowAt(columns, part))),
    sample.width,
  );
  normalise(usual);
  return usual.values;
}

/** The length of a position's noise, from the weakest directions, which hold little else. Vacuum has less, and is passed over. */
function noiseOf(sample: Rows): number {
  const weakest = Math.floor(sample.width / 4);
  const powers = Array.from({ length: sample.count }, (_, row) => {
    const parts = rowAt(sample, row).subarray(sample.width - weakest);
    return dot(parts, parts) / weakest || 0;
  });
  return Math.max(LEAST_NOISE, Math.sqrt(sample.width * percentile(powers, 0.75)));
}

/**
 * How strongly a position scatters says little of what is there, so only its direction is kept. What is usual comes last but
 * one. The last part is as long as the noise, so that patterns of nothing but noise point the same way, and vacuum the other.
 */
function directionsOf({ count, width, values }: Rows, sample: Rows): Rows {
  const noise = noiseOf(sample);
  normalise(sample);
  const usual = usualDirection(sample);
  const directions = new Float32Array(count * (width + 2));
  for (let row = 0, first = 0; row < count; row++, first += width + 2) {
    const own = values.subarray(row * width, (row + 1) * width);
    const along = dot(own, usual);
    for (let part = 0; part < width; part++) directions[first + part] = own[part] - along * usual[part];
    directions[first + width] = SHARE_OF_USUAL * along;
    directions[first + width + 1] = dot(own, own) < (VACUUM_NOISE * noise) ** 2 ? -noise : noise;
  }
  const rows = rowsOf(directions, width + 2);
  normalise(rows);
  return rows;
}

function centresOfGroups(groups: readonly Group[], width: number): Rows {
  const centres = stacked(
    groups.map(({ sum }) => sum),
    width,
  );
  normalise(centres);
  return centres;
}

/** A class of several pieces, such as a bent grain, is as near to another as their most alike pieces are. */
function rivalsOf(pieces: readonly Group[], labels: readonly number[], points: Rows): Classes["rivals"] {
  const labelled = pieces.map((group, at) => ({ group, label: labels[at] })).filter(({ label }) => label >= 0);
  return Array.from({ length: Math.max(...labels) + 1 }, (_, own) => {
    const others = labelled.filter(({ label }) => label !== own);
    const [nearest] = labelled
      .filter(({ label }) => label === own)
      .flatMap(({ group }) => others.map((other) => ({ group, other, likeness: group.likenessTo(other.group) })))
      .sort((a, b) => b.likeness - a.likeness);
    return nearest && { label: nearest.other.label, gap: gapBetween(nearest.group, nearest.other.group, points) };
  });
}

/** Neighbours share their signal and not their noise, so what they have in common beyond their class's mean is signal. */
function unexplainedShare(sample: readonly number[], points: Rows, beside: Int32Array, classOf: Int32Array): number {
  const parts = points.width - 1;
  const within = sample.filter((at) => classOf[at] === classOf[beside[at]]);
  const together = sum(within.map((at) => dot(rowAt(points, at).subarray(0, parts), rowAt(points, beside[at]))));
  const explained = [...Map.groupBy(within, (at) => classOf[at]).values()].map((members) => {
    const group = Group.of(members, points);
    return dot(group.sum.subarray(0, parts), group.moved(beside, points).sum) / members.length;
  });
  // Noise alone leaves a little of either, so the share is of the signal and a part of the noise.
  return (together - sum(explained)) / (Math.max(0, together) + NOISE_SHARE * within.length) || 0;
}

/** The positions outside the sample that its groups account for least, in small groups. They may be of a rare kind. */
async function rareGroups(
  all: Rows,
  others: Int32Array,
  likeness: Float32Array,
  random: Random,
  multiply: Multiply,
): Promise<number[][]> {
  const limit = Float32Array.from(others, (at) => likeness[at]).sort()[MOST_STRANGERS] ?? Number.POSITIVE_INFINITY;
  const strangers = others.filter((at) => likeness[at] < limit);
  if (strangers.length === 0) return [];
  const groups = await smallGroups(picked(all, strangers), MOST_RARE_GROUPS, random, multiply);
  return groups.map((members) => members.map((member) => strangers[member]));
}

/** Whether two sets of the groups meet anywhere in the scan. `groupAt` has the nearest group to each position outside them. */
function touchingOf(groups: readonly Group[], groupAt: Int32Array, [, cols]: Pair): Evidence["touch"] {
  for (const [group, { members }] of groups.entries()) for (const member of members) groupAt[member] = group;
  const meets = groups.map(() => new Uint8Array(groups.length));
  for (let at = 0; at < groupAt.length; at++) {
    if (at >= cols) meets[groupAt[at]][groupAt[at - cols]] = 1;
    if (at % cols > 0) meets[groupAt[at]][groupAt[at - 1]] = 1;
  }
  return (...pair) => {
    const [first, second] = pair.map(({ members }) => [...new Set(members.map((member) => groupAt[member]))]);
    return first.some((a) => second.some((b) => meets[a][b] || meets[b][a]));
  };
}

interface Sorting extends Pick<Evidence, "isSpotty"> {
  readonly wanted?: number;
  /** Absent for scattered positions. */
  readonly scanShape?: Pair;
}

/** `good` lists the positions to sort. The others get -1. */
export async function classesOf(
  scores: Rows,
  good: Int32Array,
  { wanted, scanShape, isSpotty }: Sorting,
  random: Random,
  multiply: Multiply,
): Promise<Classes> {
  const chosen = random.sample(good.length, Math.min(good.length, MOST_SAMPLED)).map((at) => good[at]);
  const all = directionsOf(scores, picked(scores, chosen));
  const even = chosen.length / MEMBERS_PER_GROUP;
  const most = Math.max(
    2 * (wanted ?? 1),
    Math.min(MOST_CLASSES, Math.ceil(even)),
    Math.min(USUAL_GROUPS, Math.ceil(2 * even)),
  );
  const groups = (await smallGroups(picked(all, chosen), most, random, multiply)).map((members) =>
    Group.of(
      members.map((member) => chosen[member]),
      all,
    ),
  );
  const taken = new Set(chosen);
  const others = good.filter((at) => !taken.has(at));
  const nearest = await nearestOf(all, centresOfGroups(groups, all.width), multiply);
  for (const members of await rareGroups(all, others, nearest.likeness, random, multiply))
    groups.push(Group.of(members, all));

  const beside = new Int32Array(all.count);
  for (let at = 0; at < good.length; at++) beside[good[at]] = good[Math.min(good.length - 1, at ^ 1)];
  const touch = scanShape ? touchingOf(groups, nearest.index, scanShape) : () => true;
  const kinds = kindsAmong(groups, all, { beside, touch, isSpotty }, wanted).slice(0, MOST_CLASSES);
  const { index } = await nearestOf(all, centresOfGroups(kinds, all.width), multiply);
  const kindOf = new Int32Array(all.count).fill(-1);
  for (const at of good) kindOf[at] = index[at];
  const joined = scanShape && !wanted ? joinedKinds(kindOf, all, kinds.length, scanShape) : undefined;
  if (scanShape) redrawBorders(kindOf, all, kinds.length, scanShape);
  // How a bent grain's pieces differ is explained. How the two ends of a slow change in the mixture do is not.
  const pieceOf = kindOf.map((kind) => (joined?.isBent[kind] ? kind : (joined?.first[kind] ?? kind)));
  for (const at of good) kindOf[at] = joined?.first[kindOf[at]] ?? kindOf[at];

  const sizes = new Int32Array(kinds.length);
  for (const at of good) sizes[kindOf[at]]++;
  const order = [...sizes.keys()].filter((kind) => sizes[kind] > 0).sort((a, b) => sizes[b] - sizes[a]);
  const rankOf = sizes.map((_, kind) => order.indexOf(kind));
  const centres = centresOf(all, kindOf, kinds.length);
  return {
    unexplained: unexplainedShare(
      groups.flatMap(({ members }) => members),
      all,
      beside,
      pieceOf,
    ),
    label: kindOf.map((kind) => rankOf[kind] ?? -1),
    likeness: Float32Array.from(kindOf, (kind, at) =>
      kind < 0 ? Number.NaN : dot(rowAt(all, at), rowAt(centres, kind)),
    ),
    rivals: rivalsOf(
      kinds,
      kinds.map((_, piece) => rankOf[joined?.first[piece] ?? piece]),
      all,
    ),
  };
}
