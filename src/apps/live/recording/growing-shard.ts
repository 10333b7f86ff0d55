// An ARINA shard that is a whole HDF5 file after each commit, however its writer then ends.
//
// The file is the superblock, a frame of zeros that stands for every lost one, two places for the index, and the frames.
// A commit fills the place that is not in use, and then turns the superblock to it with one small write.
import { writeFileSync } from "node:fs";
import { sizeOf } from "../../../core/arrays.ts";
import { area } from "../../../core/geometry.ts";
import type { FrameKind } from "../../../io/streams/protocol.ts";
import { DATA } from "../../../output/export/arina.ts";
import { ChunkIndex } from "../../../output/export/hdf5/chunk-index.ts";
import * as structures from "../../../output/export/hdf5/structures.ts";
import type { PlacedWriter } from "./recording.ts";

/** The headers of the dataset and its three groups take less than half of this. */
const HEADERS_BYTES = 1024;

export class GrowingShard {
  readonly #path: string;
  readonly #kind: FrameKind;
  readonly #writer: PlacedWriter;
  readonly #addresses: Float64Array;
  readonly #sizes: Uint32Array;
  readonly #frameBytes: number;
  readonly #places: number[];
  readonly #firstFrameAt: number;
  #end: number;
  #committed = { count: 0, end: 0 };

  constructor(path: string, kind: FrameKind, capacity: number, writer: PlacedWriter) {
    writeFileSync(path, "", { flag: "wx" });
    this.#path = path;
    this.#kind = kind;
    this.#writer = writer;
    this.#addresses = new Float64Array(capacity);
    this.#sizes = new Uint32Array(capacity);
    this.#frameBytes = area(kind.detectorShape) * sizeOf(kind.dtype);
    const placeBytes = new ChunkIndex([capacity], 1).bytes + HEADERS_BYTES;
    this.#places = [0, 1].map((place) => structures.SUPERBLOCK_BYTES + this.#frameBytes + place * placeBytes);
    this.#firstFrameAt = this.#places[1] + placeBytes;
    this.#end = this.#firstFrameAt;
  }

  put(frame: number, bytes: Buffer, start: number, end: number): number {
    const address = this.#end;
    this.#writer.put(this.#path, address, bytes, start, end);
    this.#addresses[frame] = address;
    this.#sizes[frame] = end - start;
    this.#end += end - start;
    return address;
  }

  #indexOf(count: number): ChunkIndex {
    const index = new ChunkIndex([count], 1);
    const isFiltered = this.#kind.filters.length > 0;
    for (let frame = 0; frame < count; frame++) {
      if (this.#sizes[frame] > 0) index.add([frame], this.#addresses[frame], this.#sizes[frame]);
      else index.add([frame], structures.SUPERBLOCK_BYTES, this.#frameBytes, isFiltered);
    }
    return index;
  }

  commit(count: number): void {
    if (count === this.#committed.count && this.#end === this.#committed.end) return;
    const { detectorShape, dtype, filters } = this.#kind;
    const place = {
      size: this.#places[0],
      append: (bytes: Uint8Array): number => {
        this.#writer.put(this.#path, place.size, bytes as Buffer);
        place.size += bytes.length;
        return place.size - bytes.length;
      },
    };
    const index = this.#indexOf(count).write(place);
    let header = place.append(
      structures.objectHeader([
        ...structures.chunkedDataset(dtype, [count, ...detectorShape], [1, ...detectorShape], index),
        ...filters.map(({ kind }) => (kind === "lz4" ? structures.lz4Filter() : structures.bitshuffleFilter(dtype))),
      ]),
    );
    for (const name of DATA.split("/").slice(1).reverse())
      header = place.append(structures.objectHeader([...structures.GROUP_MESSAGES, structures.hardLink(name, header)]));
    const fileBytes = this.#end > this.#firstFrameAt ? this.#end : place.size;
    this.#writer.put(this.#path, 0, structures.superblock(fileBytes, header));
    this.#writer.flush();
    this.#places.reverse();
    this.#committed = { count, end: this.#end };
  }
}
