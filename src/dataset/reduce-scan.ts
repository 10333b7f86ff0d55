// One reduction over a view's whole scan, or over groups of its positions.
import type { Backend, Reduced, Reduction } from "../compute/backend.ts";
import { isFloat, type TypedArray, widen } from "../core/arrays.ts";
import type { FrameBlock } from "../core/blocks.ts";
import type { Control } from "../core/control.ts";
import { streamOf } from "./stream.ts";
import type { View } from "./view.ts";

/** By the store's shortcut if it has one, and otherwise by a pass over the frames. */
export function reduceScan(view: View, backend: Backend, reduction: Reduction, control: Control): Promise<Reduced> {
  const quick = view.acquisition.store.shortcut?.(view, reduction, backend, control);
  return quick ?? backend.reduce(streamOf(view, backend), reduction, control);
}

/** `frames` holds each group's exact sum, and `pattern` that of them all. */
export async function sumInGroups(
  view: View,
  backend: Backend,
  groups: readonly (readonly number[])[],
  control: Control,
): Promise<Reduced & { frames: TypedArray }> {
  const groupOf = groups.flatMap((positions, group) => positions.map(() => group));
  const stream = streamOf(view, backend, Int32Array.from(groups.flat()));
  async function* blocks(): AsyncGenerator<FrameBlock> {
    for await (const block of stream.blocks())
      yield { ...block, targets: block.targets.map((target) => (target < 0 ? target : groupOf[target])) };
  }
  const frames = isFloat(view.dtype) ? "float64" : widen(view.dtype, Math.max(...groups.map(({ length }) => length)));
  const reduced = await backend.reduce(
    { ...stream, positions: groups.length, blocks },
    { frames, pattern: true },
    control,
  );
  return { ...reduced, frames: reduced.frames as TypedArray };
}
