// The device arrays that turn the overlap's sums into a wave. They are kept, so each reconstruction only reads back.
import type { DeviceArray, DeviceArrays, Fft } from "../../compute/arrays/arrays.ts";
import { referenceArrays } from "../../compute/reference/arrays.ts";
import { OVERLAP_SUMS } from "../../compute/spectral.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import type { GridQPoints } from "../../instrument/bright-field/half-plane.ts";
import { SSB_PHASE, SSB_SPECTRUM, SSB_TALLY } from "./kernels.ts";

/** Few enough that no tally outgrows 32 bits, whatever the detector. */
const FREQUENCIES_PER_TALLY = 128;

function originsOf({ shape, cells }: GridQPoints): Int32Array {
  const origins = new Int32Array(area(shape));
  for (let sum = 0; 2 * sum < cells.length; sum++) {
    origins[cells[2 * sum]] = sum + 1;
    if (cells[2 * sum + 1] >= 0) origins[cells[2 * sum + 1]] = -(sum + 1);
  }
  return origins;
}

function inFloat32(values: Float32Array | Float64Array): Float32Array {
  return values instanceof Float32Array ? values : new Float32Array(values);
}

export class WaveGrid {
  /** The back end's, unless the grid outgrows its largest array: then the host's. */
  readonly arrays: DeviceArrays;
  /** Fill these before `solve`. */
  readonly sums: DeviceArray<"f32">;
  readonly #origins: DeviceArray<"i32">;
  readonly #wave: DeviceArray<"complex">;
  readonly #phase: DeviceArray<"f32">;
  readonly #tallies: DeviceArray<"u32">;
  readonly #fft: Fft;
  readonly #held: DisposableStack;

  constructor(wanted: DeviceArrays, qPoints: GridQPoints) {
    const pixels = area(qPoints.shape);
    const sums = OVERLAP_SUMS * qPoints.sources.length;
    const arrays = wanted.holds("complex", pixels) && wanted.holds("f32", sums) ? wanted : referenceArrays;
    using held = new DisposableStack();
    this.arrays = arrays;
    this.sums = held.use(arrays.allocate("f32", sums));
    this.#origins = held.use(arrays.upload("i32", originsOf(qPoints)));
    this.#wave = held.use(arrays.allocate("complex", pixels));
    this.#phase = held.use(arrays.allocate("f32", pixels));
    this.#tallies = held.use(arrays.allocate("u32", Math.ceil(pixels / FREQUENCIES_PER_TALLY)));
    this.#fft = held.use(arrays.planFft(qPoints.shape));
    this.#held = held.move();
  }

  /** The wave is `level` plus the inverse transform of the sums times `scale`. */
  async solve(
    scale: number,
    level: number,
    control: Control,
  ): Promise<{ complex: Float32Array; phase: Float32Array; termsEvaluated: number }> {
    const { arrays } = this;
    const pixels = this.#wave.length;
    const inputs = { origins: this.#origins, sums: this.sums };
    const tallying = { threads: this.#tallies.length, frequencies: pixels, span: FREQUENCIES_PER_TALLY };
    await arrays.launch(SSB_TALLY, tallying, { ...inputs, tallies: this.#tallies }, control);
    await arrays.launch(
      SSB_SPECTRUM,
      { threads: pixels, scale: scale / pixels },
      { ...inputs, spectrum: this.#wave },
      control,
    );
    await this.#fft.inverse(this.#wave, control);
    await arrays.launch(SSB_PHASE, { threads: pixels, level }, { wave: this.#wave, phase: this.#phase }, control);
    const [wave, phase, tallies] = await Promise.all([this.#wave.read(), this.#phase.read(), this.#tallies.read()]);
    let termsEvaluated = 0;
    for (let i = 0; i < tallies.length; i++) termsEvaluated += tallies[i];
    return { complex: inFloat32(wave), phase: inFloat32(phase), termsEvaluated };
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
