// The little that WebGPU, CUDA and Metal must each provide. The launch plans beside this file are written once.
// Calls only queue work, which takes effect in their order.
import type { Address } from "../../../ffi/runtime.ts";
import { type Dtype, isFloat, isSigned, sizeOf } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { formatBytes } from "../../core/text.ts";
import {
  type Buffers,
  bufferNames,
  defineStruct,
  type Fields,
  GROUP,
  type Kernel,
  KINDS,
  packParameters,
  type ValuesOf,
} from "../kernels/kernel.ts";

/** It may be disposed of while work on it is queued. */
export interface GpuBuffer extends Disposable {
  /** From its start, in whole words. */
  write(bytes: Uint8Array): void;
  /** Its first bytes, in whole words, as the work queued so far leaves them. */
  read(bytes: number): Promise<Uint8Array>;
}

/** Host memory that the GPU fetches by itself. Dispose of this before the memory. */
export interface Pinned extends Disposable {
  /** To the buffer's start, in whole words. Leave those bytes alone until something made from them has been read. */
  send(buffer: GpuBuffer, offset: number, bytes: number): void;
}

export interface Gpu {
  readonly device: string;
  /** `shared` is a GPU that is part of the processor, and reached through a graphics driver. */
  readonly kind: "hardware" | "shared" | "software" | "emulated";
  readonly mostBufferBytes: number;
  readonly freeBytes: number;
  /** How many threads decode one LZ4 block together. */
  readonly threadsPerBlock: number;
  /** The size is a multiple of 16. Unless `zeroed`, it may hold anything. */
  create(bytes: number, zeroed: boolean): GpuBuffer;
  /** Whole pages. */
  pin(address: Address, bytes: number): Pinned;
  launch(kernel: Kernel, groups: number, parameters: Uint32Array, buffers: readonly GpuBuffer[]): void;
}

export function roundUp(value: number, multiple: number): number {
  return multiple * Math.ceil(value / multiple);
}

/** A GPU, and how large the pieces of work on it may be. */
export class Queue {
  readonly gpu: Gpu;
  readonly tileBytes: number;

  constructor(gpu: Gpu, tileBytes: number) {
    this.gpu = gpu;
    this.tileBytes = Math.min(tileBytes, gpu.mostBufferBytes);
  }

  create(bytes: number, { zeroed = true }: { zeroed?: boolean } = {}): GpuBuffer {
    if (bytes <= this.gpu.mostBufferBytes) return this.gpu.create(roundUp(Math.max(1, bytes), 16), zeroed);
    const reason = `this needs a buffer of ${formatBytes(bytes)}, and the GPU's largest is ${formatBytes(this.gpu.mostBufferBytes)}`;
    throw new StemkitError("limit", reason, { nextStep: "Select less, or use --backend cpu" });
  }

  upload({ buffer, byteOffset, byteLength }: ArrayBufferView): GpuBuffer {
    const made = this.create(byteLength, { zeroed: false });
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    if (byteLength > 0) made.write(byteLength % 4 === 0 ? bytes : Buffer.concat([bytes], roundUp(byteLength, 4)));
    return made;
  }

  launch<Parameters extends Fields, Reads extends Buffers, Writes extends Buffers>(
    kernel: Kernel<Parameters, Reads, Writes>,
    threads: number,
    parameters: NoInfer<ValuesOf<Parameters>>,
    buffers: NoInfer<Readonly<Record<keyof Reads | keyof Writes, GpuBuffer>>>,
  ): void {
    if (threads <= 0) return;
    const bound = bufferNames(kernel).map((name) => buffers[name]);
    this.gpu.launch(kernel, Math.ceil(threads / GROUP), packParameters(kernel, parameters), bound);
  }
}

/** How kernels name a dtype: its size and its kind. */
export function typeOf(dtype: Dtype): { size: number; kind: number } {
  return { size: sizeOf(dtype), kind: isFloat(dtype) ? KINDS.REAL : isSigned(dtype) ? KINDS.SIGNED : KINDS.UNSIGNED };
}

/** Rows of values are padded to 8 bytes, the unit that a thread writes. */
export function strideOf(dtype: Dtype, length: number): number {
  return roundUp(length * sizeOf(dtype), 8);
}

/** Frames that lie `stride` bytes apart, of elements of `size` bytes. */
export const FRAMES = defineStruct("Frames", { size: "u32", kind: "u32", stride: "u32", pixels: "u32", count: "u32" });
export type Frames = ValuesOf<typeof FRAMES.fields>;

export function framesOf(dtype: Dtype, pixels: number, count: number): Frames {
  return { ...typeOf(dtype), stride: strideOf(dtype, pixels), pixels, count };
}

/** For work that is awaited later, or never if something before it fails. */
export function inFlight<Value>(work: Promise<Value>): Promise<Value> {
  work.catch(() => undefined);
  return work;
}
