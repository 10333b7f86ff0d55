// What finding disks holds. Most of it is the disks, whose number only the frames can tell.
import type { Backend } from "../../compute/backend.ts";
import { memoryBudget } from "../../compute/choose.ts";
import { area } from "../../core/geometry.ts";
import { neededBytes, planReading, type Work } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import { surveyBytes } from "../../instrument/survey/budget.ts";
import { glanceAt } from "../../instrument/survey/glance.ts";
import type { DisksOptions } from "./options.ts";
import { gridOf } from "./origins.ts";
import { BYTES_PER_PEAK, countPeaks } from "./peaks.ts";
import { planSearch, type Searches } from "./plan.ts";

/** The origins, the offsets, their pictures, and the frames' sums while bad ones are sought. */
const BYTES_PER_POSITION = 160;
/** An image of the scan, and its picture in a report. */
export const BYTES_PER_MAP_PIXEL = 12;
const COUNTED_POSITIONS = 256;
/** A figure allows for so many times the disks that those positions foretell. */
const MARGIN = 1.2;

export class DisksMemory {
  readonly #view: View;
  readonly #options: DisksOptions;
  readonly #ownBytes: number;
  #peaksPerPosition: number | undefined;

  /** `laterBytes` are for what is made of the disks. */
  constructor(view: View, options: DisksOptions, laterBytes: number) {
    const bytesPerPosition = BYTES_PER_POSITION + BYTES_PER_MAP_PIXEL * (options.darkFields?.length ?? 0);
    this.#view = view;
    this.#options = options;
    this.#ownBytes = surveyBytes(view) + bytesPerPosition * area(view.scanShape) + laterBytes;
  }

  #workWith(peaks: number): Work {
    const nextStep = "Raise --memory or --threshold, or give a --region";
    return { bytes: this.#ownBytes + BYTES_PER_PEAK * peaks, share: 0.25, nextStep };
  }

  #holds(peaks: number): boolean {
    return neededBytes(this.#view, this.#workWith(peaks)) <= memoryBudget(this.#options);
  }

  #plan(backend: Backend, peaks: number): Backend {
    return planReading(this.#view, backend, this.#options, this.#workWith(peaks)).backend;
  }

  async #countIn(view: View, backend: Backend, searches: Searches): Promise<number> {
    const places = Int32Array.from(
      gridOf(view.scanShape, COUNTED_POSITIONS),
      ([row, col]) => row * view.scanShape[1] + col,
    );
    return (await countPeaks(view, backend, searches, places, { signal: this.#options.signal })) / places.length;
  }

  /** The back end to search with. */
  async begin(backend: Backend): Promise<Backend> {
    if (this.#holds(0)) return this.#plan(backend, 0);
    const { threshold, signal } = this.#options;
    const peaksPerPosition = await glanceAt(this.#view, backend, async (small, frugal) =>
      this.#countIn(small, frugal, (await planSearch(small, frugal, { threshold }, { signal })).searches),
    );
    return this.#plan(backend, MARGIN * (peaksPerPosition ?? 0) * area(this.#view.scanShape));
  }

  /** Refuses as soon as it is likely that the disks will not fit. */
  async check(backend: Backend, searches: Searches, peaks: number, positionsDone: number): Promise<void> {
    const positionsLeft = area(this.#view.scanShape) - positionsDone;
    if (this.#holds(peaks * (1 + positionsLeft / positionsDone))) return;
    // The first rows may be all crystal, or all vacuum.
    this.#peaksPerPosition ??= await this.#countIn(this.#view, backend, searches);
    const toCome = this.#peaksPerPosition * positionsLeft;
    if (!this.#holds(peaks + toCome)) this.#plan(backend, peaks + MARGIN * toCome);
  }
}
