// How noisy the blobs' scores are at each level. Their own scatter holds whatever the detector does, where no disk is near.
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { type Blobs, rootOf } from "./frame/blobs.ts";
import { reachOf, type Search } from "./frame/rules.ts";
import { type Blur, grouped, picked, typicalSquare, WHITE_EXCESS } from "./noise.ts";

/** A spread of 1 is that of independent pixels. */
export type Spreads = Pick<Search, "levels" | "spreads" | "edgeNoise" | "touchingRadii">;

/** Neighbours that touch a disk hide its blob. A camera's blur leaves the noise in the blobs, so that a rim shows better even among distant ones. */
const TOUCHING_RADII = { sharp: 2.7, blurred: 4.5, blurredNoise: 0.6 };

export const UNIT_SPREADS: Spreads = { levels: [0], spreads: [1], edgeNoise: 1, touchingRadii: TOUCHING_RADII.sharp };

/** A frame that has been made ready, and its blobs. */
export type Scored = readonly [Float64Array, Blobs];

const MOST_SCORES = 4000;
const LEAST_SCORES = 400;
/** The groups are narrower at the ends, where dark corners and the beam's glow differ from the rest. */
const LEVEL_SHARES = [0, 0.04, 0.12, 0.3, 0.5, 0.7, 0.85, 0.95, 1];
const DIM_SHARE = 0.3;
/** Scores that scatter so many times as much as the pixels allow are those of disks. */
const CROWDED = 2;
/** With a smaller share of a level's scores away from all disks, those few are not clear of them either. */
const QUIET_SHARE = 0.25;
/** Tops this high are taken for disks. Lower ones may be noise, which must not be left out of its own measure. */
const CLEAR_SIGMAS = 6.5;
/** Electrons that differ in their signal give the scores a longer upper tail than their variance foretells. */
const TAIL_MARGIN = 1.15;
/** With more chequers of 0 than this share, most pixels hold nothing. */
const SPARSE_SHARE = 0.2;
/** What else they hold then has long tails, as if its variance were so many times as great. */
const SPARSE_MARGIN = 1.4;
/** Read noise can hide those zeros. The median chequer of the dimmer levels is then far under its usual 0.455 of the mean. */
const PATCHY = { dimShare: 0.5, medianShare: 0.2, margin: 2 };
/** A camera whose noise does not grow with its signal has less of it in the glow than counts would, down to this share. */
const LEAST_VARIANCE = 0.2;

/** For each of a grid of bins: its level, the squares of its score and of a chequer of its pixels, and where it is. */
function sitesOf(
  scored: readonly Scored[],
  frameCols: number,
  { bin, gain, offset }: Search,
): Record<"levels" | "scores" | "pixels" | "bins", number[]> {
  const sites = { levels: [] as number[], scores: [] as number[], pixels: [] as number[], bins: [] as number[] };
  for (const [i, [frame, blobs]] of scored.entries()) {
    const [rows, cols] = blobs.shape;
    const stride = Math.ceil(Math.sqrt((rows * cols) / MOST_SCORES));
    const rootAt = (pixel: number): number => rootOf((frame[pixel] + offset) / gain);
    for (let row = 0; row < rows - 1; row += stride) {
      for (let col = 0; col < cols - 1; col += stride) {
        const at = bin * (row * frameCols + col);
        sites.levels.push(blobs.levelAt(row, col));
        sites.scores.push(blobs.scores[row * cols + col] ** 2);
        sites.pixels.push(
          (rootAt(at) - rootAt(at + 1) + (rootAt(at + frameCols + 1) - rootAt(at + frameCols))) ** 2 / 4,
        );
        sites.bins.push((i * rows + row) * cols + col);
      }
    }
  }
  return sites;
}

/** 1 for each bin, frame after frame, whose score a disk has a part in. */
function nearTops(scored: readonly Scored[], search: Search): Uint8Array {
  const [rows, cols] = scored[0][1].shape;
  const near = new Uint8Array(scored.length * rows * cols);
  const reach = Math.round(reachOf(search.coarse) + search.radiusPx / search.bin);
  for (const [i, [, blobs]] of scored.entries()) {
    for (const { row, col } of blobs.tops(search)) {
      for (let r = Math.max(0, row - reach); r <= Math.min(rows - 1, row + reach); r++) {
        const half = Math.floor(Math.sqrt(reach ** 2 - (r - row) ** 2));
        const first = (i * rows + r) * cols;
        near.fill(1, first + Math.max(0, col - half), first + Math.min(cols, col + half + 1));
      }
    }
  }
  return near;
}

/** Among crowded disks, the scatter is believed only up to what the pixels allow. */
export function measureSpreads(scored: readonly Scored[], [, frameCols]: Pair, search: Search, blur: Blur): Spreads {
  const sites = sitesOf(scored, frameCols, search);
  if (sites.levels.length < LEAST_SCORES) return { ...UNIT_SPREADS, spreads: [Math.sqrt(blur.most)] };
  const groups = grouped(sites.levels, LEVEL_SHARES).map(({ level, members }, group) => {
    const pixels = picked(sites.pixels, members);
    const [ofScore, ofPixel] = [typicalSquare(picked(sites.scores, members)), typicalSquare(pixels, true)];
    const isSparse = pixels.filter((square) => square === 0).length > SPARSE_SHARE * pixels.length;
    const isPatchy = LEVEL_SHARES[group] < PATCHY.dimShare && median(pixels) < PATCHY.medianShare * ofPixel;
    const least =
      isSparse || isPatchy ? Math.max(1, (isSparse ? SPARSE_MARGIN : PATCHY.margin) * ofPixel) : LEAST_VARIANCE;
    // At the brighter levels the pixels may show the disks' rims, but then the scores show far more.
    const isNoise = LEVEL_SHARES[group] < DIM_SHARE || ofScore < CROWDED * blur.most * ofPixel;
    const excess = Math.max(1, isNoise ? ofPixel / WHITE_EXCESS : 1);
    const most = blur.isSure ? Math.max(blur.most, excess) : blur.most * excess;
    return { level, members, least, most, allowed: Math.max(least, Math.min(ofScore, most)) };
  });
  const spreadsOf = (variances: number[]): Spreads => {
    const edgeNoise = Math.min(1, blur.atEdge / Math.max(1, median(variances)));
    const touchingRadii = TOUCHING_RADII[edgeNoise < TOUCHING_RADII.blurredNoise ? "blurred" : "sharp"];
    return { levels: groups.map(({ level }) => level), spreads: variances.map(Math.sqrt), edgeNoise, touchingRadii };
  };
  let variances = groups.map(({ allowed }) => allowed);
  // Where the noise was understated, its own tops hid some of it from the first round. But beyond what the
  // detector's model allows, the scatter is that of faint disks, which would then hide themselves.
  for (let round = 0; round < 2; round++) {
    const near = nearTops(scored, { ...search, ...spreadsOf(variances), coarseThreshold: CLEAR_SIGMAS });
    variances = groups.map(({ members, least, most, allowed }) => {
      const quiet = members.filter((site) => !near[sites.bins[site]]);
      return quiet.length < QUIET_SHARE * members.length
        ? allowed
        : Math.max(
            least,
            TAIL_MARGIN * Math.min(blur.isSure ? most : Infinity, typicalSquare(picked(sites.scores, quiet))),
          );
    });
  }
  return spreadsOf(variances);
}
