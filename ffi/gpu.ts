// Finds the CUDA and Metal libraries, and declares their functions. native/api/gpu.h documents them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "./cache.ts";
import { libraryName } from "./native.ts";
import { addOnFolder } from "./package.ts";
import { type Functions, Library, type Signature } from "./runtime.ts";

// biome-ignore format: one function a line, in the header's order
const SYMBOLS = {
  sk_last_status: [[], "i32"],
  sk_last_error: [[], "text"],
  sk_gpu_open: [[], "handle"],
  sk_gpu_name: [["handle"], "text"],
  sk_gpu_free_bytes: [["handle"], "u64"],
  sk_gpu_buffer_create: [["handle", "u64", "i32"], "handle"],
  sk_gpu_buffer_free: [["handle"], "void"],
  sk_gpu_write: [["handle", "bytes", "u64"], "i32"],
  sk_gpu_pin: [["handle", "handle", "u64"], "handle"],
  sk_gpu_send: [["handle", "handle", "u64", "u64"], "i32"],
  sk_gpu_unpin: [["handle"], "void"],
  sk_gpu_launch: [["handle", "text", "u32", "bytes", "bytes", "u32"], "i32"],
  sk_gpu_read: [["handle", "u64"], "handle"],
  sk_gpu_collect: [["handle", "bytes"], "i32"],
} as const satisfies Record<string, Signature>;

export type GpuCalls = Functions<typeof SYMBOLS>;

/** `STEMKIT_CUDA` and `STEMKIT_METAL` name a library to use instead. */
export function findGpuLibrary(name: "cuda" | "metal"): string | undefined {
  const named = process.env[`STEMKIT_${name.toUpperCase()}`];
  const file = libraryName(name);
  return named || [join(addOnFolder, file), join(cacheFolder(), file)].find((path) => existsSync(path));
}

function howToGet(name: "cuda" | "metal"): string {
  if (name === "metal")
    return "On macOS 14.5 or later, install Apple's tools with `xcode-select --install`, then run `stemkit doctor --build metal`";
  const build = "run `stemkit doctor --build cuda`, which needs nvcc";
  return process.arch === "x64"
    ? `Put ${libraryName(name)} from the release in ${addOnFolder}, or ${build}`
    : `To get it, ${build}`;
}

export function loadGpuLibrary(name: "cuda" | "metal", path: string | undefined = findGpuLibrary(name)): GpuCalls {
  if (path) return new Library(path).bind(SYMBOLS);
  checkSystemFor(name);
  throw new Error(`its library has not been built. ${howToGet(name)}`);
}

export function checkSystemFor(name: "cuda" | "metal"): void {
  if (name === "metal" && process.platform !== "darwin") throw new Error("Metal needs macOS");
  if (name === "cuda" && process.platform !== "linux") throw new Error("its library is for Linux");
}
