// Fits the detector to the noise of its tiles. At each scale,
//
//   variance = read² + response(blur) * (a * level + b * wide level + c) + specimen * level²
//
// where levels are taken from the dimmest tiles'. A glow adds to a tile's level and not to its noise, which gives
// `b`. Electrons in the dimmest tiles give `c`. For a given blur and width of glow the rest is linear, and the
// answer is the mean over all of those, each weighted by its likelihood.
import { collectIfTight } from "../../../core/garbage.ts";
import { choleskyFactor, solveFactored } from "../../../core/linear-algebra.ts";
import { clamp, dot, mean } from "../../../core/maths.ts";
import { deviationAboutZero, percentile } from "../../../core/robust.ts";
import type { Estimate, Floor } from "../dark/floor.ts";
import { blurWeights } from "../model.ts";
import { curvatureResponse, type NoiseTiles, SCALES, type TileNoise } from "./noise-tiles.ts";

export interface NoiseFit {
  readonly noiseUnits: Estimate;
  readonly blurPx: Estimate;
  readonly readVariance: Estimate;
  readonly glowShare: Estimate;
  readonly glowPx: number;
  /** The part of the floor's level that is electrons. */
  readonly floorSignal: Estimate;
  /** The share of the tiles whose noise is mostly the detector's, and as the fit says. */
  readonly explained: number;
}

const BLURS_PX = [0, ...Array.from({ length: 84 }, (_, at) => 0.25 * 1.03 ** at)];
const GLOWS_PX = [3, 5, 8, 13];
/** Of a scintillator. Charge in a direct detector has no long tail. */
const USUAL_GLOW = 0.15;
/** Of the bright tiles' signal. */
const USUAL_FLOOR = 0.05;
const MOST_GLOW = 0.6;
/** The specimen's variance over the squared level, at the finest scale. It grows as the cube of the scale. */
const USUAL_SPECIMEN = 1e-5;
/** No real blur is quite Gaussian, nor any gain quite even. */
const MODEL_ERROR = 0.06;
/** Tiles overlap and scales share their pixels, so that only one value in so many is independent. */
const REDUNDANCY = 3;
/** In standard errors. A tile that is further off counts for little. */
const OUTLYING = 2.5;
const ROUNDS = 10;
/** A fit whose slope still changes by this share in the last round is shedding the tiles that oppose it, and means nothing. */
const MOST_LAST_STEP = 0.25;
/** The specimen matters from a fraction of an electron a pixel, since the dark field's contrast is full. */
const BRIGHT_PER_ELECTRON = 5;
/** Real electrons leave unequal charges, at any place in a pixel. */
const THIRD_MOMENT_ERROR = 0.2;
const LEAST_TILES = 12;
/** The unknowns are these four, and then the specimen's part at each scale. */
const [READ, A, B, C, SPECIMEN] = [0, 1, 2, 3, 4];
const UNKNOWNS = SPECIMEN + SCALES.length;
/** 1, level, wide level, level², and the variance itself. */
const TERMS = 5;

/** From 0 for a direct detector to 1 for a scintillator, which blurs more, and whose read noise drowns single electrons. */
export function likeScintillator(blurPx: number, readElectrons: number): number {
  const between = (value: number, least: number, most: number): number => clamp((value - least) / (most - least), 0, 1);
  return Math.max(between(blurPx, 0.4, 0.55) * between(readElectrons, 0.12, 0.25), between(blurPx, 0.9, 1.1));
}

const usualSpecimen = (scale: number): number => USUAL_SPECIMEN * (SCALES[scale].sidePx * SCALES[scale].reachPx) ** 1.5;

function widened({ levels, grid: [rows, cols], sidePx }: NoiseTiles, blurPx: number): Float64Array {
  const along = (values: Float64Array, length: number, stride: number): Float64Array =>
    values.map((_, tile) => {
      const place = Math.floor(tile / stride) % length;
      const reach = Math.ceil((3 * blurPx) / sidePx);
      let sum = 0;
      let weights = 0;
      for (let offset = -Math.min(reach, place); offset <= reach && place + offset < length; offset++) {
        if (Number.isNaN(values[tile + offset * stride])) continue;
        const weight = Math.exp(-0.5 * ((offset * sidePx) / blurPx) ** 2);
        sum += weight * values[tile + offset * stride];
        weights += weight;
      }
      return sum / weights;
    });
  return along(along(levels, cols, 1), rows, cols);
}

/** What makes a tile's variance uncertain, besides chance. */
export interface TileErrors {
  /** How much the dark level differs from tile to tile. */
  readonly dark: number;
  /** The same, but 0 if the sample's own noise explains it. */
  readonly fixed: number;
  /** The share of the variance that may be the specimen's, once a pixel holds an electron or more. */
  readonly leftover: number;
  /** More of that for each unit of a tile's level, which leaves the fit to the dimmest tiles. */
  readonly contrast: number;
}

/** An equation in the unknowns that is not a tile's: its coefficients, its right side, and the error of that. */
type Constraint = [number[], number, number];

interface Candidate {
  readonly blurPx: number;
  readonly glow: number;
  readonly response: readonly number[];
  readonly solution: readonly number[];
  readonly misfit: number;
  /** Of a linear function of the unknowns. */
  variance(gradient: readonly number[]): number;
}

/** For each scale, the weighted products of the terms. */
type Moments = Float64Array[];

/** Tiles that differ from the floor only as the dark level does would flatten the slope. They share one level. */
function withFloorPooled(noises: readonly TileNoise[], floor: Floor, darkError: number): TileNoise[] {
  const isOnFloor = ({ level }: TileNoise): boolean => Math.abs(level - floor.level) < OUTLYING * darkError;
  const level = mean(noises.filter(isOnFloor).map((noise) => noise.level));
  return noises.map((noise) => (isOnFloor(noise) ? { ...noise, level } : noise));
}

class Fitter {
  readonly #floor: Floor;
  readonly #noises: readonly TileNoise[];
  readonly #wide: Float64Array[];
  readonly #floorVariance: number;
  readonly #errors: TileErrors;
  /** From the floor to the bright tiles. */
  readonly #rise: number;

  constructor(tiles: NoiseTiles, floor: Floor, errors: TileErrors) {
    this.#noises = withFloorPooled(tiles.noises, floor, errors.fixed);
    this.#floor = floor;
    this.#errors = errors;
    this.#rise = percentile(tiles.levels, 0.995) - floor.level;
    const finest = tiles.noises.filter(({ scale }) => scale === 0);
    const dimLevel = percentile(
      finest.map(({ level }) => level),
      0.25,
    );
    const dim = finest.filter(({ level }) => level <= dimLevel);
    this.#floorVariance = dim.reduce((sum, { variance }) => sum + variance, 0) / dim.length;
    this.#wide = GLOWS_PX.map((glowPx) => widened(tiles, glowPx).map((level) => level - floor.level));
  }

  /** The detector's part of a tile's variance, without the read noise, and the specimen's. */
  #parts({ scale, tile, level }: TileNoise, { solution, response, glow }: Candidate): [number, number] {
    const above = level - this.#floor.level;
    const shot = solution[A] * above + solution[B] * this.#wide[glow][tile] + solution[C];
    return [response[scale] * Math.max(0, shot), solution[SPECIMEN + scale] * above ** 2];
  }

  /** Each tile's standard error, and its residual in those. */
  #residuals(best: Candidate): { errors: number[]; residuals: number[] } {
    const errors: number[] = [];
    const residuals = this.#noises.map((noise) => {
      const [shot, specimen] = this.#parts(noise, best);
      const slope = best.response[noise.scale] * best.solution[A];
      const expected = Math.max(0, best.solution[READ]) + shot + Math.max(0, specimen);
      const usual = usualSpecimen(noise.scale) * (noise.level - this.#floor.level) ** 2;
      // Where electrons are sparse, it is their number that limits the variance's precision.
      const sampling =
        (6 * expected ** 2 + 0.5 * slope * best.solution[A] * (shot + (slope * best.solution[A]) / noise.samples)) /
        noise.samples;
      const electrons = Math.abs((noise.level - this.#floor.level) / best.solution[A]);
      const suspect =
        Math.min(1, electrons * BRIGHT_PER_ELECTRON) * this.#errors.leftover +
        Math.abs(noise.level - this.#floor.level) * this.#errors.contrast;
      // The shape of a glow is not known. Were it trusted, the tiles that hold nothing else would flatten the slope.
      const glow = (best.solution[B] / best.solution[A]) * this.#wide[best.glow][noise.tile];
      const ofLevel = slope * Math.hypot(this.#errors.dark, noise.unevenness / 2, glow);
      const error = Math.hypot(
        Math.sqrt(sampling),
        ofLevel,
        shot * (MODEL_ERROR + suspect * SCALES[noise.scale].reachPx),
        Math.max(usual, specimen) / 2,
        1e-3 * expected,
      );
      errors.push(error);
      return (noise.variance - expected) / error;
    });
    return { errors, residuals };
  }

  #moments(weights: readonly number[], glow: number): Moments {
    const moments = SCALES.map(() => new Float64Array(TERMS * TERMS));
    const terms = new Float64Array(TERMS).fill(1);
    for (const [at, { scale, tile, level, variance }] of this.#noises.entries()) {
      if (!Number.isFinite(weights[at])) continue;
      terms[1] = level - this.#floor.level;
      terms[2] = this.#wide[glow][tile];
      terms[3] = terms[1] ** 2;
      terms[4] = variance;
      for (let i = 0; i < TERMS; i++)
        for (let j = 0; j < TERMS; j++) moments[scale][i * TERMS + j] += weights[at] * terms[i] * terms[j];
    }
    return moments;
  }

  /** What is known besides the tiles, made linear about the last round's answer. */
  #constraints(blurPx: number, last: Candidate | undefined): Constraint[] {
    const weights = blurWeights(blurPx);
    const { bare, third, fourth } = this.#floor;
    // Without blur, the tiles do not tell read noise from the floor's electrons: each may be anything up to all of it.
    const half = this.#floorVariance / 2;
    const read: Constraint = bare ? [[1], bare.readVariance, 0.3 * bare.readVariance + 1e-2 * half] : [[1], half, half];
    if (!last) return [read];
    const [readVariance, a, b] = last.solution;
    const slope = Math.hypot(a, Math.sqrt(last.variance([0, 1])));
    const usualGlow = USUAL_GLOW * likeScintillator(last.blurPx, Math.sqrt(Math.max(0, readVariance)) / slope);
    const known: Constraint[] = [read, [[0, usualGlow, 1], 0, slope * (0.02 + 0.6 * usualGlow)]];
    // The dimmest part of a pattern seldom holds much of its signal.
    known.push([[0, 0, 0, 1], 0, USUAL_FLOOR * slope * this.#rise]);
    if (bare) {
      const error = 0.03 * bare.signal + 0.15 * Math.sqrt(bare.readVariance);
      known.push([[0, -bare.signal, -bare.signal, 1], 0, slope * error]);
    }
    if (third && slope + b > 0) {
      // The third moment is `a * c` times the sum of the blur's cubes.
      const [cubes, fourths] = [3, 4].map((power) => weights.reduce((sum, weight) => sum + weight ** power, 0) ** 2);
      const product = third.value / cubes;
      const error = Math.hypot(third.error / cubes, THIRD_MOMENT_ERROR * product);
      known.push([[0, product / slope, 0, slope], 2 * product, error]);
      // The fourth over the third is one electron's signal, however many there are.
      if (fourth && third.value > 3 * third.error && fourth.value > 3 * fourth.error) {
        const single = fourth.value / fourths / product;
        known.push([
          [0, 1],
          single,
          single * Math.hypot(third.error / third.value, fourth.error / fourth.value, THIRD_MOMENT_ERROR),
        ]);
      }
    }
    return known;
  }

  #solve(
    moments: Moments,
    blurPx: number,
    response: number[],
    glow: number,
    last: Candidate | undefined,
  ): Candidate | undefined {
    const normal = Array.from({ length: UNKNOWNS }, () => new Float64Array(UNKNOWNS));
    const right = new Float64Array(UNKNOWNS);
    let squares = 0;
    for (const [scale, sums] of moments.entries()) {
      const unknowns = [READ, A, B, C, SPECIMEN + scale];
      const termOf = [0, 1, 2, 0, 3];
      const factors = [1, response[scale], response[scale], response[scale], 1];
      for (let i = 0; i < unknowns.length; i++) {
        right[unknowns[i]] += factors[i] * sums[termOf[i] * TERMS + 4];
        for (let j = 0; j < unknowns.length; j++)
          normal[unknowns[i]][unknowns[j]] += factors[i] * factors[j] * sums[termOf[i] * TERMS + termOf[j]];
      }
      squares += sums[TERMS * TERMS - 1];
      // The blur smooths the specimen as it does the shot noise.
      normal[SPECIMEN + scale][SPECIMEN + scale] += (4 * usualSpecimen(scale) * response[scale]) ** -2;
    }
    // The first round allows no glow.
    if (!last) normal[B][B] *= 1e4;
    for (const [coefficients, value, error] of this.#constraints(blurPx, last)) {
      if (!(error > 0)) continue;
      for (const [i, own] of coefficients.entries()) {
        right[i] += (own * value) / error ** 2;
        for (const [j, other] of coefficients.entries()) normal[i][j] += (own * other) / error ** 2;
      }
      squares += (value / error) ** 2;
    }
    const factor = choleskyFactor(normal);
    if (!factor) return undefined;
    const solution = solveFactored(factor, right);
    const variance = (gradient: readonly number[]): number => {
      const full = Float64Array.from(right, (_, at) => gradient[at] ?? 0);
      return dot(full, solveFactored(factor, full));
    };
    return { blurPx, glow, response, solution, misfit: squares - dot(solution, right), variance };
  }

  /** Every blur and glow, best first, and how much of the data the best explains. */
  run(): { candidates: Candidate[]; explained: number } | undefined {
    const table = BLURS_PX.map((blurPx) => SCALES.map((scale) => curvatureResponse(blurPx, scale)));
    const usual = percentile(
      this.#noises.map(({ variance }) => variance || Number.NaN),
      0.5,
    );
    let weights = this.#noises.map(({ variance }) => (0.2 * (Math.abs(variance) + usual)) ** -2);
    let last: Candidate | undefined;
    for (let round = 1; ; round++) {
      collectIfTight();
      const glows = round < ROUNDS - 1 ? [1] : GLOWS_PX.keys();
      const candidates = [...glows]
        .flatMap((glow) => {
          const moments = this.#moments(weights, glow);
          return BLURS_PX.flatMap((blurPx, at) => this.#solve(moments, blurPx, table[at], glow, last) ?? []);
        })
        .sort((a, b) => a.misfit - b.misfit);
      const [best] = candidates;
      if (!best || !Number.isFinite(best.misfit)) return undefined;
      if (round === ROUNDS && last && Math.abs(best.solution[A] / last.solution[A] - 1) > MOST_LAST_STEP)
        return undefined;
      last = best;
      const { errors, residuals } = this.#residuals(best);
      if (round === ROUNDS) {
        const isExplained = (noise: TileNoise, at: number): boolean =>
          Math.abs(residuals[at]) < OUTLYING && 2 * Math.abs(this.#parts(noise, best)[1]) < noise.variance;
        return { candidates, explained: this.#noises.filter(isExplained).length / residuals.length };
      }
      // The specimen only adds, so it is the tiles under the fit that show the scatter, and those over it that are suspect.
      const scatter = Math.max(0.7, deviationAboutZero(residuals.filter((own) => own < 0)) || 1);
      weights = errors.map((error, at) => {
        const off = residuals[at] / (OUTLYING * Math.min(scatter, 1.5));
        return 1 / (REDUNDANCY * (scatter * error) ** 2 * (off > 0 ? 1 + off ** 4 : 1 + (off / 2) ** 2));
      });
    }
  }
}

/** The share of an electron's signal that is not in the glow. */
const coreOf = (a: number, b: number): number => clamp(1 + b / a, 1 - MOST_GLOW, 1);

/** Undefined if there are too few tiles, if their levels are all alike, or if the fit does not settle. */
export function fitNoise(tiles: NoiseTiles, floor: Floor, errors: TileErrors): NoiseFit | undefined {
  if (tiles.noises.filter(({ scale }) => scale === 0).length < LEAST_TILES) return undefined;
  const fit = new Fitter(tiles, floor, errors).run();
  if (!fit) return undefined;
  const [best] = fit.candidates;
  const likely = fit.candidates.filter(({ misfit }) => misfit < best.misfit + 16);
  const weights = likely.map(({ misfit }) => Math.exp((best.misfit - misfit) / 2));
  const total = weights.reduce((a, b) => a + b);
  /** `of` gives a value, and its gradient in the unknowns. */
  const estimate = (of: (solution: readonly number[], blurPx: number) => [number, number[]]): Estimate => {
    const each = likely.map(({ solution, blurPx }) => of(solution, blurPx));
    const value =
      dot(
        weights,
        each.map(([own]) => own),
      ) / total;
    const variances = each.map(([own, gradient], at) => (own - value) ** 2 + likely[at].variance(gradient));
    return { value, error: Math.sqrt(dot(weights, variances) / total) };
  };
  return {
    noiseUnits: estimate(([, a, b]) => {
      const core = coreOf(a, b);
      return [a / core, [0, (2 * core - 1) / core ** 2, -1 / core ** 2]];
    }),
    blurPx: estimate((_, blurPx) => [blurPx, []]),
    readVariance: estimate(([read]) => [read, [1]]),
    glowShare: estimate(([, a, b]) => [1 - coreOf(a, b), [0, b / a ** 2, -1 / a]]),
    glowPx: GLOWS_PX[best.glow],
    floorSignal: estimate(([, a, b, c]) => {
      const slope = a * coreOf(a, b);
      return [c / slope, [0, -c / slope ** 2, -c / slope ** 2, 1 / slope]];
    }),
    explained: fit.explained,
  };
}
