// The spectra of every bright-field pixel at some frequencies. Batches that fit the cache are kept, and
// the rest are transformed again on each visit: the sums are the same either way, but for rounding.
// Only on a GPU do the kept batches become one, so that a sum over them takes few launches.
import { isOnDevice, type PixelImages, type Spectra } from "../../compute/spectral.ts";
import { type Control, partOf } from "../../core/control.ts";
import { spectrumBytes } from "./memory-plan.ts";
import type { PixelImageSource } from "./pixel-image-source.ts";

export interface Batch {
  readonly spectra: Spectra;
  /** Cuts this batch's part from an array that has a pair, or `width` values, for each bright-field pixel. */
  readonly part: (values: Float64Array, width?: number) => Float64Array;
}

type Visitor = (batch: Batch, first: number) => Promise<void>;

/** Pixel images are transformed so many at a time. */
const GROUP = 8;
/** Fresh memory costs more than the transform that fills it, so sums on the CPU use a part of a batch's again and again. */
const MOST_PIECES = 4;
/** Smaller pieces would save little, and each has a cost of its own. */
const LEAST_PIECE_BYTES = 8 * 2 ** 20;
const LEAST_PIECE_PIXELS = 256;

/** One run of `length` values in every `stride`, from run number `first` on. */
function everyNth(values: Float64Array, length: number, first: number, stride: number): Float64Array {
  const taken = new Float64Array(values.length);
  let count = 0;
  for (let at = first * length; at < values.length; at += stride * length) {
    const run = values.subarray(at, at + length);
    taken.set(run, count);
    count += run.length;
  }
  return taken.subarray(0, count);
}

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

  /** In how many pieces a batch is transformed, if it may be. */
  get #pieces(): number {
    const { field, plan } = this.#source;
    if (this.cachedPixels > 0 || field.backend.name !== "cpu") return 1;
    const least = Math.max(LEAST_PIECE_BYTES / spectrumBytes(this.frequencies.length), LEAST_PIECE_PIXELS);
    return Math.max(1, Math.floor(plan.batch / Math.max(least, field.pixels.length / MOST_PIECES)));
  }

  /** The batch from pixel `first` on. Each piece has one group of its pixels in every `pieces`, and so samples all of it. */
  async *#transformAgain(first: number, pieces: number, control: Control): AsyncGenerator<Batch> {
    const [pixelImages, offset, means, taper] = await this.#inputsAt(first, control);
    this.#working ??= this.#create(GROUP * Math.ceil(this.#source.plan.batch / GROUP / pieces));
    const spectra = this.#working;
    spectra.interleave?.(pieces);
    for (let piece = 0; piece < pieces && GROUP * piece < means.length; piece++) {
      const part = (values: Float64Array, width = 2): Float64Array =>
        everyNth(values.subarray(width * first, width * (first + means.length)), width * GROUP, piece, pieces);
      const offsets = part(this.#source.field.means, 1);
      await spectra.transform(pixelImages, offset + GROUP * piece, offsets, taper, partOf(control, piece, pieces));
      yield { spectra, part };
    }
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

  /** `visit` is also told how many pixels came before. With one piece to a batch, they come in order. */
  async forEach(visit: Visitor, control: Control, pieces = 1): Promise<void> {
    const { field, plan } = this.#source;
    const batches = Math.ceil(field.pixels.length / plan.batch);
    await this.fill({ signal: control.signal });
    for (let index = 0, done = 0; done < field.pixels.length; index++) {
      const [first, spectra] = [done, this.#cached[index]];
      const part: Batch["part"] = (values, width = 2) =>
        values.subarray(width * first, width * (first + spectra.count));
      const again = partOf(control, first / plan.batch, batches);
      for await (const batch of spectra ? [{ spectra, part }] : this.#transformAgain(first, pieces, again)) {
        if (this.#onlooker) await this.#onlooker(batch, done);
        await visit(batch, done);
        done += batch.spectra.count;
      }
      control.advance?.(done / field.pixels.length);
    }
    this.#working?.[Symbol.dispose]();
    this.#working = undefined;
  }

  /** The total over all pixels of something that each batch sums. */
  async sum(of: (batch: Batch, first: number) => Promise<Float64Array>, control: Control): Promise<Float64Array> {
    let total: Float64Array = new Float64Array();
    await this.forEach(
      async (batch, first) => {
        const sums = await of(batch, first);
        if (first === 0) total = sums;
        else for (let i = 0; i < sums.length; i++) total[i] += sums[i];
      },
      control,
      this.#pieces,
    );
    return total;
  }

  [Symbol.dispose](): void {
    for (const spectra of [...this.#cached.splice(0), this.#working]) spectra?.[Symbol.dispose]();
    this.#filledPixels = 0;
    this.#working = undefined;
  }
}
