// OUT/.batch: which acquisition has which name, what became of each, and the locks that let batches share OUT.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { setTimeout } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { type FileLock, tryLock } from "../../../ffi/lock.ts";
import { StemkitError, writeFailure } from "../../core/errors.ts";
import { isListed } from "../../core/files.ts";
import { byNumberedName } from "../../core/text.ts";
import { makeFolder, replaceFile } from "../../core/writing/staging.ts";
import { acquisitionName } from "../../dataset/dataset.ts";
import { readJson, readRecord, toJson } from "../../output/bundle/format.ts";
import { ownerOf, traceAt, traceOfOwner } from "../../output/bundle/owner.ts";
import type { BatchItem, Named } from "./item.ts";

const FORMAT = "stemkit-batch";
const VERSION = 1;
export const INDEX_FILES = { page: "index.html", table: "summary.csv" } as const;
const MOST_NAME_BYTES = 200;

/** Some file systems do not tell these apart. */
const folded = (name: string): string => name.normalize().toLowerCase();

/** From the plainest to the surely unique. */
function namesFor(path: string, root: string, shared: boolean): string[] {
  const bare = acquisitionName(path);
  const folders = relative(root, dirname(path)).split(sep).filter(Boolean);
  const qualified = [...(folders.length > 0 ? folders : [basename(root)]), bare].join("_");
  const ending = basename(path).split(".").at(-1);
  const unique = `${[...bare].slice(0, 40).join("")}_${crc32(path).toString(16)}`;
  const plain = shared && folders.length > 0 ? [] : [bare];
  return [
    ...plain,
    ...(folders.length > 0 ? [] : [`${bare}_${ending}`]),
    qualified,
    `${qualified}_${ending}`,
    unique,
  ].filter((name) => Buffer.byteLength(name) <= MOST_NAME_BYTES && !name.startsWith("."));
}

export class Ledger {
  readonly out: string;
  readonly folder: string;

  /** Folders that are new are no more readable than `sources`. */
  constructor(out: string, sources: readonly string[] = []) {
    this.out = resolve(out);
    this.folder = join(this.out, ".batch");
    const foreign = Object.values(INDEX_FILES).find((name) => existsSync(join(out, name)));
    // In this order, since a batch that starts at the same moment makes its folder before its index.
    if (foreign && !existsSync(this.folder))
      throw new StemkitError("output", "this is not from a batch, and will not be overwritten", {
        file: join(out, foreign),
        nextStep: "Choose another folder with --out",
      });
    try {
      for (const folder of [this.out, this.folder]) makeFolder(folder, sources);
      for (const part of ["items", "locks"]) mkdirSync(join(this.folder, part), { recursive: true });
    } catch (error) {
      throw writeFailure(out, error);
    }
  }

  /** Of one acquisition or, without a name, of the list of names and the index. Undefined while another batch holds it. */
  tryLock(name = ".shared"): FileLock | undefined {
    try {
      return tryLock(join(this.folder, "locks", name));
    } catch (error) {
      throw writeFailure(this.out, error);
    }
  }

  async lock(name?: string, signal?: AbortSignal): Promise<FileLock> {
    for (;;) {
      signal?.throwIfAborted();
      const lock = this.tryLock(name);
      if (lock) return lock;
      await setTimeout(25);
    }
  }

  #readNames(): Record<string, string> {
    const kept = readRecord(this.folder, "names.json");
    // Without the list, each bundle's manifest still says whose it is.
    if (kept?.format !== FORMAT) return {};
    if (kept.version === VERSION)
      return Object.fromEntries(
        Object.entries<string>(Object(kept.names)).filter(([, name]) => typeof name === "string"),
      );
    throw new StemkitError("unsupported", "a newer stemkit wrote this batch", {
      file: this.out,
      nextStep: "Update stemkit",
    });
  }

  #isFreeFor(name: string, path: string): boolean {
    const folder = join(this.out, name);
    const owner = ownerOf(folder);
    return !existsSync(folder) || (owner?.operation === "screen" && owner.source.path === path);
  }

  /** Gives the name of each acquisition that has gone from its path to the one of `paths` that it was moved to. */
  #followMoves(names: Record<string, string>, paths: readonly string[]): void {
    const movedTo = new Map(paths.map((path) => [traceAt(path) ?? path, path]));
    for (const [old, name] of Object.entries(names).filter(([path]) => !isListed(path))) {
      const owner = ownerOf(join(this.out, name));
      const path = owner && movedTo.get(traceOfOwner(owner) ?? "");
      if (!path || names[path]) continue;
      names[path] = name;
      delete names[old];
    }
  }

  /** An acquisition keeps its name for good, whatever turns up later and wherever on its disk it is moved. `root` is the folder that was searched. */
  async name(paths: readonly string[], root: string): Promise<Named[]> {
    using _lock = await this.lock();
    const names = this.#readNames();
    const taken = new Set([...Object.values(names), ...Object.values(INDEX_FILES)].map(folded));
    const alike = Map.groupBy(paths, (path) => folded(acquisitionName(path)));
    const fresh = paths.filter((path) => !names[path]);
    if (fresh.length > 0) this.#followMoves(names, fresh);
    for (const path of fresh.filter((each) => !names[each])) {
      const choices = namesFor(path, resolve(root), (alike.get(folded(acquisitionName(path)))?.length ?? 0) > 1);
      names[path] =
        choices.find((name) => !taken.has(folded(name)) && this.#isFreeFor(name, path)) ?? (choices.at(-1) as string);
      taken.add(folded(names[path]));
    }
    if (fresh.length > 0)
      replaceFile(join(this.folder, "names.json"), toJson({ format: FORMAT, version: VERSION, names }), paths);
    return paths.map((path) => ({ name: names[path], path }));
  }

  read(name: string): BatchItem | undefined {
    const item = readJson(join(this.folder, "items"), `${name}.json`);
    return item?.name === name && Array.isArray(item.steps) ? (item as unknown as BatchItem) : undefined;
  }

  write(item: BatchItem): void {
    const text = toJson(item);
    const kept = this.read(item.name);
    if (!kept || toJson(kept) !== text)
      replaceFile(join(this.folder, "items", `${item.name}.json`), text, this.sourcesOf(item));
  }

  /** What must be readable for a record of it to be. Its bundle speaks for its shards, and for a source that has gone. */
  sourcesOf({ name, path }: Named): string[] {
    return [path, join(this.out, name)];
  }

  /** Of every batch into this folder, less those of which neither a source nor a bundle is left. */
  items(): BatchItem[] {
    return readdirSync(join(this.folder, "items"))
      .flatMap((file) => this.read(file.replace(/\.json$/, "")) ?? [])
      .filter(({ name, path, status }) => existsSync(join(this.out, name)) || (status !== "done" && hasFiles(path)))
      .sort((a, b) => byNumberedName(a.name, b.name));
  }
}

/** Shards may be there before their master. */
function hasFiles(path: string): boolean {
  return isListed(path) || isListed(path.replace(/_master\.(\w+)$/i, "_data_000001.$1"));
}
