// The gradient, step by step on device arrays: for the GPUs, and for the reference that judges the tuned one.
import type { DeviceArray, DeviceArrays, Fft } from "../../../compute/arrays/arrays.ts";
import { INTENSITY, MULTIPLY, SHIFT_PROBE, TRANSMIT } from "../../../compute/arrays/wave-kernels.ts";
import { sizeOf } from "../../../core/arrays.ts";
import type { Control } from "../../../core/control.ts";
import { toComplex } from "../../../core/fft.ts";
import { area } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { DESCAN_WAVES, GATHER_OBJECT, GATHER_PROBE, SUM_SPANS, TALLY_COLUMNS } from "./kernels.ts";
import { APPLY_SLOPES, COMPARE_COUNTS, REAL_PARTS, TO_COMPLEX } from "./loss-kernels.ts";
import {
  type Blur,
  type Gradient,
  type GradientState,
  type Model,
  type Patterns,
  PLACEMENT,
  TALLIES,
} from "./model.ts";

const WAVE_BYTES = 128 * 2 ** 20;
const MOST_PATTERNS = 128;
const MOST_PATTERNS_ON_A_GPU = 512;
/** So few patterns may be one of several patches that are fitted side by side. They get this share of a batch. */
const PATCH_SHARE = 0.25;

type Sizes = Pick<Model, "side" | "slices" | "modes">;

function bytesPerPattern({ side, slices, modes }: Sizes): number {
  return side * side * (8 * modes * (slices + 1) + 20);
}

function patternsAtOnce(sizes: Sizes, batchBytes?: number): number {
  const fitting = Math.floor(Math.max(WAVE_BYTES, batchBytes ?? 0) / bytesPerPattern(sizes));
  return clamp(fitting, 1, batchBytes ? MOST_PATTERNS_ON_A_GPU : MOST_PATTERNS);
}

export function arrayGradientBytes(sizes: Sizes): number {
  return patternsAtOnce(sizes) * bytesPerPattern(sizes);
}

/** `width` numbers of each placement, from `first` on. */
function partOf(placements: Float64Array, first: number, width: number): Float64Array {
  const length = (width * placements.length) / PLACEMENT.length;
  return Float64Array.from(
    { length },
    (_, i) => placements[Math.floor(i / width) * PLACEMENT.length + first + (i % width)],
  );
}

export class ArrayGradient implements Gradient {
  readonly #arrays: DeviceArrays;
  readonly #model: Model;
  readonly #state: GradientState;
  readonly #atOnce: number;
  readonly #fft: Fft;
  readonly #exits: DeviceArray<"complex">[];
  readonly #own: Record<"waves" | "factors" | "shifts" | "descans" | "scales" | "responses", DeviceArray<"complex">> &
    Record<"intensities" | "losses" | "slopes" | "shares", DeviceArray<"f32">> &
    Record<"corners" | "windows", DeviceArray<"u32">>;
  readonly #blur?: Record<"spreading" | "sharpening" | "spectra", DeviceArray<"complex">>;
  readonly #held: DisposableStack;

  constructor(arrays: DeviceArrays, model: Model, state: GradientState) {
    const { side, slices, modes } = model;
    const { batchBytes } = arrays.device;
    const all = state.tallies.length / TALLIES;
    const share = all > MOST_PATTERNS_ON_A_GPU ? 1 : PATCH_SHARE;
    let patterns = Math.min(all, patternsAtOnce(model, batchBytes && share * batchBytes));
    while (patterns > 1 && !arrays.holds("complex", patterns * modes * side * side)) patterns--;
    using held = new DisposableStack();
    const waves = (): DeviceArray<"complex"> => held.use(arrays.allocate("complex", patterns * modes * side * side));
    this.#arrays = arrays;
    this.#model = model;
    this.#state = state;
    this.#atOnce = patterns;
    this.#fft = held.use(arrays.planFft([side, side]));
    this.#exits = Array.from({ length: slices }, waves);
    this.#own = {
      waves: waves(),
      factors: held.use(arrays.upload("complex", model.propagator)),
      shifts: held.use(arrays.allocate("complex", patterns)),
      descans: held.use(arrays.allocate("complex", patterns)),
      responses: held.use(arrays.upload("complex", toComplex(model.gains, model.darks))),
      scales: held.use(arrays.allocate("complex", patterns)),
      losses: held.use(arrays.allocate("f32", patterns * side * side)),
      intensities: held.use(arrays.allocate("f32", patterns * side * side)),
      slopes: held.use(arrays.allocate("f32", patterns * side * side)),
      shares: held.use(arrays.allocate("f32", patterns * TALLIES * side)),
      corners: held.use(arrays.allocate("u32", patterns)),
      windows: held.use(arrays.allocate("u32", 2 * patterns)),
    };
    this.#blur = model.blur && {
      spreading: held.use(arrays.upload("complex", toComplex(model.blur.spreading))),
      sharpening: held.use(arrays.upload("complex", toComplex(model.blur.sharpening))),
      spectra: held.use(arrays.allocate("complex", patterns * side * side)),
    };
    this.#held = held.move();
  }

  async add({ counts, placements, first }: Patterns, poisson: boolean, control: Control): Promise<void> {
    for (let done = 0; done * PLACEMENT.length < placements.length; done += this.#atOnce) {
      const some = placements.subarray(done * PLACEMENT.length, (done + this.#atOnce) * PLACEMENT.length);
      await this.#addSome({ counts, placements: some, first: first + done }, done, poisson, control);
    }
  }

  setPropagator(factors: Float32Array | Float64Array): void {
    this.#own.factors.write(factors);
  }

  setBlur(blur: Blur): void {
    for (const name of ["spreading", "sharpening"] as const) this.#blur?.[name].write(toComplex(blur[name]));
  }

  /** Uploads the placements. Returns the box of the object that their windows cover. */
  #place(placements: Float64Array): { threads: number; boxTop: number; boxLeft: number; boxCols: number } {
    const { side, objectShape } = this.#model;
    const tops = partOf(placements, PLACEMENT.corner, 1);
    const lefts = partOf(placements, PLACEMENT.corner + 1, 1);
    this.#own.corners.write(Uint32Array.from(tops, (top, i) => top * objectShape[1] + lefts[i]));
    this.#own.windows.write(Uint32Array.from(partOf(placements, PLACEMENT.corner, 2)));
    this.#own.shifts.write(partOf(placements, PLACEMENT.shift, 2));
    this.#own.descans.write(partOf(placements, PLACEMENT.descan, 2));
    this.#own.scales.write(partOf(placements, PLACEMENT.exposure, 2));
    const boxTop = Math.min(...tops);
    const boxLeft = Math.min(...lefts);
    const boxCols = Math.max(...lefts) + side - boxLeft;
    return { threads: (Math.max(...tops) + side - boxTop) * boxCols, boxTop, boxLeft, boxCols };
  }

  /** Takes each pattern's image through one of the blur's transfers, into the intensities. Without a blur it stays. */
  async #filtered(
    images: DeviceArray<"f32">,
    transfer: keyof Blur,
    patterns: number,
    control: Control,
  ): Promise<DeviceArray<"f32">> {
    if (!this.#blur) return images;
    const { spectra, [transfer]: factors } = this.#blur;
    const period = this.#model.side ** 2;
    const threads = patterns * period;
    await this.#arrays.launch(TO_COMPLEX, { threads }, { reals: images, values: spectra }, control);
    await this.#fft.forward(spectra, control, patterns);
    const scaling = { threads, period, scale: 1 / period, conjugated: false };
    await this.#arrays.launch(MULTIPLY, scaling, { factors, waves: spectra }, control);
    await this.#fft.inverse(spectra, control, patterns);
    await this.#arrays.launch(REAL_PARTS, { threads }, { values: spectra, reals: this.#own.intensities }, control);
    return this.#own.intensities;
  }

  async #addSome(
    { counts, placements, first }: Patterns,
    firstFrame: number,
    poisson: boolean,
    control: Control,
  ): Promise<void> {
    const arrays = this.#arrays;
    const { side, slices, modes, reach, objectShape, detectorShape, subpixels, origin, dtype } = this.#model;
    const { object, probe, objectGradient, illumination, probeGradient, background, backgroundGradient, tallies } =
      this.#state;
    const {
      waves,
      factors,
      shifts,
      descans,
      responses,
      scales,
      intensities,
      losses,
      slopes,
      shares,
      corners,
      windows,
    } = this.#own;
    const [objectRows, objectCols] = objectShape;
    const patterns = placements.length / PLACEMENT.length;
    const pixels = side * side;
    const threads = patterns * modes * pixels;
    const box = this.#place(placements);

    const forward = (): Promise<void> => this.#fft.forward(waves, control, patterns * modes);
    const inverse = (): Promise<void> => this.#fft.inverse(waves, control, patterns * modes);
    const sizes = { threads, rows: side, cols: side, modes };
    const propagate = (conjugated: boolean): Promise<void> =>
      arrays.launch(MULTIPLY, { threads, period: pixels, scale: 1 / pixels, conjugated }, { factors, waves }, control);
    const hasDescan = partOf(placements, PLACEMENT.descan, 2).some(Boolean);
    const descan = (sign: number): Promise<void> =>
      arrays.launch(DESCAN_WAVES, { threads: hasDescan ? threads : 0, side, modes, sign }, { descans, waves }, control);

    await arrays.launch(SHIFT_PROBE, { ...sizes, scale: 1 }, { probe, shifts, waves }, control);
    for (const [slice, exits] of this.#exits.entries()) {
      if (slice > 0) await propagate(false);
      await inverse();
      const through = { ...sizes, objectRows, objectCols, slice };
      await arrays.launch(TRANSMIT, through, { slices: object, corners, waves, exits }, control);
      if (slice === slices - 1) await descan(1);
      await forward();
    }

    const { saturation, readFloor, unsharedNoise } = this.#model;
    const detector = {
      saturation,
      readFloor,
      unsharedNoise,
      rows: detectorShape[0],
      cols: detectorShape[1],
      originRow: origin[0],
      originCol: origin[1],
      countBytes: sizeOf(dtype),
      isFloat: dtype === "float32",
      firstCount: firstFrame * area(detectorShape),
    };
    const comparing = { threads: patterns * pixels, side, subpixels, ...detector, poisson };
    await arrays.launch(INTENSITY, { ...comparing, pixels, modes }, { waves, patterns: intensities }, control);
    await this.#filtered(intensities, "spreading", patterns, control);
    await arrays.launch(
      COMPARE_COUNTS,
      comparing,
      { counts, responses, scales, background, intensities, losses, slopes },
      control,
    );
    await arrays.launch(
      APPLY_SLOPES,
      { threads: patterns * pixels, modes, pixels },
      {
        slopes,
        factors: await this.#filtered(slopes, "sharpening", patterns, control),
        scales,
        waves,
        backgroundGradient,
      },
      control,
    );

    for (let slice = slices - 1; slice >= 0; slice--) {
      await inverse();
      if (slice === slices - 1) await descan(-1);
      const gathered = {
        windows,
        exits: this.#exits[slice],
        slices: object,
        waves,
        gradient: objectGradient,
        illumination,
      };
      await arrays.launch(
        GATHER_OBJECT,
        { ...box, side, modes, patterns, objectRows, objectCols, slice },
        gathered,
        control,
      );
      await forward();
      if (slice > 0) await propagate(true);
    }
    const ofProbe = { threads: modes * pixels, side, reach, patterns };
    await arrays.launch(GATHER_PROBE, ofProbe, { shifts, waves, gradient: probeGradient }, control);
    await arrays.launch(
      TALLY_COLUMNS,
      { threads: patterns * side, side, modes },
      { probe, waves, losses, shares },
      control,
    );
    const spans = { threads: TALLIES * patterns, span: side, first: TALLIES * first };
    await arrays.launch(SUM_SPANS, spans, { values: shares, sums: tallies }, control);
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
