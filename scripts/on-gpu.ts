// What the GPU kit runs: conformance, parity and the benchmarks. Its argument is a folder for the results.
import { spawnSync } from "node:child_process";
import { closeSync, cpSync, existsSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { packageRoot } from "../ffi/package.ts";

const results = resolve(process.argv[2] ?? "gpu-results");
const COMMAND = "src/apps/cli/main.ts";
const PARITY = ["parity", "fixtures/demo_master.h5", "--semiangle", "25", "--out", join(results, "parity")];
/** As they lie in a checkout, to be copied over it. */
const RECORDS = ["docs/support.json", "docs/backends.md", "bench/tables/gpu.md"];

function passes(name: string, words: readonly string[]): boolean {
  const path = join(results, `${name}.log`);
  const log = openSync(path, "w");
  console.log(`${name} (${path})`);
  const { status } = spawnSync(process.execPath, words, { cwd: packageRoot, stdio: ["ignore", log, log] });
  closeSync(log);
  console.log(readFileSync(path, "utf8").split("\n").slice(-25).join("\n"));
  console.log(`${name} ${status === 0 ? "passed" : "FAILED"}\n`);
  return status === 0;
}

mkdirSync(results, { recursive: true });
const outcomes = [
  passes("doctor", [COMMAND, "doctor"]),
  passes("parity", [COMMAND, ...PARITY]),
  passes("conformance", ["scripts/evidence.ts", "--prebuilt"]),
  passes("benchmarks", ["bench/main.ts", "keep", "gpu", ...(process.env.STEMKIT_PTYRAD_PYTHON ? ["--peer"] : [])]),
];
for (const path of RECORDS.filter((each) => existsSync(join(packageRoot, each))))
  cpSync(join(packageRoot, path), join(results, path), { recursive: true });
process.exit(outcomes.every(Boolean) ? 0 : 1);
