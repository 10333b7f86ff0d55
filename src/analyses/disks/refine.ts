// From a place near which there may be a disk to that disk, or to none.
import type { Pair } from "../../core/geometry.ts";
import { FOUND_VALUES, type Search } from "./rules.ts";
import { summitOf } from "./summit.ts";

/** The noise is taken to be that of at least this many electrons a pixel, so that a lone count on nothing is no disk. */
export const LEAST_LEVEL = 0.05;
/** The share of the correction for shade that counts as an error of the place. */
export const UNSURE_PULL = 0.25;

export type Refining = Pick<
  Search,
  | "gain"
  | "offset"
  | "usable"
  | "edgeThreshold"
  | "mostSteps"
  | "leastCurvature"
  | "mostShade"
  | "shadePullPx"
  | "unitErrorPx"
  | "leastCounts"
>;

/** What each filter makes of a frame at a pixel. `level` is by the squares of the edge filter. */
export type Responses = Readonly<
  Record<"edge" | "level" | "shadeDown" | "shadeAcross" | "counts", (row: number, col: number) => number>
>;

/** Steps to the highest neighbour until there is none higher. Undefined if that takes too long or leaves the frame. */
function climb(
  heightAt: (row: number, col: number) => number,
  from: Pair,
  shape: Pair,
  most: number,
): Pair | undefined {
  let [row, col] = from;
  for (let step = 0; step <= most && row >= 0 && col >= 0 && row < shape[0] && col < shape[1]; step++) {
    let best: Pair = [row, col];
    for (let r = row - 1; r <= row + 1; r++)
      for (let c = col - 1; c <= col + 1; c++) if (heightAt(r, c) > heightAt(best[0], best[1])) best = [r, c];
    if (best[0] === row && best[1] === col) return best;
    [row, col] = best;
  }
  return undefined;
}

/**
 * The edge's response peaks where the rim fits, less a pull toward the disk's brighter side, which is measured and
 * taken off. What responds on one side alone, or along a ridge, is no disk: a shadow's corner, say, or a powder ring.
 */
export function diskNear(place: Pair, responses: Responses, rules: Refining, shape: Pair): number[] {
  const top = climb(responses.edge, place, shape, rules.mostSteps);
  if (!top || !rules.usable[top[0] * shape[1] + top[1]]) return [];
  const [row, col] = top;
  const summit = summitOf((down, across) => responses.edge(row + down, col + across));
  if (!summit) return [];
  const variance = rules.gain * Math.max(responses.level(row, col) + rules.offset, LEAST_LEVEL * rules.gain);
  const strength = summit.height / Math.sqrt(variance);
  const down = responses.shadeDown(row, col) / summit.height;
  const across = responses.shadeAcross(row, col) / summit.height;
  const shade = Math.hypot(down, across);
  const isRound = summit.curvature > rules.leastCurvature * summit.height && shade < rules.mostShade;
  if (!(strength > rules.edgeThreshold && isRound)) return [];
  return [
    row + summit.down - rules.shadePullPx * down,
    col + summit.across - rules.shadePullPx * across,
    Math.max(rules.leastCounts * summit.height, responses.counts(row, col)),
    Math.hypot(rules.unitErrorPx / strength, UNSURE_PULL * rules.shadePullPx * shade),
  ];
}

/** `found` has the disks in the order of their search, which the result keeps. */
export function keptApart(found: ArrayLike<number>, apartPx: number): number[] {
  const kept: number[] = [];
  for (let disk = 0; disk < found.length; disk += FOUND_VALUES) {
    let beaten = false;
    for (let other = 0; other < found.length && !beaten; other += FOUND_VALUES) {
      if ((found[disk] - found[other]) ** 2 + (found[disk + 1] - found[other + 1]) ** 2 >= apartPx ** 2) continue;
      beaten = found[other + 3] < found[disk + 3] || (found[other + 3] === found[disk + 3] && other < disk);
    }
    if (!beaten) for (let i = 0; i < FOUND_VALUES; i++) kept.push(found[disk + i]);
  }
  return kept;
}
