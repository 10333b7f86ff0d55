// Grains, the boundaries between them, and how the crystal turns within each.

import { ndArray } from "../../core/arrays.ts";
import type { Lattice } from "../../core/crystal/crystal.ts";
import {
  DEGREE,
  frameOf,
  fromEuler,
  misorientation,
  nearestEquivalent,
  rowOf,
  toEuler,
} from "../../core/crystal/rotations.ts";
import { collectIfTight, forEachIndex } from "../../core/garbage.ts";
import type { Pair } from "../../core/geometry.ts";
import { mean, median } from "../../core/maths.ts";
import type { Grains, Maps } from "./result.ts";

/** Neighbours that are turned further than this are of different grains, as is usual in EBSD. */
export const BOUNDARY_DEG = 5;

export interface Scan {
  readonly shape: Pair;
  /** False for scattered positions, which have no neighbours. */
  readonly isScan: boolean;
}

/** The positions of each grain, the largest first, with what was measured to join them. */
export function regionsOf(maps: Maps, crystals: readonly Lattice[], { shape, isScan }: Scan) {
  const cols = shape[1];
  const crystal = maps.crystal.data;
  const count = crystal.length;
  const matrices = new Float32Array(9 * count);
  forEachIndex(count, (at) => {
    if (crystal[at] >= 0) matrices.set(fromEuler(maps.euler.data.subarray(3 * at, 3 * at + 3)), 9 * at);
  });
  const matrixAt = (at: number): Float32Array => matrices.subarray(9 * at, 9 * at + 9);

  // To the neighbour below, and to the one on the right. It is infinite between different crystals.
  const angles = new Float32Array(2 * count).fill(Number.NaN);
  for (let at = 0; isScan && at < count; at++)
    for (const [axis, next] of [at + cols, (at + 1) % cols > 0 ? at + 1 : count].entries()) {
      if (crystal[at] < 0 || !(crystal[next] >= 0)) continue;
      const isAlike = crystal[at] === crystal[next];
      angles[2 * at + axis] = isAlike
        ? misorientation(matrixAt(at), matrixAt(next), crystals[crystal[at]].symmetries) / DEGREE
        : Number.POSITIVE_INFINITY;
    }

  const isSeen = new Uint8Array(count);
  const local = new Float32Array(count).fill(Number.NaN);
  const members: number[][] = [];
  for (let first = 0; first < count; first++) {
    if (crystal[first] < 0 || isSeen[first]) continue;
    const grain = [first];
    isSeen[first] = 1;
    for (const at of grain) {
      const edges = [2 * at, 2 * at + 1, 2 * (at - cols), 2 * at - 1];
      let [total, within] = [0, 0];
      for (const [side, next] of [at + cols, at + 1, at - cols, at - 1].entries()) {
        if (!(angles[edges[side]] < BOUNDARY_DEG)) continue;
        total += angles[edges[side]];
        within++;
        if (!isSeen[next]) grain.push(next);
        isSeen[next] = 1;
      }
      if (within > 0) local[at] = total / within;
    }
    members.push(grain);
  }
  members.sort((a, b) => b.length - a.length);
  return { members, angles, local, matrixAt };
}

/** Of the regions that are still indexed. `cellArea` is that of a position, in the unit of the diameters. */
export function grainsOf(
  regions: ReturnType<typeof regionsOf>,
  maps: Maps,
  crystals: readonly Lattice[],
  cellArea: number,
): Grains {
  const { angles, local, matrixAt } = regions;
  const { shape, data: crystal } = maps.crystal;
  const members = regions.members.filter(([at]) => crystal[at] >= 0);
  const isBoundary = (angle: number, edge: number): boolean =>
    angle >= BOUNDARY_DEG && crystal[edge >> 1] >= 0 && crystal[(edge >> 1) + (edge % 2 ? 1 : shape[1])] >= 0;
  const numbers = new Int32Array(crystal.length).fill(-1);
  const grains = members.map((positions, number) => {
    collectIfTight();
    const { symmetries } = crystals[crystal[positions[0]]];
    const total = Array.from(matrixAt(positions[0]));
    let middle = total.slice();
    for (const [i, at] of positions.entries()) {
      numbers[at] = number;
      if (i > 0)
        for (const [j, value] of nearestEquivalent(matrixAt(at), middle, symmetries).entries()) total[j] += value;
      if (i % 64 === 63 || i === positions.length - 1) middle = frameOf(rowOf(total, 0), rowOf(total, 1));
    }
    const strain = [maps.strain_rr, maps.strain_cc, maps.strain_rc].map(({ data }) => {
      const values = positions.map((at) => data[at]).filter(Number.isFinite);
      return values.length > 0 ? median(values) : Number.NaN;
    });
    return {
      euler: toEuler(middle),
      strain,
      spread: mean(positions.map((at) => misorientation(matrixAt(at), middle, symmetries))) / DEGREE,
    };
  });
  const floats = (values: number[], ...more: number[]) =>
    ndArray("float32", [grains.length, ...more], new Float32Array(values));
  const wholes = (values: number[]) => ndArray("int32", [grains.length], new Int32Array(values));
  return {
    grain: ndArray("int32", shape, numbers),
    local_misorientation: ndArray(
      "float32",
      shape,
      local.map((angle, at) => (crystal[at] < 0 ? Number.NaN : angle)),
    ),
    boundaries: ndArray(
      "float32",
      [...shape, 2],
      angles.map((angle, edge) => (isBoundary(angle, edge) ? angle : Number.NaN)),
    ),
    grain_crystal: wholes(members.map(([at]) => crystal[at])),
    grain_positions: wholes(members.map(({ length }) => length)),
    grain_diameter: floats(members.map(({ length }) => 2 * Math.sqrt((length * cellArea) / Math.PI))),
    grain_euler: floats(
      grains.flatMap(({ euler }) => euler),
      3,
    ),
    grain_spread: floats(grains.map(({ spread }) => spread)),
    grain_strain: floats(
      grains.flatMap(({ strain }) => strain),
      3,
    ),
  };
}
