// A linear camera's noise variance is a straight line in the level, which never falls. A gamma bends it.
import { percentile } from "../../../core/robust.ts";
import type { NoiseTiles } from "../noise/noise-tiles.ts";
import type { Levels } from "./levels.ts";

/** As shares of the bright level over the floor. */
const [DIM, MIDDLE, BRIGHT] = [
  [-1, 0.03],
  [0.08, 0.45],
  [0.7, 2],
];
const LEAST_TILES = 5;
/** Of the dim tiles' finest variance. A gain reference leaves the read noise more even than this. */
const LEAST_KEPT = 0.6;
/** Of the shot noise's variance for each unit, in the middle tiles and the bright ones. A usual glow leaves about 0.8. */
const LEAST_PROPORTION = 0.65;
/** Of the dim tiles' variance, in the bright ones. */
const LEAST_SHOT = 1.3;
/** A smear or a rich specimen bends the line too, so that is held only against 8-bit cameras, which often have a gamma. */
const VIDEO_WHITE = 255;
/** A blur leaves shot noise at this scale, and little is left of the specimen. */
const SHOT_SCALE = 2;

export function isNonlinear({ noises, levels }: NoiseTiles, floor: number, { step, greatest }: Levels): boolean {
  const height = percentile(levels, 0.97) - floor;
  const usual = (scale: number, [from, to]: number[], of = (variance: number, _signal: number) => variance): number => {
    const tiles = noises.filter(
      (tile) => tile.scale === scale && tile.level - floor > from * height && tile.level - floor <= to * height,
    );
    const values = tiles.map(({ variance, level }) => of(variance, level - floor));
    return tiles.length < LEAST_TILES ? Number.NaN : percentile(values, 0.5);
  };
  const read = usual(SHOT_SCALE, DIM);
  const [middle, bright] = [MIDDLE, BRIGHT].map((band) =>
    usual(SHOT_SCALE, band, (variance, signal) => (variance - read) / signal),
  );
  const isVideo = step === 1 && greatest <= VIDEO_WHITE;
  const isShotSeen = usual(SHOT_SCALE, BRIGHT) > LEAST_SHOT * read;
  const bends = isVideo && isShotSeen && (middle < LEAST_PROPORTION * bright || bright < LEAST_PROPORTION * middle);
  return bends || usual(0, BRIGHT) < LEAST_KEPT * usual(0, DIM);
}
