// Whether an acquisition's files are still those whose headers were read.
import { resolve } from "node:path";
import type { Guarded } from "../compute/guard.ts";
import type { FrameBlock } from "../core/blocks.ts";
import { StemkitError } from "../core/errors.ts";
import { type FileIdentity, identify } from "../core/files.ts";
import { area } from "../core/geometry.ts";
import type { Acquisition, View } from "./view.ts";

type Blocks = () => Iterable<FrameBlock> | AsyncIterable<FrameBlock>;
type Opened = Pick<Acquisition, "files" | "derivedFrom"> & Partial<Pick<Acquisition, "source">>;

/** Up to this many files, even the smallest pass looks at them all. */
const FEW_FILES = 32;

function checkFile({ path, bytes, modifiedNs, changedNs }: FileIdentity, wasJustRead = false): void {
  let now: FileIdentity | undefined;
  try {
    now = identify(path, { isQuick: wasJustRead });
  } catch (error) {
    if (Object(error).code !== "not-found") throw error;
    const details = { file: path, nextStep: "Put it back, and start again", cause: error };
    throw new StemkitError("unreadable", "it was moved or deleted after it was opened", details);
  }
  const sameContents = now.bytes === bytes && now.modifiedNs === modifiedNs;
  if (sameContents && now.changedNs === changedNs) return;
  // Copiers set the time of modification back, so a new time of change may be all that shows of new contents.
  const what = sameContents ? "it, or its permissions or links," : "it";
  throw new StemkitError("incomplete", `${what} changed while it was being read`, {
    file: path,
    nextStep: "Start again once it has been written, or follow it as it grows with stemkit live",
  });
}

/** Derived frames are in memory, or come from passes over their parent that have their own checks. */
function filesInUse({ files, derivedFrom, source }: Opened): readonly FileIdentity[] {
  if (derivedFrom) return [];
  return source?.isGroupMember ? files.slice(1) : files;
}

export function checkUnchanged(acquisition: Opened): void {
  for (const file of filesInUse(acquisition)) checkFile(file);
}

/** For when passes, which look at all that they read, come before or after. A store's files are too many to look at often. */
export function checkFirstFiles(acquisition: Opened): void {
  for (const file of filesInUse(acquisition).slice(0, FEW_FILES)) checkFile(file);
}

/** For what is read outside a pass, such as an index of chunks: a file that has changed is not to be called damaged. */
export function blamingChanges<Value>(acquisition: Opened, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    checkUnchanged(acquisition);
    throw error;
  }
}

const indexes = new WeakMap<Acquisition, ReadonlyMap<string, FileIdentity>>();

function filesByPath(acquisition: Acquisition): ReadonlyMap<string, FileIdentity> {
  const index = indexes.get(acquisition) ?? new Map(filesInUse(acquisition).map((file) => [file.path, file]));
  indexes.set(acquisition, index);
  return index;
}

/**
 * The blocks of one pass, and the check that goes with them. A sweep in strips would look at every shard for every
 * strip; so a pass looks at the files that it read, and only the one that reaches the scan's end at all the others.
 */
export function watchFiles(view: View, positions: Int32Array, source: Blocks): Guarded & { blocks: Blocks } {
  const { acquisition } = view;
  if (filesInUse(acquisition).length <= FEW_FILES)
    return { blocks: source, checkFiles: () => checkUnchanged(acquisition) };

  let owesAll = false;
  const read = new Set([acquisition.files[0].path]);
  async function* blocks(): AsyncGenerator<FrameBlock> {
    owesAll = positions.at(-1) === area(view.scanShape) - 1;
    try {
      for await (const block of source()) {
        for (const file of owesAll ? [] : (block.files ?? [block.file])) read.add(file);
        yield block;
      }
    } catch (error) {
      // The file that failed gave no block.
      checkUnchanged(acquisition);
      throw error;
    }
  }
  function checkFiles(): void {
    for (const file of owesAll ? filesInUse(acquisition) : []) checkFile(file, true);
    for (const path of read) {
      const file = filesByPath(acquisition).get(resolve(path));
      if (file) checkFile(file, path !== acquisition.files[0].path);
    }
  }
  return { blocks, checkFiles };
}
