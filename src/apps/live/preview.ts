// What can be seen of a scan while it arrives. Each step is the native pass over the frames that have come since the last.

import { usualMasks } from "../../analyses/reductions/mask-forms.ts";
import { type Mask, maskPixels } from "../../analyses/reductions/masks.ts";
import type { Backend, Reduced, Reduction } from "../../compute/backend.ts";
import { isFloat, isSigned, type NdArray, ndArray, sizeOf, toFloat64 } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { sum } from "../../core/maths.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { findDisk } from "../../instrument/beam/find-disk.ts";
import { centresLessPlane, massesOf } from "../../instrument/dpc/center-of-mass.ts";
import { integrateGradient } from "../../instrument/dpc/integrate.ts";
import { minimiseCurl, type Orientation, toScanFrame } from "../../instrument/dpc/rotation.ts";
import type { Arriving } from "./arriving.ts";

/** A step that catches up shows something after so many frames. */
const STEP_FRAMES = 16_384;
/** A frame's greatest counts cost several times its sums, so clipping is judged on so many frames of each step. */
const CLIPPING_FRAMES = 8;
/** The disk is sought in the first frames, and again each time that there are so many times as many. */
const FIRST_FRAMES = 256;
const REFINING = 16;
/** A disk that has moved less than this would change no picture. */
const STILL_PX = 0.3;

/** Arrays of the scan's shape hold NaN where no frame has come. They are valid until the next result is asked for. */
export interface PartialResult {
  /** How many frames it is made of, how many more have come and wait, and how many were lost. */
  readonly frames: number;
  readonly backlog: number;
  readonly lost: number;
  readonly disk: Disk;
  readonly detectors: Readonly<Record<string, Mask>>;
  readonly meanCountsPerFrame: number;
  /** Present if the scan step is known. */
  readonly countsPerSquareAngstrom?: number;
  /** The share of a sample of frames in which a pixel clipped. Absent if the level at which it would is not known. */
  readonly clippedShare?: number;
  /** The mean of the newest frames. */
  readonly pattern: NdArray<"float64">;
  /** One for each detector. */
  readonly images: Readonly<Record<string, NdArray<"float64">>>;
  /** Computed when it is called. The centre of mass is in detector pixels, less its mean. */
  dpc(): Readonly<Record<"com_row" | "com_col" | "idpc", NdArray<"float64">>>;
}

/** What lasts from scan to scan. */
export interface Bearings {
  readonly given: { readonly disk?: Disk } & Partial<Orientation>;
  /** By default, those of screening. */
  detectors?: Readonly<Record<string, Mask>>;
  last?: { readonly disk: Disk; readonly detectorShape: Pair };
  orientation?: Orientation;
}

function scatter(into: Float64Array, positions: Int32Array, values: Float64Array): void {
  for (let i = 0; i < positions.length; i++) into[positions[i]] = values[i];
}

export class Preview {
  readonly #scan: Arriving;
  readonly #view: View;
  readonly #backend: Backend;
  readonly #bearings: Bearings;
  readonly #moments: Record<"total" | "row" | "col", Float64Array>;
  readonly #patternSum: Float64Array;
  readonly #clipLevels: Float64Array | undefined;
  #pattern: Float64Array;
  #positions = 0;
  #sampled = { frames: 0, clipped: 0 };
  #disk: Disk | undefined;
  #seekAt = FIRST_FRAMES;
  #layers: { asked?: Bearings["detectors"]; disk?: Disk; detectors: Record<string, Mask> } = { detectors: {} };
  #masks: (Uint8Array | Float64Array)[] = [];
  #images: Record<string, Float64Array> = {};
  /** So many of the frames have been through the pass, and those from `#stale[0]` to `#stale[1]` with other masks. */
  #done = 0;
  #stale = [0, 0];

  constructor(scan: Arriving, view: View, backend: Backend, bearings: Bearings) {
    this.#scan = scan;
    this.#view = view;
    this.#backend = backend;
    this.#bearings = bearings;
    this.#moments = { total: this.#blank(), row: this.#blank(), col: this.#blank() };
    this.#patternSum = new Float64Array(area(view.detectorShape));
    this.#pattern = this.#patternSum;
    const { dtype } = view.acquisition.store;
    const greatest = isFloat(dtype) ? undefined : 2 ** (8 * sizeOf(dtype) - Number(isSigned(dtype))) - 1;
    this.#clipLevels = view.clipLevels(view.given?.saturation ?? scan.facts.saturation ?? greatest);
    const { given, last } = bearings;
    this.#disk = given.disk ?? (`${last?.detectorShape}` === `${view.detectorShape}` ? last?.disk : undefined);
  }

  #blank(): Float64Array {
    return new Float64Array(area(this.#view.scanShape)).fill(Number.NaN);
  }

  get #arrived(): number {
    return Math.min(this.#scan.count, this.#scan.order.length);
  }

  get hasWork(): boolean {
    const isRedrawn = this.#layers.asked !== this.#bearings.detectors || this.#layers.disk !== this.#disk;
    return this.#done < this.#arrived || (this.#done > 0 && (isRedrawn || this.#stale[0] < this.#stale[1]));
  }

  /** Flyback frames have none. */
  #positionsOf(first: number, end: number): Int32Array {
    const { shape, flyback, serpentine } = this.#view.acquisition.layout;
    const [cols, rowLength] = [shape[1], shape[1] + flyback];
    const positions = this.#scan.order.slice(first, end).map((frame) => {
      const [row, inRow] = [Math.floor(frame / rowLength), frame % rowLength];
      return inRow >= cols ? -1 : row * cols + (serpentine && row % 2 === 1 ? cols - 1 - inRow : inRow);
    });
    return flyback > 0 ? positions.filter((position) => position >= 0) : positions;
  }

  #reduce(positions: Int32Array, reduction: Reduction): Promise<Reduced> {
    return this.#backend.reduce(streamOf(this.#view, this.#backend, positions), reduction, {});
  }

  #seekDisk(patternSum: Float64Array, frames: number): void {
    const view = this.#view;
    const { detectorShape } = view;
    const mean = patternSum.map((value) => value / frames);
    const { disk } = withLoops(this.#backend.loops, () => findDisk(mean, detectorShape, view.badInView(), 1 / frames));
    const old = this.#disk;
    const [rows, cols] = detectorShape;
    const shiftPx = old && disk && Math.hypot(old.row - disk.row, old.col - disk.col, old.radiusPx - disk.radiusPx);
    if (disk && !(Number(shiftPx) < STILL_PX)) this.#disk = disk;
    this.#disk ??= { row: (rows - 1) / 2, col: (cols - 1) / 2, radiusPx: Math.min(rows, cols) / 4 };
    if (disk) this.#bearings.last = { disk: this.#disk, detectorShape };
  }

  /** The images keep what they show until their frames have been through the new masks. */
  async #updateMasks(): Promise<void> {
    const disk = this.#disk as Disk;
    const asked = this.#bearings.detectors;
    if (this.#layers.asked === asked && this.#layers.disk === disk) return;
    const detectors = asked ?? usualMasks(disk.radiusPx);
    this.#layers = { asked, disk, detectors };
    this.#masks = await Promise.all(
      Object.values(detectors).map((mask) => maskPixels(this.#view, mask, async () => disk)),
    );
    const kept = this.#images;
    const imageOf = (name: string): Float64Array => (Object.hasOwn(kept, name) ? kept[name] : this.#blank());
    this.#images = Object.fromEntries(Object.keys(detectors).map((name) => [name, imageOf(name)]));
    this.#stale = [0, this.#done];
  }

  #draw(positions: Int32Array, { sums }: Reduced): void {
    for (const [i, image] of Object.values(this.#images).entries()) scatter(image, positions, toFloat64(sums[i]));
  }

  async #sampleClipping(positions: Int32Array, levels: Float64Array): Promise<void> {
    const count = Math.min(CLIPPING_FRAMES, positions.length);
    const sample = Int32Array.from({ length: count }, (_, i) => positions[Math.floor((i * positions.length) / count)]);
    const frames = (await this.#reduce(sample, { frames: this.#view.dtype })).frames as ArrayLike<number>;
    for (let frame = 0, pixels = levels.length; frame < count; frame++) {
      let pixel = 0;
      while (pixel < pixels && frames[frame * pixels + pixel] < levels[pixel]) pixel++;
      this.#sampled = { frames: this.#sampled.frames + 1, clipped: this.#sampled.clipped + Number(pixel < pixels) };
    }
  }

  async #takeFresh(positions: Int32Array): Promise<void> {
    const reduced = await this.#reduce(positions, { masks: this.#masks, moments: true, pattern: true });
    const moments = reduced.moments as NonNullable<Reduced["moments"]>;
    this.#draw(positions, reduced);
    for (const name of ["total", "row", "col"] as const)
      scatter(this.#moments[name], positions, toFloat64(moments[name]));
    const pattern = toFloat64(reduced.pattern as NonNullable<Reduced["pattern"]>);
    for (let pixel = 0; pixel < pattern.length; pixel++) {
      this.#patternSum[pixel] += pattern[pixel];
      pattern[pixel] /= positions.length;
    }
    this.#pattern = pattern;
    this.#positions += positions.length;
    if (this.#clipLevels) await this.#sampleClipping(positions, this.#clipLevels);
    if (this.#bearings.given.disk || this.#positions < this.#seekAt) return;
    this.#seekAt = REFINING * this.#positions;
    this.#seekDisk(this.#patternSum, this.#positions);
  }

  /** Frames on which it fails are not tried again. Undefined until there is something to show. */
  async step(): Promise<PartialResult | undefined> {
    const end = Math.min(this.#arrived, this.#done + STEP_FRAMES);
    const fresh = this.#positionsOf(this.#done, end);
    try {
      if (!this.#disk && fresh.length > 0) {
        const first = fresh.subarray(0, FIRST_FRAMES);
        this.#seekDisk(toFloat64((await this.#reduce(first, { pattern: true })).pattern as Float64Array), first.length);
      }
      if (!this.#disk) return undefined;
      await this.#updateMasks();
      if (fresh.length > 0) await this.#takeFresh(fresh);
    } finally {
      this.#done = end;
    }
    const [from, to] = this.#stale;
    const stale = this.#positionsOf(from, Math.min(to, from + STEP_FRAMES));
    this.#stale = [from + STEP_FRAMES, to];
    if (stale.length > 0) this.#draw(stale, await this.#reduce(stale, { masks: this.#masks }));
    return this.#result();
  }

  /** Until a scan has been screened, the rotation is the one with the least curl, and iDPC's sign is a guess. */
  #dpc(): ReturnType<PartialResult["dpc"]> {
    const { scanShape: shape } = this.#view;
    const masses = massesOf(this.#moments);
    const field = centresLessPlane(masses, shape);
    const { given, orientation: last } = this.#bearings;
    const fits = [false, true].map((transposed) => minimiseCurl(field, shape, given.transposed ?? transposed, 1));
    const found = last ?? fits.reduce((a, b) => (b.curlRatio < a.curlRatio ? b : a));
    const gradient = toScanFrame(field, { ...found, ...given });
    const phase = integrateGradient(gradient, shape, 1, this.#backend.fourier);
    const { total } = this.#moments;
    const shown = (values: Float64Array): NdArray<"float64"> =>
      ndArray(
        "float64",
        shape,
        values.map((value, at) => (Number.isNaN(total[at]) ? Number.NaN : value)),
      );
    return { com_row: shown(masses.centres.row), com_col: shown(masses.centres.col), idpc: shown(phase) };
  }

  #result(): PartialResult {
    const { scanShape, detectorShape } = this.#view;
    const meanCountsPerFrame = sum(this.#patternSum) / Math.max(1, this.#positions);
    const step = this.#view.calibration().stepAngstrom?.value;
    const images = Object.entries(this.#images).map(([name, image]) => [name, ndArray("float64", scanShape, image)]);
    return {
      frames: this.#done,
      backlog: this.#arrived - this.#done,
      lost: this.#scan.lost,
      disk: this.#layers.disk as Disk,
      detectors: this.#layers.detectors,
      meanCountsPerFrame,
      countsPerSquareAngstrom: step && meanCountsPerFrame / area(step),
      clippedShare: this.#sampled.frames > 0 ? this.#sampled.clipped / this.#sampled.frames : undefined,
      pattern: ndArray("float64", detectorShape, this.#pattern),
      images: Object.fromEntries(images),
      dpc: () => withLoops(this.#backend.loops, () => this.#dpc()),
    };
  }
}
