// The values of a dataset that is small enough to be metadata.
import { product } from "../../core/arrays.ts";
import { LIMITS } from "../../core/limits.ts";
import { decodeChunk } from "../codecs/chunk.ts";
import { DamagedChunk } from "../codecs/reader.ts";
import { chunkGrid, coordinatesOf } from "../frame-grid.ts";
import { knownFilters } from "./filters.ts";
import { readChunkIndex } from "./layout.ts";
import type { DatasetHeader } from "./structure/dataset.ts";
import { Fields } from "./structure/fields.ts";
import type { Hdf5File } from "./structure/file.ts";
import { isMetadata, parseValues, type Values } from "./structure/values.ts";

/** Chunks may be far larger than the values in them. */
const MOST_DECODED_BYTES = 4 * LIMITS.headerBytes;

type Shape = readonly number[];

function placeIn(shape: Shape, coordinates: Shape): number {
  return coordinates.reduce((before, at, axis) => before * shape[axis] + at, 0);
}

/** Gives the bytes of each element of `corner`. Undefined if some are not at hand. */
function chunkedElements(
  file: Hdf5File,
  header: DatasetHeader,
  chunkShape: Shape,
  corner: Shape,
): ((coordinates: Shape) => Uint8Array) | undefined {
  const { shape, size } = header;
  const filters = knownFilters(header);
  const chunkBytes = product(chunkShape) * size;
  const [grid, wanted] = [shape, corner].map((lengths) => chunkGrid(lengths, chunkShape));
  if (!filters || product(wanted) * chunkBytes > MOST_DECODED_BYTES) return undefined;
  const { offsets, sizes, skipped } = readChunkIndex(file, header);
  const places = Array.from({ length: product(wanted) }, (_, cell) => placeIn(grid, coordinatesOf(cell, wanted)));
  if (places.some((place) => sizes[place] === 0)) return undefined;
  const chunks = places.map((place) => {
    try {
      return decodeChunk(file.fields(offsets[place], sizes[place]).bytes, filters, skipped[place], size, chunkBytes);
    } catch (error) {
      throw error instanceof DamagedChunk ? new RangeError(error.message) : error;
    }
  });
  return (coordinates) => {
    const cell = coordinates.map((at, axis) => Math.floor(at / chunkShape[axis]));
    const within = coordinates.map((at, axis) => at % chunkShape[axis]);
    const start = placeIn(chunkShape, within) * size;
    return chunks[placeIn(wanted, cell)].subarray(start, start + size);
  };
}

/** Undefined if it is large, lies in other files, or was never written. `corner` takes only the start of each axis. */
export function readSmallDataset(file: Hdf5File, header: DatasetHeader, corner?: Shape): Values | undefined {
  const { placement, shape, chunkShape, size } = header;
  const count = corner ? product(corner) : header.count;
  if (!isMetadata(header, count) || !placement || !Number.isFinite(placement.offset)) return undefined;
  if (!chunkShape && count === header.count)
    return parseValues(file, file.fields(placement.offset, count * size), header, count);
  const elementAt = chunkShape
    ? chunkedElements(file, header, chunkShape, corner ?? shape)
    : (coordinates: Shape): Uint8Array => file.input.read(placement.offset + placeIn(shape, coordinates) * size, size);
  if (!elementAt) return undefined;
  const bytes = Buffer.alloc(count * size);
  for (let element = 0; element < count; element++)
    bytes.set(elementAt(coordinatesOf(element, corner ?? shape)), element * size);
  return parseValues(file, new Fields(bytes, file.sizes), header, count);
}
