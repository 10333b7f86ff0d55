// Writes the C++ declarations and constants of the kernels that the files src/**/*kernels.ts export.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { sourceFiles } from "../ffi/native.ts";
import { packageRoot } from "../ffi/package.ts";
import { cppConstants, cppDeclarations } from "../src/compute/kernels/declarations.ts";
import { GROUP, type Kernel, PARAMETER_WORDS, WARP } from "../src/compute/kernels/kernel.ts";

const ORIGIN = "// Written by `bun run kernels` from the declarations in TypeScript.";
const HEADER_START = `${ORIGIN}\n// clang-format off\n#pragma once\n`;

export async function declaredKernels(): Promise<Kernel[]> {
  const files = sourceFiles("src").filter((file) => file.endsWith("kernels.ts"));
  const modules: Record<string, object>[] = await Promise.all(files.map((file) => import(file)));
  const kernels = modules.flatMap(Object.values).filter((exported): exported is Kernel => Boolean(exported.writes));
  return kernels.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function headerWithBody(folder: string, { name }: Kernel): string {
  const found = sourceFiles(folder).find((file) => readFileSync(file, "utf8").includes(`\nKERNEL(${name})`));
  if (!found) throw new Error(`no header in ${folder} has KERNEL(${name})`);
  return basename(found);
}

/** `list` names a macro that applies its argument to the name of each kernel. */
function headerOf(folder: string, list: string, kernels: readonly Kernel[]): [path: string, text: string] {
  const bodies = [...new Set(kernels.map((kernel) => headerWithBody(folder, kernel)))].sort();
  const lines = [
    HEADER_START,
    '#include "../constants.h"\n',
    "#define KERNEL(name) SIGNATURE_##name\n",
    cppDeclarations(kernels),
    `#define ${list}(X) \\\n${kernels.map(({ name }) => `  X(${name})`).join(" \\\n")}\n`,
    ...bodies.map((header) => `#include "${header}"`),
  ];
  return [join(packageRoot, folder, "declared.h"), `${lines.join("\n")}\n`];
}

export function declaredHeaders(kernels: readonly Kernel[]): [path: string, text: string][] {
  const { arrays = [], gpu = [] } = Object.groupBy(kernels, (kernel) => ("reference" in kernel ? "arrays" : "gpu"));
  const forSwift = `let (groupThreads, warpThreads, parameterBytes) = (${GROUP}, ${WARP}, ${4 * PARAMETER_WORDS})`;
  return [
    headerOf("native/arrays", "SK_EACH_ARRAY_KERNEL", arrays),
    headerOf("native/gpu", "SK_EACH_GPU_KERNEL", gpu),
    [join(packageRoot, "native", "constants.h"), `${HEADER_START}\n${cppConstants(kernels)}\n`],
    [join(packageRoot, "native", "metal", "Constants.swift"), `${ORIGIN}\n${forSwift}\n`],
  ];
}

if (import.meta.main) for (const [path, text] of declaredHeaders(await declaredKernels())) writeFileSync(path, text);
