// A native device: its statuses as errors, its buffers, and waiting for its jobs.
import type { Native } from "../../../ffi/native.ts";
import type { Address } from "../../../ffi/runtime.ts";
import { type ArrayDtype, DTYPES, type Dtype, sizeOf, type TypedArray, zeros } from "../../core/arrays.ts";
import { type Control, pause } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";

export const Status = {
  ok: 0,
  pending: 1,
  badArgument: 2,
  noMemory: 3,
  unreadable: 4,
  corrupt: 5,
  unsupported: 6,
  tooLarge: 7,
} as const;

/** The longest that the event loop is held while native threads work. */
const WAIT_MS = 5;

export function dtypeCode(dtype: Dtype): number {
  return DTYPES.indexOf(dtype);
}

export class Device {
  readonly native: Native;
  readonly handle: Address;

  constructor(native: Native, threads: number, kernels: string) {
    this.native = native;
    this.handle = this.made(native.sk_device_open(threads, kernels));
  }

  lastError(): Error {
    const status = this.native.sk_last_status();
    const message = this.native.sk_last_error();
    if (status === Status.noMemory)
      return new StemkitError("limit", message, { nextStep: "Lower --memory or --threads, or select less data" });
    if (status === Status.unsupported)
      return new StemkitError("backend-unavailable", message, { nextStep: "Run stemkit doctor" });
    return new Error(`native call failed: ${message}`);
  }

  check(status: number): void {
    if (status !== Status.ok) throw this.lastError();
  }

  made(handle: Address): Address {
    if (handle === 0n) throw this.lastError();
    return handle;
  }

  allocate(bytes: number): DeviceBuffer {
    return new DeviceBuffer(this, bytes);
  }

  upload(values: ArrayBufferView): DeviceBuffer {
    const buffer = this.allocate(values.byteLength);
    buffer.write(values, 0);
    return buffer;
  }

  /** Returns the job's final status. The caller frees the job. */
  async waitFor(job: Address, control: Control): Promise<number> {
    for (;;) {
      await pause(control);
      const status = this.native.sk_job_wait(job, WAIT_MS);
      if (status !== Status.pending) return status;
    }
  }

  /** Runs a job that a native call has just queued. */
  async run(job: Address, control: Control): Promise<void> {
    this.made(job);
    try {
      this.check(await this.waitFor(job, control));
    } finally {
      this.native.sk_job_free(job);
    }
  }
}

export class DeviceBuffer {
  readonly bytes: number;
  /** A file, by its name, or an array, whose memory this is. */
  readonly memory?: string | ArrayBufferView;
  readonly #device: Device;
  #handle: Address;

  constructor(device: Device, bytes: number, memory?: string | ArrayBufferView) {
    this.bytes = bytes;
    this.memory = memory;
    this.#device = device;
    const { native, handle } = device;
    if (!memory) this.#handle = native.sk_buffer_create(handle, bytes);
    else if (typeof memory === "string") this.#handle = native.sk_buffer_share(handle, bytes, memory);
    else this.#handle = native.sk_buffer_borrow(handle, bytes, bytes > 0 ? memory : null);
    device.made(this.#handle);
  }

  get handle(): Address {
    if (this.#handle === 0n) throw new Error("a device buffer was used after it was freed");
    return this.#handle;
  }

  write(values: ArrayBufferView, byteOffset: number): void {
    this.#device.check(this.#device.native.sk_buffer_write(this.handle, byteOffset, values.byteLength, values));
  }

  read<Type extends ArrayDtype>(dtype: Type, count: number, first = 0): TypedArray<Type> {
    return this.readInto(zeros(dtype, count), first * sizeOf(dtype));
  }

  readInto<Values extends ArrayBufferView>(values: Values, byteOffset: number): Values {
    this.#device.check(this.#device.native.sk_buffer_read(this.handle, byteOffset, values.byteLength, values));
    return values;
  }

  [Symbol.dispose](): void {
    if (this.#handle !== 0n) this.#device.native.sk_buffer_free(this.#handle);
    this.#handle = 0n;
  }
}
