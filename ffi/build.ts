// Compiles the native library. The same recipe serves first use, releases and the tests' special builds.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join, sep } from "node:path";
import { packageRoot } from "./package.ts";

export interface BuildOptions {
  /** The compiler and its leading arguments. Default: `$CXX`, else `c++`. */
  readonly compiler?: readonly string[];
  readonly arch?: string;
  readonly flags?: readonly string[];
  /** After those, for the portable kernels alone. */
  readonly portableFlags?: readonly string[];
  /** A file with `main`, to link a program in place of a shared library. */
  readonly program?: string;
  /** For that file alone. Default: `-O1`. */
  readonly programFlags?: readonly string[];
  /** That the program links to. */
  readonly libraries?: readonly string[];
  /** For another system: all that the linker is given beside our objects, in place of this system's libraries. */
  readonly linking?: readonly string[];
}

const COMMON_FLAGS = ["-std=c++17", "-fPIC", "-fvisibility=hidden", "-fopenmp-simd", "-fno-math-errno", "-pthread"];
// With its own C++ runtime, the library loads faster, on more systems, and beside libraries that need a newer one.
const OWN_RUNTIME = ["-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL"];
const AVX512 = ["f", "bw", "vl", "vbmi", "vbmi2", "vnni", "bitalg", "vpopcntdq"].map((part) => `-mavx512${part}`);
const OWN_FLAGS: Record<string, string[]> = {
  "works/rings.cpp": ["-O2", "-ffp-contract=off"],
  "works/orientation.cpp": ["-O2", "-fno-trapping-math"],
  "works/cluster.cpp": ["-O3", "-fno-trapping-math"],
  "codecs/codecs.cpp": ["-O3"],
  "pass/frame_reducer.cpp": ["-O3"],
  "resident/jobs.cpp": ["-O3"],
  "resident/layers.cpp": ["-O3"],
  "loops/loops.cpp": ["-O2", "-ffp-contract=off", "-fno-trapping-math"],
};
const PORTABLE_KERNELS = [["kernels/kernels.cpp"], ["multislice/kernel.cpp"]];
/** The builds of those for each instruction set. */
const KERNELS: Record<string, string[][]> = {
  x64: [
    ["kernels/kernels.cpp", "-DSK_AVX2", "-mavx2", "-mfma", "-mbmi2"],
    ["kernels/avx512.cpp", "-DSK_AVX512", "-mbmi2", "-mgfni", ...AVX512],
    ["multislice/kernel.cpp", "-DSK_AVX2", "-mavx2", "-mfma"],
    ["multislice/kernel.cpp", "-DSK_AVX512", "-mavx512f", "-mfma"],
  ],
  arm64: [["kernels/kernels.cpp", "-DSK_NEON"]],
};

export function run([command, ...values]: readonly string[]): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(command, values, (error, _stdout, stderr) => {
      if (!error) return resolve();
      const firstError = stderr.split("\n").find((line) => /error/i.test(line));
      reject(
        new Error(error.code === "ENOENT" ? `there is no compiler named ${command}` : (firstError ?? error.message)),
      );
    });
  });
}

/** `build` writes to a path in a folder of its own. `output` appears whole or not at all, so two builds at once are safe. */
export async function buildInto(output: string, build: (path: string) => Promise<void>): Promise<void> {
  mkdirSync(dirname(output), { recursive: true });
  const scratch = mkdtempSync(join(dirname(output), ".build-"));
  try {
    await build(join(scratch, basename(output)));
    renameSync(join(scratch, basename(output)), output);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export async function buildNative(output: string, options: BuildOptions = {}): Promise<void> {
  const compiler = options.compiler ?? (process.env.CXX || "c++").trim().split(/\s+/);
  const sources = join(packageRoot, "native", "cpu");
  const kernelFiles = new Set(Object.values(KERNELS).flatMap((builds) => builds.map(([name]) => name)));
  const names = readdirSync(sources, { recursive: true, encoding: "utf8" })
    .map((name) => name.replaceAll(sep, "/"))
    .filter((name) => name.endsWith(".cpp") && !kernelFiles.has(name))
    .sort();
  const units = [
    ...[...PORTABLE_KERNELS, ...(KERNELS[options.arch ?? process.arch] ?? [])].map(([name, ...flags]) => [
      join(sources, name),
      "-O3",
      ...flags,
    ]),
    ...names.map((name) => [join(sources, name), ...(OWN_FLAGS[name] ?? ["-O2"])]),
    [join(packageRoot, "native", "webgpu", "shim.cpp"), "-O1"],
    ...(options.program ? [[options.program, ...(options.programFlags ?? ["-O1"])]] : []),
  ];
  await buildInto(output, async (linked) => {
    const objects = units.map((_, index) => `${linked}.${index}.o`);
    const flags = [...COMMON_FLAGS, "-Wno-psabi", "-D_USE_MATH_DEFINES", ...(options.flags ?? [])];
    let next = 0;
    const compileRest = async (): Promise<void> => {
      for (let index = next++; index < units.length; index = next++) {
        const own = (index === 0 && options.portableFlags) || [];
        await run([...compiler, "-c", ...units[index], ...flags, ...own, "-o", objects[index]]);
      }
    };
    for (const outcome of await Promise.allSettled(Array.from({ length: availableParallelism() }, compileRest))) {
      if (outcome.status === "rejected") throw outcome.reason;
    }
    if (options.linking) return run([...compiler, ...objects, ...options.linking, "-shared", "-o", linked]);
    const libraries = ["dl", ...(options.libraries ?? [])].map((name) => `-l${name}`);
    const link = [
      ...compiler,
      ...objects,
      ...flags,
      ...(options.program ? [] : ["-shared"]),
      ...libraries,
      "-o",
      linked,
    ];
    // Some distributions ship the static runtime as a package of its own.
    await (options.program || process.platform !== "linux"
      ? run(link)
      : run([...link, ...OWN_RUNTIME]).catch(() => run(link)));
  });
}
