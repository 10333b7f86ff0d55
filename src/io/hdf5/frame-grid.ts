// How the frames of a dataset fall into its chunks. The last two axes are the detector.
import { product } from "../../base/arrays.ts";
import type { FrameRequest } from "../source.ts";
import { chunkGrid } from "./layout.ts";

/** The wanted frames of one stack: the chunks that share a range of the scan and tile the detector. */
export interface StackFrames {
  readonly stack: number;
  /** Each frame's place within the stack. */
  readonly slots: number[];
  readonly frames: number[];
  readonly targets: number[];
}

export class FrameGrid {
  readonly framesPerChunk: number;
  readonly tileShape: readonly number[];
  /** Chunks down and across the detector. */
  readonly tiles: readonly number[];
  readonly #scan: readonly number[];
  readonly #scanChunk: readonly number[];

  constructor(shape: readonly number[], chunkShape: readonly number[]) {
    this.#scan = shape.slice(0, -2);
    this.#scanChunk = chunkShape.slice(0, -2);
    this.framesPerChunk = product(this.#scanChunk);
    this.tileShape = chunkShape.slice(-2);
    this.tiles = chunkGrid(shape.slice(-2), this.tileShape);
  }

  locate(frame: number): { stack: number; slot: number } {
    let [stack, slot, stacksAfter, slotsAfter, rest] = [0, 0, 1, 1, frame];
    for (let axis = this.#scan.length - 1; axis >= 0; axis--) {
      const at = rest % this.#scan[axis];
      const length = this.#scanChunk[axis];
      stack += Math.floor(at / length) * stacksAfter;
      slot += (at % length) * slotsAfter;
      stacksAfter *= Math.ceil(this.#scan[axis] / length);
      slotsAfter *= length;
      rest = Math.floor(rest / this.#scan[axis]);
    }
    return { stack, slot };
  }

  /** Grouped so that each chunk is decoded once. */
  byStack({ frames, targets }: FrameRequest): Iterable<StackFrames> {
    const groups = new Map<number, StackFrames>();
    for (const [i, frame] of frames.entries()) {
      const { stack, slot } = this.locate(frame);
      const group = groups.get(stack) ?? { stack, slots: [], frames: [], targets: [] };
      groups.set(stack, group);
      group.slots.push(slot);
      group.frames.push(frame);
      group.targets.push(targets[i]);
    }
    return groups.values();
  }
}
