// Walks HDF5 files. Every file that a link leads to is known, a missing one is named, and a loop ends.
import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { StemkitError } from "../../core/errors.ts";
import { spelled } from "../../core/files.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import type { Access } from "../access.ts";
import type { SlabOpener } from "./library.ts";
import { readSmallDataset } from "./small-dataset.ts";
import { attributeOf } from "./structure/attributes.ts";
import { type DatasetHeader, readDatasetHeader } from "./structure/dataset.ts";
import { Hdf5File, reading } from "./structure/file.ts";
import { type Link, linksOf } from "./structure/links.ts";
import { MESSAGE, messagesOf, refuseCacheImage } from "./structure/messages.ts";
import type { Values } from "./structure/values.ts";
import { withPresentExtent } from "./unlimited.ts";

const MOST_OPEN_FILES = 8;

/** The library loads asynchronously, so reading starts again once it is there. */
export class LibraryNeeded extends Error {}

export function missingFile(path: string, linkedFrom: string): StemkitError {
  const nextStep = `Put it beside ${basename(linkedFrom)}`;
  return new StemkitError("incomplete", `this file is missing, and ${basename(linkedFrom)} needs it`, {
    file: path,
    nextStep,
  });
}

/** Where a file named inside `from` lies. After a move, it is usually beside `from`. */
export function locateLinked(from: string, name: string): string {
  const beside = spelled(join(dirname(from), sep), name.split(/[\\/]/).at(-1) ?? name);
  const named = isAbsolute(name) ? name : join(dirname(from), name);
  return existsSync(named) ? named : beside;
}

/** The files that one acquisition touches, of which only a few are open at a time. */
export class Hdf5Files {
  readonly access: Access;
  readonly #library: SlabOpener | undefined;
  readonly #open = new Map<string, Hdf5File>();

  constructor(access: Access, library?: SlabOpener) {
    this.access = access;
    this.#library = library;
  }

  get library(): SlabOpener {
    if (!this.#library) throw new LibraryNeeded();
    return this.#library;
  }

  /** Valid until the next call. */
  file(path: string): Hdf5File {
    const file = this.#open.get(path) ?? new Hdf5File(this.access.touch(path));
    this.#open.delete(path);
    this.#open.set(path, file);
    for (const [oldest, stale] of this.#open) {
      if (this.#open.size <= MOST_OPEN_FILES) break;
      stale[Symbol.dispose]();
      this.#open.delete(oldest);
    }
    return file;
  }

  root(path: string): Hdf5Node {
    const file = this.file(path);
    reading(path, "its HDF5 structure", () => refuseCacheImage(file));
    return new Hdf5Node(this, path, "/", file.rootAddress);
  }

  [Symbol.dispose](): void {
    for (const file of this.#open.values()) file[Symbol.dispose]();
    this.#open.clear();
  }
}

function firstNumber(values: Values | undefined): number | undefined {
  return typeof values?.[0] === "number" ? values[0] : undefined;
}

function firstText(values: Values | undefined): string | undefined {
  return typeof values?.[0] === "string" ? values[0].trim() : undefined;
}

/** A group or a dataset. */
export class Hdf5Node {
  readonly files: Hdf5Files;
  readonly filePath: string;
  readonly path: string;
  /** Of its header, which identifies it within its file. */
  readonly address: number;
  readonly isDataset: boolean;
  #header: DatasetHeader | undefined;

  constructor(files: Hdf5Files, filePath: string, path: string, address: number) {
    this.files = files;
    this.filePath = filePath;
    this.path = path;
    this.address = address;
    this.isDataset = this.#read((file) => messagesOf(file, address, MESSAGE.layout).length > 0);
  }

  #read<Result>(read: (file: Hdf5File) => Result): Result {
    return reading(this.filePath, `the header of ${this.path}`, () => read(this.files.file(this.filePath)));
  }

  get #storedHeader(): DatasetHeader {
    return this.#read((file) => readDatasetHeader(file, this.address));
  }

  get header(): DatasetHeader {
    this.#header ??= withPresentExtent(this.#storedHeader, this.filePath, (file, dataset) => {
      const path = this.locateSource(file);
      const source = existsSync(path) ? this.files.root(path).get(dataset) : undefined;
      return source?.isDataset ? source.#storedHeader.shape : undefined;
    });
    return this.#header;
  }

  /** Where the source file that a virtual dataset names lies. */
  locateSource(name: string): string {
    return name === "." ? this.filePath : locateLinked(this.filePath, name);
  }

  #pathOf(name: string): string {
    return `${this.path === "/" ? "" : this.path}/${name}`;
  }

  children(): string[] {
    return [...this.#read((file) => linksOf(file, this.address)).keys()].sort();
  }

  link(name: string): Link | undefined {
    return this.#read((file) => linksOf(file, this.address)).get(name);
  }

  /** Undefined if nothing has that path. Throws if a linked file is missing or damaged. */
  get(path: string, followed: { links: number } = { links: 0 }): Hdf5Node | undefined {
    let node: Hdf5Node | undefined = path.startsWith("/") ? this.files.root(this.filePath) : this;
    for (const name of path.split("/").filter((part) => part !== "" && part !== "."))
      node = node ? node.#child(name, followed) : undefined;
    return node;
  }

  #child(name: string, followed: { links: number }): Hdf5Node | undefined {
    const link = this.link(name);
    if (!link) return undefined;
    if (link.kind === "hard") return new Hdf5Node(this.files, this.filePath, this.#pathOf(name), link.address);
    checkLimit("the number of links that lead to other links", ++followed.links, LIMITS.linkDepth, this.filePath);
    if (link.kind === "soft") return this.get(link.target, followed);
    const linked = locateLinked(this.filePath, link.file);
    if (!existsSync(linked)) throw missingFile(linked, this.filePath);
    return this.files.root(linked).get(link.target, followed);
  }

  /** The numbers in a small dataset below this node. */
  numbers(path: string): readonly number[] | undefined {
    const values = this.#values(path);
    return typeof values?.[0] === "number" ? (values as number[]) : undefined;
  }

  texts(path: string): readonly string[] | undefined {
    const values = this.#values(path);
    return typeof values?.[0] === "string" ? (values as string[]) : undefined;
  }

  #values(path: string): Values | undefined {
    const node = this.get(path);
    return node?.isDataset ? node.#read((file) => readSmallDataset(file, node.#storedHeader)) : undefined;
  }

  /** Of a table below this node, which may itself be large. */
  firstColumn(path: string): Values | undefined {
    const node = this.get(path);
    if (!node?.isDataset || node.header.shape.length !== 2 || node.header.count === 0) return undefined;
    return node.#read((file) => readSmallDataset(file, node.header, [node.header.shape[0], 1]));
  }

  number(path: string): number | undefined {
    return firstNumber(this.#values(path));
  }

  text(path: string): string | undefined {
    return firstText(this.#values(path));
  }

  attribute(name: string): Values | undefined {
    return this.#read((file) => attributeOf(file, this.address, name));
  }

  numberAttribute(name: string): number | undefined {
    return firstNumber(this.attribute(name));
  }

  textAttribute(name: string): string | undefined {
    return firstText(this.attribute(name));
  }
}
