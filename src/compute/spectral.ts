// The back-end operations on the Fourier transforms of pixel images: what ptychography and parallax are made of.
// A frequency is named by its cell in the scan's FFT grid, `row * cols + column`, with a column of at most cols / 2.

import type { Control } from "../core/control.ts";
import type { Pair } from "../core/geometry.ts";
import type { AberrationTerm } from "../core/optics/aberrations.ts";
import type { DeviceArray } from "./arrays/arrays.ts";

/** For each of some detector pixels, its image over the scan. Lives on the device. */
export interface PixelImages extends Disposable {
  readonly count: number;
  read(pixelImage: number): Promise<Float64Array>;
}

export interface Aperture {
  readonly wavelengthAngstrom: number;
  /** The semiangle over the wavelength, and one detector pixel, in 1/angstrom. */
  readonly radius: number;
  readonly pixel: number;
}

export interface Probe {
  /** Takes a detector frequency to the scan's frame; by rows. */
  readonly orientation: readonly [number, number, number, number];
  readonly aberrations: readonly AberrationTerm[];
  readonly depthAngstrom: number;
  /** In radians. */
  readonly tilt: Pair;
}

/** The output frequencies at which gamma is evaluated. Near neighbours should be listed together. */
export interface QPoints {
  /** The entry of the spectra's list that holds G, or `~entry` where G is its conjugate. */
  readonly sources: Int32Array;
  /** (row, column) pairs in 1/angstrom. */
  readonly q: Float64Array;
}

/** A device may keep copies of these arrays, and of a `PhaseGrid`'s, between calls: never change them. */
export interface OverlapRequest {
  readonly aperture: Aperture;
  /** Each pixel image's detector frequency, as pairs in 1/angstrom. */
  readonly pixels: Float64Array;
  readonly qPoints: QPoints;
}

/** For each q point: the sums over pixel images of `G conj(gamma)`, real and imaginary, of `|gamma|^2`, and of products evaluated. */
export const OVERLAP_SUMS = 4;
/** To normalise gamma, it is divided by its size, or by this if that is less: where it vanishes, its phase is noise. */
export const LEAST_GAMMA = 1e-3;

export interface PhaseGrid {
  readonly shape: Pair;
  /** For each q point, its cell in the grid, then that of -q, or -1 if -q is a q point of its own or off the grid. */
  readonly cells: Int32Array;
  /** The value at frequency 0. */
  readonly level: number;
}

/** Spectra of some pixel images at a list of frequencies, on the device. Run one operation on them at a time. */
export interface Spectra extends Disposable {
  readonly count: number;
  /**
   * Replaces the contents with the transforms of pixel images `first` (a multiple of 8) to `first + offsets.length`.
   * Each first has its offset taken off, then is multiplied by `taper`: a weight for each row, then each column.
   */
  transform(
    pixelImages: PixelImages,
    first: number,
    offsets: Float64Array,
    taper: Float64Array,
    control: Control,
  ): Promise<void>;
  /** Has later transforms take one group of 8 pixel images in every `stride`. */
  interleave?(stride: number): void;
  /** Every pixel image's complex value at one entry of the list. */
  read(entry: number): Promise<Float32Array>;
  /** For each entry, the sum over pixel images of `|G|^2`. */
  power(control: Control): Promise<Float64Array>;
  /** For each q point, the complex sum of the pixel images, each moved by minus its shift: pairs in angstrom. */
  shiftedSum(qPoints: QPoints, shifts: Float64Array, control: Control): Promise<Float64Array>;
  /** OVERLAP_SUMS values for each probe and q point. `normalise` divides gamma by `max(|gamma|, 1e-3)`. */
  overlap(
    request: OverlapRequest,
    probes: readonly Probe[],
    normalise: boolean,
    control: Control,
  ): Promise<Float64Array>;
  /** Of the phase of each pixel image's own reconstruction: its sum at each cell, then the sum of all squares. */
  phaseMoments(request: OverlapRequest, probe: Probe, grid: PhaseGrid, control: Control): Promise<Float64Array>;
}

/** Spectra across a bus, where each call and each transfer has a cost: one set can grow to hold many batches. */
export interface DeviceSpectra extends Spectra {
  /** As `transform`, after the pixel images that it holds. `total` is how many it will hold in the end. */
  append(
    pixelImages: PixelImages,
    first: number,
    offsets: Float64Array,
    taper: Float64Array,
    total: number,
    control: Control,
  ): Promise<void>;
  /** Queues a normalised `overlap` whose sums replace, or are added to, an array of the same back end. */
  overlapInto(request: OverlapRequest, probe: Probe, sums: DeviceArray<"f32">, adds: boolean): void;
}

export function isOnDevice(spectra: Spectra): spectra is DeviceSpectra {
  return "append" in spectra;
}
