// The counts of each batch, on the device and in their own dtype. What the budget cannot keep is read for each pass.
import type { DeviceArray } from "../../../compute/arrays/arrays.ts";
import type { Backend } from "../../../compute/backend.ts";
import { type Dtype, isFloat, sizeOf, type TypedArray, toFloat64, viewAs } from "../../../core/arrays.ts";
import { type Control, partOf } from "../../../core/control.ts";
import { area } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { readStrips } from "../../../dataset/stream.ts";
import { View } from "../../../dataset/view.ts";
import type { CountDtype } from "../gradient/model.ts";

/** Part of a batch, which is read and handed to the gradient as one. */
export interface Portion {
  readonly positions: Int32Array;
  /** Its first pattern's number, counted through all batches. */
  readonly first: number;
}

/** Changes a frame in place, as it is read. */
export type FrameChange = (frame: TypedArray<CountDtype | "float64">, position: number) => void;

/** A GPU is waited for after each portion, so one should fill its batch of waves many times over. */
const PORTION_BYTES = { least: 8 * 2 ** 20, ofBatch: 1 / 48, most: 512 * 2 ** 20 };
const MOST_STAGED_BYTES = 128 * 2 ** 20;

export function countDtypeOf(dtype: Dtype): CountDtype {
  return dtype === "uint8" || dtype === "uint16" || dtype === "uint32" ? dtype : "float32";
}

function frameBytesOf(view: View): number {
  return area(view.detectorShape) * sizeOf(countDtypeOf(view.dtype));
}

function portionBytes({ arrays: { device } }: Backend): number {
  return clamp(PORTION_BYTES.ofBatch * (device.batchBytes ?? 0), PORTION_BYTES.least, PORTION_BYTES.most);
}

/** What streaming takes: one portion on the host, and one on the device. */
export function streamingBytes(view: View, backend: Backend): number {
  return 2 * clamp(portionBytes(backend), frameBytesOf(view), area(view.scanShape) * frameBytesOf(view));
}

export class Counts {
  readonly dtype: CountDtype;
  readonly batches: readonly (readonly Portion[])[];
  /** The position of each pattern, in the order of the batches. */
  readonly positions: Int32Array;
  readonly #view: View;
  readonly #backend: Backend;
  readonly #change: FrameChange | undefined;
  readonly #kept = new Map<Portion, DeviceArray<"u32">>();
  #staging = new Uint32Array();
  #passing: DeviceArray<"u32"> | undefined;

  constructor(view: View, backend: Backend, batches: readonly Int32Array[], change?: FrameChange) {
    // A NaN must reach the loss as it is, to be left out.
    const keepsNaN = isFloat(view.dtype) && view.bin === 1 && view.framesPerPosition === 1;
    this.#view = keepsNaN ? new View(view.acquisition, { ...view.selection, badPixels: "keep" }) : view;
    this.#backend = backend;
    this.#change = change;
    this.dtype = countDtypeOf(view.dtype);
    const most = Math.max(
      1,
      Math.floor(Math.min(portionBytes(backend), backend.arrays.device.mostBytes) / frameBytesOf(view)),
    );
    this.positions = new Int32Array(batches.reduce((total, { length }) => total + length, 0));
    let dealt = 0;
    this.batches = batches.map((positions) => {
      const before = dealt;
      const length = Math.ceil(positions.length / Math.ceil(positions.length / most));
      this.positions.set(positions, before);
      dealt += positions.length;
      return Array.from({ length: Math.ceil(positions.length / length) }, (_, i) => ({
        positions: positions.subarray(i * length, (i + 1) * length),
        first: before + i * length,
      }));
    });
  }

  get keptShare(): number {
    return [...this.#kept.keys()].reduce((total, { positions }) => total + positions.length, 0) / this.positions.length;
  }

  #wordsOf({ positions }: Portion): number {
    return Math.ceil((positions.length * frameBytesOf(this.#view)) / 4);
  }

  /** The words of each portion, valid until the next call. They are read together, in the order of the scan. */
  async #stage(portions: readonly Portion[], control: Control): Promise<Uint32Array[]> {
    const pixels = area(this.#view.detectorShape);
    const words = portions.reduce((total, portion) => total + this.#wordsOf(portion), 0);
    if (this.#staging.length < words) this.#staging = new Uint32Array(words);
    const values = viewAs(this.dtype, new Uint8Array(this.#staging.buffer));
    const starts = new Map<number, number>();
    let used = 0;
    const staged = portions.map((portion) => {
      const first = (4 * used) / sizeOf(this.dtype);
      for (let i = 0; i < portion.positions.length; i++) starts.set(portion.positions[i], first + i * pixels);
      used += this.#wordsOf(portion);
      return this.#staging.subarray(used - this.#wordsOf(portion), used);
    });
    const positions = Int32Array.from(starts.keys()).sort();
    for await (const { first, count, data } of readStrips(this.#view, this.#backend, positions, control)) {
      const numbers = sizeOf(this.#view.dtype) === 8 ? toFloat64(data) : (data as Float32Array);
      for (let i = 0; i < count; i++) {
        const start = starts.get(positions[first + i]) as number;
        values.set(numbers.subarray(i * pixels, (i + 1) * pixels), start);
        this.#change?.(values.subarray(start, start + pixels), positions[first + i]);
      }
    }
    return staged;
  }

  /** Reads as many portions as fit. Those of one part of the scan go together, as they may share chunks. */
  async keep(budgetBytes: number, control: Control): Promise<void> {
    const { deviceBytes = Number.POSITIVE_INFINITY, arrays } = this.#backend;
    const spareBytes = Math.min(budgetBytes, deviceBytes - (arrays.device.batchBytes ?? 0));
    const stagedBytes = Math.min(MOST_STAGED_BYTES, spareBytes / 8);
    const longest = Math.max(...this.batches.map(({ length }) => length));
    const byPart = Array.from({ length: longest }, (_, part) =>
      this.batches.flatMap((batch) => batch[part] ?? []),
    ).flat();
    const sets: Portion[][] = [];
    let keptBytes = 0;
    let setBytes = Number.POSITIVE_INFINITY;
    for (const portion of byPart) {
      const bytes = 4 * this.#wordsOf(portion);
      keptBytes += bytes;
      if (keptBytes > spareBytes - 2 * stagedBytes) break;
      if (setBytes + bytes > stagedBytes) {
        sets.push([]);
        setBytes = 0;
      }
      sets[sets.length - 1].push(portion);
      setBytes += bytes;
    }
    for (const [index, portions] of sets.entries()) {
      const staged = await this.#stage(portions, partOf(control, index, sets.length));
      for (const [i, portion] of portions.entries())
        this.#kept.set(portion, this.#backend.arrays.upload("u32", staged[i]));
    }
  }

  /** Valid until the next call. */
  async of(portion: Portion, control: Control): Promise<DeviceArray<"u32">> {
    const kept = this.#kept.get(portion);
    if (kept) return kept;
    const [words] = await this.#stage([portion], { signal: control.signal });
    this.#passing ??= this.#backend.arrays.allocate(
      "u32",
      Math.max(...this.batches.map(([first]) => this.#wordsOf(first))),
    );
    this.#passing.write(words);
    return this.#passing;
  }

  [Symbol.dispose](): void {
    for (const array of [...this.#kept.values(), this.#passing]) array?.[Symbol.dispose]();
    this.#kept.clear();
    this.#staging = new Uint32Array();
    this.#passing = undefined;
  }
}
