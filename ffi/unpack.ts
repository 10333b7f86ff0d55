// Copies files out of the executable, for those who can only open real ones: the loader, a compiler, HDF5.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { cacheFolder } from "./cache.ts";
import { inExecutable } from "./package.ts";

/** By their paths from the parent of `path`. */
function filesAt(path: string, name: string = basename(path)): [string, Buffer][] {
  if (!statSync(path).isDirectory()) return [[name, readFileSync(path)]];
  return readdirSync(path).flatMap((child) => filesAt(join(path, child), join(name, child)));
}

/** A copy that was cut short or changed is replaced. Any number of processes may do this at once. */
function keep(path: string, contents: Buffer): void {
  const isKept = (): boolean => existsSync(path) && readFileSync(path).equals(contents);
  if (isKept()) return;
  // Whoever could write here could have their code loaded.
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const partial = `${path}.${Math.random().toString(36).slice(2)}.partial`;
  try {
    writeFileSync(partial, contents, { flag: "wx" });
    renameSync(partial, path);
  } catch (error) {
    rmSync(partial, { force: true });
    // Windows does not replace a library that another process has just loaded.
    if (!isKept()) throw error;
  }
}

function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "stemkit-"));
  process.once("exit", () => {
    try {
      rmSync(folder, { recursive: true });
    } catch {
      // Nor does it remove one that is loaded.
    }
  });
  return folder;
}

/**
 * Calls `use` with a real path for a file or folder of the package. If the cache cannot be written, or `use` fails on it
 * (as on a disk that runs no programs), it is called with a temporary copy.
 */
export function withRealPath<Value>(path: string, use: (realPath: string) => Value): Value {
  if (!inExecutable) return use(path);
  const files = filesAt(path);
  const useIn = (folder: string): Value => {
    for (const [name, contents] of files) keep(join(folder, name), contents);
    return use(join(folder, basename(path)));
  };
  const checksum = files.reduce((sum, [, contents]) => crc32(contents, sum), 0);
  try {
    return useIn(join(cacheFolder(), `unpacked-${checksum.toString(16)}`));
  } catch (inCache) {
    try {
      return useIn(temporaryFolder());
    } catch {
      throw inCache;
    }
  }
}
