// A gamma, measured twice on the disk's rim: by how unevenly the signal falls, and by the noise on the aperture's edge.
// A soft saturation hardly changes the rim's shape, but takes noise from the disk.
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { clamp, dot, mean } from "../../../core/maths.ts";
import { blurredDisk, type Ring, shareBelow } from "../../beam/soft-disk.ts";
import type { Estimate } from "../dark/floor.ts";
import { type Curve, slopeOf, straightened } from "../model.ts";

/** Two neighbouring pixels, and the noise that they share. Levels run from 0 far from the disk to 1 inside it. */
export interface Neighbours {
  readonly radius: number;
  readonly levels: readonly number[];
  readonly noise: number;
}

interface Edge {
  readonly curve: Curve;
  readonly radiusPx: number;
  readonly softPx: number;
  readonly misfit: number;
}

const POWERS = Array.from({ length: 61 }, (_, at) => 1.03 ** (at - 36));
const KNEES = Array.from({ length: 16 }, (_, at) => 0.025 * (at + 1));
const GLOW_PX = 5.5;
const NUDGE_PX = 0.02;
const MOST_ROUNDS = 8;
/** Dimmer levels than this rest too much on the black level. */
const DIM = 0.1;
/** A sharper rim shows the shapes of the aperture and the pixels more than the response. */
const LEAST_SOFT_PX = 0.65;
/** Of a gamma's logarithm: how far an uneven gain and the specimen move the two measures on linear cameras. */
const SHAPE_ERROR = 0.12;
const LEAST_NOISE_ERROR = 0.035;
/** In standard errors. */
const SIGNIFICANT = 3;
const PLAIN = 5;
/** Of the noise on the edge. A beam that jitters or breathes has more in common with the opposite edge. */
const MOST_OPPOSITE = 0.12;
/** A knee has no second measure, so it is undone only if the noise is known this well. */
const MOST_KNEE_ERROR = 2 * LEAST_NOISE_ERROR;

const slopeAt = (level: number, curve: Curve): number => slopeOf(curve, Math.max(DIM, level));

function leastOf<T>(all: readonly T[], costOf: (each: T) => number): T {
  const costs = all.map((each) => Math.abs(costOf(each)) || Number.POSITIVE_INFINITY);
  return all[costs.indexOf(Math.min(...costs))];
}

/** The blurred disk with a glow that best fits the rings once the `curve` is undone, by Gauss and Newton's method. */
function fitEdge(rings: readonly Ring[], curve: Curve, { radiusPx, softPx }: Pick<Edge, "radiusPx" | "softPx">): Edge {
  const levels = rings.map(({ level }) => straightened(level, curve));
  const weights = rings.map(({ level, pixels }) => pixels * slopeAt(level, curve) ** 2);
  const glow = blurredDisk(rings, radiusPx, GLOW_PX);
  for (let round = 1; ; round++) {
    const core = blurredDisk(rings, radiusPx, softPx);
    const nudged = [blurredDisk(rings, radiusPx + NUDGE_PX, softPx), blurredDisk(rings, radiusPx, softPx + NUDGE_PX)];
    const terms = core.map((own, at) => [...nudged.map((each) => (each[at] - own) / NUDGE_PX), own, glow[at], 1]);
    const fit = new LeastSquares(terms[0].length);
    for (const [at, row] of terms.entries()) fit.add(row, levels[at], weights[at]);
    const solution = fit.solve();
    if (!solution) return { curve, radiusPx, softPx, misfit: Number.NaN };
    const [wider, softer] = [0, 1].map((at) => clamp(solution[at] / solution[2], -softPx / 2, softPx / 2));
    radiusPx += wider;
    softPx += softer;
    const misfit = dot(
      terms.map((row, at) => (dot(row, solution) - levels[at]) ** 2),
      weights,
    );
    if (Math.hypot(wider, softer) < NUDGE_PX || round === MOST_ROUNDS) return { curve, radiusPx, softPx, misfit };
  }
}

/** The logarithm of the shot noise on the edge, over what the noise inside the disk says it should be. */
function excessOnEdge(pairs: readonly Neighbours[], { curve, radiusPx, softPx }: Edge): Estimate {
  // Noise is spread by the blur's square, which is narrower.
  const blurPx = softPx * Math.SQRT1_2;
  const expectedAt = (radius: number): number => shareBelow((radiusPx - radius) / blurPx - blurPx / radiusPx / 2);
  const [onEdge, inside] = [
    pairs.filter(({ radius }) => Math.abs(radius - radiusPx) < softPx),
    pairs.filter(({ radius }) => radius < radiusPx - 2 * softPx),
  ].map((own) => {
    const seen = own.map(({ noise, levels: [a, b] }) => noise / (slopeAt(a, curve) * slopeAt(b, curve)));
    const expected = own.map(({ radius }) => expectedAt(radius));
    const ratio = mean(seen) / mean(expected);
    const scatter = mean(seen.map((noise, at) => (noise - ratio * expected[at]) ** 2)) / mean(seen) ** 2;
    // Pairs are blurred together, so that only one in so many is independent.
    const redundancy = 4 * Math.PI * Math.min(1, softPx) ** 2;
    return { ratio, variance: (redundancy * scatter) / own.length };
  });
  return { value: Math.log(onEdge.ratio / inside.ratio), error: Math.sqrt(onEdge.variance + inside.variance) };
}

interface Circumstances {
  /** Only the noise can judge a sharp rim, and a beam that jitters misleads it. So it is trusted only on video, which often has a gamma. */
  readonly isVideo: boolean;
  /** The share of the noise on the edge that it has in common with the opposite edge. NaN if the disk clips. */
  readonly opposite: number;
  /** Whether the dim pixels fit a linear camera. A gamma bends the response most there, and a saturation least. */
  readonly isDimStraight: boolean;
}

/** Undefined if the rim cannot tell. A response that is bent in some other way has no `curve`. */
export function gammaOf(
  rings: readonly Ring[],
  pairs: readonly Neighbours[],
  radiusPx: number,
  { isVideo, opposite, isDimStraight }: Circumstances,
): { isNonlinear: boolean; curve?: Curve; softPx?: number } | undefined {
  const linear = fitEdge(rings, { power: 1, knee: 0 }, { radiusPx, softPx: 1 });
  const isSharp = !(linear.softPx > LEAST_SOFT_PX);
  if (isSharp && !isVideo) return undefined;
  const excessOf = (edge: Edge): number => excessOnEdge(pairs, edge).value;
  const edges = POWERS.map((power) => fitEdge(rings, { power, knee: 0 }, linear));
  const [byShape, byNoise] = [leastOf(edges, ({ misfit }) => misfit), leastOf(edges, excessOf)].map(({ curve }) =>
    Math.log(curve.power),
  );
  // On the edge the level is a half, so a gamma changes the excess by the logarithm of 2 times its own.
  const noiseError =
    Math.hypot(LEAST_NOISE_ERROR, excessOnEdge(pairs, linear).error / Math.LN2) || Number.POSITIVE_INFINITY;
  if (isSharp) return byNoise < -PLAIN * noiseError ? { isNonlinear: true } : undefined;
  // A thick crystal and its plasmons reshape the rim too, so the shape is no evidence where the noise is too rough to check it.
  if (noiseError > SHAPE_ERROR && Math.abs(byNoise) < PLAIN * noiseError && Math.abs(byShape) > SHAPE_ERROR)
    return undefined;
  const differ = Math.abs(byShape - byNoise) > SIGNIFICANT * Math.hypot(SHAPE_ERROR, noiseError);
  const lacksNoise = byNoise < Math.min(byShape, -PLAIN * noiseError) && Math.abs(opposite) < MOST_OPPOSITE;
  // A deep camera more often saturates than has a gamma, so its two measures must agree closely.
  const isUnlikeGamma = isDimStraight || differ || (!isVideo && byShape - byNoise > 2 * SHAPE_ERROR);
  if (lacksNoise && isUnlikeGamma) {
    const { curve } = leastOf(
      KNEES.map((knee) => fitEdge(rings, { power: 1, knee }, linear)),
      excessOf,
    );
    const isSure = isDimStraight && curve.knee < KNEES[KNEES.length - 1] && noiseError < MOST_KNEE_ERROR;
    return { isNonlinear: true, ...(isSure && { curve, softPx: linear.softPx }) };
  }
  if (differ) {
    if (Math.abs(byShape) < SHAPE_ERROR) return { isNonlinear: false };
    return byShape * byNoise > 0 && Math.abs(byNoise) > PLAIN * noiseError ? { isNonlinear: true } : undefined;
  }
  // Either can be misled, so both must lean the same way.
  const agree = byShape * Math.sign(byNoise) > SHAPE_ERROR / 3 && Math.abs(byNoise) > noiseError;
  const weights = [SHAPE_ERROR ** -2, noiseError ** -2];
  const bend = dot(weights, [byShape, byNoise]) / (weights[0] + weights[1]);
  if (agree && Math.abs(bend) * Math.sqrt(weights[0] + weights[1]) > SIGNIFICANT)
    return { isNonlinear: true, curve: { power: Number(Math.exp(bend).toFixed(2)), knee: 0 }, softPx: linear.softPx };
  return Math.abs(byShape) < 1.5 * SHAPE_ERROR ? { isNonlinear: false } : undefined;
}
