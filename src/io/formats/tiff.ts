// TIFF stacks: a frame on each page. ImageJ and tifffile describe the whole array on the first.
import { product, sizeOf } from "../../core/arrays.ts";
import type { FrameBlock } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { InputFile } from "../../core/files.ts";
import { area, formatShape, sameShape } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { NotAnAcquisition } from "../access.ts";
import { calibrationOfAxes, scanOfShape, withoutPadding } from "../axes.ts";
import { offsetBinaryFilter } from "../codecs/detectors.ts";
import { float16Store } from "../float16.ts";
import { chunkGrid } from "../frame-grid.ts";
import type { FrameRequest, FrameStore, Source } from "../source.ts";
import { checkFrameLimits, cutShort, damagedFile, rawStore } from "../stores.ts";
import { checkCompression, type FrameKind, NO_PREDICTOR, tiffStore, UNCOMPRESSED } from "../tiff/frames.ts";
import { type Page, pagesOf } from "../tiff/pages.ts";
import { decimalIn } from "./decimal.ts";

type Frames = Required<Pick<Source, "store">> & Pick<Source, "problem">;

function imageJValue({ description }: Page, name: string): string | undefined {
  const value = description.startsWith("ImageJ") ? new RegExp(`^${name}=(.*)$`, "m").exec(description)?.[1] : undefined;
  return value?.replace(/\\u([0-9a-f]{4})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}

/** The axes that count frames, if the description gives them. */
function describedAxes(page: Page): number[] | undefined {
  const images = Number(imageJValue(page, "images"));
  if (images > 0) {
    const axes = ["frames", "slices", "channels"].map((name) => Number(imageJValue(page, name))).filter((n) => n > 1);
    return axes.length > 0 && axes.every(Number.isInteger) && product(axes) === images ? axes : [images];
  }
  const lengths = /^(?:\{.*"shape": *\[|shape=\()([\d, ]+)/s.exec(page.description)?.[1].match(/\d+/g) ?? [];
  const shape = withoutPadding(lengths.map(Number));
  return shape.length > 2 && sameShape(shape.slice(-2), page.kind.shape) ? shape.slice(0, -2) : undefined;
}

function frameKindOf(file: string, { kind }: Page): FrameKind {
  const { dtype, shape, tileShape, hasPlanes } = kind;
  if (!hasPlanes) throw new NotAnAcquisition(file, "it is a colour picture", "Give a stack of grey frames");
  if (!dtype) {
    const details = { file, nextStep: "Save it as integers or floats" };
    throw new StemkitError("unsupported", "its values are neither whole bytes of integers nor plain floats", details);
  }
  if (![...shape, ...tileShape, kind.samples].every((length) => Number.isInteger(length) && length > 0))
    throw damagedFile(file, "its TIFF tags are damaged");
  checkFrameLimits(file, 0, shape, dtype);
  checkFrameLimits(file, 0, tileShape, dtype);
  checkCompression(file, kind);
  return { ...kind, dtype };
}

/** One image that cannot be read is a picture, such as lie beside scans, and no acquisition that has failed. */
function patternKindOf(file: string, page: Page): FrameKind {
  if (page.kind.samples > 1) throw new NotAnAcquisition(file, "it is a colour picture", "Give a grey pattern");
  try {
    return frameKindOf(file, page);
  } catch (error) {
    if (!(error instanceof StemkitError) || error.code === "corrupt") throw error;
    throw new NotAnAcquisition(file, error.reason, error.nextStep ?? "");
  }
}

/** ImageJ has no signed type: it adds 32,768, and takes that off again with a straight line as its calibration. */
function withTrueValues(store: FrameStore, page: Page): FrameStore {
  if (page.kind.isFloat16) return float16Store(store);
  const line = ["cf", "c0", "c1"].map((name) => decimalIn(imageJValue(page, name)));
  if (store.dtype !== "uint16" || line[0] > 0 || line[1] !== -32768 || (line[2] || 1) !== 1) return store;
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    for await (const { encoding, ...block } of store.blocks(request)) {
      const filters = [offsetBinaryFilter(encoding.bigEndian), ...encoding.filters];
      const skipped = block.skipped.map((bits) => bits << 1);
      yield { ...block, skipped, encoding: { ...encoding, dtype: "int16", filters } };
    }
  }
  return { ...store, dtype: "int16", blocks };
}

/** The same page, with uncompressed strips that follow one another taken as one for each frame. */
function withStripsJoined(page: Page, frameBytes: number): Page {
  const { kind, offsets, sizes } = page;
  const isOneRun =
    offsets.length > 0 && offsets.every((offset, i) => i === 0 || offset === offsets[i - 1] + sizes[i - 1]);
  if (kind.compression !== UNCOMPRESSED || kind.isPadded || !isOneRun || kind.samples > offsets.length) return page;
  const starts = Array.from({ length: kind.samples }, (_, sample) => offsets[0] + sample * frameBytes);
  return { ...page, kind: { ...kind, tileShape: kind.shape }, offsets: starts, sizes: starts.map(() => frameBytes) };
}

async function framesOfPages(input: InputFile, frameBytes: number): Promise<Frames> {
  const file = input.path;
  const offsets: number[] = [];
  const sizes: number[] = [];
  let first: Page | undefined;
  let frameCount = 0;
  let problem: StemkitError | undefined;
  try {
    for await (const stored of pagesOf(input)) {
      const page = withStripsJoined(stored, frameBytes);
      const { kind } = page;
      first ??= page;
      if (JSON.stringify(kind) !== JSON.stringify(first.kind)) {
        const reason = `frame ${frameCount} is not stored as the first is, which is ${formatShape(first.kind.shape)} ${first.kind.dtype}`;
        throw new StemkitError("unsupported", reason, { file, nextStep: "Save the frames by themselves" });
      }
      const tiles = kind.samples * product(chunkGrid(kind.shape, kind.tileShape));
      if (page.offsets.length !== tiles || page.sizes.length !== tiles || !page.sizes.every((size) => size > 0))
        throw damagedFile(file, `the TIFF tags of frame ${frameCount} are damaged`);
      if (!page.offsets.every((offset, i) => offset >= 0 && offset + page.sizes[i] <= input.size)) throw cutShort(file);
      checkLimit("the number of its strips", offsets.length + tiles, LIMITS.frames, file);
      for (const offset of page.offsets) offsets.push(offset);
      for (const size of page.sizes) sizes.push(size);
      frameCount += kind.samples;
    }
  } catch (error) {
    if (!(error instanceof StemkitError) || error.code !== "incomplete" || frameCount === 0) throw error;
    problem = error;
  }
  const index = {
    offsets: Float64Array.from(offsets),
    sizes: Uint32Array.from(sizes),
  };
  return { store: tiffStore(file, frameKindOf(file, first as Page), frameCount, index), problem };
}

/**
 * Both writers put uncompressed frames one after another, and ImageJ lists only the first in a file beyond 4 GiB.
 * Undefined unless the first two pages and the file's size bear that out.
 */
function packedFrames(input: InputFile, kind: FrameKind, [first, second]: Page[], count: number): Frames | undefined {
  const { shape, dtype, bigEndian, samples } = kind;
  const frameBytes = area(shape) * sizeOf(dtype);
  const [offset] = first.offsets;
  const isPlain = withStripsJoined(first, frameBytes) !== first && kind.predictor === NO_PREDICTOR && offset >= 0;
  const room = Math.max(0, Math.floor((input.size - offset) / frameBytes));
  if (!isPlain || count <= samples) return undefined;
  if (second && (second.offsets[0] !== offset + samples * frameBytes || room > 1.5 * count)) return undefined;
  const frameCount = Math.min(count, room);
  return {
    store: rawStore({ file: input.path, frameCount, detectorShape: shape, dtype, bigEndian, offset }),
    problem: frameCount < count ? cutShort(input.path) : undefined,
  };
}

/** A file that is cut may lack the tags of all but its first. */
async function firstTwoPages(input: InputFile): Promise<{ pages: Page[]; isCut: boolean }> {
  const pages: Page[] = [];
  try {
    for await (const page of pagesOf(input)) if (pages.push(page) === 2) break;
  } catch (error) {
    if (pages.length === 0 || Object(error).code !== "incomplete") throw error;
    return { pages, isCut: true };
  }
  if (pages.length === 0) throw cutShort(input.path);
  return { pages, isCut: false };
}

export async function openFormat(file: string): Promise<Source> {
  using input = new InputFile(file);
  const { pages, isCut } = await firstTwoPages(input);
  const [first] = pages;
  const axes = describedAxes(first);
  const isSingle = pages.length === 1 && !isCut && product(axes ?? []) <= 1;
  const kind = isSingle ? patternKindOf(file, first) : frameKindOf(file, first);
  const frames =
    (axes && packedFrames(input, kind, pages, product(axes))) ??
    (await framesOfPages(input, area(kind.shape) * sizeOf(kind.dtype)));
  // An array that has been added to is no longer the one that is described.
  const isDescribed = axes && frames.store.frameCount <= product(axes);
  const unit = imageJValue(first, "unit");
  const pixels = first.pixelsPerUnit.map((perUnit) => ({ step: 1 / perUnit, unit }));
  return {
    format: "tiff",
    ...frames,
    store: withTrueValues(frames.store, first),
    ...(isDescribed && scanOfShape([...axes, ...kind.shape], file, "its array")),
    ...(isSingle && scanOfShape(kind.shape, file, "its image")),
    calibration: calibrationOfAxes(pixels, "ImageJ's scale"),
    warnings: [],
  };
}
