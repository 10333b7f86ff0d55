// Device arrays on a GPU.
import { bytesOf, viewAs, zeros } from "../../core/arrays.ts";
import { type ArrayDevice, DeviceArrays, inWords, type Memory } from "../arrays/arrays.ts";
import { GROUP, packParameters } from "../kernels/kernel.ts";
import { GpuFft } from "./fft.ts";
import type { GpuBuffer, Queue } from "./gpu.ts";

export interface GpuMemory extends Memory {
  readonly buffer: GpuBuffer;
}

/** Ptychography holds a wave for each slice and mode of each pattern, and the rest is for its object and its counts. */
const BATCH_SHARE = 1 / 3;

export function gpuArrays(queue: Queue, memoryBytes: number): DeviceArrays {
  const device: ArrayDevice<GpuMemory> = {
    mostBytes: queue.gpu.mostBufferBytes,
    batchBytes: queue.gpu.kind === "hardware" ? BATCH_SHARE * memoryBytes : undefined,
    allocate(dtype, count) {
      const buffer = queue.create(4 * count);
      return {
        buffer,
        write: (values) => buffer.write(bytesOf(inWords(values))),
        read: async (wanted) => (wanted === 0 ? zeros(dtype, 0) : viewAs(dtype, await buffer.read(4 * wanted))),
        [Symbol.dispose]: () => buffer[Symbol.dispose](),
      };
    },
    async launch(kernel, threads, parameters, memories) {
      const buffers = memories.map(({ buffer }) => buffer);
      queue.gpu.launch(kernel, Math.ceil(threads / GROUP), packParameters(kernel, parameters), buffers);
    },
    planFft(shape) {
      const fft = new GpuFft(queue, shape);
      return {
        transform: async ({ buffer }, images, inverse) => fft.transform(buffer, images, 1, inverse),
        [Symbol.dispose]: () => fft[Symbol.dispose](),
      };
    },
  };
  return new DeviceArrays(device);
}
