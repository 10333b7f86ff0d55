// What each position is said to be: which answers are believed at all, which is taken, and whether it is reliable.
import { DEGREE } from "../../../core/crystal/rotations.ts";
import type { Pair } from "../../../core/geometry.ts";
import { mean } from "../../../core/maths.ts";
import { greatestStrain } from "../../strain/deformation.ts";
import { strainOf } from "../indexing.ts";
import { type Answer, type Answers, angleBetween, type Matcher } from "../matcher.ts";
import { RULES } from "../matching/rules.ts";
import type { Optics, Spot } from "../spots.ts";
import { choose, costOf, MOST_CANDIDATES, SURE_MARGIN } from "./choose.ts";

export interface Verdict extends Answer {
  /** The lead over the best answer that is clearly different, with the neighbours' evidence. */
  readonly margin: number;
  readonly isReliable: boolean;
  readonly second?: Answer;
}

export type Verdicts = (position: number) => Verdict | undefined;

/** The believed answers of each sum of patterns that lies around a position. */
export type Lenders = (position: number) => readonly (readonly Answer[])[];

/** Any two spots fit some orientation. A pattern is indexed if so many fit, far beyond chance, and are most of it. */
export const INDEXED = { matched: 3, evidence: 12, explained: 0.6 };
/** Among thousands of patterns, some with fewer spots than this fit by chance. Such a fit needs a neighbour that agrees. */
export const STANDS_ALONE = 6;
/** A reliable answer with a greater strain than this needs so many spots. */
const BEARS_STRAIN = { beyond: 0.012, matched: 10 };
/** A second grain has only the spots that the first leaves, among which are the strays. */
const SECOND = { matched: 4, evidence: 16 };
/** A sparse pattern fits many things, so a reliable one must leave less unexplained. */
const RELIABLE = { tiltError: 1.2 * DEGREE, explained: 0.7 };
/** An answer that is this far behind cannot be saved by its neighbours. */
const HOPELESS = 30;
/** A sum's answer is lent to a pattern whose spots it explains nearly as well as the pattern's own does. Its rivals need less. */
const LENT = { share: 0.9, rivalShare: 0.6, mostLead: 10 };

export function believed({ rivals, second }: Answers): Answers {
  const hasSecond = second && second.matched >= SECOND.matched && second.evidence >= SECOND.evidence;
  const [best] = rivals;
  const explained = (best?.explained ?? 0) + (hasSecond ? second.explained : 0);
  if (!best || best.matched < INDEXED.matched || best.evidence < INDEXED.evidence || explained < INDEXED.explained)
    return { rivals: [] };
  return {
    rivals: rivals.filter(({ score }) => score > best.score - HOPELESS),
    second: hasSecond ? second : undefined,
  };
}

/** Whether a pattern's spots speak against the crystals. Otherwise it is unindexed only for want of spots. */
export function isMisfit({ rivals: [best] }: Answers, clearSpots: number): boolean {
  return clearSpots >= STANDS_ALONE || (clearSpots > INDEXED.matched && !(best?.explained >= INDEXED.explained));
}

/** A pattern's own answers and those that the sums around it lend, each less what the sums hold against it. */
function withLent(
  own: readonly Answer[],
  sums: ReturnType<Lenders>,
  spots: readonly Spot[],
  matcher: Matcher,
  optics: Optics,
): readonly Answer[] {
  if (spots.length < 2 || sums.length === 0) return own;
  if (own.length === 0 && !spots.some((spot) => matcher.spots.isClear(spot))) return own;
  const fitted = (answer: Answer): Answer => ({ ...answer, ...matcher.fitOf(spots, answer, optics) });
  const least = own.length > 0 ? LENT.share * fitted(own[0]).explained : INDEXED.explained;
  const fits = ({ matched, explained }: Answer): boolean => matched >= 2 && explained >= least;
  const lenders = sums.filter(([best]) => best && fits(fitted(best)));
  // A fit of a few spots that no sum bears out is one by chance.
  if (lenders.length === 0) return own[0]?.matched >= STANDS_ALONE ? own : [];
  const isSame = (a: Answer, b: Answer): boolean => angleBetween(a, b, matcher.crystals) < RULES.sameAnswer;
  const answers = [...own];
  for (const rivals of lenders)
    for (const lent of rivals.filter(({ score }) => score > rivals[0].score - LENT.mostLead)) {
      const at = answers.findIndex((answer) => isSame(answer, lent));
      const { matrix, tiltError } = lent;
      if (at < 0) {
        // A sum across a boundary also holds the other grain, of which this pattern may show nothing.
        const here = fitted(lent);
        if (here.matched >= 2 && here.explained >= LENT.rivalShare * least)
          answers.push({ ...here, score: (own[0]?.score ?? 0) - (own.length > 0 ? 2 : 0) });
      } else if (answers[at].tiltError > 2 * tiltError) answers[at] = { ...answers[at], matrix, tiltError };
    }
  const against = (answer: Answer, rivals: readonly Answer[]): number =>
    Math.min(
      LENT.mostLead,
      rivals[0].score - (rivals.find((lent) => isSame(answer, lent))?.score ?? Number.NEGATIVE_INFINITY),
    );
  return answers
    .map((answer) => ({
      ...answer,
      score: answer.score - mean(lenders.map((rivals) => costOf(against(answer, rivals)))),
    }))
    .sort((a, b) => b.score - a.score)
    .slice(0, MOST_CANDIDATES);
}

export function decide(
  matcher: Matcher,
  optics: Optics,
  answersAt: (position: number) => Answers,
  scan: { shape: Pair; isScan: boolean },
  lendersAt?: Lenders,
): Verdicts {
  function candidatesAt(position: number): Answers {
    const own = believed(answersAt(position));
    if (!lendersAt) return own;
    return {
      ...own,
      rivals: withLent(own.rivals, lendersAt(position), matcher.spots.at(position, optics), matcher, optics),
    };
  }
  const { chosen, margins, isShared } = choose(
    scan.shape,
    scan.isScan,
    matcher.crystals,
    (position) => candidatesAt(position).rivals,
  );
  return (position) => {
    if (chosen[position] < 0) return undefined;
    const { rivals, second } = candidatesAt(position);
    const answer = rivals[chosen[position]];
    const isWeak = answer.matched < STANDS_ALONE && !isShared[position];
    if (isWeak && scan.isScan && chosen.length > 1) return undefined;
    // The neighbours may prefer the grain that was found second.
    const isSwapped = second && angleBetween(answer, second, matcher.crystals) < RULES.sameAnswer;
    const margin = margins[position];
    // A few spots of another phase often fit at a strain that a specimen rarely has.
    const strain =
      answer.matched < BEARS_STRAIN.matched &&
      strainOf(matcher.index(matcher.spots.at(position, optics), answer, optics), optics.pixel);
    const isForced = strain && greatestStrain(strain) > BEARS_STRAIN.beyond + 2 * strain.error;
    const isReliable =
      !isForced &&
      !isWeak &&
      margin >= SURE_MARGIN &&
      answer.tiltError <= RELIABLE.tiltError &&
      answer.explained + (second?.explained ?? 0) >= RELIABLE.explained;
    return { ...answer, margin, isReliable, second: isSwapped ? rivals.find((other) => other !== answer) : second };
  };
}
