// Cuts a stream into steps of a number of frames, whatever its blocks are. The source is read once.
import type { FrameBlock } from "../core/blocks.ts";
import { area } from "../core/geometry.ts";
import type { FrameStream } from "./backend.ts";

/** Its blocks must be read before the next step is asked for. */
export interface Step {
  blocks(): AsyncIterable<FrameBlock>;
  /** Of the frames that its blocks have held so far, in the order of their coming. */
  readonly targets: readonly number[];
}

/** The chunks that hold a range of a block's frames, with their other frames dropped. */
function partOfBlock(block: FrameBlock, first: number, end: number): FrameBlock {
  const { framesPerChunk } = block.encoding;
  const chunksPerStack = block.tiling ? area(block.tiling.count) : 1;
  const firstStack = Math.floor(first / framesPerChunk);
  const endStack = Math.ceil(end / framesPerChunk);
  const chunks = [firstStack * chunksPerStack, endStack * chunksPerStack] as const;
  const targets = new Int32Array((endStack - firstStack) * framesPerChunk).fill(-1);
  targets.set(block.targets.subarray(first, end), first - firstStack * framesPerChunk);
  return {
    ...block,
    files: block.files?.slice(...chunks),
    offsets: block.offsets.subarray(...chunks),
    sizes: block.sizes.subarray(...chunks),
    skipped: block.skipped.subarray(...chunks),
    frames: block.frames.subarray(firstStack, endStack),
    targets,
  };
}

/** A step ends with its last frame, and never waits for the block after it. */
export async function* stepsOf(stream: FrameStream, framesPerStep: number): AsyncGenerator<Step> {
  const source = (async function* () {
    yield* stream.blocks();
  })();
  let block: FrameBlock | undefined;
  let next = 0;

  /** Moves on to a frame that is wanted, and gives its block. */
  async function seekFrame(): Promise<FrameBlock | undefined> {
    for (;;) {
      for (; block && next < block.targets.length; next++) if (block.targets[next] >= 0) return block;
      const { value, done } = await source.next();
      if (done) return undefined;
      block = value;
      next = 0;
    }
  }

  async function* blocksOfStep(targets: number[]): AsyncGenerator<FrameBlock> {
    while (targets.length < framesPerStep) {
      const whole = await seekFrame();
      if (!whole) return;
      const first = next;
      for (; next < whole.targets.length && targets.length < framesPerStep; next++)
        if (whole.targets[next] >= 0) targets.push(whole.targets[next]);
      yield partOfBlock(whole, first, next);
    }
  }

  try {
    while (await seekFrame()) {
      const targets: number[] = [];
      yield { targets, blocks: () => blocksOfStep(targets) };
    }
  } finally {
    await source.return();
  }
}
