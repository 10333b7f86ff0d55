// Refines a fit on the variance loss: seeded TPE trials, then Nelder-Mead.
import type { Control } from "../../core/control.ts";
import { ABERRATION_KINDS } from "../../core/optics/aberrations.ts";
import { descendBySimplex } from "../../core/optimise/nelder-mead.ts";
import type { Box, Point, Trial } from "../../core/optimise/newton.ts";
import { searchByTpe } from "../../core/optimise/tpe.ts";
import type { Scored } from "../../instrument/probe/agreement.ts";
import { ParameterSpace, radianNm } from "../../instrument/probe/parameter-space.ts";
import type { FitPlan } from "../../instrument/probe/plan.ts";
import type { Setting } from "../../instrument/probe/setting.ts";
import type { Reconstructor } from "./reconstructor.ts";

/** The true basin is a few radians wide, so the trials stay this near the agreement's answer. */
const SEARCH_RADIANS = 1.5;

export async function fitVariance(
  reconstructor: Reconstructor,
  plan: FitPlan,
  from: Setting,
  control: Control,
): Promise<{ setting: Setting; trials: Scored[] }> {
  const { aperture } = reconstructor.field;
  const space = new ParameterSpace(plan, aperture, from);
  const strength = ({ values }: Setting): number =>
    Math.hypot(...ABERRATION_KINDS.map(({ size, order }) => (values[size] ?? 0) / radianNm(aperture, order)));
  // With no aberration at all, gamma vanishes in the triple overlap and takes its noise with it. That false
  // minimum is fenced off, but never the agreement's own answer.
  const fence = Math.min(0.5, strength(from) / 2);
  const simplexEvaluations = 40 * space.start.length;
  let made = 0;
  const evaluate = async (point: Point): Promise<number> => {
    control.advance?.(Math.min(1, made++ / (plan.trials + simplexEvaluations)));
    const setting = space.settingAt(point);
    return strength(setting) < fence
      ? Number.POSITIVE_INFINITY
      : reconstructor.loss(setting, 1, { signal: control.signal });
  };
  const bestOf = (trials: readonly Trial[]): Trial =>
    trials.reduce((best, trial) => (trial.value < best.value ? trial : best));

  const near: Box = space.box.map(([low, high], i) => [
    Math.max(low, space.start[i] - SEARCH_RADIANS),
    Math.min(high, space.start[i] + SEARCH_RADIANS),
  ]);
  const trials = await searchByTpe(evaluate, space.start, near, plan.trials, plan.seed);
  trials.push(
    ...(await descendBySimplex(evaluate, bestOf(trials), space.box, {
      size: 0.2,
      tolerance: 0.005,
      evaluations: simplexEvaluations,
    })),
  );
  return {
    setting: space.settingAt(bestOf(trials).point),
    trials: trials.map(({ point, value }) => ({ setting: space.settingAt(point), value })),
  };
}
