// Walks HDF5 files. Links are followed here, not by the library, so that every file that is touched
// is known, a missing one is named, and a loop ends.
import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { StemkitError } from "../../base/errors.ts";
import { InputFile } from "../../base/files.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { formatCount } from "../../base/text.ts";
import { type Access, leadsOutside } from "../access.ts";
import type { DatasetHeader, Hdf5Engine, Hdf5File, Link, Values } from "./engine.ts";
import { findSuperblock } from "./layout.ts";
import { vetObject } from "./vet.ts";

const MOST_OPEN_FILES = 8;
const WAIT_OR_COPY = "Wait until it has been written, or copy it again";

/** Says why a file does not open, in place of the library's error stack. */
function diagnose(path: string): StemkitError {
  using file = new InputFile(path);
  const superblock = findSuperblock(file);
  const details = { file: path, nextStep: WAIT_OR_COPY };
  if (file.size === 0) return new StemkitError("incomplete", "the file is empty", details);
  if (!superblock) return new StemkitError("corrupt", "the file is not HDF5", details);
  if (superblock.fileBytes > file.size && Number.isFinite(superblock.fileBytes)) {
    const reason = `the file is cut short: it has ${formatCount(file.size)} of its ${formatCount(superblock.fileBytes)} bytes`;
    return new StemkitError("incomplete", reason, details);
  }
  return new StemkitError("corrupt", "its HDF5 structure is damaged, or its writer has not closed it", details);
}

export function openHdf5(engine: Hdf5Engine, path: string): Hdf5File {
  const file = engine.open(path);
  if (!file) throw diagnose(path);
  return file;
}

export function missingFile(path: string, linkedFrom: string): StemkitError {
  const nextStep = `Put it beside ${basename(linkedFrom)}`;
  return new StemkitError("incomplete", `this file is missing, and ${basename(linkedFrom)} needs it`, {
    file: path,
    nextStep,
  });
}

/** Where a file named inside `from` lies. After a move, it is usually beside `from`. */
export function locateLinked(from: string, name: string): string {
  const beside = join(dirname(from), name.split(/[\\/]/).at(-1) ?? name);
  const named = isAbsolute(name) ? name : join(dirname(from), name);
  return existsSync(named) ? named : beside;
}

/** The files that one acquisition touches, of which only a few are open at a time. */
export class Hdf5Files {
  readonly engine: Hdf5Engine;
  readonly #open = new Map<string, Hdf5File>();
  readonly #vetted = new Set<string>();
  readonly access: Access;

  constructor(engine: Hdf5Engine, access: Access) {
    this.engine = engine;
    this.access = access;
  }

  /** Valid until the next call. */
  file(path: string): Hdf5File {
    const file = this.#open.get(path) ?? openHdf5(this.engine, this.access.touch(path));
    this.#open.delete(path);
    this.#open.set(path, file);
    for (const [oldest, stale] of this.#open) {
      if (this.#open.size <= MOST_OPEN_FILES) break;
      stale[Symbol.dispose]();
      this.#open.delete(oldest);
    }
    return file;
  }

  vet(path: string, name: string, address?: number): void {
    if (this.#vetted.has(`${address} ${path}`)) return;
    vetObject(this.access.touch(path), name, address);
    this.#vetted.add(`${address} ${path}`);
  }

  root(path: string): Hdf5Node {
    this.vet(path, "/");
    return new Hdf5Node(this, path, "/");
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
  #object: ReturnType<Hdf5File["object"]>;
  #header: DatasetHeader | undefined;

  constructor(files: Hdf5Files, filePath: string, path: string) {
    this.files = files;
    this.filePath = filePath;
    this.path = path;
  }

  get #file(): Hdf5File {
    return this.files.file(this.filePath);
  }

  #damaged(): never {
    throw new StemkitError("corrupt", `the header of ${this.path} is damaged`, {
      file: this.filePath,
      nextStep: WAIT_OR_COPY,
    });
  }

  get object(): NonNullable<ReturnType<Hdf5File["object"]>> {
    this.#object ??= this.#file.object(this.path);
    return this.#object ?? this.#damaged();
  }

  get isDataset(): boolean {
    return this.object.kind === "dataset";
  }

  get header(): DatasetHeader {
    this.#header ??= this.#file.header(this.path);
    if (this.#header?.externalStorage && this.files.access.confineTo) throw leadsOutside(this.filePath);
    return this.#header ?? this.#damaged();
  }

  #pathOf(name: string): string {
    return `${this.path === "/" ? "" : this.path}/${name}`;
  }

  children(): string[] {
    return this.object.kind === "group" ? this.#file.children(this.path) : [];
  }

  link(name: string): Link | undefined {
    return this.#file.link(this.#pathOf(name));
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
    if (link.kind === "hard") {
      const node = new Hdf5Node(this.files, this.filePath, this.#pathOf(name));
      this.files.vet(this.filePath, node.path, link.address ?? node.object.address);
      return node;
    }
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

  #values(path: string): Values | undefined {
    const node = this.get(path);
    // The library would follow a virtual dataset to any file.
    return node?.isDataset && !node.header.virtual ? node.#file.values(node.path) : undefined;
  }

  number(path: string): number | undefined {
    return firstNumber(this.#values(path));
  }

  text(path: string): string | undefined {
    return firstText(this.#values(path));
  }

  attribute(name: string): Values | undefined {
    return this.#file.attribute(this.path, name);
  }

  numberAttribute(name: string): number | undefined {
    return firstNumber(this.attribute(name));
  }

  textAttribute(name: string): string | undefined {
    return firstText(this.attribute(name));
  }
}
