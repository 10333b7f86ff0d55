// Puts files into the page cache or out of it, and looks at where they really are. Linux only.
import { closeSync, fstatSync, fsyncSync, openSync, writeFileSync } from "node:fs";
import { Library } from "../../ffi/runtime.ts";
import { InputFile } from "../../src/core/files.ts";

const PAGE = 4096;
const PROT_READ = 1;
const MAP_SHARED = 1;
const DONT_NEED = 4;
const SYMBOLS = {
  mmap: [["handle", "u64", "i32", "i32", "i32", "i64"], "handle"],
  munmap: [["handle", "u64"], "i32"],
  mincore: [["handle", "u64", "bytes"], "i32"],
  getpagesize: [[], "i32"],
  posix_fadvise: [["i32", "i64", "i64", "i32"], "i32"],
} as const;

function withFile<Value>(path: string, use: (descriptor: number, libc: ReturnType<typeof bindLibc>) => Value): Value {
  const descriptor = openSync(path, "r");
  try {
    return use(descriptor, bindLibc());
  } finally {
    closeSync(descriptor);
  }
}

let bound: ReturnType<typeof Library.prototype.bind<typeof SYMBOLS>> | undefined;

function bindLibc(): NonNullable<typeof bound> {
  if (process.platform !== "linux") throw new Error("the page cache can be checked only on Linux");
  bound ??= new Library("libc.so.6").bind(SYMBOLS);
  return bound;
}

/** From 0 to 1. */
export function cachedShare(paths: readonly string[]): number {
  let cached = 0;
  let all = 0;
  for (const path of paths) {
    withFile(path, (descriptor, libc) => {
      const { size } = fstatSync(descriptor);
      const pages = new Uint8Array(Math.ceil(size / PAGE));
      const address = libc.mmap(0n, size, PROT_READ, MAP_SHARED, descriptor, 0);
      if (libc.mincore(address, size, pages) !== 0) throw new Error(`the pages of ${path} cannot be inspected`);
      libc.munmap(address, size);
      all += Math.ceil(size / libc.getpagesize());
      for (let page = 0; page < pages.length; page++) cached += pages[page] & 1;
    });
  }
  return cached / all;
}

export function evict(paths: readonly string[]): void {
  for (const path of paths) {
    withFile(path, (descriptor, libc) => {
      // Pages that are not yet on the disk would stay.
      fsyncSync(descriptor);
      libc.posix_fadvise(descriptor, 0, 0, DONT_NEED);
    });
  }
}

/** Also the directories, the inodes and every program. Only root may. */
export function evictEverything(): void {
  writeFileSync("/proc/sys/vm/drop_caches", "3");
}

export function load(paths: readonly string[]): void {
  const buffer = new Uint8Array(2 ** 22);
  for (const path of paths) {
    if (cachedShare([path]) === 1) continue;
    using file = new InputFile(path);
    for (let at = 0; at < file.size; at += buffer.length) file.readInto(buffer, at);
  }
}
