// bun run evidence          builds what can be built, runs the conformance cases on every back end that is here,
//                           and writes the support matrix. It needs no network.
// bun run evidence --prebuilt  does the same with the libraries that are there, and needs no compiler.
// bun run evidence --table  only rewrites the table in the docs, so that it shows what has lapsed.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildInto } from "../ffi/build.ts";
import { buildGpuLibrary, buildMetal } from "../ffi/build-gpu.ts";
import { loadGpuLibrary } from "../ffi/gpu.ts";
import { packageRoot } from "../ffi/package.ts";
import { chooseBackend } from "../src/compute/choose.ts";
import { messageOf } from "../src/core/errors.ts";
import { type Level, type Matrix, OPERATIONS, readMatrix, record, saveMatrix, tableOf } from "./support-matrix.ts";

/** How the conformance table names each build that earns evidence. */
const BUILDS = [
  ["cpu", "cpu", "hardware"],
  ["webgpu on a software adapter", "webgpu", "software adapter"],
  ["webgpu on hardware", "webgpu", "hardware"],
  ["cuda, emulated", "cuda", "emulated"],
  ["cuda on hardware", "cuda", "hardware"],
  ["metal, emulated", "metal", "emulated"],
  ["metal on hardware", "metal", "hardware"],
] as const satisfies readonly (readonly [string, string, Level])[];

const prebuilt = process.argv.includes("--prebuilt");

async function compile(matrix: Matrix, scratch: string): Promise<void> {
  const swiftc = (process.env.SWIFTC ?? "swiftc").split(" ");
  const builds = {
    cuda: async () => void loadGpuLibrary("cuda", await buildGpuLibrary("cuda")).sk_last_status(),
    metal: async () =>
      void (await (process.platform === "darwin"
        ? buildGpuLibrary("metal")
        : buildInto(join(scratch, "metal.so"), (path) => buildMetal(path, swiftc)))),
  };
  for (const [backend, build] of Object.entries(builds)) {
    try {
      await build();
      const by = backend === "cuda" ? "nvcc" : `swiftc on ${process.platform}`;
      for (const operation of Object.keys(OPERATIONS)) record(matrix, operation, backend, "compiled", by);
    } catch (error) {
      console.log(`${backend} was not compiled: ${messageOf(error)}`);
    }
  }
}

function conformance(scratch: string): { names: string[]; passed: boolean }[] {
  const report = join(scratch, "report.xml");
  const builds = BUILDS.filter(([, , level]) => !prebuilt || level !== "emulated");
  const only = `^(${builds.map(([name]) => name).join("|")})$`;
  spawnSync(
    process.execPath,
    ["test", "conformance", "--timeout=900000", "--reporter=junit", `--reporter-outfile=${report}`],
    {
      cwd: packageRoot,
      stdio: "inherit",
      env: { ...process.env, STEMKIT_TEST_BACKENDS: only, STEMKIT_NO_SKIPS: "" },
    },
  );
  const cases = [
    ...readFileSync(report, "utf8").matchAll(
      /<testcase name="(.*?)" classname="(.*?)"[^>]*?(\/>|>[\s\S]*?<\/testcase>)/g,
    ),
  ];
  return cases
    .filter((each) => !each[3].includes("<skipped"))
    .map(([, name, suite, body]) => ({ names: [name, suite], passed: !/<(failure|error)/.test(body) }));
}

async function gather(matrix: Matrix, scratch: string): Promise<boolean> {
  if (!prebuilt) await compile(matrix, scratch);
  const cases = conformance(scratch);
  for (const [build, backend, level] of BUILDS) {
    const own = cases.filter(({ names }) => names.includes(build));
    if (own.length === 0) continue;
    const device = level === "emulated" ? "fibers on the CPU" : (await chooseBackend({ backend })).device;
    for (const [operation, pattern] of Object.entries(OPERATIONS)) {
      const needed = own.filter(({ names }) => pattern.test(names.join(" ")));
      record(
        matrix,
        operation,
        backend,
        level,
        needed.length > 0 && needed.every(({ passed }) => passed) ? device : undefined,
      );
    }
  }
  return cases.length > 0 && cases.every(({ passed }) => passed);
}

const matrix = readMatrix();
const scratch = mkdtempSync(join(tmpdir(), "stemkit-evidence-"));
const passed = process.argv.includes("--table") || (await gather(matrix, scratch));
rmSync(scratch, { recursive: true });
saveMatrix(matrix);
console.log(tableOf(matrix));
process.exit(passed ? 0 : 1);
