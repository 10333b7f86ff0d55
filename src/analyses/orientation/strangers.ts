// Grains of a phase that was not given, which a similar crystal fits well enough to be believed pattern by pattern.
import type { Lattice } from "../../core/crystal/crystal.ts";
import { DEGREE, fromEuler, misorientation } from "../../core/crystal/rotations.ts";
import type { Pair } from "../../core/geometry.ts";
import { median, sum, thinned } from "../../core/maths.ts";
import { greatestStrain } from "../strain/deformation.ts";
import { neighboursOf } from "./choice/choose.ts";
import { BOUNDARY_DEG } from "./grains.ts";
import type { Matcher } from "./matcher.ts";
import { AFTERGLOW, type Maps } from "./result.ts";
import { PLAIN_CAMERA, type Spots } from "./spots.ts";

export interface Strangers {
  /** The positions that fit only at a strain that no crystal bears, and are no longer indexed. */
  readonly dropped: ReadonlySet<number>;
  /** How many fit clearly worse than the scan's other grains, and are no longer reliable. */
  readonly suspected: number;
  /** Of the dropped ones whose lattice differs only in size: how many, and by what share it is larger. */
  readonly resized: number;
  readonly dilation: number;
}

/** No whole grain is swollen or shrunk by more than the first, or strained along any direction by more than the second. */
const BEARABLE = { dilation: 0.015, strain: 0.03 };
/**
 * A strained grain leaves no spots unexplained, and one with stray spots is not distorted. A grain is suspected
 * if it has so many times the usual grain's of both, and at least these.
 */
const WORSE = { strain: { times: 4, least: 0.003 }, unexplained: { times: 2, least: 0.07 } };
/** A lattice differs only in size if its greatest strain is under so many times its dilation. */
const EVEN_STRAIN = 1.25;
/** With this share of a scan, a similar phase is no fluke, and some of its grains may fit a given crystal without a flaw. */
export const PRESENT_SHARE = 0.05;
const SIGNIFICANT_ERRORS = 3;
/** So many of a grain's positions show how it fits. */
const JUDGED = 16;
/** Fewer positions than this are mostly a boundary's mixed patterns, which fit badly in any scan. */
const LEAST_SUSPECTED = 4;

/** Whether most of a grain also shows one of its neighbours, whose spots then pull at its own. */
function isOverlapped(grain: readonly number[], maps: Maps, crystals: readonly Lattice[]): boolean {
  const { crystal, euler, second_crystal, second_euler } = maps;
  const own = new Set(grain);
  const around = grain
    .flatMap((at) => neighboursOf(crystal.shape as Pair, at))
    .filter((at) => crystal.data[at] >= 0 && !own.has(at));
  const judged = thinned(grain, JUDGED);
  const overlapped = judged.filter((at) => {
    const second = fromEuler(second_euler.data.subarray(3 * at));
    return around.some(
      (next) =>
        crystal.data[next] === second_crystal.data[at] &&
        misorientation(second, fromEuler(euler.data.subarray(3 * next)), crystals[crystal.data[next]].symmetries) <
          BOUNDARY_DEG * DEGREE,
    );
  });
  return overlapped.length > judged.length / 2;
}

/** Of the amplitudes of a pattern's spots, the share that its first grain does not have. */
function unexplainedAt(position: number, spots: Spots, { peak_grain }: Maps): number {
  let [left, whole] = [0, 0];
  for (const { peak, intensity } of spots.at(position, PLAIN_CAMERA)) {
    whole += Math.sqrt(intensity);
    if (peak_grain.data[peak] !== 1) left += Math.sqrt(intensity);
  }
  return left / whole;
}

function fitOf(grain: readonly number[], maps: Maps, spots: Spots) {
  const measured = grain.filter((at) => Number.isFinite(maps.strain_error.data[at]));
  // A grain that mostly shows one row of spots has no strain to be judged by.
  if (measured.length < grain.length / 4) return [];
  const judged = thinned(measured, JUDGED);
  const [along, across, shear, error] = [maps.strain_rr, maps.strain_cc, maps.strain_rc, maps.strain_error].map(
    ({ data }) => median(judged.map((at) => data[at])),
  );
  return {
    grain,
    error,
    pooledError: error / Math.sqrt(judged.length),
    dilation: (along + across) / 2,
    strain: greatestStrain({ along, across, shear, rotation: 0 }),
    unexplained: median(judged.map((at) => unexplainedAt(at, spots, maps))),
  };
}

function unindex(position: number, maps: Maps, { peaks: { offsets } }: Spots): void {
  const { crystal, second_crystal, reliable, peak_grain, peak_indices, ...floats } = maps;
  for (const { data } of Object.values(floats)) {
    const values = data.length / crystal.data.length;
    data.fill(Number.NaN, values * position, values * (position + 1));
  }
  crystal.data[position] = second_crystal.data[position] = -1;
  reliable.data[position] = 0;
  peak_indices.data.fill(0, 3 * offsets[position], 3 * offsets[position + 1]);
  for (let peak = offsets[position]; peak < offsets[position + 1]; peak++)
    if (peak_grain.data[peak] !== AFTERGLOW) peak_grain.data[peak] = 0;
}

/** Changes the maps. Each grain is a list of positions. */
export function removeStrangers(
  grains: readonly (readonly number[])[],
  maps: Maps,
  { spots, crystals }: Matcher,
): Strangers {
  const fits = grains.flatMap((grain) => fitOf(grain, maps, spots));
  // A pattern's errors are partly alike all over its grain, so they are not pooled here.
  const isResized = ({ dilation, error }: { dilation: number; error: number }): boolean =>
    Math.abs(dilation) > BEARABLE.dilation + error;
  const dropped = new Set(fits.filter((fit) => isResized(fit) || fit.strain > BEARABLE.strain + 2 * fit.error));
  const others = fits.filter((fit) => !dropped.has(fit) && fit.grain.length >= LEAST_SUSPECTED);
  const [mostStrain, mostUnexplained] = (["strain", "unexplained"] as const).map((name) =>
    Math.max(WORSE[name].least, WORSE[name].times * median(others.map((fit) => fit[name]))),
  );
  const distorted = others.filter(
    ({ grain, strain, pooledError }) =>
      strain > Math.max(mostStrain, SIGNIFICANT_ERRORS * pooledError) && !isOverlapped(grain, maps, crystals),
  );
  const plain = distorted.filter(
    ({ strain, error, unexplained }) =>
      unexplained > mostUnexplained || strain > Math.max(BEARABLE.strain, SIGNIFICANT_ERRORS * error),
  );
  const sizeOf = (some: typeof fits): number => sum(some.map(({ grain }) => grain.length));
  // Once a similar phase is known to be there, it is a likelier cause of any distortion than strain is.
  const isPresent = sizeOf([...dropped, ...plain]) > PRESENT_SHARE * sizeOf(fits);
  const suspected = (isPresent ? distorted : plain).flatMap(({ grain }) => grain);
  const dilations = [...dropped]
    .filter((fit) => isResized(fit) && fit.strain < EVEN_STRAIN * Math.abs(fit.dilation))
    .flatMap(({ grain, dilation }) => grain.map(() => dilation));
  const positions = [...dropped].flatMap(({ grain }) => grain);
  for (const at of positions) unindex(at, maps, spots);
  for (const at of suspected) maps.reliable.data[at] = 0;
  // Another phase that grew in the same orientation is a part of its host's grain.
  for (const [at, error] of maps.strain_error.data.entries())
    if (isResized({ dilation: (maps.strain_rr.data[at] + maps.strain_cc.data[at]) / 2, error: 2 * error }))
      maps.reliable.data[at] = 0;
  return {
    dropped: new Set(positions),
    suspected: suspected.length,
    resized: dilations.length,
    dilation: median(dilations),
  };
}
