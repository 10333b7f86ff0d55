// Kernels' declarations, and what is written from them.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { declaredHeaders, declaredKernels } from "../../scripts/kernels.ts";
import { cppConstants, wgslDeclaration } from "../../src/compute/kernels/declarations.ts";
import { defineKernel, defineStruct, packParameters } from "../../src/compute/kernels/kernel.ts";
import { root } from "../support/tools.ts";

test("the C++ declarations are those of the TypeScript (bun run kernels), and each kernel has one shader", async () => {
  const kernels = await declaredKernels();
  for (const [path, text] of declaredHeaders(kernels)) expect(readFileSync(path, "utf8")).toBe(text);
  const shaders = readdirSync(join(root, "shaders")).filter((name) => name.endsWith(".wgsl"));
  expect(kernels.map(({ name }) => `${name}.wgsl`).sort()).toEqual(shaders.sort());
});

const example = defineKernel({
  name: "example",
  parameters: { count: "u32", inner: defineStruct("Inner", { step: "i32", scale: "f32" }), flag: "bool" },
  reads: {},
  writes: { out: "f32" },
});

test("parameters are packed in the order of the declaration, and not of the call", () => {
  const words = packParameters(example, { flag: true, inner: { scale: 1.5, step: -2 }, count: 7 });
  expect([...words.subarray(0, 5)]).toEqual([7, 0xfffffffe, 0x3fc00000, 1, 0]);
});

test("a value that its word cannot hold is refused by name, as is a declaration past the limits", () => {
  for (const count of [-1, 0.5, 2 ** 32, Number.NaN, undefined])
    expect(() => packParameters(example, { count, inner: { scale: 0, step: 0 }, flag: false })).toThrow(
      "example's count",
    );
  const many = Object.fromEntries(Array.from({ length: 17 }, (_, i) => [`field${i}`, "u32"]));
  expect(() => defineKernel({ ...example, parameters: many })).toThrow("16 words");
  expect(() => defineKernel({ ...example, reads: many })).toThrow("7 buffers");
});

test("a constant reaches both languages, and has one value in all kernels", () => {
  const kernel = { ...example, constants: { u32: { HELD_ROWS: 3 }, f32: { LEAST_LOG: -4, FLOOR: 1e-4 } } };
  expect(wgslDeclaration(kernel)).toContain("const HELD_ROWS = 3u;\nconst LEAST_LOG = -4e+0f;\nconst FLOOR = 1e-4f;");
  expect(cppConstants([kernel, kernel])).toEndWith(
    "enum : unsigned { kHeldRows = 3u };\n#define kLeastLog (-4e+0f)\n#define kFloor (1e-4f)",
  );
  expect(() => cppConstants([kernel, { ...example, constants: { f32: { FLOOR: 1 } } }])).toThrow("disagree on FLOOR");
});
