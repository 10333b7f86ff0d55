// The likelihood of a pattern, and the orientation that makes it greatest. Each reflection is either seen, with an
// intensity that scatters about its rocking curve, or stays under the threshold. Spots that none explains are strays.
// So a faint spot just where an outer reflection falls counts for much, and that is what tells a crystal from its twin.
import { type Matrix3, times, turnBy } from "../../../core/crystal/rotations.ts";
import { eigenvalues } from "../../../core/linear-algebra.ts";
import { clamp, mean } from "../../../core/maths.ts";
import { type Pattern, type Phase, type Spot, thresholdAt } from "./pattern.ts";
import type { Setting } from "./rules.ts";

export interface Refined {
  readonly matrix: Matrix3;
  readonly score: number;
  readonly evidence: number;
  readonly spots: readonly Spot[];
  readonly tiltError: number;
}

/** A reflection near the Ewald sphere. */
interface Beam {
  readonly x: number;
  readonly y: number;
  readonly excitation: number;
  readonly coupling: number;
  /** How far precession swings its excitation error, and the square of its rocking curve's half width. */
  readonly swing: number;
  readonly width: number;
  readonly threshold: number;
  readonly spot?: Spot;
  /** The density of that spot's place, over a stray's. */
  readonly odds: number;
}

/** A Lorentzian, averaged around the cone, and the slope of its logarithm. */
function rocking({ coupling, swing }: Beam, excitation: number, width: number): [intensity: number, slope: number] {
  const real = excitation ** 2 - width - swing ** 2;
  const size = Math.sqrt(real ** 2 + 4 * width * excitation ** 2);
  const gap = real > 0 ? (4 * width * excitation ** 2) / (size + real) : size - real;
  const slope = (excitation / size) * ((2 * width) / gap - 1 - (2 * (real + 2 * width)) / size);
  return [(coupling ** 2 * Math.sqrt(gap / (2 * width))) / size, slope];
}

function isOnDetector(x: number, y: number, { window }: Setting): boolean {
  return [0, 4].every((at) => {
    const along = window[at] * x + window[at + 1] * y;
    return along > window[at + 2] && along < window[at + 3];
  });
}

/** A spot goes to the likeliest of the reflections that fall on it. */
function beamsOf(m: Matrix3, pattern: Pattern, phase: Phase, setting: Setting): Beam[] {
  const { spots, pixel, precession } = pattern;
  const reach = setting.thresholds.length * pixel;
  const beams: Beam[] = [];
  const claims = new Map<Spot, { beam: Beam; claim: number }>();
  for (const { g, length, ifSeen, ifUnseen } of phase.reflections) {
    if (length > reach) break;
    const excitation = -(m[6] * g[0] + m[7] * g[1] + m[8] * g[2]) - (setting.wavelength * length ** 2) / 2;
    const swing = precession * length;
    if (Math.abs(excitation) > setting.mostExcitation + swing) continue;
    const x = m[0] * g[0] + m[1] * g[1] + m[2] * g[2];
    const y = m[3] * g[0] + m[4] * g[1] + m[5] * g[2];
    let spot: Spot | undefined;
    let miss = setting.gate ** 2;
    for (const each of spots) {
      const own = ((each.x - x) ** 2 + (each.y - y) ** 2) / each.variance;
      if (own < miss) [spot, miss] = [each, own];
    }
    if (spot?.isTaken) continue;
    const coupling = spot ? ifSeen : ifUnseen;
    const width = coupling ** 2 + pattern.width ** 2 + (setting.swingBlur * swing) ** 2;
    const threshold = thresholdAt(setting, length / pixel);
    if (spot) {
      // Student's t with four degrees of freedom, against strays that are even over the radius.
      const stray = spot.strays / (spot.radius * reach);
      const odds = 1 / (spot.variance * (1 + miss / 4) ** 3 * stray);
      const beam = { x, y, excitation, coupling, swing, width, threshold, spot, odds };
      const claim = odds * (coupling ** 2 / (excitation ** 2 + swing ** 2 + width));
      if (claim > (claims.get(spot)?.claim ?? 0)) claims.set(spot, { beam, claim });
    } else if (isOnDetector(x / pixel, y / pixel, setting))
      beams.push({ x, y, excitation, coupling, swing, width, threshold, odds: 0 });
  }
  return [...spots.flatMap((spot) => claims.get(spot)?.beam ?? []), ...beams];
}

/** The logarithm of an intensity is logistic about the model's, with a standard deviation of 0.9. */
function chancesOf({ spot, threshold, odds }: Beam, expected: number, { vanishing, wild }: Setting) {
  const under = 1 / (1 + (expected / threshold) ** 2);
  const over = 1 / (1 + (expected / (spot?.intensity ?? 1)) ** 2);
  const density = 2 * over * (1 - over);
  return { under, over, density, missed: vanishing + (1 - vanishing) * under, seen: (density + wild) * odds };
}

/** One step of iteratively reweighted least squares, in the two tilts and the logarithm of the level. */
function stepOf(
  beams: readonly Beam[],
  [aboutX, aboutY]: number[],
  level: number,
  broadening: number,
  setting: Setting,
) {
  const prior = 1 / setting.roughTilt ** 2;
  let [xx, xy, yy, xl, yl, ll, toX, toY, toLevel] = [prior, 0, prior, 0, 0, 0.1, 0, 0, 0];
  for (const beam of beams) {
    const excitation = beam.excitation - aboutX * beam.y + aboutY * beam.x;
    const [intensity, slope] = rocking(beam, excitation, beam.width + broadening ** 2);
    const { under, over, density, missed, seen } = chancesOf(beam, level * intensity, setting);
    const trust = beam.spot ? (density * beam.odds) / (seen + missed) : ((1 - setting.vanishing) * under) / missed;
    const pull = trust * (beam.spot ? 4 * over - 2 : 2 * under - 2);
    const weight = trust * (beam.spot ? 0.8 + 2.4 * density : (1 - under) * (0.8 + 3.2 * under));
    const [byX, byY] = [-slope * beam.y, slope * beam.x];
    xx += weight * byX * byX;
    xy += weight * byX * byY;
    yy += weight * byY * byY;
    xl += weight * byX;
    yl += weight * byY;
    ll += weight;
    toX += pull * byX;
    toY += pull * byY;
    toLevel += pull;
  }
  const [a, b, c] = [xx - (xl * xl) / ll, xy - (xl * yl) / ll, yy - (yl * yl) / ll];
  const [u, v] = [toX - (xl * toLevel) / ll, toY - (yl * toLevel) / ll];
  const [x, y] = [(c * u - b * v) / (a * c - b * b), (a * v - b * u) / (a * c - b * b)];
  const share = setting.mostStep / Math.max(setting.mostStep, Math.sqrt(x * x + y * y));
  return {
    tilt: [aboutX + share * x, aboutY + share * y],
    level: level * Math.exp(clamp((toLevel - share * (xl * x + yl * y)) / ll, -1, 1)),
    tiltError: 1 / Math.sqrt(eigenvalues([a, b, b, c])[0]),
  };
}

/** About the beam, to bring the reflections onto their spots. */
function turnOf(beams: readonly Beam[]): number {
  let [turn, norm] = [0, 1e-9];
  for (const { x, y, spot } of beams) {
    if (!spot) continue;
    const weight = 1 / (spot.variance + ((spot.x - x) ** 2 + (spot.y - y) ** 2) / 4);
    turn += weight * (x * spot.y - y * spot.x);
    norm += weight * spot.radius ** 2;
  }
  return turn / norm;
}

export function refine(start: Matrix3, pattern: Pattern, phase: Phase, setting: Setting): Refined | undefined {
  const { broadenings } = setting;
  let beams = beamsOf(start, pattern, phase, setting);
  const ratios = beams.flatMap((beam) =>
    beam.spot
      ? Math.log(beam.spot.intensity / rocking(beam, beam.excitation, beam.width + broadenings[0] ** 2)[0])
      : [],
  );
  if (ratios.length < 2) return undefined;
  let state = { tilt: [0, 0], level: Math.exp(mean(ratios)), tiltError: 0 };
  let matrix = start;
  for (const steps of [broadenings.slice(0, 3), broadenings.slice(3)]) {
    if (matrix !== start) beams = beamsOf(matrix, pattern, phase, setting);
    state.tilt = [0, 0];
    for (const broadening of steps) state = stepOf(beams, state.tilt, state.level, broadening, setting);
    matrix = times(turnBy(state.tilt[0], state.tilt[1], turnOf(beams)), matrix);
  }
  const free = pattern.spots.filter(({ isTaken }) => !isTaken).length;
  const spots: Spot[] = [];
  let [score, evidence] = [0, 0];
  for (const beam of beams) {
    const excitation = beam.excitation - state.tilt[0] * beam.y + state.tilt[1] * beam.x;
    const { missed, seen } = chancesOf(beam, state.level * rocking(beam, excitation, beam.width)[0], setting);
    score += Math.log(missed + seen);
    evidence += Math.log(missed + (seen * setting.span * (beam.spot?.strays ?? 0)) / free);
    if (beam.spot && seen > 1) spots.push(beam.spot);
  }
  return { matrix, score, evidence, spots, tiltError: state.tiltError };
}
