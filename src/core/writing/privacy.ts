// Output is no more readable than what it was made from, or than what it replaces.
import { chmodSync, chownSync, lstatSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { systemCodeOf } from "../errors.ts";
import { withFolders } from "../files.ts";

const OWNER = 0o700;
const GROUP = 0o070;
const OTHERS = 0o007;
/** Such as the bit by which a project's folder hands its group down. */
const SPECIAL = 0o7000;
const READ = 0o444;
const ENTER = 0o111;

/** The bits of each class that has a right, for output that belongs to the group `gid`. */
function classesWith(right: number, { mode, gid: own }: Stats, gid: number): number {
  const has = (bits: number): boolean => (mode & right & bits) !== 0;
  return OWNER | (has(own === gid ? GROUP : OTHERS) ? GROUP : 0) | (has(OTHERS) ? OTHERS : 0);
}

function classesEntering(folders: Iterable<string>, gid: number): number {
  return [...folders].reduce((bits, folder) => bits & classesWith(ENTER, statSync(folder), gid), 0o777);
}

/** Who may read all the sources that are still there. Their folders count against those who can enter `place`. */
function readersOf(sources: readonly string[], place: string, gid: number): number {
  let readers = 0o777;
  const ownFolders = new Set<string>();
  const folders = new Set<string>();
  for (const source of new Set(sources)) {
    try {
      const stats = lstatSync(source);
      readers &= classesWith(READ, stats.isFile() ? stats : statSync(source), gid);
      // A store has thousands of files in one folder, whose way from the root need be found only once.
      if (stats.isFile() && ownFolders.has(dirname(source))) continue;
      for (const folder of withFolders(realpathSync(source)).slice(1)) folders.add(folder);
      if (stats.isFile()) ownFolders.add(dirname(source));
    } catch (error) {
      if (systemCodeOf(error) === "EACCES") return OWNER;
    }
  }
  return readers & (classesEntering(folders, gid) | ~classesEntering(withFolders(realpathSync(place)), gid));
}

/** Some disks keep no modes, and only a member of a group can give a file to it. */
function attempt(change: () => void): void {
  try {
    change();
  } catch (error) {
    if (!["EPERM", "EINVAL", "ENOTSUP", "ENOSYS"].includes(systemCodeOf(error) ?? "")) throw error;
  }
}

function setModes(path: string, replaced: string | undefined, allowedFor: (gid: number) => number): void {
  let stats = lstatSync(path);
  // A link shares its mode with a file that is not ours to change.
  if (stats.isSymbolicLink() || (stats.isFile() && stats.nlink > 1)) return;
  const there = replaced === undefined ? undefined : statSync(replaced, { throwIfNoEntry: false });
  const old = there?.isDirectory() === stats.isDirectory() ? there : undefined;
  if (old && old.gid !== stats.gid) {
    attempt(() => chownSync(path, stats.uid, old.gid));
    stats = lstatSync(path);
  }
  const allowed = allowedFor(stats.gid) & (old && old.gid !== stats.gid ? classesWith(READ, old, stats.gid) : 0o777);
  const mode = (stats.mode & SPECIAL) | ((old ?? stats).mode & allowed) | (stats.isDirectory() ? OWNER : 0);
  if (mode !== (stats.mode & 0o7777)) attempt(() => chmodSync(path, mode));
  if (!stats.isDirectory()) return;
  const within = allowed & classesWith(ENTER, { ...stats, mode }, stats.gid);
  for (const name of readdirSync(path))
    setModes(join(path, name), old && join(replaced as string, name), (gid) => within & allowedFor(gid));
}

/** Gives a file or folder the modes of what it replaces, less what would show the sources to more people. */
export type Seal = (path: string, replaced?: string) => void;

/** For output that is to lie in the folder `place`. On Windows, that folder's own rules hold. */
export function sealOf(sources: readonly string[], place: string): Seal {
  const known = new Map<number, number>();
  function allowedFor(gid: number): number {
    if (!known.has(gid)) known.set(gid, readersOf(sources, place, gid));
    return known.get(gid) as number;
  }
  return (path, replaced) => process.platform === "win32" || setModes(path, replaced, allowedFor);
}
