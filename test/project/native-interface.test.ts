// The symbol tables in ffi/ against the headers in native/api, and against what every ABI passes alike.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { sourceFiles } from "../../ffi/native.ts";
import { Status } from "../../src/compute/cpu/device.ts";
import { DTYPES } from "../../src/core/arrays.ts";
import { CHUNK_ORDERS, FILTER_KINDS } from "../../src/core/blocks.ts";
import { CODEBOOK_BYTES, LONGEST_RUN, MOST_CODEBOOKS } from "../../src/io/formats/resident.ts";

const textOf = (folder) =>
  sourceFiles(folder)
    .map((file) => readFileSync(file, "utf8"))
    .join("\n");

// Read as text, so that a table is covered without being exported or listed here.
const bound = [...textOf("ffi").matchAll(/(\w+): \[\s*(\[[^\]]*\]),\s*"(\w+)",?\s*\]/g)].map(
  ([, name, list, result]) => ({
    name,
    parameters: [...list.matchAll(/"(\w+)"/g)].map(([, type]) => type),
    result,
  }),
);

const SCALARS = { int32_t: "i32", uint32_t: "u32", int64_t: "i64", uint64_t: "u64", double: "f64", void: "void" };
const typeOfC = (declaration) => (declaration.includes("*") ? "pointer" : SCALARS[declaration.trim().split(/\s+/)[0]]);
const typeOfFfi = (type) => (["handle", "bytes", "text"].includes(type) ? "pointer" : type);

test("no value narrower than 64 bits goes on the stack, where Apple's arm64 would pack it", () => {
  expect(bound.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["sk_spectra_create", "sk_gpu_open", "H5Dread"]),
  );
  const packed = bound.filter(({ parameters }) =>
    parameters
      .filter((type) => type !== "f64")
      .slice(8)
      .some((type) => type.endsWith("32")),
  );
  expect(packed.map(({ name }) => name)).toEqual([]);
});

test("each function of the headers is bound with the types that it is declared with", () => {
  const headers = textOf("native/api").replace(/\/\*[\s\S]*?\*\//g, "");
  const declared = [...headers.matchAll(/^([\w ]+[ *]+)(sk_\w+)\(([^)]*)\);/gm)];
  expect(declared.length).toBeGreaterThan(50);
  for (const [, result, name, list] of declared) {
    const entry = bound.find((entry) => entry.name === name);
    const parameters = list === "void" ? [] : list.split(",").map(typeOfC);
    expect([name, entry?.parameters.map(typeOfFfi), typeOfFfi(entry?.result)]).toEqual([
      name,
      parameters,
      typeOfC(result),
    ]);
  }
});

test("the headers' enumerations have the numbers that TypeScript passes", () => {
  const headers = textOf("native/api").replace(/\/\*[\s\S]*?\*\//g, "");
  const membersOf = (name) => new RegExp(`enum ${name} \\{([^}]*)\\}`).exec(headers)[1].match(/(?<=SK_)\w+/g);
  const spelt = (name) => name.replace(/-|(?<=[a-z])(?=[A-Z])/g, "_").toUpperCase();
  expect(membersOf("sk_dtype")).toEqual(DTYPES.map((dtype) => dtype.replace(/(.)\D*/, "$1").toUpperCase()));
  const [, goesOnFrom, ...tiffFilters] = membersOf("sk_tiff_filter");
  expect(goesOnFrom).toBe(membersOf("sk_filter").at(-1));
  expect([...membersOf("sk_filter"), ...tiffFilters]).toEqual(
    FILTER_KINDS.map((kind) => (kind === "gzip" ? "DEFLATE" : spelt(kind))),
  );
  expect(membersOf("sk_chunk_order")).toEqual(CHUNK_ORDERS.map((order) => `${spelt(order)}_FIRST`));
  for (const [name, code] of Object.entries(Status)) expect(membersOf("sk_status")[code]).toBe(spelt(name));
  const sizes = { RUN: LONGEST_RUN, CODEBOOK_BYTES, MOST_CODEBOOKS };
  for (const [name, size] of Object.entries(sizes)) expect(headers).toMatch(new RegExp(`SK_${name} = ${size}\\b`));
});
