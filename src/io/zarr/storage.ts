// What a Zarr store holds under its keys, in a folder or in a zip archive.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { readFailure } from "../../core/errors.ts";
import { InputFile } from "../../core/files.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { type Access, isWithin, leadsOutside } from "../access.ts";
import { cutShort } from "../stores.ts";
import type { ZipMember } from "../zip.ts";

/** The bytes under one key. */
export interface Item {
  readonly key: string;
  readonly file: string;
  /** Of its bytes in the file, or 0 if they are not there as they are. */
  readonly offset: number;
  readonly bytes: number;
  /** Present if it is compressed by the archive. */
  readonly inflate?: () => Buffer;
  /** Likewise. It holds no more than the part that is asked for. */
  readonly inflatePart?: (start: number, length: number) => Promise<Buffer>;
}

/** Keys have slashes, and none at either end. */
export interface Storage {
  readonly path: string;
  /** The names directly below a key. */
  children(key: string): string[];
  item(key: string): Item | undefined;
  /** Throws if what these keys hold differs from a checksum that the storage has of it. */
  verify(keys: readonly string[]): void;
  /** Has a later item below these keys count as a change of the source. */
  watch(keys: readonly string[]): void;
}

export function keyBelow(key: string, name: string): string {
  return key === "" ? name : `${key}/${name}`;
}

export function readItem({ file, offset, inflate }: Item, start: number, length: number): Buffer {
  if (inflate) return inflate().subarray(start, start + length);
  using input = new InputFile(file);
  const bytes = input.read(offset + start, length);
  if (bytes.length < length) throw cutShort(file);
  return bytes;
}

export function folderStorage(folder: string, access: Access): Storage {
  let items = 0;
  function children(key: string): string[] {
    const path = join(folder, key);
    if (!isWithin(access.confineTo, path)) throw leadsOutside(folder);
    try {
      return statSync(path).isDirectory() ? readdirSync(resolve(path)).sort() : [];
    } catch (error) {
      throw readFailure(path, error);
    }
  }
  function item(key: string): Item | undefined {
    const file = join(folder, key);
    let bytes: number;
    try {
      bytes = access.identityOf(file).bytes;
    } catch (error) {
      if (existsSync(file)) throw error;
      return undefined;
    }
    checkLimit("the number of its files", ++items, LIMITS.shards, folder);
    return { key, file, offset: 0, bytes };
  }
  function watch(keys: readonly string[]): void {
    for (const key of keys) access.touch(join(folder, key));
  }
  return { path: folder, children, item, verify: () => {}, watch };
}

export async function zipStorage(file: string): Promise<Storage> {
  const { checkReadable, inflatePart, inflateWhole, listZip, verifyStored } = await import("../zip.ts");
  // Zarr writes a member again to change it, so the last of a name counts.
  const members = new Map<string, ZipMember>();
  const folders = new Map<string, Set<string>>();
  for (const member of await listZip(file)) {
    if (member.name.endsWith("/") || member.name.startsWith("__MACOSX/")) continue;
    const names = member.name.split("/").filter((name) => name !== ".");
    checkLimit("the depth of its folders", names.length, 2 * LIMITS.groupDepth, file);
    members.set(names.join("/"), member);
    for (const [depth, name] of names.entries()) {
      const above = names.slice(0, depth).join("/");
      folders.set(above, (folders.get(above) ?? new Set<string>()).add(name));
    }
  }
  function item(key: string): Item | undefined {
    const member = members.get(key);
    if (!member) return undefined;
    checkReadable(member);
    if (member.compression === "stored") return { key, file, offset: member.offset, bytes: member.storedBytes };
    return {
      key,
      file,
      offset: 0,
      bytes: member.bytes,
      inflate: () => inflateWhole(member),
      inflatePart: (start, length) => inflatePart(member, start, length),
    };
  }
  const verify = (keys: readonly string[]): void => verifyStored(keys.flatMap((key) => members.get(key) ?? []));
  return { path: file, children: (key) => [...(folders.get(key) ?? [])].sort(), item, verify, watch: () => {} };
}
