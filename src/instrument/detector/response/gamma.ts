// A gamma, measured twice on the disk's rim: by how unevenly the signal falls, and by the noise on the aperture's edge.
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { clamp, dot, mean } from "../../../core/maths.ts";
import { blurredDisk, type Ring, shareBelow } from "../../beam/soft-disk.ts";
import type { Estimate } from "../dark/floor.ts";
import { raised } from "../model.ts";

/** Two neighbouring pixels, and the noise that they share. Levels run from 0 far from the disk to 1 inside it. */
export interface Neighbours {
  readonly radius: number;
  readonly levels: readonly number[];
  readonly noise: number;
}

interface Edge {
  readonly power: number;
  readonly radiusPx: number;
  readonly softPx: number;
  readonly misfit: number;
}

const POWERS = Array.from({ length: 61 }, (_, at) => 1.03 ** (at - 36));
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

/** How much a value changes with the electrons at this level. */
const slopeAt = (level: number, power: number): number => power * Math.max(DIM, level) ** (1 - 1 / power);

/** The blurred disk with a glow that best fits the rings once a gamma of this `power` is undone, by Gauss and Newton's method. */
function fitEdge(rings: readonly Ring[], power: number, { radiusPx, softPx }: Pick<Edge, "radiusPx" | "softPx">): Edge {
  const levels = rings.map(({ level }) => raised(level, 1 / power));
  const weights = rings.map(({ level, pixels }) => pixels * slopeAt(level, power) ** 2);
  const glow = blurredDisk(rings, radiusPx, GLOW_PX);
  for (let round = 1; ; round++) {
    const core = blurredDisk(rings, radiusPx, softPx);
    const nudged = [blurredDisk(rings, radiusPx + NUDGE_PX, softPx), blurredDisk(rings, radiusPx, softPx + NUDGE_PX)];
    const terms = core.map((own, at) => [...nudged.map((each) => (each[at] - own) / NUDGE_PX), own, glow[at], 1]);
    const fit = new LeastSquares(terms[0].length);
    for (const [at, row] of terms.entries()) fit.add(row, levels[at], weights[at]);
    const solution = fit.solve();
    if (!solution) return { power, radiusPx, softPx, misfit: Number.NaN };
    const [wider, softer] = [0, 1].map((at) => clamp(solution[at] / solution[2], -softPx / 2, softPx / 2));
    radiusPx += wider;
    softPx += softer;
    const misfit = dot(
      terms.map((row, at) => (dot(row, solution) - levels[at]) ** 2),
      weights,
    );
    if (Math.hypot(wider, softer) < NUDGE_PX || round === MOST_ROUNDS) return { power, radiusPx, softPx, misfit };
  }
}

/** The logarithm of the shot noise on the edge, over what the noise inside the disk says it should be. */
function excessOnEdge(pairs: readonly Neighbours[], { power, radiusPx, softPx }: Edge): Estimate {
  // Noise is spread by the blur's square, which is narrower.
  const blurPx = softPx * Math.SQRT1_2;
  const expectedAt = (radius: number): number => shareBelow((radiusPx - radius) / blurPx - blurPx / radiusPx / 2);
  const [onEdge, inside] = [
    pairs.filter(({ radius }) => Math.abs(radius - radiusPx) < softPx),
    pairs.filter(({ radius }) => radius < radiusPx - 2 * softPx),
  ].map((own) => {
    const seen = own.map(({ noise, levels: [a, b] }) => noise / (slopeAt(a, power) * slopeAt(b, power)));
    const expected = own.map(({ radius }) => expectedAt(radius));
    const ratio = mean(seen) / mean(expected);
    const scatter = mean(seen.map((noise, at) => (noise - ratio * expected[at]) ** 2)) / mean(seen) ** 2;
    // Pairs are blurred together, so that only one in so many is independent.
    const redundancy = 4 * Math.PI * Math.min(1, softPx) ** 2;
    return { ratio, variance: (redundancy * scatter) / own.length };
  });
  return { value: Math.log(onEdge.ratio / inside.ratio), error: Math.sqrt(onEdge.variance + inside.variance) };
}

/** Undefined if the rim cannot tell. A response that is bent in some other way has no `power`. Only the
 * noise can judge a sharp rim, and a beam that jitters misleads it, so it is trusted only on `isVideo`, which often has a gamma. */
export function gammaOf(
  rings: readonly Ring[],
  pairs: readonly Neighbours[],
  radiusPx: number,
  isVideo: boolean,
): { isNonlinear: boolean; power?: number; softPx?: number } | undefined {
  const linear = fitEdge(rings, 1, { radiusPx, softPx: 1 });
  const isSharp = !(linear.softPx > LEAST_SOFT_PX);
  if (isSharp && !isVideo) return undefined;
  const edges = POWERS.map((power) => fitEdge(rings, power, linear));
  const [byShape, byNoise] = [edges.map(({ misfit }) => misfit), edges.map((edge) => excessOnEdge(pairs, edge).value)]
    .map((costs) => costs.map((cost) => Math.abs(cost) || Number.POSITIVE_INFINITY))
    .map((costs) => Math.log(POWERS[costs.indexOf(Math.min(...costs))]));
  // On the edge the level is a half, so a gamma changes the excess by the logarithm of 2 times its own.
  const noiseError =
    Math.hypot(LEAST_NOISE_ERROR, excessOnEdge(pairs, linear).error / Math.LN2) || Number.POSITIVE_INFINITY;
  if (isSharp) return byNoise < -PLAIN * noiseError ? { isNonlinear: true } : undefined;
  if (Math.abs(byShape - byNoise) > SIGNIFICANT * Math.hypot(SHAPE_ERROR, noiseError)) {
    if (Math.abs(byShape) < SHAPE_ERROR) return { isNonlinear: false };
    return byShape * byNoise > 0 && Math.abs(byNoise) > PLAIN * noiseError ? { isNonlinear: true } : undefined;
  }
  // Either can be misled, so both must lean the same way.
  const agree = byShape * Math.sign(byNoise) > SHAPE_ERROR / 3 && Math.abs(byNoise) > noiseError;
  const weights = [SHAPE_ERROR ** -2, noiseError ** -2];
  const bend = dot(weights, [byShape, byNoise]) / (weights[0] + weights[1]);
  if (agree && Math.abs(bend) * Math.sqrt(weights[0] + weights[1]) > SIGNIFICANT)
    return { isNonlinear: true, power: Number(Math.exp(bend).toFixed(2)), softPx: linear.softPx };
  return Math.abs(byShape) < 1.5 * SHAPE_ERROR ? { isNonlinear: false } : undefined;
}
