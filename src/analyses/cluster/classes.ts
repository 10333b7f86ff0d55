// From each position's scores to its class.
import { dot, median, sum } from "../../core/maths.ts";
import type { Random } from "../../core/random.ts";
import { percentile } from "../../core/robust.ts";
import { assign } from "./assign.ts";
import { nearestOf, smallGroups } from "./k-means.ts";
import { Group, gapBetween, kindsAmong } from "./kinds.ts";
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
const VACUUM_NOISE = 0.25;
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
const SHARE_OF_USUAL = 0.3;
/** A camera that has a dark level leaves some of its pattern in every frame. */
const SHARE_WITH_DARK = 0.15;

function usualDirection(sample: Rows): Float32Array {
  normalise(sample);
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
 * How strongly a position scatters says little of what is there, so only its direction is kept. Each gets one more part,
 * as long as the noise, so that patterns of nothing but noise point the same way. Vacuum points the other way.
 */
function directionsOf({ count, width, values }: Rows, usual: Float32Array, share: number, noise: number): Rows {
  const directions = new Float32Array(count * (width + 1));
  for (let row = 0; row < count; row++) {
    const own = values.subarray(row * width, (row + 1) * width);
    const along = dot(own, usual);
    directions[row * (width + 1) + width] = dot(own, own) < (VACUUM_NOISE * noise) ** 2 ? -noise : noise;
    for (let part = 0; part < width; part++)
      directions[row * (width + 1) + part] = own[part] - (1 - share) * along * usual[part];
  }
  const rows = rowsOf(directions, width + 1);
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

function rivalsOf(kinds: readonly Group[], points: Rows): Classes["rivals"] {
  return kinds.map((kind) => {
    const likenesses = kinds.map((other) => (other === kind ? Number.NEGATIVE_INFINITY : kind.likenessTo(other)));
    const label = likenesses.indexOf(Math.max(...likenesses));
    return kinds.length > 1 ? { label, gap: gapBetween(kind, kinds[label], points) } : undefined;
  });
}

/** Neighbours share their signal and not their noise, so what they have in common beyond their class's mean is signal. */
function unexplainedShare(points: Rows, beside: Rows, classOf: Int32Array, besideClassOf: Int32Array): number {
  const parts = points.width - 1;
  const within = [...classOf.keys()].filter((point) => classOf[point] === besideClassOf[point]);
  const together = sum(within.map((point) => dot(rowAt(points, point).subarray(0, parts), rowAt(beside, point))));
  const explained = [...Map.groupBy(within, (point) => classOf[point]).values()].map(
    (members) => dot(Group.of(members, points).sum.subarray(0, parts), Group.of(members, beside).sum) / members.length,
  );
  // Noise alone leaves a little of either, so the share is of the signal and a part of the noise.
  return (together - sum(explained)) / (Math.max(0, together) + NOISE_SHARE * within.length) || 0;
}

/** `good` lists the positions to sort. The others get -1. */
export async function classesOf(
  scores: Rows,
  good: Int32Array,
  { wanted, hasDark }: { readonly wanted?: number; readonly hasDark: boolean },
  random: Random,
  multiply: Multiply,
): Promise<Classes> {
  const own = good.length === scores.count ? scores : picked(scores, good);
  const chosen = [...random.sample(own.count, Math.min(own.count, MOST_SAMPLED))];
  const all = directionsOf(
    own,
    usualDirection(picked(own, chosen)),
    hasDark ? SHARE_WITH_DARK : SHARE_OF_USUAL,
    noiseOf(picked(own, chosen)),
  );
  const split = (points: Rows, most: number): Promise<number[][]> =>
    smallGroups(points, Math.min(most, points.count), random, multiply);
  let points = picked(all, chosen);
  const even = points.count / MEMBERS_PER_GROUP;
  const most = Math.max(
    2 * (wanted ?? 1),
    Math.min(MOST_CLASSES, Math.ceil(even)),
    Math.min(USUAL_GROUPS, Math.ceil(2 * even)),
  );
  const groups = (await split(points, most)).map((members) => Group.of(members, points));
  if (chosen.length < all.count) {
    const { likeness } = await nearestOf(all, centresOfGroups(groups, all.width), multiply);
    const limit = likeness.toSorted()[Math.min(MOST_STRANGERS, all.count - chosen.length)];
    const taken = new Set(chosen);
    const strangers = [...likeness.keys().filter((point) => likeness[point] < limit && !taken.has(point))];
    const first = chosen.length;
    chosen.push(...strangers);
    points = picked(all, chosen);
    const rare = strangers.length > 0 ? await split(picked(all, strangers), MOST_RARE_GROUPS) : [];
    for (const members of rare)
      groups.push(
        Group.of(
          members.map((member) => first + member),
          points,
        ),
      );
  }

  const neighbours = chosen.map((point) => Math.min(all.count - 1, point ^ 1));
  const beside = picked(all, neighbours);
  const kinds = kindsAmong(groups, points, beside, wanted).slice(0, MOST_CLASSES);
  const { index, likeness } = await assign(all, centresOfGroups(kinds, all.width), multiply);

  const sizes = new Int32Array(kinds.length);
  for (const kind of index) sizes[kind]++;
  const order = [...sizes.keys()].filter((kind) => sizes[kind] > 0).sort((a, b) => sizes[b] - sizes[a]);
  const rankOf = sizes.map((_, kind) => order.indexOf(kind));
  const classesAt = (some: number[]): Int32Array => Int32Array.from(some, (point) => index[point]);
  const classes = {
    unexplained: unexplainedShare(points, beside, classesAt(chosen), classesAt(neighbours)),
    label: new Int32Array(scores.count).fill(-1),
    likeness: new Float32Array(scores.count).fill(Number.NaN),
    rivals: rivalsOf(
      order.map((kind) => kinds[kind]),
      points,
    ),
  };
  for (let at = 0; at < good.length; at++) {
    classes.label[good[at]] = rankOf[index[at]];
    classes.likeness[good[at]] = likeness[at];
  }
  return classes;
}
