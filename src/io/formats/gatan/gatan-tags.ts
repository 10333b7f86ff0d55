// The tree of tags in a DM3 or DM4 file. Its structure is big-endian, and its values are in the order that it states.
import { type Dtype, sizeOf, swapBytes, viewAs } from "../../../core/arrays.ts";
import type { InputFile } from "../../../core/files.ts";
import { checkLimit, LIMITS } from "../../../core/limits.ts";
import { cutShort, damagedFile } from "../../stores.ts";

/** Values that are left in the file. */
export interface Extent {
  readonly offset: number;
  readonly bytes: number;
}

/** Entries without a name, as in a list, go by their number. */
export type TagGroup = ReadonlyMap<string, Tag>;
export type Tag = number | string | Extent | TagGroup;

const GROUP = 20;
const VALUE = 21;
const STRUCT = 15;
const STRING = 18;
const ARRAY = 20;
/** Text is an array of these. */
const CHARACTER = 4;
const NUMBERS: Readonly<Record<number, Dtype>> = {
  2: "int16",
  3: "int32",
  4: "uint16",
  5: "uint32",
  6: "float32",
  7: "float64",
  8: "uint8",
  9: "int8",
  10: "uint8",
  11: "int64",
  12: "uint64",
};
const LONGEST_TEXT_BYTES = 512;
const LONGEST_TYPE = 2 ** 16;
const READ_BYTES = 2 ** 16;

export class TagReader {
  readonly bigEndian: boolean;
  readonly root: TagGroup;
  readonly #input: InputFile;
  readonly #countBytes: 4 | 8;
  #at = 0;
  #held: Buffer = Buffer.alloc(0);
  #heldFrom = 0;
  #tags = 0;

  constructor(input: InputFile) {
    this.#input = input;
    const version = this.#take(4).readUInt32BE();
    this.#insist(version === 3 || version === 4);
    this.#countBytes = version === 4 ? 8 : 4;
    this.#count();
    this.bigEndian = this.#take(4).readUInt32BE() === 0;
    this.root = this.#group(0);
  }

  #insist(holds: unknown): asserts holds {
    if (!holds) throw damagedFile(this.#input.path, "its tags are damaged");
  }

  #skip(bytes: number): Extent {
    const offset = this.#at;
    this.#at += bytes;
    if (!(this.#at <= this.#input.size)) throw cutShort(this.#input.path);
    return { offset, bytes };
  }

  #take(bytes: number): Buffer {
    const { offset } = this.#skip(bytes);
    if (this.#at > this.#heldFrom + this.#held.length) {
      this.#held = this.#input.read(offset, Math.max(bytes, READ_BYTES));
      this.#heldFrom = offset;
    }
    return this.#held.subarray(offset - this.#heldFrom, this.#at - this.#heldFrom);
  }

  #count(): number {
    const bytes = this.#take(this.#countBytes);
    return bytes.length === 4 ? bytes.readUInt32BE() : Number(bytes.readBigUInt64BE());
  }

  #littleEndian(bytes: number, elementSize: number): Buffer {
    const values = Buffer.from(this.#take(bytes));
    if (this.bigEndian) swapBytes(values, elementSize);
    return values;
  }

  /** Uses up the numbers that describe one type. */
  #bytesOf(type: number[], depth = 0): number {
    const next = (): number => {
      this.#insist(type.length > 0 && depth < LIMITS.groupDepth);
      return type.shift() as number;
    };
    const kind = next();
    if (NUMBERS[kind]) return sizeOf(NUMBERS[kind]);
    if (kind === STRING) return next();
    if (kind === ARRAY) return this.#bytesOf(type, depth + 1) * next();
    this.#insist(kind === STRUCT);
    // The struct and each of its fields begin with the length of a name, which is never there.
    next();
    let bytes = 0;
    for (let fields = next(); fields > 0; fields--) {
      next();
      bytes += this.#bytesOf(type, depth + 1);
    }
    return bytes;
  }

  #value(name: string): Tag {
    this.#insist(this.#take(4).toString("latin1") === "%%%%");
    const length = this.#count();
    this.#insist(length <= LONGEST_TYPE);
    const type = Array.from({ length }, () => this.#count());
    const [kind, element] = type;
    const bytes = this.#bytesOf(type);
    const dtype = NUMBERS[kind];
    if (dtype) {
      const value = Number(viewAs(dtype, this.#littleEndian(bytes, bytes))[0]);
      // So that a scale of 0.1 is not 0.10000000149.
      return dtype === "float32" ? Number(value.toPrecision(7)) : value;
    }
    if (name === "Data" || bytes > LONGEST_TEXT_BYTES) return this.#skip(bytes);
    if (kind === STRING) return this.#take(bytes).toString();
    return kind === ARRAY && element === CHARACTER
      ? this.#littleEndian(bytes, 2).toString("utf16le")
      : this.#skip(bytes);
  }

  #group(depth: number): TagGroup {
    checkLimit("the depth of its tags", depth, LIMITS.groupDepth, this.#input.path);
    const group = new Map<string, Tag>();
    this.#skip(2);
    for (let index = 0, count = this.#count(); index < count; index++) {
      checkLimit("the number of its tags", ++this.#tags, LIMITS.metadataValues, this.#input.path);
      const start = this.#take(3);
      this.#insist(start[0] === GROUP || start[0] === VALUE);
      const name = this.#take(start.readUInt16BE(1)).toString("latin1") || String(index);
      // DM4 gives each entry's size, which the entry itself also tells.
      if (this.#countBytes === 8) this.#count();
      group.set(name, start[0] === GROUP ? this.#group(depth + 1) : this.#value(name));
    }
    return group;
  }
}

/** `path` has a slash between names. */
export function tagAt(group: Tag | undefined, path: string): Tag | undefined {
  return path.split("/").reduce((tag, name) => (tag instanceof Map ? tag.get(name) : undefined), group);
}

export function numberAt(group: Tag | undefined, path: string): number | undefined {
  const tag = tagAt(group, path);
  return typeof tag === "number" ? tag : undefined;
}

export function textAt(group: Tag | undefined, path: string): string | undefined {
  const tag = tagAt(group, path);
  return typeof tag === "string" ? tag : undefined;
}

export function listAt(group: Tag | undefined, path: string): Tag[] {
  const tag = tagAt(group, path);
  return tag instanceof Map ? [...tag.values()] : [];
}
