// One pass over frames on a native device.
import type { Address } from "../../../ffi/runtime.ts";
import { type ArrayDtype, bytesOf, isFloat, sizeOf, sumDtypeOf, type TypedArray, zeros } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area, shapeOfRegion } from "../../core/geometry.ts";
import {
  BAD_PIXEL_POLICIES,
  countLimit,
  type FrameStream,
  type PixelImageDtype,
  type PixelImages,
  preparedShape,
  type Reduced,
  type Reduction,
} from "../backend.ts";
import { openPass } from "../open-pass.ts";
import { type Device, DeviceBuffer, dtypeCode } from "./device.ts";
import { feed } from "./feed.ts";
import { createWork, hasNativeWork, takeResults } from "./frame-work.ts";

export class NativePixelImages implements PixelImages {
  readonly count: number;
  readonly positions: number;
  readonly dtype: PixelImageDtype;
  readonly #device: Device;
  #buffer: DeviceBuffer | undefined;

  constructor(device: Device, positions: number, { pixels, dtype, recycle }: NonNullable<Reduction["pixelImages"]>) {
    this.count = pixels.length;
    this.positions = positions;
    this.dtype = dtype;
    this.#device = device;
    const bytes = Number(
      device.native.sk_pixel_images_bytes(device.handle, positions, pixels.length, dtypeCode(dtype)),
    );
    if (recycle instanceof NativePixelImages && (recycle.#buffer?.bytes ?? 0) >= bytes)
      [this.#buffer, recycle.#buffer] = [recycle.#buffer, undefined];
    recycle?.[Symbol.dispose]();
    this.#buffer ??= device.allocate(bytes);
  }

  get buffer(): DeviceBuffer {
    if (!this.#buffer) throw new Error("pixel images were used after they were freed");
    return this.#buffer;
  }

  async read(pixelImage: number): Promise<Float64Array> {
    const values = new Float64Array(this.positions);
    this.#device.check(
      this.#device.native.sk_pixel_images_read(
        this.buffer.handle,
        this.positions,
        this.count,
        dtypeCode(this.dtype),
        pixelImage,
        values,
      ),
    );
    return values;
  }

  [Symbol.dispose](): void {
    this.#buffer?.[Symbol.dispose]();
    this.#buffer = undefined;
  }
}

/** With `framesTo`, the frames go there. If two share a target, it must hold zeros. */
export function reduceNatively(
  device: Device,
  stream: FrameStream,
  reduction: Reduction,
  control: Control,
  framesTo?: DeviceBuffer | TypedArray,
): Promise<Reduced> {
  const reduce = openPass(
    (...asked) => runPass(device, ...asked, framesTo),
    (work) => hasNativeWork(device, work),
  );
  return reduce(stream, reduction, control);
}

async function runPass(
  device: Device,
  stream: FrameStream,
  reduction: Reduction,
  control: Control,
  framesTo?: DeviceBuffer | TypedArray,
): Promise<Reduced> {
  const { native } = device;
  const { positions, window, flatField } = stream;
  const pixels = area(preparedShape(stream));
  const sumDtype = sumDtypeOf(reduction.correction?.dtype ?? stream.dtype);
  using resources = new DisposableStack();
  const allocate = (dtype: ArrayDtype, count: number): DeviceBuffer =>
    resources.use(device.allocate(count * sizeOf(dtype)));
  // The pass writes straight into the arrays that are returned.
  const lend = (memory: TypedArray | DeviceBuffer): Address =>
    (memory instanceof DeviceBuffer ? memory : resources.use(new DeviceBuffer(device, memory.byteLength, memory)))
      .handle;

  const sums = (reduction.masks ?? []).map((mask) =>
    zeros(mask instanceof Uint8Array ? sumDtype : "float64", positions),
  );
  const moments = reduction.moments
    ? { total: zeros(sumDtype, positions), both: allocate("float64", 2 * positions) }
    : undefined;
  const pattern = reduction.pattern ? zeros(sumDtype, pixels) : undefined;
  const extremes = reduction.extremes ? allocate("float64", 2 * pixels) : undefined;
  const frames = framesTo ?? (reduction.frames && zeros(reduction.frames, positions * pixels));
  // Adding to a page that was never written first maps a shared one, and replacing that interrupts every core.
  const addedTo = [pattern, !framesTo && stream.frameCount > positions ? (frames as TypedArray) : undefined];
  for (const values of addedTo) if (values) bytesOf(values).fill(0);
  const correction = reduction.correction && createWork(device, reduction.correction, resources);
  const work = (reduction.work ?? []).map((each) => createWork(device, each, resources));
  const pixelImages = reduction.pixelImages && new NativePixelImages(device, positions, reduction.pixelImages);
  using unlessKept = new DisposableStack();
  unlessKept.use(pixelImages);

  const pass = device.made(
    native.sk_pass_create(
      device.handle,
      dtypeCode(flatField?.storedDtype ?? stream.dtype),
      ...stream.detectorShape,
      positions,
    ),
  );
  resources.defer(() => native.sk_pass_free(pass));
  if (flatField)
    device.check(native.sk_pass_set_flat_field(pass, dtypeCode(stream.dtype), flatField.dark, flatField.scale));
  device.check(native.sk_pass_set_bad_pixels(pass, stream.bad, BAD_PIXEL_POLICIES.indexOf(stream.policy)));
  device.check(native.sk_pass_set_window(pass, window.rows[0], window.cols[0], ...shapeOfRegion(window), stream.bin));
  if (!isFloat(stream.dtype)) device.check(native.sk_pass_set_count_limit(pass, Math.floor(countLimit(stream))));
  if (stream.reading) device.check(native.sk_pass_set_threads(pass, stream.reading.threads));
  if (correction) device.check(native.sk_pass_set_correction(pass, correction));
  for (const [i, { summed }] of reduction.work?.entries() ?? [])
    device.check(native.sk_pass_want_work(pass, work[i], summed));
  for (const [i, mask] of (reduction.masks ?? []).entries()) {
    if (mask.length !== pixels) throw new RangeError("a mask must have the prepared frame's size");
    device.check(
      (mask instanceof Uint8Array ? native.sk_pass_want_mask : native.sk_pass_want_weights)(pass, mask, lend(sums[i])),
    );
  }
  if (moments) device.check(native.sk_pass_want_moments(pass, lend(moments.total), moments.both.handle));
  if (pattern) device.check(native.sk_pass_want_pattern(pass, lend(pattern)));
  if (extremes) device.check(native.sk_pass_want_extremes(pass, extremes.handle));
  if (frames && reduction.frames) {
    const form = [pass, dtypeCode(reduction.frames), Number(stream.frameCount > positions)] as const;
    device.check(native.sk_pass_want_frames(...form, lend(frames)));
  }
  if (pixelImages && reduction.pixelImages) {
    device.check(
      native.sk_pass_want_pixel_images(
        pass,
        reduction.pixelImages.pixels,
        pixelImages.count,
        dtypeCode(pixelImages.dtype),
        pixelImages.buffer.handle,
      ),
    );
  }

  await feed(device, pass, stream, control);
  const notes = new Float64Array(2);
  device.check(native.sk_pass_finish(pass, notes));
  const [nonFinite, overflowed] = notes;
  if (!overflowed) unlessKept.move();
  return {
    work: reduction.work?.map((each, i) => takeResults(device, work[i], each, positions)),
    sums,
    moments: moments && {
      total: moments.total,
      row: moments.both.read("float64", positions),
      col: moments.both.read("float64", positions, positions),
    },
    pattern,
    extremes: extremes && {
      least: extremes.read("float64", pixels),
      greatest: extremes.read("float64", pixels, pixels),
    },
    pixelImages: overflowed ? undefined : pixelImages,
    frames: frames instanceof DeviceBuffer ? undefined : frames,
    nonFinite,
  };
}
