// Writes a Zarr folder, in version 2 and with zlib, which every Zarr library reads and HyperSpy needs.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { deflate, deflateSync } from "node:zlib";
import { type ArrayDtype, bytesOf, type Dtype, type NdArray } from "../../core/arrays.ts";
import { npyDescr } from "../../core/npy.ts";
import { asciiJson } from "../../core/text.ts";
import type { PutChunk, Tree } from "./signal.ts";

const FASTEST = { level: 1 };
const CHUNKS_AT_ONCE = 4;

export class ZarrWriter implements Tree {
  readonly #folder: string;
  readonly #nodes = new Map<string, { attributes: object; array?: object }>();
  readonly #compressing: Promise<{ file: string; bytes: Buffer }>[] = [];

  constructor(folder: string) {
    this.#folder = folder;
  }

  #note(path: string, attributes: object, array?: object): void {
    const names = path.split("/").filter(Boolean);
    if (names.length > 0) this.#note(names.slice(0, -1).join("/"), {});
    const key = join(this.#folder, ...names);
    const earlier = this.#nodes.get(key);
    mkdirSync(key, { recursive: true });
    this.#nodes.set(key, { attributes: { ...earlier?.attributes, ...attributes }, array: array ?? earlier?.array });
  }

  #array(path: string, dtype: ArrayDtype, shape: readonly number[], chunks: readonly number[]): void {
    const encoding = { compressor: { id: "zlib", ...FASTEST }, filters: null, order: "C", fill_value: null };
    this.#note(path, {}, { shape, chunks, dtype: npyDescr(dtype), ...encoding });
  }

  /** On an array's path, it sets the array's attributes. */
  group(path: string, attributes: object = {}): void {
    this.#note(path, attributes);
  }

  dataset(path: string, { dtype, shape, data }: NdArray<ArrayDtype>): void {
    const chunk = shape.map((length) => Math.max(1, length));
    this.#array(path, dtype, shape, chunk);
    const name = shape.map(() => 0).join(".") || "0";
    if (data.length > 0) writeFileSync(join(this.#folder, path, name), deflateSync(bytesOf(data), FASTEST));
  }

  chunks(path: string, shape: readonly number[], dtype: Dtype, framesPerChunk: number): PutChunk {
    this.#array(path, dtype, shape, [1, framesPerChunk, ...shape.slice(2)]);
    return ([row, col], chunk) => {
      const file = join(this.#folder, path, `${row}.${col / framesPerChunk}.0.0`);
      this.#compressing.push(promisify(deflate)(chunk, FASTEST).then((bytes) => ({ file, bytes })));
      return this.#storeAllBut(CHUNKS_AT_ONCE - 1);
    };
  }

  async #storeAllBut(count: number): Promise<void> {
    for (const { file, bytes } of await Promise.all(
      this.#compressing.splice(0, Math.max(0, this.#compressing.length - count)),
    ))
      writeFileSync(file, bytes);
  }

  /** The folder is whole only if this returns. */
  async finish(): Promise<void> {
    await this.#storeAllBut(0);
    // Some versions of zarr read its JSON as ASCII.

    for (const [folder, { attributes, array }] of this.#nodes) {
      writeFileSync(join(folder, array ? ".zarray" : ".zgroup"), asciiJson({ zarr_format: 2, ...array }));
      writeFileSync(join(folder, ".zattrs"), asciiJson(attributes));
    }
  }
}
