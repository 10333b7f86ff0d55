// What some analyses need depends on what the frames show. A refusal's figure then comes from a glance at them.
import type { Backend } from "../../compute/backend.ts";
import { StemkitError } from "../../core/errors.ts";
import { leastReading } from "../../dataset/reading.ts";
import { View } from "../../dataset/view.ts";

/** Frames of this size can be surveyed in what the process takes anyway. */
const MOST_SIDE_PX = 256;

/** `look` is given the view with its frames binned, a back end that holds few of them, and the bin. Undefined if they show nothing to go by. */
export async function glanceAt<Value>(
  view: View,
  backend: Backend,
  look: (small: View, frugal: Backend, factor: number) => Promise<Value>,
): Promise<Value | undefined> {
  const factor = Math.ceil(Math.max(...view.detectorShape) / MOST_SIDE_PX);
  const small = new View(view.acquisition, { ...view.selection, bin: view.bin * factor });
  try {
    return await look(small, { ...backend, reading: leastReading(small) }, factor);
  } catch (error) {
    if (error instanceof StemkitError && error.code === "no-signal") return undefined;
    throw error;
  }
}
