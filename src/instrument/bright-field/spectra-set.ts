// The spectra of every bright-field pixel at some frequencies. Batches that fit the cache are kept, and
// the rest are transformed again on each visit: the batches, and so the sums, are the same either way.
// Only on a GPU do the kept batches become one, so that a sum over them takes few launches.
import { isOnDevice, type PixelImages, type Spectra } from "../../compute/spectral.ts";
import { type Control, partOf } from "../../core/control.ts";
import { spectrumBytes } from "./memory-plan.ts";
import type { PixelImageSource } from "./pixel-image-source.ts";

export interface Batch {
  readonly spectra: Spectra;
  /** Cuts this batch's part from an array that has a pair for each bright-field pixel. */
  readonly part: (pairs: Float64Array) => Float64Array;
}

type Visitor = (batch: Batch, first: number) => Promise<void>;

export class SpectraSet {
  readonly frequencies: Uint32Array;
  /** How many of the pixels stay in memory. */
  readonly cachedPixels: number;
  readonly #source: PixelImageSource;
  readonly #taper: Float64Array;
  readonly #cached: Spectra[] = [];
  #filledPixels = 0;
  #working: Spectra | undefined;
  #onlooker: Visitor | undefined;

  constructor(source: PixelImageSource, frequencies: Uint32Array, cacheBytes: number, taper?: Float64Array) {
    const { view, pixels } = source.field;
    const fitting = Math.floor(cacheBytes / Math.max(1, spectrumBytes(frequencies.length)));
    this.frequencies = frequencies;
    this.cachedPixels = fitting >= pixels.length ? pixels.length : fitting - (fitting % source.plan.batch);
    this.#source = source;
    this.#taper = taper ?? new Float64Array(view.scanShape[0] + view.scanShape[1]).fill(1);
  }

  get isAllOnDevice(): boolean {
    return this.#filledPixels === this.#source.field.pixels.length && this.#cached.every(isOnDevice);
  }

  #create(capacity: number): Spectra {
    const { backend, view } = this.#source.field;
    return backend.spectra(view.scanShape, this.frequencies, capacity);
  }

  /** The arguments that transform the batch from pixel `first` on. */
  async #inputsAt(first: number, control: Control): Promise<[PixelImages, number, Float64Array, Float64Array]> {
    const { field, plan } = this.#source;
    const { pixelImages, offset } = await this.#source.holding(first, control);
    // Without the means, the faint frequencies keep their precision, and a taper adds none of its own.
    return [pixelImages, offset, field.means.subarray(first, first + plan.batch), this.#taper];
  }

  async #cacheNext(control: Control): Promise<void> {
    const count = Math.min(this.#source.plan.batch, this.cachedPixels - this.#filledPixels);
    const inputs = await this.#inputsAt(this.#filledPixels, control);
    const last = this.#cached.at(-1);
    using unlessDone = new DisposableStack();
    const spectra = last && isOnDevice(last) ? last : unlessDone.use(this.#create(count));
    if (isOnDevice(spectra)) await spectra.append(...inputs, this.cachedPixels, control);
    else await spectra.transform(...inputs, control);
    unlessDone.move();
    if (spectra !== last) this.#cached.push(spectra);
    this.#filledPixels += count;
  }

  /** Fills the cache now, and not on the first visit. */
  async fill(control: Control): Promise<void> {
    const { batch } = this.#source.plan;
    while (this.#filledPixels < this.cachedPixels)
      await this.#cacheNext(partOf(control, this.#filledPixels / batch, Math.ceil(this.cachedPixels / batch)));
  }

  async #transformAgain(first: number, control: Control): Promise<Spectra> {
    const inputs = await this.#inputsAt(first, control);
    this.#working ??= this.#create(this.#source.plan.batch);
    await this.#working.transform(...inputs, control);
    return this.#working;
  }

  /** Shows `onlooker` each batch that `work` visits, which spares transforming any of them twice. */
  async showing<Value>(onlooker: Visitor, work: () => Promise<Value>): Promise<Value> {
    this.#onlooker = onlooker;
    try {
      return await work();
    } finally {
      this.#onlooker = undefined;
    }
  }

  async forEach(visit: Visitor, control: Control): Promise<void> {
    const { field, plan } = this.#source;
    const batches = Math.ceil(field.pixels.length / plan.batch);
    await this.fill({ signal: control.signal });
    for (let index = 0, first = 0; first < field.pixels.length; index++) {
      const spectra =
        this.#cached[index] ?? (await this.#transformAgain(first, partOf(control, first / plan.batch, batches)));
      const from = first;
      first += spectra.count;
      const batch: Batch = { spectra, part: (pairs) => pairs.subarray(2 * from, 2 * (from + spectra.count)) };
      if (this.#onlooker) await this.#onlooker(batch, from);
      await visit(batch, from);
      control.advance?.(first / field.pixels.length);
    }
    this.#working?.[Symbol.dispose]();
    this.#working = undefined;
  }

  /** The total over all pixels of something that each batch sums. */
  async sum(of: (batch: Batch, first: number) => Promise<Float64Array>, control: Control): Promise<Float64Array> {
    let total: Float64Array = new Float64Array();
    await this.forEach(async (batch, first) => {
      const sums = await of(batch, first);
      if (first === 0) total = sums;
      else for (let i = 0; i < sums.length; i++) total[i] += sums[i];
    }, control);
    return total;
  }

  [Symbol.dispose](): void {
    for (const spectra of [...this.#cached.splice(0), this.#working]) spectra?.[Symbol.dispose]();
    this.#filledPixels = 0;
    this.#working = undefined;
  }
}
