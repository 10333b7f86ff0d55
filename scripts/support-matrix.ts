// Which operation has been shown to work on which back end, and how. Evidence belongs to the sources that
// earned it: once they change it has lapsed, until it is earned again.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sourceFiles } from "../ffi/native.ts";
import { packageRoot } from "../ffi/package.ts";

export const LEVELS = ["compiled", "emulated", "software adapter", "hardware"] as const;
export type Level = (typeof LEVELS)[number];

/** Each operation, and the conformance cases that must all pass for it. */
export const OPERATIONS: Readonly<Record<string, RegExp>> = {
  "Bitshuffle/LZ4 decoding": /own format|damaged chunk/,
  "Bad pixels, windows and bins": /every output|share a target/,
  "Exact sums and moments": /own format|every output|at its maximum|float sums/,
  "Gathering pixel images": /own format|withheld/,
  "FFTs of any size": /square|rectangular|prime|a line/,
  "SSB and both objectives": /square|rectangular|prime|no aberration/,
  "Higher orders, depth and tilt": /coma|every order|tilt/,
  "Fine grids": /times finer/,
  "Shifted sums, for parallax": /square|rectangular|prime|times finer/,
  "Device arrays": /device arrays/,
};

const PLANS = ["src/compute/gpu", "src/compute/kernels", "src/compute/cpu/probe.ts"];
export const SOURCES: Readonly<Record<string, readonly string[]>> = {
  cpu: ["native/constants.h", "native/arrays", "native/cpu", "src/compute/cpu"],
  webgpu: [...PLANS, "shaders", "native/webgpu", "ffi/wgpu.ts", "ffi/wgpu-adapters.ts"],
  cuda: [...PLANS, "native/constants.h", "native/arrays", "native/gpu", "native/cuda"],
  metal: [...PLANS, "native/constants.h", "native/arrays", "native/gpu", "native/metal"],
};

interface Evidence {
  readonly sourceHash: string;
  readonly date: string;
  readonly by: string;
}

/** By operation, back end and level. */
export type Matrix = Record<string, Record<string, Partial<Record<Level, Evidence>>>>;

const [MATRIX, PAGE] = ["support.json", "backends.md"].map((name) => join(packageRoot, "docs", name));
const TABLE = /(?<=<!-- support -->\n)[\s\S]*(?=<!-- \/support -->)/;

export function sourceHash(backend: string): string {
  const hash = createHash("sha256");
  for (const file of SOURCES[backend].flatMap(sourceFiles)) hash.update(readFileSync(file));
  return hash.digest("hex").slice(0, 16);
}

export function readMatrix(): Matrix {
  return existsSync(MATRIX) ? JSON.parse(readFileSync(MATRIX, "utf8")) : {};
}

/** Without `by`, the evidence is withdrawn. */
export function record(matrix: Matrix, operation: string, backend: string, level: Level, by: string | undefined): void {
  matrix[operation] ??= {};
  const evidence = by
    ? { sourceHash: sourceHash(backend), date: new Date().toISOString().slice(0, 10), by }
    : undefined;
  matrix[operation][backend] = { ...matrix[operation][backend], [level]: evidence };
}

export function tableOf(matrix: Matrix): string {
  const hashes = Object.keys(SOURCES).map((backend) => [backend, sourceHash(backend)]);
  const rows = Object.keys(OPERATIONS).map((operation) => [
    operation,
    ...hashes.map(([backend, hash]) => {
      const cell = matrix[operation]?.[backend] ?? {};
      const current = LEVELS.filter((level) => cell[level]?.sourceHash === hash);
      const named = current.map((level) => (backend === "metal" && level === "compiled" ? "host compiled" : level));
      return named.join(", ") || (Object.values(cell).some(Boolean) ? "lapsed" : "none");
    }),
  ]);
  const lines = [
    ["Operation", ...hashes.map(([backend]) => `\`${backend}\``)],
    ["---", ...hashes.map(() => "---")],
    ...rows,
  ];
  return lines.map((cells) => `| ${cells.join(" | ")} |\n`).join("");
}

export function tableInDocs(): string | undefined {
  return TABLE.exec(readFileSync(PAGE, "utf8"))?.[0];
}

export function saveMatrix(matrix: Matrix): void {
  writeFileSync(MATRIX, `${JSON.stringify(matrix, null, 2)}\n`);
  writeFileSync(
    PAGE,
    readFileSync(PAGE, "utf8").replace(TABLE, () => tableOf(matrix)),
  );
}
