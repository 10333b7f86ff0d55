// The pages of a TIFF file: what kind of image each is, and where its strips or tiles lie.
import { GeoTIFF, type ImageFileDirectory } from "geotiff";
import { DTYPES, type Dtype, isFloat, isSigned, sizeOf } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import type { InputFile } from "../../core/files.ts";
import type { Pair } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { cutShort, damagedFile } from "../stores.ts";

/** What all the pages of a stack have in common. */
export interface PageKind {
  readonly shape: Pair;
  /** A strip is a tile as wide as the image. */
  readonly tileShape: Pair;
  /** TIFF's own tiles are padded at the image's edge, and strips are not. */
  readonly isPadded: boolean;
  /** Undefined if it is none of ours. */
  readonly dtype: Dtype | undefined;
  /** Then `dtype` is uint16, for the bits. */
  readonly isFloat16: boolean;
  readonly bigEndian: boolean;
  readonly compression: number;
  readonly predictor: number;
  /** Values for each pixel, and whether each of them has an image of its own. */
  readonly samples: number;
  readonly hasPlanes: boolean;
}

export interface Page {
  readonly kind: PageKind;
  readonly offsets: readonly number[];
  readonly sizes: readonly number[];
  readonly description: string;
  /** Down and across, in the unit that the description names. */
  readonly pixelsPerUnit: Pair;
}

const SIGNED = 2;
const FLOAT = 3;
const THUMBNAIL = 1;

/** The library's types allow only the tags that it loads unasked, but here it has loaded all. */
function tagValue(directory: ImageFileDirectory, tag: string): unknown {
  return directory.getValue(tag as Parameters<ImageFileDirectory["getValue"]>[0]);
}

function numbersOf(directory: ImageFileDirectory, tag: string): number[] {
  const value = tagValue(directory, tag);
  if (ArrayBuffer.isView(value) || Array.isArray(value)) return Array.from(value as ArrayLike<number>, Number);
  return value === undefined ? [] : [Number(value)];
}

/** Undefined for a thumbnail. Only the first page's description and resolution are read. */
function pageOf(directory: ImageFileDirectory, bigEndian: boolean, isFirst: boolean): Page | undefined {
  const number = (tag: string, usual: number): number => numbersOf(directory, tag)[0] ?? usual;
  if (number("NewSubfileType", 0) & THUMBNAIL) return undefined;
  const shape: Pair = [number("ImageLength", 0), number("ImageWidth", 0)];
  const isPadded = directory.hasTag("TileOffsets");
  const bits = number("BitsPerSample", 1);
  const format = number("SampleFormat", 1);
  const isOfFormat = (dtype: Dtype): boolean =>
    format <= FLOAT &&
    isFloat(dtype) === (format === FLOAT) &&
    (isFloat(dtype) || isSigned(dtype) === (format === SIGNED));
  const isFloat16 = format === FLOAT && bits === 16;
  const samples = number("SamplesPerPixel", 1);
  const kind: PageKind = {
    shape,
    tileShape: isPadded
      ? [number("TileLength", 0), number("TileWidth", 0)]
      : [Math.min(shape[0], number("RowsPerStrip", shape[0])), shape[1]],
    isPadded,
    dtype: isFloat16 ? "uint16" : DTYPES.find((dtype) => 8 * sizeOf(dtype) === bits && isOfFormat(dtype)),
    isFloat16,
    bigEndian,
    compression: number("Compression", 1),
    predictor: number("Predictor", 1),
    samples,
    hasPlanes: samples === 1 || number("PlanarConfiguration", 1) === 2,
  };
  function resolution(tag: string): number {
    const [numerator, denominator] = isFirst ? numbersOf(directory, tag) : [];
    return numerator / denominator;
  }
  return {
    kind,
    offsets: numbersOf(directory, isPadded ? "TileOffsets" : "StripOffsets"),
    sizes: numbersOf(directory, isPadded ? "TileByteCounts" : "StripByteCounts"),
    description: isFirst ? String(tagValue(directory, "ImageDescription") ?? "").replaceAll("\0", "") : "",
    pixelsPerUnit: [resolution("YResolution"), resolution("XResolution")],
  };
}

/** Follows the chain of pages without keeping them, since a scan has one for each position. */
export async function* pagesOf(input: InputFile): AsyncGenerator<Page> {
  const { path } = input;
  let reachedEnd = false;
  function bytesAt({ offset, length }: { offset: number; length: number }): ArrayBuffer {
    checkLimit("the size of a tag in bytes", Math.min(length, input.size), 64 * LIMITS.headerBytes, path);
    const bytes = input.read(offset, length);
    reachedEnd = bytes.length < length;
    return new Uint8Array(bytes).buffer;
  }
  try {
    const source = { fetch: async (slices: Parameters<typeof bytesAt>[0][]) => slices.map(bytesAt) };
    const tiff = await GeoTIFF.fromSource(source as Parameters<typeof GeoTIFF.fromSource>[0]);
    // Lists that the library loads later, it takes to be little-endian.
    tiff.parser.eager = true;
    const visited = new Set<number>();
    let isFirst = true;
    for (let offset = tiff.firstIFDOffset; offset !== 0; ) {
      if (visited.has(offset)) throw damagedFile(path, "its pages form a loop");
      checkLimit("the number of its pages", visited.add(offset).size, LIMITS.tags, path);
      const directory = await tiff.parser.parseFileDirectoryAt(offset);
      const page = pageOf(directory, !tiff.littleEndian, isFirst);
      isFirst &&= !page;
      if (page) yield page;
      offset = directory.nextIFDByteOffset;
    }
  } catch (error) {
    if (error instanceof StemkitError) throw error;
    throw reachedEnd && error instanceof RangeError ? cutShort(path) : damagedFile(path, "its TIFF tags are damaged");
  }
}
