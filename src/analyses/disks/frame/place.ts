// From the top of a blob to its disk: row, column, intensity and error.
import type { Pair } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { rootOf, type Top } from "./blobs.ts";
import { Padded, type Taps } from "./pixels.ts";
import { FIXED, FOUND_VALUES, reachOf, type Search } from "./rules.ts";
import { summitOf } from "./summit.ts";

/** A climb and its summit need most of the heights about its start, so they are worked out together. */
const PATCH_REACH = 2;
const PATCH: Pair = [2 * PATCH_REACH + 1, 2 * PATCH_REACH + 1];

/** Steps to the highest neighbour until there is none higher. Undefined if that takes too long or leaves the frame. */
function climb(
  heightAt: (row: number, col: number) => number,
  from: Pair,
  shape: Pair,
  most: number,
): Pair | undefined {
  let [row, col] = from;
  for (let step = 0; step <= most && row >= 0 && col >= 0 && row < shape[0] && col < shape[1]; step++) {
    let best: Pair = [row, col];
    for (let r = row - 1; r <= row + 1; r++)
      for (let c = col - 1; c <= col + 1; c++) if (heightAt(r, c) > heightAt(best[0], best[1])) best = [r, c];
    if (best[0] === row && best[1] === col) return best;
    [row, col] = best;
  }
  return undefined;
}

export class Placer {
  readonly #search: Search;
  readonly #shape: Pair;
  readonly #image: Padded;
  readonly #heights: Float64Array;
  /** `level` is by the squares of the edge filter. */
  readonly #taps: Record<"edge" | "level" | "shadeDown" | "shadeAcross" | "counts", Taps>;

  constructor(search: Search, shape: Pair) {
    const image = new Padded(shape, reachOf(search.edge) + 2 * PATCH_REACH);
    this.#search = search;
    this.#shape = shape;
    this.#image = image;
    this.#heights = new Float64Array(image.values.length);
    this.#taps = {
      edge: image.tapsOf(search.edge),
      level: image.tapsOf(new Float64Array(search.edge).map((weight) => weight * weight)),
      shadeDown: image.tapsOf(search.shadeDown),
      shadeAcross: image.tapsOf(search.shadeAcross),
      counts: image.tapsOf(search.counts),
    };
  }

  set(frame: Float64Array): void {
    this.#image.set(frame);
    this.#heights.fill(0);
  }

  #heightAt = (row: number, col: number): number => {
    const at = this.#image.at(row, col);
    if (this.#heights[at] === 0) {
      const corner: Pair = [row - PATCH_REACH, col - PATCH_REACH];
      this.#image.respond(this.#taps.edge, corner, PATCH, this.#heights, this.#image.at(...corner), this.#image.stride);
    }
    return this.#heights[at];
  };

  /** Uneven light moves a blob's top so far that a climb from it may end on a side peak. A clear blob then has a wider search. */
  byEdge(top: Top): number[] | undefined {
    const { bin, hasRim, mostSteps, scanStep, coarseThreshold } = this.#search;
    const from: Pair = [top.row * bin + (bin >> 1), top.col * bin + (bin >> 1)];
    const isClear = hasRim && top.score > FIXED.clearThresholds * coarseThreshold * top.spread;
    const first = this.#fromPixel(from, top.spread, isClear ? FIXED.trueCurvature : 1, 1);
    if (first || !isClear) return first;
    let best = from;
    for (
      let row = Math.max(0, from[0] - mostSteps);
      row <= Math.min(this.#shape[0] - 1, from[0] + mostSteps);
      row += scanStep
    )
      for (
        let col = Math.max(0, from[1] - mostSteps);
        col <= Math.min(this.#shape[1] - 1, from[1] + mostSteps);
        col += scanStep
      )
        if (this.#heightAt(row, col) > this.#heightAt(...best)) best = [row, col];
    return this.#fromPixel(best, top.spread, FIXED.trueCurvature, 1) ?? this.#fromPixel(from, top.spread, 1, 1);
  }

  /** Where no blob has been seen, a rim must be clear, or else lie just where it was foretold. */
  byRimAlone([row, col]: Pair, spread: number): number[] | undefined {
    const from: Pair = [Math.round(row), Math.round(col)];
    const faint = this.#fromPixel(from, spread, 1, FIXED.foretoldThresholds);
    if (!faint || Math.hypot(faint[0] - row, faint[1] - col) < FIXED.foretoldPx) return faint;
    return this.#fromPixel(from, spread, FIXED.trueCurvature, FIXED.clearThresholds);
  }

  /**
   * The edge's response peaks where the rim fits, less a pull toward the disk's brighter side, which is measured and
   * taken off. Undefined for what responds on one side alone, or along a ridge. It must have so many times the least curvature and strength.
   */
  #fromPixel(from: Pair, spread: number, curvatures: number, thresholds: number): number[] | undefined {
    const rules = this.#search;
    const { gain } = rules;
    const highest = climb(this.#heightAt, from, this.#shape, rules.mostSteps);
    if (!highest || !rules.usable[highest[0] * this.#shape[1] + highest[1]]) return undefined;
    const [row, col] = highest;
    const summit = summitOf((down, across) => this.#heightAt(row + down, col + across));
    if (!summit) return undefined;
    const { level, shadeDown, shadeAcross, counts } = this.#taps;
    const responseTo = (taps: Taps): number => this.#image.response(taps, row, col);
    const variance = rules.edgeNoise * gain * Math.max(responseTo(level) + rules.offset, FIXED.leastLevel * gain);
    const strength = summit.height / (spread * Math.sqrt(variance));
    const shadeAlong = (taps: Taps, r: number, c: number): number => {
      const slope = (this.#heightAt(row + r, col + c) - this.#heightAt(row - r, col - c)) / 2;
      return (responseTo(taps) - rules.shadePerSlope * slope) / summit.height;
    };
    const down = shadeAlong(shadeDown, 1, 0);
    const across = shadeAlong(shadeAcross, 0, 1);
    const shade = Math.hypot(down, across);
    const isRound = summit.curvature > curvatures * rules.leastCurvature * summit.height && shade < rules.mostShade;
    if (!(strength > thresholds * rules.edgeThreshold && isRound)) return undefined;
    return [
      row + summit.down - rules.shadePullPx * down,
      col + summit.across - rules.shadePullPx * across,
      Math.max(rules.leastCounts * summit.height, responseTo(counts)),
      Math.hypot(rules.unitErrorPx / strength, FIXED.unsurePull * rules.shadePullPx * shade),
    ];
  }

  /** For what is unlike the template: a streak, a spot among disks, or a disk that is faint or half lit. */
  byMiddle({ score, spread }: Top, middle: Pair): number[] {
    const { usable, radiusPx, middleShading } = this.#search;
    const [row, col] = middle.map(Math.round);
    if (!usable[row * this.#shape[1] + col]) return [];
    const counts = this.#image.response(this.#taps.counts, row, col);
    // A patterned aperture also answers to the gaps between disks.
    if (!(counts > 0)) return [];
    return [...middle, counts, radiusPx * Math.hypot((FIXED.middleNoise * spread) / score, middleShading)];
  }

  /** Whether the brightest pixel near a blob's middle has it all. */
  isSpike({ level }: Top, middle: Pair): boolean {
    const { bin, gain, offset, leastNeighbour } = this.#search;
    const { values, stride } = this.#image;
    const [row, col] = middle.map(Math.round);
    const [rows, cols] = this.#shape;
    let brightest = this.#image.at(row, col);
    for (let r = row - bin; r <= row + bin; r++) {
      for (let c = col - bin; c <= col + bin; c++) {
        const at = this.#image.at(clamp(r, 0, rows - 1), clamp(c, 0, cols - 1));
        if (values[at] > values[brightest]) brightest = at;
      }
    }
    const background = (gain * (level ** 2 - rootOf(0) ** 2)) / (4 * bin * bin) - offset;
    const neighbour = Math.max(...[-stride, -1, 1, stride].map((step) => values[brightest + step]));
    return leastNeighbour > 0 && neighbour - background < leastNeighbour * (values[brightest] - background);
  }
}

/** `found` has the disks in the order of their search, which the result keeps. */
export function keptApart(found: ArrayLike<number>, apartPx: number): number[] {
  const kept: number[] = [];
  for (let disk = 0; disk < found.length; disk += FOUND_VALUES) {
    let beaten = false;
    for (let other = 0; other < found.length && !beaten; other += FOUND_VALUES) {
      if ((found[disk] - found[other]) ** 2 + (found[disk + 1] - found[other + 1]) ** 2 >= apartPx ** 2) continue;
      beaten = found[other + 3] < found[disk + 3] || (found[other + 3] === found[disk + 3] && other < disk);
    }
    if (!beaten) for (let i = 0; i < FOUND_VALUES; i++) kept.push(found[disk + i]);
  }
  return kept;
}
