// Where a frame has blobs of about the disks' size. A binned copy tells that for a few operations a pixel.
import type { Pair } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { binned, Padded, type Taps } from "./pixels.ts";
import { type BlobRules, FIXED, reachOf, spreadAt } from "./rules.ts";

/** A score that is higher than its neighbours, and than the noise. */
export interface Top {
  readonly row: number;
  readonly col: number;
  readonly score: number;
  /** Of the roots around it, and the noise of a score there. */
  readonly level: number;
  readonly spread: number;
}

/** The root gives every pixel a noise of about 1, and tempers the contrast within disks and between them. */
export function rootOf(counts: number): number {
  return 2 * Math.sqrt(Math.max(0, counts) + FIXED.rootOffset);
}

export class Blobs {
  readonly shape: Pair;
  readonly scores: Float64Array;
  readonly #rules: BlobRules;
  readonly #frameShape: Pair;
  readonly #roots: Padded;
  readonly #taps: Taps;
  readonly #around: Taps;

  constructor(rules: BlobRules, frameShape: Pair) {
    this.#rules = rules;
    this.#frameShape = frameShape;
    this.shape = [Math.floor(frameShape[0] / rules.bin), Math.floor(frameShape[1] / rules.bin)];
    this.scores = new Float64Array(this.shape[0] * this.shape[1]);
    this.#roots = new Padded(this.shape, reachOf(rules.coarse));
    this.#taps = this.#roots.tapsOf(rules.coarse);
    const below = Float64Array.from(rules.coarse, (weight) => Math.min(0, weight));
    const total = below.reduce((a, b) => a + b);
    this.#around = this.#roots.tapsOf(below.map((weight) => weight / total));
  }

  /** The frame has been made ready. */
  score(frame: Float64Array): this {
    const { bin, gain, offset } = this.#rules;
    const roots = binned(frame, this.#frameShape, bin);
    for (let at = 0; at < roots.length; at++) roots[at] = rootOf((roots[at] + bin * bin * offset) / gain);
    this.#roots.set(roots);
    this.#roots.respond(this.#taps, [0, 0], this.shape, this.scores, 0, this.shape[1]);
    return this;
  }

  levelAt(row: number, col: number): number {
    return this.#roots.response(this.#around, row, col);
  }

  /** Row by row. Of two equal neighbours, the first is the top. */
  tops(rules: BlobRules): Top[] {
    const { scores } = this;
    const { coarseThreshold, spreads, leastContrast } = rules;
    const [rows, cols] = this.shape;
    const least = coarseThreshold * Math.min(...Array.from(spreads));
    const tops: Top[] = [];
    for (let row = 1; row < rows - 1; row++) {
      for (let col = 1, at = row * cols + 1; col < cols - 1; col++, at++) {
        const score = scores[at];
        if (!(score > least)) continue;
        const before = Math.max(scores[at - cols - 1], scores[at - cols], scores[at - cols + 1], scores[at - 1]);
        const after = Math.max(scores[at + 1], scores[at + cols - 1], scores[at + cols], scores[at + cols + 1]);
        if (!(score > before && score >= after)) continue;
        const level = this.levelAt(row, col);
        const spread = spreadAt(rules, level);
        if (score > Math.max(coarseThreshold * spread, leastContrast * level))
          tops.push({ row, col, score, level, spread });
      }
    }
    return tops;
  }

  /** The greatest mean of two opposite neighbours' scores, as a share of the top's. */
  shoulderOf({ row, col, score }: Top): number {
    const [, cols] = this.shape;
    const at = row * cols + col;
    const sums = [1, cols - 1, cols, cols + 1].map((step) => this.scores[at - step] + this.scores[at + step]);
    return Math.max(...sums) / (2 * score);
  }

  /** The centroid of a top's blob, in the frame's pixels. Undefined if it runs on, or up to a higher top. */
  middleOf({ row, col, score, spread }: Top): Pair | undefined {
    const { bin, mostReach } = this.#rules;
    const [rows, cols] = this.shape;
    const { outlineShare, outlineSigmas, leastOutlineShare } = FIXED;
    const outline = clamp(score - outlineSigmas * spread, leastOutlineShare * score, outlineShare * score);
    const members = new Set([row * cols + col]);
    let total = 0;
    let down = 0;
    let across = 0;
    for (const at of members) {
      const r = Math.floor(at / cols);
      const c = at % cols;
      if (this.scores[at] > score || (r - row) ** 2 + (c - col) ** 2 > mostReach ** 2) return undefined;
      const weight = this.scores[at] - outline;
      total += weight;
      down += weight * (r - row);
      across += weight * (c - col);
      for (let y = Math.max(0, r - 1); y <= Math.min(rows - 1, r + 1); y++)
        for (let x = Math.max(0, c - 1); x <= Math.min(cols - 1, c + 1); x++)
          if (this.scores[y * cols + x] > outline) members.add(y * cols + x);
    }
    return [(row + down / total + 0.5) * bin - 0.5, (col + across / total + 0.5) * bin - 0.5];
  }
}
