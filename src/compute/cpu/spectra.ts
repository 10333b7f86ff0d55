// Spectra on a native device.
import type { Address } from "../../../ffi/runtime.ts";
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { PixelImages } from "../backend.ts";
import {
  OVERLAP_SUMS,
  type OverlapRequest,
  type PhaseGrid,
  type Probe,
  type QPoints,
  type Spectra,
} from "../spectral.ts";
import { type Device, dtypeCode } from "./device.ts";
import { inUnitsOf, packProbe } from "./probe.ts";
import type { NativePixelImages } from "./reduce.ts";

export class NativeSpectra implements Spectra {
  count = 0;
  readonly #device: Device;
  readonly #entries: number;
  #made: Address;

  constructor(device: Device, shape: Pair, frequencies: Uint32Array, capacity: number) {
    this.#device = device;
    this.#entries = frequencies.length;
    this.#made = device.made(
      device.native.sk_spectra_create(device.handle, ...shape, frequencies, frequencies.length, capacity),
    );
  }

  get #handle(): Address {
    if (this.#made === 0n) throw new Error("spectra were used after they were freed");
    return this.#made;
  }

  async #sums(count: number, start: (out: Address) => Address, control: Control): Promise<Float64Array> {
    using out = this.#device.allocate(8 * count);
    await this.#device.run(start(out.handle), control);
    return out.read("float64", count);
  }

  async transform(
    pixelImages: PixelImages,
    first: number,
    offsets: Float64Array,
    taper: Float64Array,
    control: Control,
  ): Promise<void> {
    const { buffer, count, dtype } = pixelImages as NativePixelImages;
    this.count = offsets.length;
    const weights = [new Float32Array(offsets), new Float32Array(taper)] as const;
    const job = this.#device.native.sk_spectra_transform(
      this.#handle,
      buffer.handle,
      count,
      dtypeCode(dtype),
      first,
      this.count,
      ...weights,
    );
    await this.#device.run(job, control);
  }

  interleave(stride: number): void {
    this.#device.native.sk_spectra_interleave(this.#handle, stride);
  }

  async read(entry: number): Promise<Float32Array> {
    const values = new Float32Array(2 * this.count);
    this.#device.check(this.#device.native.sk_spectra_read(this.#handle, entry, values));
    return values;
  }

  power(control: Control): Promise<Float64Array> {
    return this.#sums(this.#entries, (out) => this.#device.native.sk_spectra_power(this.#handle, out), control);
  }

  shiftedSum({ sources, q }: QPoints, shifts: Float64Array, control: Control): Promise<Float64Array> {
    if (shifts.length !== 2 * this.count) throw new RangeError("each pixel image needs one shift");
    const start = (out: Address): Address =>
      this.#device.native.sk_spectra_shifted_sum(
        this.#handle,
        new Float32Array(shifts),
        sources,
        new Float32Array(q),
        sources.length,
        out,
      );
    return this.#sums(2 * sources.length, start, control);
  }

  #inputs({ aperture, pixels, qPoints }: OverlapRequest): [Address, Float32Array, Int32Array, Float32Array] {
    if (pixels.length !== 2 * this.count) throw new RangeError("each pixel image needs one detector frequency");
    return [this.#handle, inUnitsOf(aperture.radius, pixels), qPoints.sources, inUnitsOf(aperture.radius, qPoints.q)];
  }

  overlap(
    request: OverlapRequest,
    probes: readonly Probe[],
    normalise: boolean,
    control: Control,
  ): Promise<Float64Array> {
    const qPoints = request.qPoints.sources.length;
    const packed = Float32Array.from(probes.flatMap((probe) => packProbe(request.aperture, probe)));
    const start = (out: Address): Address =>
      this.#device.native.sk_spectra_overlap(
        ...this.#inputs(request),
        qPoints,
        packed,
        probes.length,
        Number(normalise),
        out,
      );
    return this.#sums(OVERLAP_SUMS * qPoints * probes.length, start, control);
  }

  phaseMoments(
    request: OverlapRequest,
    probe: Probe,
    { shape, cells, level }: PhaseGrid,
    control: Control,
  ): Promise<Float64Array> {
    const packed = Float32Array.from(packProbe(request.aperture, probe));
    const start = (out: Address): Address =>
      this.#device.native.sk_spectra_phase_moments(
        ...this.#inputs(request),
        cells,
        cells.length / 2,
        packed,
        Float32Array.of(level),
        ...shape,
        out,
      );
    return this.#sums(area(shape) + 1, start, control);
  }

  [Symbol.dispose](): void {
    if (this.#made !== 0n) this.#device.native.sk_spectra_free(this.#made);
    this.#made = 0n;
  }
}
