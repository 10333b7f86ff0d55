// An ARINA acquisition's files go together by their names, so a new one can collide with files that nobody named.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { StemkitError } from "../../core/errors.ts";
import { spelled } from "../../core/files.ts";
import { Access } from "../../io/access.ts";
import { isArina, MASTER_SUFFIX, SHARD_SUFFIX } from "../../io/formats/arina/arina.ts";
import { Hdf5Files, type Hdf5Node, LibraryNeeded } from "../../io/hdf5/tree.ts";
import { lookUp } from "../inputs.ts";
import { refusal } from "./output.ts";

/** Files of an earlier acquisition of this name, which readers would take for part of the new one. */
export function leftOver(folder: string, stem: string): string[] {
  const belongs = (name: string): boolean =>
    name === `${stem}_em_metadata.h5` || (SHARD_SUFFIX.test(name) && name.replace(SHARD_SUFFIX, "") === stem);
  return existsSync(folder) ? readdirSync(folder).filter(belongs) : [];
}

/** False for a file that cannot be read. */
function holds(path: string, test: (root: Hdf5Node) => boolean): boolean {
  try {
    using files = new Hdf5Files(new Access());
    return test(files.root(path));
  } catch (error) {
    if (error instanceof StemkitError || error instanceof LibraryNeeded) return false;
    throw error;
  }
}

const isSidecar = (root: Hdf5Node): boolean => ["STEM Metadata", "electron_microscope"].some((name) => root.link(name));

/** Shards and sidecars are replaced only together with the master that they belong to. */
export function checkNamesAreOwn(master: string, stem: string, taken: readonly string[]): void {
  const beside = (ending: string): string => join(dirname(master), stem + ending);
  const rival = ["_master.h5", "_master.hdf5", ".h5", ".hdf5"]
    .map((ending) => spelled(join(dirname(master), stem), ending))
    .filter((path) => existsSync(path) && lookUp(path)?.inode !== lookUp(master)?.inode)
    .find((path) => MASTER_SUFFIX.test(path) || holds(path, isArina));
  if (rival) throw refusal(master, `its shards and sidecar would have the names of those of ${basename(rival)}`);
  const isOwn = (path: string): boolean =>
    basename(path) === basename(master) || (existsSync(master) && (path !== beside(".h5") || holds(path, isSidecar)));
  const other = taken.find((path) => !isOwn(path));
  if (other)
    throw refusal(
      other,
      `${basename(master)} needs this name, but the file is no part of it, and will not be overwritten`,
      "Choose another name, or remove the file",
    );
}
