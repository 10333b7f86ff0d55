// The coarse search. Two bright spots and two reflections of the same lengths and angle fix an orientation, so only
// those few are tried, at any symmetry, and there is no library of patterns to build.
import {
  frameOf,
  type Matrix3,
  misorientation,
  times,
  transform,
  transposed,
  turnBy,
} from "../../../core/crystal/rotations.ts";
import { sum } from "../../../core/maths.ts";
import type { Phase, Reflection, Spot } from "./pattern.ts";
import type { Setting } from "./rules.ts";

export interface Rough {
  readonly matrix: Matrix3;
  /** Of the spots that lie on its lattice. */
  readonly weight: number;
}

/** The brightest spot in each of several directions. Bright ones lie near the Ewald sphere, and inner ones have few rivals. */
function seedsOf(spots: readonly Spot[], { seedSpots, leastSine }: Setting): Spot[] {
  const seeds: Spot[] = [];
  for (const spot of spots.toSorted((a, b) => b.intensity / b.radius - a.intensity / a.radius)) {
    const isAcross = ({ x, y, radius }: Spot): boolean =>
      Math.abs(x * spot.y - y * spot.x) > leastSine * radius * spot.radius;
    if (seeds.length < seedSpots && seeds.every(isAcross)) seeds.push(spot);
  }
  return seeds;
}

/** Takes each spot to its nearest point of the lattice, and turns the crystal to bring those that fit closer. */
function improved(matrix: Matrix3, spots: readonly Spot[], phase: Phase, setting: Setting, slack: number): Rough {
  const toIndices = times(phase.toIndices, transposed(matrix));
  const fromIndices = times(matrix, phase.fromIndices);
  let [total, turn, turnNorm, xx, xy, yy, xs, ys] = [0, 0, 1e-9, 1e-3, 0, 1e-3, 0, 0];
  for (const { x, y, radius, variance, weight } of spots) {
    const z = (-setting.wavelength * radius ** 2) / 2;
    const [h, k, l] = transform(toIndices, [x, y, z]);
    const [gx, gy, gz] = transform(fromIndices, [Math.round(h), Math.round(k), Math.round(l)]);
    const closeness = 1 - ((x - gx) ** 2 + (y - gy) ** 2) / (setting.gate ** 2 * (variance + (slack * radius) ** 2));
    if (closeness <= 0) continue;
    const excitation = z - gz;
    const share = (weight * closeness) / (1 + (excitation / setting.roughExcitation) ** 2);
    total += share;
    turn += ((gx * y - gy * x) * closeness) / variance;
    turnNorm += (radius ** 2 * closeness) / variance;
    const pull = share * weight ** 2;
    xx += pull * x * x;
    xy += pull * x * y;
    yy += pull * y * y;
    xs += pull * x * excitation;
    ys += pull * y * excitation;
  }
  const determinant = xx * yy - xy * xy;
  const step = turnBy((xx * ys - xy * xs) / determinant, (xy * ys - yy * xs) / determinant, turn / turnNorm);
  return { matrix: times(step, matrix), weight: total };
}

function shellOf({ reflections }: Phase, { radius, variance }: Spot, { gate }: Setting): Reflection[] {
  return reflections.filter(({ length }) => (length - radius) ** 2 < gate ** 2 * variance);
}

/** Keeps the list from the heaviest down, with one of each orientation. */
function offer(list: Rough[], rough: Rough, phase: Phase, { refined, sameRough }: Setting): void {
  if (list.length === refined && rough.weight <= list[refined - 1].weight) return;
  const same = list.findIndex(({ matrix }) => misorientation(matrix, rough.matrix, phase.symmetries) < sameRough);
  if (same >= 0 && list[same].weight >= rough.weight) return;
  if (same >= 0) list.splice(same, 1);
  list.splice(list.filter(({ weight }) => weight >= rough.weight).length, 0, rough);
  list.length = Math.min(list.length, refined);
}

/** For each crystal, the orientations that are worth refining. */
export function roughOrientations(spots: readonly Spot[], phases: readonly Phase[], setting: Setting): Rough[][] {
  const { wavelength, gate, roughShare, enoughShare, sameRough } = setting;
  const seeds = seedsOf(spots, setting);
  const lists: Rough[][] = phases.map(() => []);
  const whole = sum(spots.map(({ weight }) => weight));
  const onSphere = ({ x, y, radius }: Spot): [number, number, number] => [x, y, (-wavelength * radius ** 2) / 2];
  let best = 0;
  let ample = 0;
  for (const [one, other] of seeds.flatMap((later, i) => seeds.slice(0, i).map((earlier) => [earlier, later]))) {
    if (ample === 2) break;
    const toSpecimen = transposed(frameOf(onSphere(one), onSphere(other)));
    const cosine = (one.x * other.x + one.y * other.y) / (one.radius * other.radius);
    const spread = one.variance / one.radius ** 2 + other.variance / other.radius ** 2;
    const allowed = gate * Math.sqrt(spread * (1 - cosine ** 2));
    let pairBest = 0;
    for (const [index, phase] of phases.entries()) {
      const seconds = shellOf(phase, other, setting);
      const firsts = shellOf(phase, one, setting).filter(({ isFirst }) => isFirst);
      if (firsts.length * seconds.length * allowed > setting.mostPairs) continue;
      for (const first of firsts)
        for (const second of seconds) {
          const own =
            (first.g[0] * second.g[0] + first.g[1] * second.g[1] + first.g[2] * second.g[2]) /
            (first.length * second.length);
          if (Math.abs(own - cosine) > allowed || Math.abs(own) > 0.999) continue;
          const start = improved(
            times(toSpecimen, frameOf(first.g, second.g)),
            spots,
            phase,
            setting,
            sameRough / gate,
          );
          if (start.weight < roughShare ** 2 * best) continue;
          const rough = improved(start.matrix, spots, phase, setting, 0);
          pairBest = Math.max(pairBest, rough.weight);
          best = Math.max(best, rough.weight);
          if (rough.weight >= roughShare * best) offer(lists[index], rough, phase, setting);
        }
    }
    if (pairBest > enoughShare ** 2 * whole) ample++;
  }
  return lists.map((list) => list.filter(({ weight }) => weight >= roughShare * best));
}
