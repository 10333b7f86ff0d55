// Prepared frames in native memory, which no garbage collector has to find.
import { type Dtype, sizeOf, type TypedArray } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { type Band, type FrameStream, preparedShape } from "../backend.ts";
import type { Device, DeviceBuffer } from "./device.ts";
import { reduceNatively } from "./reduce.ts";

export class NativeBand implements Band {
  readonly #device: Device;
  #buffer: DeviceBuffer | undefined;

  constructor(device: Device) {
    this.#device = device;
  }

  get buffer(): DeviceBuffer {
    if (!this.#buffer) throw new Error("a band was used before it was filled");
    return this.#buffer;
  }

  async fill(stream: FrameStream, dtype: Dtype, control: Control): Promise<void> {
    const bytes = stream.positions * area(preparedShape(stream)) * sizeOf(dtype);
    // Frames that are summed start from zeros, which a new buffer holds.
    if (this.#buffer?.bytes !== bytes || stream.frameCount > stream.positions) this[Symbol.dispose]();
    this.#buffer ??= this.#device.allocate(bytes);
    await reduceNatively(this.#device, stream, { frames: dtype }, control, this.#buffer);
  }

  readInto(values: TypedArray, byteOffset: number): void {
    this.buffer.readInto(values, byteOffset);
  }

  reduceInto(values: TypedArray, stream: FrameStream, dtype: Dtype, control: Control): Promise<unknown> {
    return reduceNatively(this.#device, stream, { frames: dtype }, control, values);
  }

  [Symbol.dispose](): void {
    this.#buffer?.[Symbol.dispose]();
    this.#buffer = undefined;
  }
}
