// A source seen through a selection: which frames, which pixels, and what that makes of shapes and dtype.
import {
  BAD_PIXEL_POLICIES,
  type Backend,
  type BadPixelPolicy,
  type FlatField,
  type Reduced,
  type Reduction,
} from "../compute/backend.ts";
import { type Dtype, dtypeOf, indices, type NdArray, toFloat64, widen } from "../core/arrays.ts";
import type { FrameBlock } from "../core/blocks.ts";
import type { Calibration } from "../core/calibration.ts";
import { checkChoice, checkWhole } from "../core/checks.ts";
import type { Control } from "../core/control.ts";
import { invalidOption } from "../core/errors.ts";
import type { FileIdentity } from "../core/files.ts";
import {
  area,
  binnedShape,
  checkRegion,
  formatShape,
  type Pair,
  type Region,
  sameShape,
  shapeOfRegion,
} from "../core/geometry.ts";
import type { FrameRequest, FrameStore, Source } from "../io/source.ts";
import { binCalibration, type CalibrationOptions, overrideCalibration } from "./calibration.ts";
import { type ScanLayout, storedFrame } from "./layout/scan-layout.ts";
import { choosePositions, type Positions } from "./positions.ts";
import { correctedLevels, type DetectorRecord, type GivenDetector } from "./references/flat-field.ts";

/** Coordinates are those of the file: before any region or bin. */
export interface Selection extends CalibrationOptions {
  readonly region?: Region;
  readonly detectorRegion?: Region;
  /** Sums detector pixels. Partial bins at the far edges stay, and the dtype widens. */
  readonly bin?: number;
  /** Sums scan positions in the same way. */
  readonly scanBin?: number;
  /** Default: `zero`. */
  readonly badPixels?: BadPixelPolicy;
  /** Nonzero where a pixel is bad, on top of the file's mask. */
  readonly mask?: Uint8Array | NdArray;
  /** Scattered positions in place of a raster: a list, a seeded draw from the region, or a boolean image. They form one row. */
  readonly positions?: Positions;
}

export interface Acquisition {
  readonly name: string;
  /** Absent for an array in memory. */
  readonly path?: string;
  readonly files: readonly FileIdentity[];
  /** The options with which the files were opened. */
  readonly openedWith?: object;
  /** The provenance of the dataset whose selection these frames were made from, if they were. */
  readonly derivedFrom?: object;
  readonly source: Source;
  /** What the user said of the detector, if anything. */
  readonly detector?: GivenDetector;
  /** Frames that are computed, and not stored, arrive asynchronously. */
  readonly store: Omit<FrameStore, "blocks"> & {
    blocks(request: FrameRequest): Iterable<FrameBlock> | AsyncIterable<FrameBlock>;
    /** The same answer without making the frames, or undefined if the store has no quicker way to it. */
    shortcut?(
      view: View,
      reduction: Reduction,
      backend: Pick<Backend, "name" | "threads">,
      control: Control,
    ): Promise<Reduced> | undefined;
  };
  readonly layout: ScanLayout;
}

/** The values of an array that must cover a detector. */
export function detectorValues(name: string, array: ArrayLike<number> | NdArray, shape: Pair): ArrayLike<number> {
  const fits =
    "shape" in array
      ? sameShape(array.shape, shape) && array.data.length === area(shape)
      : array.length === area(shape);
  const size = "shape" in array ? formatShape(array.shape) : `${array.length} values long`;
  if (!fits) throw invalidOption(`${name} is ${size}, but the detector is ${formatShape(shape)}`);
  return "shape" in array ? toFloat64(array.data) : array;
}

export class View {
  readonly acquisition: Acquisition;
  readonly selection: Selection;
  readonly region: Region;
  readonly window: Region;
  readonly bin: number;
  readonly scanBin: number;
  /** The most stored frames that are summed into one of the view's. */
  readonly framesPerPosition: number;
  /** What was given of the detector. The view's values have its dark, gain and units taken out. */
  readonly given: DetectorRecord | undefined;
  readonly flatField: FlatField | undefined;
  /** Of one stored pixel, after the flat field. */
  readonly pixelDtype: Dtype;
  readonly policy: BadPixelPolicy;
  /** 1 for each bad stored pixel. */
  readonly bad: Uint8Array;
  readonly positions: readonly Pair[] | undefined;
  readonly scanShape: Pair;
  readonly detectorShape: Pair;
  readonly dtype: Dtype;

  constructor(acquisition: Acquisition, selection: Selection) {
    const { store, layout, source, detector } = acquisition;
    this.acquisition = acquisition;
    this.selection = selection;
    this.region = checkRegion(selection.region, layout.shape, "scan");
    this.window = checkRegion(selection.detectorRegion, store.detectorShape, "detector");
    this.bin = checkWhole("the bin", selection.bin ?? 1, 1, Math.max(...shapeOfRegion(this.window)));
    this.scanBin = checkWhole("the scan bin", selection.scanBin ?? 1, 1, Math.max(...shapeOfRegion(this.region)));
    this.framesPerPosition = this.scanBin ** 2 * (layout.scans?.summed ?? 1);
    this.policy = checkChoice("the bad-pixel policy", selection.badPixels ?? "zero", BAD_PIXEL_POLICIES);
    this.positions =
      selection.positions === undefined ? undefined : choosePositions(selection.positions, this.region, layout.shape);
    if (this.positions && this.scanBin > 1) throw invalidOption("scattered positions cannot be binned");

    this.bad = source.pixelMask?.slice() ?? new Uint8Array(area(store.detectorShape));
    const mask = selection.mask ? detectorValues("the mask", selection.mask, store.detectorShape) : [];
    for (let pixel = 0; pixel < mask.length; pixel++) if (mask[pixel] !== 0) this.bad[pixel] = 1;
    detector?.bad?.forEach((isBad, pixel) => {
      if (isBad) this.bad[pixel] = 1;
    });
    this.given = detector?.record;
    this.flatField = detector?.flatField;
    this.pixelDtype = (this.flatField && dtypeOf(this.flatField.dark)) ?? store.dtype;

    this.scanShape = this.positions
      ? [1, this.positions.length]
      : binnedShape(shapeOfRegion(this.region), this.scanBin);
    this.detectorShape = binnedShape(shapeOfRegion(this.window), this.bin);
    this.dtype = widen(this.pixelDtype, this.bin ** 2 * this.framesPerPosition);
  }

  get warnings(): string[] {
    return [...this.acquisition.source.warnings, ...this.acquisition.layout.warnings];
  }

  /** In this view's pixels. `options` override what the dataset was opened with. */
  calibration(options: CalibrationOptions = {}): Calibration {
    const recorded = overrideCalibration(
      overrideCalibration(this.acquisition.source.calibration, this.selection),
      options,
    );
    return binCalibration(recorded, this.bin, this.positions ? undefined : this.scanBin);
  }

  /** Calls back with each stored pixel in the window, and the pixel of the view that it falls in. */
  forEachPixel(visit: (stored: number, inView: number) => void): void {
    const { window, bin, detectorShape } = this;
    const stride = this.acquisition.store.detectorShape[1];
    const [left, right] = window.cols;
    for (let row = window.rows[0]; row < window.rows[1]; row++) {
      const first = Math.floor((row - window.rows[0]) / bin) * detectorShape[1];
      for (let col = left; col < right; col++) visit(row * stride + col, first + (((col - left) / bin) | 0));
    }
  }

  /** 1 for each pixel of the view that is bad, or whose bin is at least half bad. */
  badInView(): Uint8Array {
    const { bad } = this;
    if (sameShape(this.detectorShape, this.acquisition.store.detectorShape)) return bad.slice();
    const balance = new Int32Array(area(this.detectorShape));
    this.forEachPixel((pixel, inView) => {
      balance[inView] += bad[pixel] ? 1 : -1;
    });
    const marked = new Uint8Array(balance.length);
    for (let pixel = 0; pixel < marked.length; pixel++) if (balance[pixel] >= 0) marked[pixel] = 1;
    return marked;
  }

  /** The same selection of the values that are stored, with no dark, gain or units taken out. */
  asRecorded(): View {
    const { detector } = this.acquisition;
    if (!detector?.flatField) return this;
    const { record, bad } = detector;
    return new View(
      { ...this.acquisition, detector: { record: { saturation: record.saturation }, bad } },
      this.selection,
    );
  }

  /**
   * What each pixel of the view holds when all that is summed into it is clipped. `raw` is the stored value at which
   * that happens, and by default the given saturation. A pixel of which nothing can clip has infinity.
   */
  clipLevels(raw?: number): Float64Array | undefined {
    const { bad, flatField } = this;
    const levelsAt = (level?: number): Float64Array | undefined => {
      if (level === undefined) return undefined;
      return flatField ? correctedLevels(level, flatField) : new Float64Array(bad.length).fill(level);
    };
    const stored = levelsAt(raw) ?? this.acquisition.detector?.clipLevels ?? levelsAt(this.given?.saturation);
    if (!stored) return undefined;
    const levels = new Float64Array(area(this.detectorShape));
    this.forEachPixel((pixel, inView) => {
      if (!bad[pixel]) levels[inView] += stored[pixel];
    });
    return levels.map((level) => level * this.framesPerPosition || Number.POSITIVE_INFINITY);
  }

  /** The stored frames behind some positions in the view's scan, each with the index of its position. */
  framesAt(wanted: Int32Array): { frames: Int32Array; targets: Int32Array } {
    const { region, scanBin, positions } = this;
    const { layout } = this.acquisition;
    const cols = this.scanShape[1];
    const summedScans = layout.scans?.summed ?? 1;
    const isPlainRaster = !layout.serpentine && layout.flyback === 0 && !layout.firstFrame;
    const asStored = !positions && this.framesPerPosition === 1 && isPlainRaster;
    if (asStored && sameShape(this.scanShape, layout.shape)) return { frames: wanted, targets: indices(wanted.length) };
    const capacity =
      wanted.length *
      summedScans *
      Math.min(scanBin, region.rows[1] - region.rows[0]) *
      Math.min(scanBin, region.cols[1] - region.cols[0]);
    const frames = new Int32Array(capacity);
    const targets = new Int32Array(capacity);
    let count = 0;
    for (let target = 0; target < wanted.length; target++) {
      const position = wanted[target];
      const top = positions ? positions[position][0] : region.rows[0] + Math.floor(position / cols) * scanBin;
      const left = positions ? positions[position][1] : region.cols[0] + (position % cols) * scanBin;
      for (let row = top; row < top + scanBin && row < region.rows[1]; row++) {
        for (let col = left; col < left + scanBin && col < region.cols[1]; col++) {
          for (let scan = 0; scan < summedScans; scan++) {
            frames[count] = storedFrame(layout, scan, row, col);
            targets[count++] = target;
          }
        }
      }
    }
    return { frames: frames.subarray(0, count), targets: targets.subarray(0, count) };
  }
}
