// Compiles the CUDA and Metal libraries.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { release } from "node:os";
import { dirname, join } from "node:path";
import { buildInto, run } from "./build.ts";
import { cacheFolder } from "./cache.ts";
import { checkSystemFor } from "./gpu.ts";
import { libraryName } from "./native.ts";
import { packageRoot } from "./package.ts";
import { withRealPath } from "./unpack.ts";

const ARCHITECTURES = [75, 80, 86, 89, 90, 100, 120];

function findNvcc(): string {
  const prefixes = [process.env.CUDA_HOME, join(packageRoot, ".tools", "cuda"), "/usr/local/cuda"];
  return prefixes.flatMap((prefix) => (prefix ? [join(prefix, "bin", "nvcc")] : [])).find(existsSync) ?? "nvcc";
}

/** A kernel that spills registers, or uses local memory at all, fails the build. */
export async function buildCuda(output: string, nvcc: readonly string[] = [findNvcc()]): Promise<void> {
  const targets = ARCHITECTURES.map(
    (number, i) =>
      `-gencode=arch=compute_${number},code=[sm_${number}${i === ARCHITECTURES.length - 1 ? `,compute_${number}` : ""}]`,
  );
  await run([
    ...nvcc,
    ...["-std=c++17", "-O3", "--threads=0", "-shared", "-cudart=static", ...targets],
    ...["-Xcompiler=-fPIC,-fvisibility=hidden", "-Xptxas=-warn-spills,-warn-lmem-usage,-Werror"],
    ...[withRealPath(join(packageRoot, "native"), (native) => join(native, "cuda", "library.cu")), "-o", output],
  ]);
}

function withIncludes(path: string, included: Set<string>): string {
  if (included.has(path)) return "";
  included.add(path);
  const text = readFileSync(path, "utf8").replace("#pragma once", "");
  return text.replace(/^#include "(.*)"$/gm, (_, name) => withIncludes(join(dirname(path), name), included));
}

/** The kernels go in as text, which Metal compiles when it opens: that needs no Xcode. */
export async function buildMetal(output: string, swiftc: readonly string[] = ["swiftc"]): Promise<void> {
  const folder = join(packageRoot, "native", "metal");
  const scratch = dirname(output);
  const kernels = join(scratch, "Kernels.swift");
  writeFileSync(kernels, `let kernelSource = #"""\n${withIncludes(join(folder, "kernels.metal"), new Set())}\n"""#\n`);
  const compile = [...swiftc, "-swift-version", "6", "-O", "-emit-library"];
  const declared = process.platform === "darwin" ? [] : ["-I", scratch, "-L", scratch, "-lMetal"];
  if (declared.length > 0) {
    const module = ["-static", "-emit-module", "-module-name", "Metal", "-o", join(scratch, "libMetal.a")];
    await run([...compile, ...module, join(folder, "declarations", "Metal.swift")]);
  }
  await run([
    ...compile,
    ...declared,
    "-module-name",
    "StemkitMetal",
    join(folder, "Host.swift"),
    join(folder, "Constants.swift"),
    kernels,
    "-o",
    output,
  ]);
}

/** The host is Swift 6, whose tools need macOS 14.5, which is Darwin 23.5. Its Metal 2.4 would do with macOS 12. */
export function checkMacForMetal(darwinVersion: string): void {
  if (darwinVersion.localeCompare("23.5", "en", { numeric: true }) < 0)
    throw new Error("it needs macOS 14.5 or later, for Swift 6. Until then, `--backend webgpu` uses the same GPU");
}

/** Into the cache, where the back end finds it. Returns its path. */
export async function buildGpuLibrary(name: "cuda" | "metal"): Promise<string> {
  checkSystemFor(name);
  if (name === "metal") checkMacForMetal(release());
  const output = join(cacheFolder(), libraryName(name));
  if (!existsSync(output)) await buildInto(output, name === "cuda" ? buildCuda : (path) => buildMetal(path));
  return output;
}
