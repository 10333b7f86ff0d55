// Reading files, with our errors.
import {
  type BigIntStats,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  statSync,
} from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { readFailure, StemkitError } from "./errors.ts";
import { checkLimit } from "./limits.ts";

/** Enough to tell that a file has changed without reading it. Times are in nanoseconds. */
export interface FileIdentity {
  readonly path: string;
  readonly bytes: number;
  readonly modifiedNs: string;
  readonly changedNs: string;
}

/** NFS answers `stat` from a cache that may be a minute old, but asks its server when a file is opened. */
function freshStats(path: string): BigIntStats {
  let descriptor: number;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch {
    return statSync(path, { bigint: true });
  }
  try {
    return fstatSync(descriptor, { bigint: true });
  } finally {
    closeSync(descriptor);
  }
}

/** `isQuick` takes a third of the time. It is for a file that has just been read, or that a check will follow. */
export function identify(path: string, { isQuick = false } = {}): FileIdentity {
  try {
    const { size, mtimeNs, ctimeNs } = isQuick ? statSync(path, { bigint: true }) : freshStats(path);
    return { path: resolve(path), bytes: Number(size), modifiedNs: String(mtimeNs), changedNs: String(ctimeNs) };
  } catch (error) {
    throw readFailure(path, error);
  }
}

/** Whether it is there, if only as a name that cannot be opened: a broken link, or one that is not UTF-8. */
export function isListed(path: string): boolean {
  try {
    return existsSync(path) || readdirSync(dirname(path)).includes(basename(path));
  } catch {
    return false;
  }
}

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** The path of a file that goes with another by its name. Windows and some copies leave an extension, or all of `ending`, in capitals. */
export function spelled(stem: string, ending: string, exists: (path: string) => boolean = existsSync): string {
  const endings = [ending, ending.replace(/\.[^.]*$/, (extension) => extension.toUpperCase()), ending.toUpperCase()];
  return endings.map((each) => stem + each).find((path) => exists(path)) ?? stem + ending;
}

/** The path, and each folder that it lies in. */
export function withFolders(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...withFolders(dirname(path))];
}

export class InputFile {
  readonly path: string;
  readonly size: number;
  readonly #descriptor: number;

  constructor(path: string) {
    this.path = path;
    try {
      // Opening a pipe would wait for ever.
      if (!statSync(path).isFile()) {
        throw new StemkitError("unreadable", "this is not a file", {
          file: path,
          nextStep: "Give the acquisition's own file",
        });
      }
      this.#descriptor = openSync(path, "r");
      this.size = fstatSync(this.#descriptor).size;
    } catch (error) {
      throw error instanceof StemkitError ? error : readFailure(path, error);
    }
  }

  /** Fills as much of `out` as the file has from `offset` on, and returns that part. */
  readInto(out: Uint8Array, offset: number): Uint8Array {
    let got = 0;
    try {
      for (let step = 1; step > 0 && got < out.length && offset + got < this.size; got += step) {
        step = readSync(this.#descriptor, out, got, Math.min(out.length - got, 2 ** 30), offset + got);
      }
    } catch (error) {
      throw readFailure(this.path, error);
    }
    return out.subarray(0, got);
  }

  /** Shorter than `length` where the file ends. */
  read(offset: number, length: number): Buffer {
    const out = Buffer.alloc(Math.max(0, Math.min(length, this.size - offset)));
    return out.subarray(0, this.readInto(out, offset).length);
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}

/** Text as editors save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function readText(path: string, mostBytes: number): string {
  using file = new InputFile(path);
  checkLimit("its size in bytes", file.size, mostBytes, path);
  const bytes = file.read(0, file.size);
  const mark = bytes.length % 2 === 0 ? bytes.toString("hex", 0, 2) : "";
  const text =
    mark === "feff" ? bytes.swap16().toString("utf16le") : bytes.toString(mark === "fffe" ? "utf16le" : "utf8");
  return text.replace(/^\uFEFF/, "");
}
