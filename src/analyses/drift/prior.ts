// What a drift is expected to look like, before the images are seen: how much it bends, and how long a bend lasts.

export interface Prior {
  /** The usual second difference of a spline's control points. */
  readonly bendPx: number;
  /** The correlation of one such difference with the next. */
  readonly persistence: number;
  /** If so, each bend is little but what is left of the one before, as when a stage settles. */
  readonly fades?: boolean;
}

const STEADY: Prior = { bendPx: 1e-4, persistence: 0 };
/** Steady drift is kept unless another is about seven times as likely. */
const BENDING_COST = 4;

function priorsWith(persistences: readonly number[]): Prior[] {
  const bendsPx = [3e-3, 0.01, 0.03, 0.1, 0.3, 1];
  return [STEADY, ...bendsPx.flatMap((bendPx) => persistences.map((persistence) => ({ bendPx, persistence })))];
}

/** In a drift that fades, what is new in a bend, as a share of what it would be in one that does not. */
const FADING_NEWS = 0.1;

export const PRIORS: readonly Prior[] = [
  ...priorsWith([0.5, 0.9, 0.99]),
  ...[0.03, 0.1, 0.3].flatMap((bendPx) => [0.6, 0.8].map((persistence) => ({ bendPx, persistence, fades: true }))),
];
/** Enough to follow a drift, if not to give its last tenth of a pixel. */
export const FEW_PRIORS: readonly Prior[] = priorsWith([0.9]);

/** Those worth trying after a step that chose this one. */
export function priorsNear({ bendPx }: Prior, priors: readonly Prior[]): Prior[] {
  return priors.filter(
    (prior) => prior === STEADY || (prior.bendPx > bendPx / 4 && prior.bendPx < Math.max(0.02, 4 * bendPx)),
  );
}

/**
 * Adds it to the normal equations for a step from `controls`, whose unknowns begin at `start`. Returns minus twice the
 * log of its density before the step, but for a constant.
 */
export function addPrior(
  prior: Prior,
  controls: Float64Array,
  start: number,
  normal: Float64Array[],
  right: Float64Array,
): number {
  const { bendPx, persistence, fades } = prior;
  // A bend, less what the one before foretells of it.
  const news = [-persistence, 1 + 2 * persistence, -2 - persistence, 1];
  const newsPx = bendPx * Math.sqrt(1 - persistence ** 2) * (fades ? FADING_NEWS : 1);
  let cost = prior === STEADY ? 0 : BENDING_COST / 2;
  for (let last = 4; last < controls.length; last++) {
    const isFirst = last < 6;
    const weights = isFirst ? [1, -2, 1] : news;
    const spreadPx = isFirst ? bendPx : newsPx;
    const first = last - 2 * (weights.length - 1);
    let miss = 0;
    for (let i = 0; i < weights.length; i++) miss += (weights[i] * controls[first + 2 * i]) / spreadPx;
    cost += miss * miss + 2 * Math.log(spreadPx);
    for (let i = 0; i < weights.length; i++) {
      const weight = weights[i];
      const unknown = start + first + 2 * i;
      right[unknown] -= (weight * miss) / spreadPx;
      for (let j = 0; j <= i; j++) normal[unknown][start + first + 2 * j] += (weight * weights[j]) / spreadPx ** 2;
    }
  }
  return cost;
}
