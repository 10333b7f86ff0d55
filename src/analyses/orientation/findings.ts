// What a finished map says of itself: its counts, its calibration, and the evidence for its confidence.
import type { Crystal, Lattice } from "../../core/crystal/crystal.ts";
import { DEGREE, fromEuler, misorientation } from "../../core/crystal/rotations.ts";
import { StemkitError } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { mean, sum } from "../../core/maths.ts";
import { type Calibrated, distortionOf, type Known } from "./calibration/calibrate.ts";
import { isMisfit, STANDS_ALONE } from "./choice/verdicts.ts";
import type { Evidence } from "./doubts.ts";
import { BOUNDARY_DEG } from "./grains.ts";
import type { Answers, Matcher } from "./matcher.ts";
import type { Grains, Maps } from "./result.ts";
import type { Strangers } from "./strangers.ts";

/** A pattern that one answer explains so far shows one grain. */
const ONE_GRAIN_SHARE = 0.7;
/** If a smaller share of the diffracting patterns is indexed, those are chance fits. */
const LEAST_INDEXED_SHARE = 0.1;
const SAMPLE_PATTERNS = 4;

export interface Mapped {
  readonly crystals: readonly Crystal[];
  readonly matcher: Matcher;
  readonly known: Known;
  readonly calibrated: Calibrated;
  /** Of each pattern's clear spots, as `Spots` counts them. */
  readonly directions: Uint8Array;
  readonly answersAt: (position: number) => Answers;
  readonly strangers: Strangers;
  readonly arrays: Maps & Grains;
}

const countOf = (values: Int32Array | Uint8Array, test: (value: number, at: number) => boolean): number =>
  values.filter(test).length;

function commonestShare({ grain_euler, grain_crystal, grain_positions }: Grains, crystals: readonly Lattice[]): number {
  const matrixOf = (grain: number): number[] => fromEuler(grain_euler.data.subarray(3 * grain, 3 * grain + 3));
  const [first] = grain_crystal.data;
  const alike = grain_positions.data.filter(
    (_, grain) =>
      grain_crystal.data[grain] === first &&
      misorientation(matrixOf(0), matrixOf(grain), crystals[first].symmetries) < BOUNDARY_DEG * DEGREE,
  );
  return sum(alike) / sum(grain_positions.data);
}

/** The middle position of the largest grain of each crystal, and then of the next largest grains. */
export function samplesOf({ grain, grain_crystal }: Grains): Pair[] {
  const largest = [...new Set(grain_crystal.data)].map((crystal) => grain_crystal.data.indexOf(crystal));
  const chosen = [...new Set([...largest, ...grain_crystal.data.slice(0, SAMPLE_PATTERNS).keys()])].slice(
    0,
    SAMPLE_PATTERNS,
  );
  return chosen.map((number) => {
    const places: Pair[] = [];
    for (let at = grain.data.indexOf(number); at >= 0; at = grain.data.indexOf(number, at + 1))
      places.push([Math.floor(at / grain.shape[1]), at % grain.shape[1]]);
    const [row, col] = [0, 1].map((axis) => sum(places.map((place) => place[axis])) / places.length);
    return places.reduce((a, b) => (Math.hypot(b[0] - row, b[1] - col) < Math.hypot(a[0] - row, a[1] - col) ? b : a));
  });
}

/** Throws if the crystals fit nothing. */
export function findingsOf(
  { crystals, matcher, known, calibrated: { optics }, directions, arrays }: Mapped,
  file: string,
) {
  const diffracting = countOf(directions, (count) => count === 2);
  const indexed = countOf(arrays.crystal.data, (crystal) => crystal >= 0);
  if (indexed <= LEAST_INDEXED_SHARE * diffracting) {
    const names = crystals.map(({ name }) => name).join(" or ");
    const rich = countOf(directions, (count, at) => count === 2 && matcher.spots.clearAt(at).length >= STANDS_ALONE);
    if (rich < diffracting / 2)
      throw new StemkitError("no-signal", `its patterns have too few clear spots to be fitted to ${names}`, {
        file,
        nextStep:
          "Check the crystal. If it is right, precession, more dose or a shorter camera length shows more spots",
      });
    const nextStep =
      "Check that this is the specimen's crystal. stemkit radial gives the spacings that the patterns have";
    throw new StemkitError(
      "no-signal",
      `its patterns do not fit ${names} at ${known.holdsPixel ? "the given" : "any"} pixel size`,
      { file, nextStep },
    );
  }
  return {
    crystals: crystals.map(({ atoms: _atoms, volume: _volume, notes: _notes, ...lattice }, number) => ({
      ...lattice,
      positions: countOf(arrays.crystal.data, (crystal) => crystal === number),
    })),
    pixelPerAngstrom: optics.pixel,
    pixelMrad: 1e3 * optics.pixel * matcher.library.wavelength,
    distortion: distortionOf(optics.toSpecimen),
    toSpecimen: optics.toSpecimen,
    warp: optics.warp,
    afterglows: sum(matcher.spots.afterglows ?? []),
    diffracting,
    indexed,
    reliable: sum(arrays.reliable.data),
    overlapping: countOf(arrays.second_crystal.data, (crystal) => crystal >= 0),
    grains: arrays.grain_positions.data.length,
  };
}

export function evidenceOf(mapped: Mapped): Evidence {
  const {
    crystals,
    matcher: { spots },
    known,
    calibrated,
    directions,
    answersAt,
    strangers,
    arrays,
  } = mapped;
  const isLeft = (crystal: number, at: number): boolean =>
    crystal < 0 && directions[at] > 0 && !strangers.dropped.has(at);
  const unexplained = countOf(
    arrays.crystal.data,
    (crystal, at) => isLeft(crystal, at) && directions[at] === 2 && isMisfit(answersAt(at), spots.clearAt(at).length),
  );
  return {
    unexplained,
    sparse: countOf(arrays.crystal.data, isLeft) - unexplained,
    strangers,
    reliableShare: mean(arrays.reliable.data.filter((_, at) => arrays.explained.data[at] >= ONE_GRAIN_SHARE)) || 0,
    nominalPixel: known.pixel,
    rivalPixel: calibrated.rivalPixel,
    addedStretch: calibrated.addedStretch,
    isByChance: calibrated.isByChance,
    commonestShare: commonestShare(arrays, crystals),
    isRefined: !known.holdsPixel,
  };
}
