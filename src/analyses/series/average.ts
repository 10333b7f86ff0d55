// The drift-aligned average of a series' waves.

import { QUICK_FOURIER } from "../../compute/cpu/fourier.ts";
import { ndArray } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { collectIfTight } from "../../core/garbage.ts";
import { area, formatShape, type Pair, sameShape, wrapDegrees } from "../../core/geometry.ts";
import { jointSource, originOf } from "../inputs.ts";
import type { SsbResult } from "../ssb/ssb.ts";
import { type Alignment, covered, driftOf, undrifted } from "./align.ts";

/** Two unrelated fields come to about 0.45 at their best shift. */
const LEAST_LIKENESS = 0.55;
/** Beyond their noise, two scans of one field differ by less than this share of their power: a correlation of 0.85. */
const MOST_MISMATCH = 0.3;
/** Fits of one instrument's rotation agree far more closely. */
const SAME_ROTATION_DEG = 10;

/** Whether a member's orientation is the first's, turned by so much. */
function liesAt(turnDeg: number, { results }: SsbResult, first: SsbResult): boolean {
  const missDeg = wrapDegrees(results.rotationDeg - first.results.rotationDeg - turnDeg);
  return results.transposed === first.results.transposed && Math.abs(missDeg) <= SAME_ROTATION_DEG;
}

/** The most variance that shot noise gives the phase: that of a frame's count, over its square. */
function mostNoise({ parameters, results }: SsbResult): number {
  const { value, estimate } = results.detector?.electronsPerFrame ?? {};
  const electrons = value ?? estimate;
  return electrons && !parameters.regularised ? results.upsample ** 2 / electrons : Number.POSITIVE_INFINITY;
}

/** Two fields of a few atoms each can be as alike by chance as noisy scans of one, but noise does not explain how they differ. */
function isSameField({ likeness, mismatch, power }: Alignment, noise: number): boolean {
  return likeness >= LEAST_LIKENESS && !(mismatch > 2 * noise + MOST_MISMATCH * power);
}

function checkAlike(members: readonly SsbResult[]): void {
  if (members.length === 0 || members.some((member) => member?.operation !== "ssb"))
    throw invalidOption("an average takes one or more results of ssb");
  const gridOf = ({ arrays, parameters, results }: SsbResult): string =>
    `${formatShape(arrays.wave.shape)} pixels of ${parameters.calibration.stepAngstrom?.value.map((step) => (step / results.upsample).toPrecision(4)).join(" × ")} Å`;
  const odd = members.find((member) => gridOf(member) !== gridOf(members[0]));
  if (odd)
    throw invalidOption(
      `${odd.source.name} has ${gridOf(odd)} and ${members[0].source.name} ${gridOf(members[0])}, so they cannot be averaged`,
    );
}

function phaseOf(wave: ArrayLike<number>): Float64Array {
  const phase = new Float64Array(wave.length / 2);
  for (let at = 0; at < phase.length; at++) phase[at] = Math.atan2(wave[2 * at + 1], wave[2 * at]);
  return phase;
}

/**
 * Aligns each wave to the sum of those before it and averages them, on the first one's grid. Where a wave
 * has drifted out of the field it does not count, so the edges average fewer. The probe reported is the first's.
 */
export function averageWaves(members: readonly SsbResult[]): SsbResult {
  checkAlike(members);
  const first = members[0];
  const stages = new Stages({});
  const shape = first.arrays.wave.shape as Pair;
  const total = new Float64Array(2 * area(shape));
  const counts = new Float64Array(area(shape));
  const unlike: string[] = [];
  const driftPx = members.map((member, index): Pair => {
    const wave = new Float64Array(member.arrays.wave.data);
    // The fit 180° away gives the opposite phase, which would cancel the others.
    if (liesAt(180, member, first)) for (let at = 1; at < wave.length; at += 2) wave[at] = -wave[at];
    const alignment: Alignment =
      index === 0
        ? { drift: [0, 0], likeness: 1, mismatch: 0, power: 0 }
        : driftOf(phaseOf(total), phaseOf(wave), shape);
    const { drift } = alignment;
    if (!isSameField(alignment, mostNoise(first) + mostNoise(member)))
      unlike.push(
        `${member.source.name} is little like those before it, so its drift is unsure. Check that it shows the same field.`,
      );
    const aligned =
      index === 0 ? wave : QUICK_FOURIER.ifft2(undrifted(QUICK_FOURIER.fft2(wave, shape), shape, drift), shape);
    const [top, bottom] = covered(shape[0], drift[0]);
    const [left, right] = covered(shape[1], drift[1]);
    for (let row = top; row < bottom; row++) {
      for (let at = row * shape[1] + left; at < row * shape[1] + right; at++) {
        total[2 * at] += aligned[2 * at];
        total[2 * at + 1] += aligned[2 * at + 1];
        counts[at]++;
      }
    }
    collectIfTight();
    return drift;
  });
  const turned = members.filter((member) => !liesAt(0, member, first));
  const isSure = turned.length + unlike.length === 0 && members.every(({ results }) => results.confidence === "high");
  const names = members.map(({ source }) => source.name);
  const { mean_dp } = first.arrays;
  const patterns = members
    .map(({ arrays }) => arrays.mean_dp)
    .filter((pattern) => sameShape(pattern.shape, mean_dp.shape));
  return {
    ...first,
    key: undefined,
    // It lies on the first's grid, so that record of the frames holds for it.
    source: { ...first.source, ...jointSource(members.map((member) => originOf(member))) },
    parameters: {
      ...first.parameters,
      averageOf: members.map(({ source, results }) => ({ source, results: { ...results, fit: undefined } })),
    },
    results: {
      ...first.results,
      confidence: isSure ? "high" : "low",
      varianceLoss: undefined,
      average: { names, driftPx },
    },
    arrays: {
      wave: ndArray("complex64", shape, new Float32Array(total.map((value, at) => value / counts[at >> 1]))),
      phase: ndArray("float32", shape, new Float32Array(phaseOf(total))),
      mean_dp: {
        ...mean_dp,
        data: mean_dp.data.map((_, at) => patterns.reduce((sum, { data }) => sum + data[at], 0) / patterns.length),
      },
    },
    warnings: [
      ...new Set(members.flatMap(({ warnings }) => warnings)),
      ...unlike,
      ...turned.map(
        ({ source }) =>
          `${source.name} has another orientation than ${names[0]}, so the sign of the average is unsure. Reuse one probe.`,
      ),
    ],
    metrics: { members: members.length },
    timing: stages.timing(),
  };
}
