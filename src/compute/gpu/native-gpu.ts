// A GPU behind the `sk_gpu` part of our C header: CUDA or Metal.
import type { GpuCalls } from "../../../ffi/gpu.ts";
import { untilDone } from "../../../ffi/polling.ts";
import type { Address } from "../../../ffi/runtime.ts";
import { StemkitError } from "../../core/errors.ts";
import { Status } from "../cpu/device.ts";
import { WARP } from "../kernels/kernel.ts";
import type { Gpu, GpuBuffer, Pinned } from "./gpu.ts";

export function gpuFailure(message: string, outOfMemory: boolean): StemkitError {
  if (outOfMemory)
    return new StemkitError("limit", "the GPU is out of memory", { nextStep: "Lower --memory, or use --backend cpu" });
  return new StemkitError("backend-unavailable", message, { nextStep: "Use --backend cpu" });
}

export function nativeGpu(calls: GpuCalls): Gpu {
  const failure = (): StemkitError => gpuFailure(calls.sk_last_error(), calls.sk_last_status() === Status.noMemory);
  function check(status: number): void {
    if (status !== Status.ok) throw failure();
  }
  function made(handle: Address): Address {
    if (handle === 0n) throw failure();
    return handle;
  }
  const gpu = made(calls.sk_gpu_open());
  const handles = new WeakMap<GpuBuffer, Address>();
  function handleOf(buffer: GpuBuffer): Address {
    if (!handles.has(buffer)) throw new Error("a GPU buffer was used after it was freed");
    return handles.get(buffer) as Address;
  }

  function create(size: number, zeroed: boolean): GpuBuffer {
    const buffer: GpuBuffer = {
      write: (bytes) => check(calls.sk_gpu_write(handleOf(buffer), bytes, bytes.length)),
      async read(length) {
        const reading = made(calls.sk_gpu_read(handleOf(buffer), length));
        const bytes = new Uint8Array(Buffer.allocUnsafeSlow(length).buffer);
        await untilDone(() => {
          const status = calls.sk_gpu_collect(reading, bytes);
          if (status !== Status.pending) check(status);
          return status === Status.ok;
        });
        return bytes;
      },
      [Symbol.dispose]() {
        if (handles.has(buffer)) calls.sk_gpu_buffer_free(handleOf(buffer));
        handles.delete(buffer);
      },
    };
    handles.set(buffer, made(calls.sk_gpu_buffer_create(gpu, size, Number(zeroed))));
    return buffer;
  }

  function pin(address: Address, bytes: number): Pinned {
    const pinned = made(calls.sk_gpu_pin(gpu, address, bytes));
    return {
      send: (buffer, offset, length) => check(calls.sk_gpu_send(handleOf(buffer), pinned, offset, length)),
      [Symbol.dispose]: () => calls.sk_gpu_unpin(pinned),
    };
  }

  const device = calls.sk_gpu_name(gpu);
  return {
    device,
    kind: /^(emulated|null)/.test(device) ? "emulated" : "hardware",
    // Kernels index with 32 bits.
    mostBufferBytes: 2 ** 30,
    freeBytes: Number(calls.sk_gpu_free_bytes(gpu)),
    threadsPerBlock: WARP,
    create,
    pin,
    launch: (kernel, groups, parameters, buffers) =>
      check(
        calls.sk_gpu_launch(
          gpu,
          kernel.name,
          groups,
          parameters,
          BigUint64Array.from(buffers, handleOf),
          buffers.length,
        ),
      ),
  };
}
