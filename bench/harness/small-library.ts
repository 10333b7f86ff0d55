// A benchmark's own C++ file as a shared library, compiled once into the cache.
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { buildInto, run } from "../../ffi/build.ts";
import { cacheFolder } from "../../ffi/cache.ts";
import { Library } from "../../ffi/runtime.ts";

/** `version` changes with whatever else the file includes. */
export async function smallLibrary(name: string, version = ""): Promise<Library> {
  const source = join(import.meta.dirname, name);
  const path = join(cacheFolder(), `${basename(name, ".cpp")}-${crc32(readFileSync(source), crc32(version))}.so`);
  const compiler = (process.env.CXX || "c++").trim().split(/\s+/);
  const flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"];
  if (!existsSync(path)) await buildInto(path, (output) => run([...compiler, ...flags, source, "-o", output]));
  return new Library(path);
}
