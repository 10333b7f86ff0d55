// The groups and arrays of a Zarr store, and their attributes.
import { StemkitError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { isRecord } from "../../core/options.ts";
import { JsonReader } from "../json.ts";
import { ZarrArray } from "./array.ts";
import { inflatedIndexes } from "./chunks.ts";
import { type ArrayMetadata, arrayMetadata } from "./metadata.ts";
import { keyBelow, readItem, type Storage } from "./storage.ts";

type Document = Readonly<Record<string, unknown>>;
type DocumentReader = (key: string) => Document | undefined;

function damagedDocument(storage: Storage, key: string): StemkitError {
  const details = { file: storage.path, nextStep: "Copy it again, or save it again" };
  return new StemkitError("corrupt", `its Zarr metadata in ${key} is damaged`, details);
}

/** Each document of the store is parsed once, however often its node is reached. */
function documentReader(storage: Storage): DocumentReader {
  const json = new JsonReader(storage.path);
  const documents = new Map<string, Document>();
  return (key) => {
    const item = documents.has(key) ? undefined : storage.item(key);
    if (!item) return documents.get(key);
    const document = json.parse(item.bytes, () => {
      storage.verify([key]);
      return new TextDecoder().decode(readItem(item, 0, item.bytes));
    });
    if (!isRecord(document)) throw damagedDocument(storage, key);
    documents.set(key, document);
    return document;
  };
}

/** A group, an array, or a mere folder. */
export class ZarrNode {
  readonly key: string;
  readonly parent: ZarrNode | undefined;
  /** Present for an array. */
  readonly shape: readonly number[] | undefined;
  readonly #storage: Storage;
  readonly #readDocument: DocumentReader;
  readonly #documentKey: string;
  readonly #document: Document | undefined;
  #attributes: Document | undefined;

  constructor(storage: Storage, key = "", parent?: ZarrNode) {
    this.#storage = storage;
    this.#readDocument = parent ? parent.#readDocument : documentReader(storage);
    this.key = key;
    this.parent = parent;
    const isVersion3 = storage.item(keyBelow(key, "zarr.json")) !== undefined;
    this.#documentKey = keyBelow(key, isVersion3 ? "zarr.json" : ".zarray");
    this.#document = this.#readDocument(this.#documentKey);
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
    this.#attributes ??= Object(this.#document?.attributes ?? this.#readDocument(keyBelow(this.key, ".zattrs")));
    return this.#attributes as Document;
  }

  get hasNoFill(): boolean {
    return this.#document?.fill_value === null;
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

  #metadata(): ArrayMetadata {
    const metadata = arrayMetadata(this.#storage.path, this.shape ?? [], this.#document ?? {});
    if (!metadata) throw damagedDocument(this.#storage, this.#documentKey);
    return metadata;
  }

  async array(): Promise<ZarrArray> {
    const metadata = this.#metadata();
    return new ZarrArray(this.#storage, this.key, metadata, await inflatedIndexes(this.#storage, this.key, metadata));
  }

  /** The values of a short list below this node, if they are numbers that can be read. */
  numbers(path: string): readonly number[] | undefined {
    const node = this.get(path);
    if (node?.shape?.length !== 1 || node.shape[0] === 0 || node.shape[0] > LIMITS.detectorSide) return undefined;
    try {
      return new ZarrArray(this.#storage, node.key, node.#metadata()).numbers();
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
