// Many frames for Python. They are decoded straight into shared memory, and Python copies one slot out while the next
// is filled. Through the pipe, copying them would take longer than decoding them.
import type { Reading } from "../../compute/backend.ts";
import { cpuDevice } from "../../compute/cpu/cpu.ts";
import { DeviceBuffer } from "../../compute/cpu/device.ts";
import { reduceNatively } from "../../compute/cpu/reduce.ts";
import type { Control } from "../../core/control.ts";
import { frameBytesOf } from "../../dataset/reading.ts";
import { bandLength, storedStream } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";

const LEAST_SLOT_BYTES = 2 ** 20;

export interface Slots {
  /** Python's memory, as files. */
  readonly paths: readonly string[];
  /** Resolves once Python has taken the bytes. */
  handOver(slot: number, bytes: number): Promise<void>;
}

/** Each position must be one stored frame, since a slot is not cleared for sums. */
export async function shareFrames(
  view: View,
  positions: Int32Array,
  reading: Reading,
  { paths, handOver }: Slots,
  control: Control,
): Promise<void> {
  const device = await cpuDevice(reading.threads);
  const length = bandLength(view, reading);
  const bytes = Math.max(LEAST_SLOT_BYTES, length * frameBytesOf(view));
  using held = new DisposableStack();
  const buffers = paths.map((path) => held.use(new DeviceBuffer(device, bytes, path)));
  const taken: Promise<void>[] = [];
  for (let first = 0, slot = 0; first < positions.length; first += length, slot = (slot + 1) % paths.length) {
    const some = positions.subarray(first, first + length);
    await taken[slot];
    const stream = storedStream(view, some, reading);
    await reduceNatively(device, stream, { frames: view.dtype }, { signal: control.signal }, buffers[slot]);
    taken[slot] = handOver(slot, some.length * frameBytesOf(view));
    control.advance?.((first + some.length) / positions.length);
  }
}
