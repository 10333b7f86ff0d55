// What output is made from. None of it is ever replaced, and the output is no more readable than any of it.
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { StemkitError } from "../core/errors.ts";
import { type FileIdentity, identify, withFolders } from "../core/files.ts";
import { type Seal, sealOf } from "../core/writing/privacy.ts";
import type { Origin } from "../dataset/provenance.ts";

/** A process that runs many commands empties it between them. */
export const commandInputs: FileIdentity[] = [];

/** For a file that a command reads beside its acquisition, such as a mask: it counts for all that the process writes. */
export function addCommandInput(path: string): void {
  commandInputs.push(identify(path));
}

/** By the records of a source, which results that are made from one another hand on. */
const bundlesOf = new WeakMap<object, readonly FileIdentity[]>();

/** `names` are the bundle's own files. */
export function addBundleInput(source: Origin, folder: string, names: readonly string[]): void {
  const paths = names.map((name) => join(folder, name)).filter((path) => existsSync(path));
  bundlesOf.set(
    source.files[0] ?? source,
    paths.map((path) => identify(path)),
  );
}

/** The files of a source, and of any bundle through which it came. */
export function inputsOf(source: Pick<Origin, "files">): FileIdentity[] {
  return [...source.files, ...[source, ...source.files].flatMap((record) => bundlesOf.get(record) ?? [])];
}

interface Found {
  /** The same by any path or link. */
  readonly inode: string;
  readonly bytes: number;
  readonly modifiedNs: string;
}

/** Undefined for what is not there, or cannot be reached. */
export function lookUp(path: string): Found | undefined {
  try {
    const { dev, ino, size, mtimeNs } = statSync(path, { bigint: true });
    return { inode: `${dev} ${ino}`, bytes: Number(size), modifiedNs: String(mtimeNs) };
  } catch {
    return undefined;
  }
}

/** Shared memory can be read through a link, but lies in no folder. */
function realPlace(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}

/** Refuses to go on if removing any of `targets`, with all that is in it, would lose an input. */
export function checkNotInputs(targets: readonly string[], sources: readonly FileIdentity[]): void {
  const taken = targets.filter((path) => existsSync(path));
  if (taken.length === 0) return;
  const places = new Set<string>();
  // An input that is no longer as it was recorded may have been moved, which keeps its size, and its name or its time.
  const traces = new Set<string>();
  for (const { path, bytes, modifiedNs } of [...sources, ...commandInputs]) {
    const now = lookUp(path);
    if (now) for (const place of [...withFolders(path), ...withFolders(realPlace(path))]) places.add(place);
    if (now?.modifiedNs !== modifiedNs) traces.add(`${bytes} ${modifiedNs}`).add(`${bytes}/${basename(path)}`);
  }
  const inodes = new Set([...places].map((place) => lookUp(place)?.inode));
  for (const file of taken) {
    const { inode, bytes, modifiedNs } = lookUp(file) ?? {};
    if (inodes.has(inode) || traces.has(`${bytes} ${modifiedNs}`) || traces.has(`${bytes}/${basename(file)}`))
      throw new StemkitError("output", "this is part of the source or another input, and will not be overwritten", {
        file,
        nextStep: "Choose another name",
      });
  }
}

/** For output in the folder `place`. */
export function sealFor(sources: readonly Pick<FileIdentity, "path">[], place: string): Seal {
  return sealOf(
    [...sources, ...commandInputs].map(({ path }) => path),
    place,
  );
}
