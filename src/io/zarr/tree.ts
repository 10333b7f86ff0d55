// The groups and arrays of a Zarr store, and their attributes.
import { StemkitError } from "../../core/errors.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { isRecord } from "../../core/options.ts";
import { ZarrArray } from "./array.ts";
import { arrayMetadata } from "./metadata.ts";
import { keyBelow, readItem, type Storage } from "./storage.ts";

type Document = Readonly<Record<string, unknown>>;

/** The root may repeat all that is below it. */
const MOST_DOCUMENT_BYTES = 16 * LIMITS.headerBytes;
/** Python writes these words, which JSON lacks. Strings are matched so as to be passed over. */
const STRING_OR_NON_FINITE = /"(?:[^"\\]|\\.)*"?|(-?Infinity|NaN)/g;

function damagedDocument(storage: Storage, key: string): StemkitError {
  const details = { file: storage.path, nextStep: "Copy it again, or save it again" };
  return new StemkitError("corrupt", `its Zarr metadata in ${key} is damaged`, details);
}

function readDocument(storage: Storage, key: string): Document | undefined {
  const item = storage.item(key);
  if (!item) return undefined;
  checkLimit(`the size of ${key} in bytes`, item.bytes, MOST_DOCUMENT_BYTES, storage.path);
  const text = new TextDecoder().decode(readItem(item, 0, item.bytes));
  try {
    const document: unknown = JSON.parse(text.replace(STRING_OR_NON_FINITE, (all, word) => (word ? `"${word}"` : all)));
    if (isRecord(document)) return document;
  } catch {
    // Reported below, as is JSON of another kind.
  }
  throw damagedDocument(storage, key);
}

/** A group, an array, or a mere folder. */
export class ZarrNode {
  readonly key: string;
  readonly parent: ZarrNode | undefined;
  /** Present for an array. */
  readonly shape: readonly number[] | undefined;
  readonly #storage: Storage;
  readonly #documentKey: string;
  readonly #document: Document | undefined;
  #attributes: Document | undefined;

  constructor(storage: Storage, key = "", parent?: ZarrNode) {
    this.#storage = storage;
    this.key = key;
    this.parent = parent;
    const isVersion3 = storage.item(keyBelow(key, "zarr.json")) !== undefined;
    this.#documentKey = keyBelow(key, isVersion3 ? "zarr.json" : ".zarray");
    this.#document = readDocument(storage, this.#documentKey);
    if (!this.#document || this.#document.node_type === "group") return;
    const { shape } = this.#document;
    const isLength = (length: number): boolean => Number.isSafeInteger(length) && length >= 0;
    if (!Array.isArray(shape) || shape.length > LIMITS.groupDepth || !shape.every(isLength))
      throw damagedDocument(storage, this.#documentKey);
    this.shape = shape;
  }

  get name(): string {
    return this.key.split("/").at(-1) as string;
  }

  get attributes(): Document {
    this.#attributes ??= Object(
      this.#document?.attributes ?? readDocument(this.#storage, keyBelow(this.key, ".zattrs")),
    );
    return this.#attributes as Document;
  }

  get isReal(): boolean {
    const dtype = this.#document?.data_type ?? this.#document?.dtype;
    return typeof dtype === "string" && /^([<>|][biuf]|bool|u?int|float)/.test(dtype);
  }

  /** Of an array's axes, where it has them. */
  get axisNames(): unknown[] {
    return [this.#document?.dimension_names ?? this.attributes._ARRAY_DIMENSIONS].flat();
  }

  children(): string[] {
    if (this.shape) return [];
    const isFolder = (name: string): boolean => this.#storage.children(keyBelow(this.key, name)).length > 0;
    return this.#storage.children(this.key).filter((name) => !name.startsWith(".") && isFolder(name));
  }

  child(name: string): ZarrNode {
    return new ZarrNode(this.#storage, keyBelow(this.key, name), this);
  }

  /** Only names that are listed are followed, so no path leads out of the store. */
  get(path: string): ZarrNode | undefined {
    let node: ZarrNode = this;
    for (const name of path.split("/").filter((part) => part !== "")) {
      if (node.shape || !this.#storage.children(node.key).includes(name)) return undefined;
      node = node.child(name);
    }
    return node;
  }

  array(): ZarrArray {
    const metadata = arrayMetadata(this.#storage.path, this.shape ?? [], this.#document ?? {});
    if (!metadata) throw damagedDocument(this.#storage, this.#documentKey);
    return new ZarrArray(this.#storage, this.key, metadata);
  }

  /** The values of a short list below this node, if they are numbers that can be read. */
  numbers(path: string): readonly number[] | undefined {
    const node = this.get(path);
    if (node?.shape?.length !== 1 || node.shape[0] === 0 || node.shape[0] > LIMITS.detectorSide) return undefined;
    try {
      return node.array().numbers();
    } catch (error) {
      if (error instanceof StemkitError && error.code === "unsupported") return undefined;
      throw error;
    }
  }

  attribute(name: string): readonly unknown[] | undefined {
    return Object.hasOwn(this.attributes, name) ? [this.attributes[name]].flat() : undefined;
  }

  numberAttribute(name: string): number | undefined {
    const value = this.attribute(name)?.[0];
    return typeof value === "number" || typeof value === "boolean" ? Number(value) : undefined;
  }

  textAttribute(name: string): string | undefined {
    const value = this.attribute(name)?.[0];
    return typeof value === "string" ? value : undefined;
  }
}
