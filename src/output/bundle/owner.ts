// Whose bundle a folder holds, so that the result of one acquisition never takes the place of another's.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { crc32 } from "node:zlib";
import { StemkitError } from "../../core/errors.ts";
import type { FileIdentity } from "../../core/files.ts";
import { acquisitionName } from "../../dataset/dataset.ts";
import { firstInputOf, type Origin } from "../../dataset/provenance.ts";
import { lookUp } from "../inputs.ts";
import { BUNDLE_FORMAT, readJson } from "./format.ts";

export interface Owner {
  readonly operation: string;
  /** Of the source's main file when the bundle was written. */
  readonly sourceInode?: string;
  readonly source: Pick<Origin, "name" | "path" | "files" | "dataset" | "stored" | "inputs">;
}

/** Undefined if there is no bundle, or its manifest is too damaged to tell. */
export function ownerOf(folder: string): Owner | undefined {
  const manifest = readJson(folder, "manifest.json");
  const { files } = Object(manifest?.source);
  const isSound = Array.isArray(files) && files.every((file) => typeof file?.path === "string");
  return manifest?.format === BUNDLE_FORMAT && isSound ? (manifest as unknown as Owner) : undefined;
}

/** What moving a file's folder within a disk leaves the same. Two scans can share all of it but the inode. */
function traceOf({ path, bytes, modifiedNs }: Omit<FileIdentity, "changedNs">, inode: string | undefined): string {
  return `${inode} ${bytes} ${modifiedNs} ${basename(path)}`;
}

export function traceOfOwner({ source, sourceInode }: Owner): string | undefined {
  return source.files[0] && traceOf(source.files[0], sourceInode);
}

export function traceAt(path: string): string | undefined {
  const found = lookUp(path);
  return found && traceOf({ path, ...found }, found.inode);
}

/** A result of several acquisitions has a name made of theirs. */
function isOfOneFile({ name, files }: Owner["source"]): boolean {
  return name === acquisitionName(files[0].path);
}

/** A file is the same by any link, after it is written again at its path, and after it is moved. */
function isSameSource(old: Owner, fresh: Owner["source"]): boolean {
  const { name, files } = fresh;
  const before = old.source.files;
  if (before.length === 0 || files.length === 0) return before.length === files.length && old.source.name === name;
  const idOf = ({ path }: FileIdentity): string => lookUp(path)?.inode ?? path;
  if (idOf(before[0]) !== idOf(files[0]) && traceOfOwner(old) !== traceAt(files[0].path)) return false;
  if (isOfOneFile(old.source) && isOfOneFile(fresh)) return true;
  const had = new Set(before.slice(1).flatMap(({ path }) => lookUp(path)?.inode ?? []));
  const has = new Set(files.slice(1).map(idOf));
  // A series may grow, but the drift of one scan against two others is two results.
  return had.isSubsetOf(has) || has.isSubsetOf(had);
}

export function isSameOwner(old: Owner | undefined, fresh: Owner): boolean {
  return old?.operation === fresh.operation && isSameSource(old, fresh.source);
}

export class OthersBundle extends StemkitError {
  constructor(folder: string, { operation, source }: Owner) {
    super("output", `this bundle is the ${operation} of ${source.path ?? source.name}, and will not be overwritten`, {
      file: folder,
      nextStep: "Choose another folder with --out, or give --overwrite",
    });
  }
}

/** What tells apart the acquisitions in one file. */
function partOf(source: Owner["source"]): string {
  const { dataset, stored } = firstInputOf(source);
  const { first = 0, summed = 1 } = stored?.scans ?? {};
  const words = [dataset, summed > 1 ? "sum" : first > 0 && `scan ${first}`];
  return words.filter(Boolean).join(" ");
}

/** Characters that some system does not take in a name. */
const asName = (text: string): string => text.replace(/[^\p{L}\p{N}-]+/gu, "_").replace(/^_|_$/g, "");

/**
 * `NAME_ENDING`, or if another source has that, a name with the folder or the part of the file that tells them apart.
 * `bundleIn` gives the bundle that speaks for a folder.
 */
export function defaultFolder(
  owner: Owner,
  name: string = firstInputOf(owner.source).name,
  ending: string = owner.operation,
  bundleIn = (folder: string): string => folder,
): string {
  const { files } = owner.source;
  const { path = "" } = firstInputOf(owner.source);
  const part = partOf(owner.source);
  const usual = `${name}_${ending}`;
  const isOfThisFile = isSameOwner(ownerOf(bundleIn(usual)), owner);
  const [byFolder, byPart] = [`${asName(basename(dirname(path)))}_${usual}`, `${name}_${asName(part)}_${ending}`];
  const unique = `${name}_${crc32([part, ...files.map((file) => file.path)].join()).toString(16)}_${ending}`;
  const telling = [path && byFolder, part && byPart].filter(Boolean);
  const folders = [usual, ...(isOfThisFile ? telling.toReversed() : telling), unique];
  const owners = folders.map((folder) => ownerOf(bundleIn(folder)));
  const own = owners.findIndex((old) => old && isSameOwner(old, owner) && partOf(old.source) === part);
  // What is at the usual place and is no sound bundle is repaired or refused there.
  const isFree = (folder: string, i: number): boolean => (i === 0 ? !owners[0] : !existsSync(folder));
  return folders[own] ?? folders.find(isFree) ?? unique;
}
