// An analysis's own work in a GPU's pass: each batch of prepared frames becomes a device array, and never leaves.
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { type FrameStream, preparedShape } from "../backend.ts";
import { type BatchFunction, type FrameWork, ResultsCollector } from "../frame-work.ts";
import { type GpuMemory, gpuArrays } from "./arrays.ts";
import { type Queue, strideOf, typeOf } from "./gpu.ts";
import type { Output } from "./outputs.ts";
import { PACK } from "./pass-kernels.ts";
import type { Prepared } from "./prepare.ts";

/** All the work must have a version for a device. */
export function deviceWork(
  queue: Queue,
  stream: FrameStream,
  work: readonly FrameWork[],
  held: DisposableStack,
  control: Control,
): Output {
  const arrays = gpuArrays(queue);
  const shape = preparedShape(stream);
  const stride = strideOf("float32", area(shape)) / 4;
  const workers = work.map((each) => each.onDevice?.(shape, arrays, held) as BatchFunction);
  const collectors = work.map((each) => new ResultsCollector(each, stream.positions));
  const unlisted = held.use(queue.create(4));
  const turns: Promise<void>[] = work.map(() => Promise.resolve());

  /** The frames are packed before the first wait, as the next batch will take their place. */
  async function workOn({ frames, layout, slots, faults, bunches }: Prepared, which: number): Promise<void> {
    using values = arrays.allocate("f32", bunches.length * stride);
    const { buffer: rows } = values.memoryFor(arrays.device, "f32", values.length, "the frames") as GpuMemory;
    const packing = {
      frames: layout,
      bunches: bunches.length,
      ...typeOf("float32"),
      length: area(shape),
      gathering: false,
      firstListed: 0,
    };
    queue.launch(PACK, values.length / 2, packing, { bytes: frames, slots, listed: unlisted, rows, faults });
    await turns[which];
    const results = await workers[which]({ values, count: bunches.length, stride }, { signal: control.signal });
    for (const [frame, position] of bunches.entries()) collectors[which].add(results[frame], position);
  }

  return {
    async add(batch) {
      if (batch.bunches.length === 0) return;
      for (const which of work.keys()) turns[which] = workOn(batch, which);
      await Promise.all(turns);
    },
    finish: async () => ({ work: collectors.map((each) => each.results()) }),
  };
}
