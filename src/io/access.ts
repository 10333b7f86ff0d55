// Which files an acquisition may touch, and the error for a file that is not an acquisition at all.
import { realpathSync } from "node:fs";
import { sep } from "node:path";
import type { Dtype } from "../core/arrays.ts";
import { messageOf, readFailure, StemkitError } from "../core/errors.ts";
import { type FileIdentity, identify } from "../core/files.ts";
import type { Pair } from "../core/geometry.ts";

/** How the frames lie in a file that does not say. The first two are needed. */
export interface RawOptions {
  /** Of one frame. */
  readonly rawShape?: Pair;
  readonly rawDtype?: Dtype;
  /** Bytes before the first frame's pixels. */
  readonly rawOffset?: number;
  /** Bytes between one frame's pixels and the next's. */
  readonly rawGap?: number;
  readonly rawBigEndian?: boolean;
}

export const RAW_ADVICE = "give --raw-shape ROWSxCOLS and --raw-dtype";

export interface SourceOptions extends RawOptions {
  /** The data's path or name inside a file that holds several candidates. */
  readonly dataset?: string;
  /** A folder that no symbolic link, HDF5 link or sidecar may lead out of. */
  readonly confineTo?: string;
}

/** Sound, but not 4D-STEM data: searches of a folder pass over it. */
export class NotAnAcquisition extends StemkitError {
  constructor(file: string, reason: string, nextStep = "Give the acquisition's own file") {
    super("unsupported", reason, { file, nextStep });
  }
}

/** A reader failed in a way that it does not provide for. That fails one file, and not a search of its folder. */
export class UnforeseenFailure extends StemkitError {
  constructor(file: string, cause: unknown) {
    const nextStep = "If other programs open it, please report this as a fault in stemkit";
    super("unreadable", `it could not be read: ${messageOf(cause).replace(/\.$/, "")}`, { file, nextStep, cause });
  }
}

function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    throw readFailure(path, error);
  }
}

export function leadsOutside(file: string): StemkitError {
  return new StemkitError("unreadable", "it leads outside the folder that may be read", {
    file,
    nextStep: "Move its data into that folder",
  });
}

export function isWithin(folder: string | undefined, path: string): boolean {
  if (folder === undefined) return true;
  const root = realPath(folder);
  return `${realPath(path)}${sep}`.startsWith(root.endsWith(sep) ? root : `${root}${sep}`);
}

/** Beyond so many, files are not opened just to be identified. One that a network's cache misreports fails its next check. */
const MANY_FILES = 1024;

/** Every file that a format reads passes through here first, and so enters the provenance. */
export class Access {
  readonly confineTo: string | undefined;
  readonly #touched = new Map<string, FileIdentity>();

  constructor(confineTo?: string) {
    this.confineTo = confineTo;
  }

  get identities(): FileIdentity[] {
    return [...this.#touched.values()];
  }

  touch(path: string): string {
    this.identityOf(path);
    return path;
  }

  /** Touches it, and gives what it was when it was first touched. */
  identityOf(path: string): FileIdentity {
    const known = this.#touched.get(path);
    if (known) return known;
    if (!isWithin(this.confineTo, path)) throw leadsOutside(this.identities[0]?.path ?? path);
    const identity = identify(path, { isQuick: this.#touched.size >= MANY_FILES });
    this.#touched.set(path, identity);
    return identity;
  }
}
