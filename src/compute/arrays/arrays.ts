// Arrays that stay on a back end's device between steps, and the kernels and Fourier transforms that work on them.
// Await each call before the next. On a GPU only `read` waits for the device: the others return once they are queued.
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { Fields, ValuesOf } from "../kernels/kernel.ts";
import type { ArrayBuffers, ArrayElement, ArrayKernel } from "./array-kernel.ts";

/** Floats are read back as float32, but as float64 from the reference. Either may be written. */
export type ArrayValues<Element extends ArrayElement = ArrayElement> = {
  f32: Float32Array | Float64Array;
  complex: Float32Array | Float64Array;
  i32: Int32Array;
  u32: Uint32Array;
}[Element];

export type NumberDtype = "float32" | "int32" | "uint32";
const DTYPES = { f32: "float32", complex: "float32", i32: "int32", u32: "uint32" } as const;

/** A back end's memory for one array. Counts are of numbers, from its start. */
export interface Memory extends Disposable {
  write(values: ArrayValues): void;
  read(count: number): Promise<ArrayValues>;
}

export interface Transformer<Own extends Memory = Memory> extends Disposable {
  transform(memory: Own, images: number, inverse: boolean, control: Control): Promise<void>;
}

/** All that a back end provides. Its arguments have been checked, and a new kernel changes nothing here. */
export interface ArrayDevice<Own extends Memory = Memory> {
  readonly mostBytes: number;
  /** Of a GPU with memory of its own: how much one batch of work may take, to keep it busy. */
  readonly batchBytes?: number;
  allocate(dtype: NumberDtype, count: number): Own;
  /** The memories are in the order of the kernel's declaration. */
  launch(
    kernel: ArrayKernel,
    threads: number,
    parameters: ValuesOf<Fields>,
    memories: Own[],
    control: Control,
  ): Promise<void>;
  planFft(shape: Pair): Transformer<Own>;
}

function numbersIn(element: ArrayElement): number {
  return element === "complex" ? 2 : 1;
}

export class DeviceArray<Element extends ArrayElement = ArrayElement> {
  readonly element: Element;
  readonly length: number;
  readonly #device: ArrayDevice;
  #memory: Memory | undefined;

  constructor(device: ArrayDevice, element: Element, length: number) {
    if (!Number.isInteger(length) || length < 0) throw new RangeError(`an array cannot have ${length} elements`);
    this.element = element;
    this.length = length;
    this.#device = device;
    this.#memory = device.allocate(DTYPES[element], length * numbersIn(element));
  }

  /** For back ends: its memory, if it is on that device and has that many such elements. */
  memoryFor(device: ArrayDevice, element: ArrayElement, length: number, use: string): Memory {
    if (!this.#memory) throw new Error(`${use} was freed`);
    if (device !== this.#device) throw new TypeError(`${use} is on another device`);
    if (element !== this.element) throw new TypeError(`${use} must be ${element}, not ${this.element}`);
    if (!(Number.isInteger(length) && length >= 0 && length <= this.length))
      throw new RangeError(`${use} needs ${length} elements, and has ${this.length}`);
    return this.#memory;
  }

  /** From its start. */
  write(values: ArrayValues<Element>): void {
    const memory = this.memoryFor(this.#device, this.element, values.length / numbersIn(this.element), "the array");
    if (values.length > 0) memory.write(values);
  }

  /** Its first elements, in memory that is the caller's. */
  async read(length: number = this.length): Promise<ArrayValues<Element>> {
    const memory = this.memoryFor(this.#device, this.element, length, "the array");
    return (await memory.read(length * numbersIn(this.element))) as ArrayValues<Element>;
  }

  [Symbol.dispose](): void {
    this.#memory?.[Symbol.dispose]();
    this.#memory = undefined;
  }
}

/** In place, on the images that lie one after another in an array: all of them, or the first few. */
export class Fft {
  readonly #device: ArrayDevice;
  readonly #pixels: number;
  readonly #transformer: Transformer;

  constructor(device: ArrayDevice, shape: Pair) {
    if (!shape.every((side) => Number.isInteger(side) && side > 0))
      throw new RangeError(`an image cannot be ${shape.join(" × ")}`);
    this.#device = device;
    this.#pixels = area(shape);
    this.#transformer = device.planFft(shape);
  }

  /** As NumPy's `fft2`. */
  forward(values: DeviceArray<"complex">, control: Control, images?: number): Promise<void> {
    return this.#transform(values, images, false, control);
  }

  /** As NumPy's `ifft2` times the number of pixels: a kernel beside it can divide for nothing. */
  inverse(values: DeviceArray<"complex">, control: Control, images?: number): Promise<void> {
    return this.#transform(values, images, true, control);
  }

  async #transform(values: DeviceArray, wanted: number | undefined, inverse: boolean, control: Control): Promise<void> {
    const images = wanted ?? values.length / this.#pixels;
    if (!Number.isInteger(images)) throw new RangeError("a transform takes whole images");
    const memory = values.memoryFor(this.#device, "complex", images * this.#pixels, "the transform's array");
    control.signal?.throwIfAborted();
    if (images > 0) await this.#transformer.transform(memory, images, inverse, control);
  }

  [Symbol.dispose](): void {
    this.#transformer[Symbol.dispose]();
  }
}

export class DeviceArrays {
  readonly device: ArrayDevice;

  constructor(device: ArrayDevice) {
    this.device = device;
  }

  /** Whether one array can be this long. */
  holds(element: ArrayElement, length: number): boolean {
    return 4 * numbersIn(element) * length <= this.device.mostBytes;
  }

  /** Filled with zeros. */
  allocate<Element extends ArrayElement>(element: Element, length: number): DeviceArray<Element> {
    return new DeviceArray(this.device, element, length);
  }

  upload<Element extends ArrayElement>(element: Element, values: ArrayValues<Element>): DeviceArray<Element> {
    using unlessWritten = new DisposableStack();
    const array = unlessWritten.use(this.allocate(element, values.length / numbersIn(element)));
    array.write(values);
    unlessWritten.move();
    return array;
  }

  /** For images of any shape. It holds tables, so keep it between steps. */
  planFft(shape: Pair): Fft {
    return new Fft(this.device, shape);
  }

  async launch<Parameters extends Fields, Reads extends ArrayBuffers, Writes extends ArrayBuffers>(
    kernel: ArrayKernel<Parameters, Reads, Writes>,
    parameters: NoInfer<ValuesOf<Parameters>> & { readonly threads: number },
    arrays: NoInfer<{ readonly [Name in keyof (Reads & Writes)]: DeviceArray<(Reads & Writes)[Name]> }>,
    control: Control,
  ): Promise<void> {
    const lengths = kernel.lengths(parameters);
    const memories = Object.entries({ ...kernel.reads, ...kernel.writes }).map(([name, element]) => {
      const use = `${kernel.name}'s array "${name}"`;
      if (name in kernel.writes && Object.values(arrays).filter((array) => array === arrays[name]).length > 1)
        throw new TypeError(`${use} is written, so it cannot be given twice`);
      return arrays[name].memoryFor(this.device, element, lengths[name], use);
    });
    control.signal?.throwIfAborted();
    if (parameters.threads === 0) return;
    await this.device.launch(
      kernel as unknown as ArrayKernel,
      parameters.threads,
      parameters as ValuesOf<Fields>,
      memories,
      control,
    );
  }
}

/** For back ends that keep floats in 32 bits. */
export function inWords(values: ArrayValues): ArrayBufferView {
  return values instanceof Float64Array ? new Float32Array(values) : values;
}
