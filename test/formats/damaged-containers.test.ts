// Archives with a changed bit, and metadata without measure.
import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { discover, inspect, open, read, save } from "../../mod.ts";
import { LIMITS } from "../../src/core/limits.ts";
import { JsonReader } from "../../src/io/json.ts";
import { formatOfEnding } from "../../src/io/open-source.ts";
import { listZip } from "../../src/io/zip.ts";
import { valuesOf } from "../support/counts.ts";
import { startServer } from "../support/server.ts";
import { cli, demo, failureOf, fixture, python, scratch, succeed, withPython } from "../support/tools.ts";

const ZIPPED = fixture("stores/zarr3.zip");
const SMALL = { region: { rows: [0, 4], cols: [0, 4] } };

function flipped(path, at, name = "flipped.zip") {
  const bytes = readFileSync(path);
  bytes[at] ^= 1;
  const copy = join(scratch(), name);
  writeFileSync(copy, bytes);
  return copy;
}

function storeWith(folder, attributes) {
  mkdirSync(folder);
  const array = {
    shape: [2, 2, 4, 4],
    chunks: [2, 2, 4, 4],
    dtype: "|u1",
    order: "C",
    compressor: null,
    fill_value: 0,
  };
  writeFileSync(join(folder, ".zarray"), JSON.stringify(array));
  writeFileSync(join(folder, ".zattrs"), attributes);
  return folder;
}

withPython("a changed bit in a stored .npz fails every read, also of other frames", async () => {
  const path = join(scratch(), "scan.npz");
  succeed([python, "-c", "import numpy, sys; numpy.savez(sys.argv[1], numpy.ones((9, 9, 64, 64), 'u2'))", path]);
  const [{ offset, bytes }] = await listZip(path);
  for (const selection of [{}, SMALL]) {
    const dataset = await open(flipped(path, offset + bytes - 9, "scan.npz"), selection);
    for (const backend of ["cpu", "reference"])
      expect((await failureOf(read(dataset, { backend }))).reason).toBe("its member arr_0.npy is damaged");
  }
});

test("a changed bit in a zipped chunk, shard, axis or document is damage", async () => {
  const members = await listZip(ZIPPED);
  for (const [dataset, name] of [
    ["plain-big", "plain-big/c/1/1/0/0"],
    ["index-unchecked", "index-unchecked/c/0/0/0/0"],
    ["named", "named/c/c/0"],
    ["zstd", "zstd/zarr.json"],
  ]) {
    const { offset } = members.findLast((member) => member.name === name);
    const error = await failureOf(valuesOf(flipped(ZIPPED, offset + 20), { dataset }));
    expect([error.code, error.reason]).toEqual(["corrupt", `its member ${name} is damaged`]);
  }
});

test("a chunk that a damaged list misnames or leaves out is not taken for fill values", async () => {
  const bytes = readFileSync(ZIPPED);
  const renamed = flipped(ZIPPED, bytes.lastIndexOf("zstd/c/0/1/0/0") + 5);
  const countAt = bytes.lastIndexOf("PK\x05\x06") + 10;
  bytes.writeUInt16LE(bytes.readUInt16LE(countAt) - 1, countAt);
  const shortened = join(scratch(), "shortened.zip");
  writeFileSync(shortened, bytes);
  for (const path of [renamed, shortened])
    expect((await failureOf(open(path, { dataset: "zstd" }))).reason).toBe("its list of members is damaged");
});

test("a store that stemkit wrote is incomplete without one of its chunks", async () => {
  const path = join(scratch(), "scan.zspy");
  await save(await open(demo, SMALL), path);
  rmSync(join(path, (await inspect(path)).dataset, "2.0.0.0"));
  expect((await inspect(path)).problem).toMatchObject({ code: "incomplete", reason: "some of its chunks are missing" });
});

test("attributes that are nested without end fail one item of a folder", async () => {
  const folder = scratch();
  await save(await open(demo, SMALL), join(folder, "good.npy"));
  storeWith(join(folder, "deep.zarr"), `{"stemkit": ${"[".repeat(200_000)}${"]".repeat(200_000)}}`);
  const outcomes = (await discover(folder)).map(({ name, problem }) => [name, problem?.code]);
  expect(outcomes).toEqual([
    ["deep", "limit"],
    ["good", undefined],
  ]);
  const out = join(scratch(), "results");
  const { stdout, stderr } = cli(["batch", folder, "--out", out]);
  expect(stdout + stderr).toMatch(/depth of its metadata/);
  expect(readFileSync(join(out, "summary.csv"), "utf8")).toMatch(/good/);
  await using server = await startServer(folder);
  expect((await server.json("acquisitions")).map(({ name }) => name)).toEqual(["deep", "good"]);
});

test("deep nesting in XML, DM tags or a note, or a reader's own fault, stops no search", async () => {
  const folder = scratch();
  const [depth, small] = [200_000, await open(demo, SMALL)];
  await save(small, join(folder, "noted.npy"));
  const note = join(folder, "noted.stemkit.json");
  const narrowing = `"narrowing": {"kind": "lossless", "more": ${"[".repeat(depth)}${"]".repeat(depth)}},`;
  writeFileSync(note, readFileSync(note, "utf8").replace("{", `{${narrowing}`));
  writeFileSync(
    join(folder, "a.xml"),
    `<r><raw_file filename="a.raw"/>${"<a>".repeat(depth)}${"</a>".repeat(depth)}</r>`,
  );
  writeFileSync(join(folder, "b.dm3"), `000000030000000000000001${"000000000001140000".repeat(depth)}`, "hex");
  const outcomes = async () => (await discover(folder)).map(({ problem }) => problem?.code);
  expect(await outcomes()).toEqual(["corrupt", "limit", undefined]);
  expect((await open(join(folder, "noted.npy"))).narrowing).toEqual({ kind: "lossless" });
  const gatan = formatOfEnding("b.dm3");
  const { load } = gatan;
  gatan.load = async () => ({ openFormat: (path) => path.no.such.thing });
  try {
    expect(await outcomes()).toEqual(["corrupt", "unreadable", undefined]);
  } finally {
    gatan.load = load;
  }
});

test("metadata past a limit is refused, in one document or in many", async () => {
  const large = (share) => JSON.stringify({ remark: "x".repeat(share * LIMITS.jsonBytes) });
  const many = `{"lists": [${"[],".repeat(LIMITS.metadataValues)}[]]}`;
  const refusalOf = async (path) => (await inspect(path)).problem?.reason;
  expect(await refusalOf(storeWith(join(scratch(), "a.zarr"), large(1)))).toMatch(/size of its metadata/);
  expect(await refusalOf(storeWith(join(scratch(), "a.zarr"), many))).toMatch(/number of values/);
  const within = storeWith(join(scratch(), "a.zarr"), large(0.6));
  expect(await refusalOf(within)).toBeUndefined();
  const group = join(scratch(), "group.zarr");
  cpSync(within, join(group, "data"), { recursive: true });
  writeFileSync(join(group, ".zgroup"), "{}");
  writeFileSync(join(group, ".zattrs"), large(0.6));
  expect(await refusalOf(group)).toMatch(/size of its metadata/);
});

test("JSON within the limits is read as it is, and Python's words for numbers as text", () => {
  const parse = (text) => new JsonReader().parse(text.length, () => text);
  const property = fc.property(fc.json(), (text) => void expect(parse(text)).toEqual(JSON.parse(text)));
  fc.assert(property, { seed: Number(process.env.STEMKIT_SEED ?? 1) });
  expect(parse('[NaN, -Infinity, "NaN \\" [[NaN"]')).toEqual(["NaN", "-Infinity", 'NaN " [[NaN']);
});
