// The best few answers for each pattern. native/cpu/works/orientation.cpp is its tuned version.
import { type Backend, preparedStream } from "../../../compute/backend.ts";
import { defineWork, type FrameResults } from "../../../compute/frame-work.ts";
import { indices } from "../../../core/arrays.ts";
import { rawBlock } from "../../../core/blocks.ts";
import type { Control } from "../../../core/control.ts";
import { type Matrix3, misorientation, times, turnBy } from "../../../core/crystal/rotations.ts";
import { sum } from "../../../core/maths.ts";
import { type Pattern, type Phase, patternOf, phasesOf, type Spot } from "./pattern.ts";
import { type Refined, refine } from "./refine.ts";
import { roughOrientations } from "./rough.ts";
import { PATTERN_VALUES, type Setting } from "./rules.ts";

type Answer = Refined & { readonly crystal: number; readonly start: Matrix3 };

/** Clearly different ones, the best first. */
function answersFor(pattern: Pattern, phases: readonly Phase[], setting: Setting): Answer[] {
  const free = pattern.spots.filter(({ isTaken }) => !isTaken);
  const answerFrom = (start: Matrix3, crystal: number): Answer[] => {
    const refined = refine(start, pattern, phases[crystal], setting);
    return refined ? [{ ...refined, crystal, start }] : [];
  };
  const first = roughOrientations(free, phases, setting).flatMap((list, crystal) =>
    list.flatMap(({ matrix }) => answerFrom(matrix, crystal)),
  );
  const leastScore = Math.max(...first.map(({ score }) => score)) - setting.rollingScore;
  const all = [...first];
  for (const { start, crystal, spots, score } of first) {
    if (spots.length === 0 || spots.length >= setting.fewSpots || score < leastScore) continue;
    const { x, y, radius } = spots.reduce((a, b) => (b.intensity > a.intensity ? b : a));
    for (let roll = -setting.rolls; roll <= setting.rolls; roll++) {
      const angle = (roll * setting.roll) / radius;
      if (roll !== 0) all.push(...answerFrom(times(turnBy(angle * x, angle * y, 0), start), crystal));
    }
  }
  const answers: Answer[] = [];
  for (const answer of all.sort((a, b) => b.score - a.score)) {
    const isSame = ({ crystal, matrix }: Answer): boolean =>
      crystal === answer.crystal &&
      misorientation(matrix, answer.matrix, phases[crystal].symmetries) < setting.sameAnswer;
    if (answers.length < setting.kept && !answers.some(isSame)) answers.push(answer);
  }
  return answers;
}

const weightOf = (spots: readonly Spot[]): number => sum(spots.map(({ weight }) => weight));

const matching = defineWork("orientation", "float32", (setting: Setting) => {
  const phases = phasesOf(setting);
  return (values) => {
    const pattern = patternOf(values, setting);
    const written = ({ matrix, crystal, score, evidence, spots, tiltError }: Answer, isSecond: number): number[] => [
      ...Array.from(matrix),
      ...[crystal, score, evidence, spots.length, weightOf(spots) / weightOf(pattern.spots), tiltError, isSecond],
    ];
    const answers = answersFor(pattern, phases, setting);
    for (const spot of answers[0]?.spots ?? []) spot.isTaken = true;
    const hasRest = setting.seeksSecond && answers.length > 0 && pattern.spots.length - answers[0].spots.length >= 3;
    const seconds = hasRest ? answersFor(pattern, phases, setting).slice(0, 1) : [];
    return [...answers.flatMap((answer) => written(answer, 0)), ...seconds.flatMap((answer) => written(answer, 1))];
  };
});

/** The patterns go through the back end's pass as if they were frames, which spreads them over its threads. */
export async function matchPatterns(
  backend: Backend,
  patterns: Float32Array,
  setting: Setting,
  control: Control,
): Promise<FrameResults> {
  const positions = patterns.length / PATTERN_VALUES;
  const bytes = new Uint8Array(patterns.buffer, patterns.byteOffset, patterns.byteLength);
  const stream = {
    ...preparedStream("float32", [1, PATTERN_VALUES]),
    positions,
    frameCount: positions,
    blocks: () => [rawBlock("the spots", "float32", bytes, indices(positions), indices(positions))],
  };
  const { work } = await backend.reduce(stream, { work: [matching(setting)] }, control);
  return (work as FrameResults[])[0];
}
