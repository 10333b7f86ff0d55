// Brief runs from each start that the fit leaves open. The loss chooses, where it can. It cannot between the two
// branches of a thin specimen: conjugating the probe and the object turns every pattern by 180 degrees, exactly.
// There the phase chooses, as matter makes peaks in it and not pits.
import { type Control, partOf } from "../../../core/control.ts";
import { skewness } from "../../../core/maths.ts";
import { finish } from "../finish/finish.ts";
import type { Counts } from "../measured/counts.ts";
import { iterate } from "../solve/iterate.ts";
import type { Configuration, Problem } from "../solve/problem.ts";
import { Solver } from "../solve/solver.ts";
import { firstEstimate, type Start, type Trial, twinOf } from "./start.ts";

const TRIAL_PASSES = 3;
/** The ratio of losses that decides between two branches. */
const CLEAR_LEAD = 1.05;
const CLEAR_SKEWNESS = 0.6;

async function tryStart(problem: Problem, counts: Counts, control: Control): Promise<Trial> {
  using solver = new Solver(problem, counts);
  await solver.begin(firstEstimate(problem), TRIAL_PASSES, control);
  await iterate(solver, control);
  const { phase } = finish(problem, await solver.estimate()).images;
  return { setting: problem.setting, loss: solver.course.losses[TRIAL_PASSES - 1], skewness: skewness(phase.data) };
}

function betterBranch(one: Trial, other: Trial): { trial: Trial; isClear: boolean } {
  if (Math.max(one.loss / other.loss, other.loss / one.loss) > CLEAR_LEAD)
    return { trial: one.loss < other.loss ? one : other, isClear: true };
  const trial = one.skewness >= other.skewness ? one : other;
  return { trial, isClear: trial.skewness > CLEAR_SKEWNESS };
}

export async function settleStart(
  start: Start,
  pose: (configuration: Configuration) => Problem,
  counts: Counts,
  control: Control,
): Promise<Start> {
  const settings = [start.setting, ...start.rivals];
  const candidates = settings.flatMap((setting) => (start.branchInDoubt ? [setting, twinOf(setting)] : [setting]));
  const trials: Trial[] = [];
  for (const [index, setting] of candidates.entries())
    trials.push(await tryStart(pose({ ...start, setting }), counts, partOf(control, index, candidates.length)));
  const best = settings
    .map((_, i) =>
      start.branchInDoubt ? betterBranch(trials[2 * i], trials[2 * i + 1]) : { trial: trials[i], isClear: true },
    )
    .reduce((a, b) => (b.trial.loss < a.trial.loss ? b : a));
  const { setting } = best.trial;
  const probe = setting === start.setting ? start.probe : undefined;
  return { ...start, setting, probe, branchInDoubt: !best.isClear, rivals: [], trials };
}
