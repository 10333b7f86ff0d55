// What resident frames give without being decoded whole: virtual images, moments, the pattern and pixel images.
import type { PixelImages, Reduced, Reduction } from "../../compute/backend.ts";
import type { Device } from "../../compute/cpu/device.ts";
import { NativePixelImages } from "../../compute/cpu/reduce.ts";
import { addInto, indices, sizeOf, sumDtypeOf, toFloat64, zeros } from "../../core/arrays.ts";
import { type Control, partOf } from "../../core/control.ts";
import { area, sameShape } from "../../core/geometry.ts";
import type { View } from "../view.ts";
import { channelsOf } from "./channels.ts";
import { hasSums, type Runs, type Sums, type Totals } from "./runs.ts";

/** A dragged mask differs little from a recent one, so only the difference is summed. */
export const IMAGES_KEPT = 4;

const isCounted = ({ policy, bad }: View, pixel: number): boolean => policy === "keep" || !bad[pixel];

function storedMask(view: View, mask: Uint8Array): Uint8Array {
  const stored = new Uint8Array(view.bad.length);
  view.forEachPixel((pixel, inView) => {
    if (mask[inView] && isCounted(view, pixel)) stored[pixel] = 1;
  });
  return stored;
}

/** The stored pixels behind each of some pixels of the view, padded with -1 to a whole bin. */
function storedPixels(view: View, pixels: Uint32Array): Int32Array {
  const behind = new Map(Array.from(pixels, (pixel): [number, number[]] => [pixel, []]));
  view.forEachPixel((pixel, inView) => isCounted(view, pixel) && behind.get(inView)?.push(pixel));
  const stored = new Int32Array(pixels.length * view.bin ** 2).fill(-1);
  for (const [i, pixel] of pixels.entries()) stored.set(behind.get(pixel) ?? [], i * view.bin ** 2);
  return stored;
}

function zeroedPixels({ bad, policy }: View): number[] {
  const zeroed: number[] = [];
  if (policy === "zero") for (let pixel = 0; pixel < bad.length; pixel++) if (bad[pixel]) zeroed.push(pixel);
  return zeroed;
}

/** Whether the view's scan is the stored frames, in their order. */
export function isWholeScan({ positions, scanShape, acquisition }: View): boolean {
  const { layout, store } = acquisition;
  const inOrder = !positions && !layout.serpentine && sameShape(scanShape, layout.shape);
  return inOrder && area(scanShape) === store.frameCount;
}

/** From a sum for each stored frame to one for each position in the view's scan. */
function overScan(view: View, sums: Sums): Sums {
  if (isWholeScan(view)) return sums.slice();
  const { frames, targets } = view.framesAt(indices(area(view.scanShape)));
  const image = zeros(sumDtypeOf(view.dtype), area(view.scanShape)) as BigInt64Array;
  for (let i = 0; i < frames.length; i++) image[targets[i]] += sums[frames[i]] as bigint;
  return image;
}

export class Shortcuts {
  readonly #runs: Runs;
  readonly #totals: Totals;
  #recent: { mask: Uint8Array; sums: Sums }[] = [];

  constructor(runs: Runs, totals: Totals) {
    this.#runs = runs;
    this.#totals = totals;
  }

  serve(view: View, { masks = [], pattern, moments, pixelImages, ...rest }: Reduction): boolean {
    const { dtype, detectorShape } = this.#runs;
    const greatestSum = 2 ** (8 * sizeOf(dtype)) * view.scanBin ** 2 * view.bad.length;
    const wholeFrames = sameShape(view.detectorShape, detectorShape);
    if (!hasSums(dtype) || view.flatField || view.policy === "median" || greatestSum >= 2 ** 62) return false;
    if (Object.values(rest).some(Boolean) || !masks.every((mask) => mask instanceof Uint8Array)) return false;
    if (moments && !(wholeFrames && greatestSum * Math.max(...detectorShape) < 2 ** 62)) return false;
    if (pattern && !(wholeFrames && !view.positions)) return false;
    // Frames that share a position are added in the images' own dtype, where float32 would round.
    return !pixelImages || (!view.positions && (view.scanBin === 1 || pixelImages.dtype !== "float32"));
  }

  async reduce(device: Device, view: View, reduction: Reduction, control: Control): Promise<Reduced> {
    const masks = (reduction.masks ?? []) as Uint8Array[];
    const sums: Sums[] = [];
    for (const [i, mask] of masks.entries()) {
      sums.push(overScan(view, await this.#image(device, storedMask(view, mask), control)));
      partOf(control, i, masks.length).advance?.(1);
    }
    return {
      sums,
      moments: reduction.moments ? await this.#moments(device, view, control) : undefined,
      pattern: reduction.pattern ? await this.#pattern(device, view, control) : undefined,
      pixelImages: reduction.pixelImages && (await this.#pixelImages(device, view, reduction.pixelImages, control)),
      nonFinite: 0,
    };
  }

  async #image(device: Device, mask: Uint8Array, control: Control): Promise<Sums> {
    const { dtype, detectorShape, frameCount } = this.#runs;
    const { from, channels, weights } = [undefined, ...this.#recent]
      .map((from) => ({ from, ...channelsOf(mask, from?.mask, detectorShape) }))
      .reduce((best, way) => (way.channels.length < best.channels.length ? way : best));
    const oneGroup = { channels, weights, groupEnds: Uint32Array.of(channels.length), factors: Int32Array.of(1) };
    const start = from?.sums ?? zeros(sumDtypeOf(dtype), frameCount);
    const sums = await this.#runs.combine(device, oneGroup, start, control);
    this.#recent = [{ mask, sums }, ...this.#recent.filter((each) => each !== from)].slice(0, IMAGES_KEPT);
    return sums;
  }

  async #moments(device: Device, view: View, control: Control): Promise<Reduced["moments"]> {
    const { frameCount, detectorShape } = this.#runs;
    const [, cols] = detectorShape;
    const zeroed = zeroedPixels(view);
    const lessZeroed = {
      channels: Uint32Array.from(zeroed),
      weights: new Int8Array(zeroed.length).fill(-1),
      groupEnds: Uint32Array.from(zeroed, (_, i) => i + 1),
      factors: Int32Array.from(zeroed.flatMap((pixel) => [1, Math.floor(pixel / cols), pixel % cols])),
    };
    const all = await this.#runs.combine(device, lessZeroed, this.#totals.moments(), control);
    const [total, row, col] = [0, 1, 2].map((i) => overScan(view, all.subarray(i * frameCount, (i + 1) * frameCount)));
    return { total, row: toFloat64(row), col: toFloat64(col) };
  }

  async #pattern(device: Device, view: View, control: Control): Promise<Sums> {
    const { frameCount } = this.#runs;
    const { frames } = view.framesAt(indices(area(view.scanShape)));
    // Of most of the scan, it is quicker to take the rest off the total.
    const most = 2 * frames.length > frameCount;
    const summed = new Uint8Array(frameCount).fill(Number(most));
    for (let i = 0; i < frames.length; i++) summed[frames[i]] = Number(!most);
    const part = await this.#runs.pattern(device, summed, control);
    const pattern = most ? this.#totals.pattern().slice() : part;
    if (most) addInto(pattern, part, -1);
    for (const pixel of zeroedPixels(view)) pattern[pixel] = 0n;
    return pattern;
  }

  async #pixelImages(
    device: Device,
    view: View,
    wanted: NonNullable<Reduction["pixelImages"]>,
    control: Control,
  ): Promise<PixelImages | undefined> {
    const { frames, targets } = view.framesAt(indices(area(view.scanShape)));
    const targetOfFrame = new Int32Array(this.#runs.frameCount).fill(-1);
    for (let i = 0; i < frames.length; i++) targetOfFrame[frames[i]] = targets[i];
    using unlessFilled = new DisposableStack();
    const images = unlessFilled.use(new NativePixelImages(device, area(view.scanShape), wanted));
    const pixels = storedPixels(view, wanted.pixels);
    if (!(await this.#runs.fillPixelImages(device, images, pixels, targetOfFrame, control))) return undefined;
    unlessFilled.move();
    return images;
  }
}
