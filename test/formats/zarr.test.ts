// Zarr stores that zarr, HyperSpy, abTEM and quantem wrote: zipped as they are, unpacked, and zipped again by hand.
import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { runWithin } from "../../bench/memory/peak.ts";
import { discover, inspect, open, read, wrap } from "../../mod.ts";
import { listZip } from "../../src/io/zip.ts";
import { calibrationOf, countsOf, survivesDamage, valuesOf } from "../support/counts.ts";
import { startServer } from "../support/server.ts";
import {
  cli,
  deno,
  failureOf,
  fixture,
  needing,
  nextFileTime,
  once,
  python,
  readNpy,
  root,
  scratch,
  succeed,
  withPython,
} from "../support/tools.ts";

const zipped = (name) => fixture(`stores/${name}`);
const SHAPE = [3, 5, 7, 9];
const LENGTH = 945;

async function unpacked(name, folder = join(scratch(), "scan.zarr"), only = "") {
  const archive = readFileSync(zipped(name));
  for (const member of (await listZip(zipped(name))).filter((each) => each.name.startsWith(only))) {
    const path = join(folder, member.name.slice(only.length));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, archive.subarray(member.offset, member.offset + member.bytes));
  }
  return folder;
}
const arrayOf = (name, dataset) => unpacked(name, undefined, `${dataset}/`);
const folders = { "zarr2.zip": once(() => unpacked("zarr2.zip")), "zarr3.zip": once(() => unpacked("zarr3.zip")) };

const LAYOUTS = {
  "zarr2.zip": "blosc-blosclz blosc-lz4hc blosc-zlib plain-big zlib-shuffled gzip lz4 nested fortran".split(" "),
  "zarr3.zip": [
    ..."zstd plain-big gzip checked blosc-tiles dotted old-keys named".split(" "),
    ..."sharded sharded-tiles index-first index-unchecked transposed-2301 transposed-1023 transposed-2031".split(" "),
  ],
};
const SELECTION = {
  region: { rows: [1, 3], cols: [2, 5] },
  detectorRegion: { rows: [4, 7], cols: [1, 8] },
  scanBin: 2,
};

async function checkLayouts(name, path) {
  for (const dataset of LAYOUTS[name]) {
    const opened = await open(path, { dataset });
    const truth = countsOf(LENGTH, opened.dtype);
    expect([...opened.scanShape, ...opened.detectorShape, ...opened.warnings], dataset).toEqual(SHAPE);
    for (const backend of ["cpu", "reference"])
      expect(await valuesOf(path, { dataset }, backend), dataset).toEqual(truth);
    const part = await read(wrap({ shape: SHAPE, data: Float64Array.from(truth) }, SELECTION));
    expect(await valuesOf(path, { dataset, ...SELECTION }), dataset).toEqual([...part.data]);
  }
}

for (const name of Object.keys(LAYOUTS)) {
  test(`${name}: every layout gives the counts that were written, zipped and as a folder`, async () => {
    await checkLayouts(name, zipped(name));
    await checkLayouts(name, await folders[name]());
  });

  withPython(`${name}: also from a folder that was zipped with deflate`, async () => {
    const again = join(scratch(), "scan.zarr.zip");
    succeed([python, "-m", "zipfile", "-c", again, await folders[name]()]);
    expect((await listZip(again)).some(({ compression }) => compression === "deflated")).toBe(true);
    for (const dataset of LAYOUTS[name]) {
      const options = { dataset: `scan.zarr/${dataset}` };
      expect(await valuesOf(again, options), dataset).toEqual(countsOf(LENGTH, (await open(again, options)).dtype));
    }
  });
}

test("HyperSpy's, abTEM's, quantem's and named axes give their calibration", async () => {
  const common = { stepAngstrom: [0.2, 0.3], pixelPerAngstrom: 0.04 };
  const microscope = { ...common, voltageKv: 200, semiangleMrad: 21 };
  for (const [name, format, calibration, options] of [
    ["hyperspy.zspy", "hyperspy", microscope],
    ["abtem.zip", "abtem", microscope],
    ["abtem-series.zip", "abtem", microscope, { scanIndex: 0 }],
    ["abtem-legacy.zip", "abtem", microscope],
    ["quantem.zip", "quantem", common],
    ["zarr3.zip", "zarr", { stepAngstrom: [0.2, 0.3], pixelMrad: 0.4 }, { dataset: "named" }],
  ]) {
    for (const path of [zipped(name), await unpacked(name)]) {
      const found = await inspect(path, options);
      expect([found.format, calibrationOf(found), found.warnings], name).toEqual([format, calibration, []]);
      expect(await valuesOf(path, options), name).toEqual(countsOf(LENGTH));
    }
  }
});

test("abTEM's older HDF5 files give theirs too", async () => {
  const path = fixture("stores/abtem.hdf5");
  expect(calibrationOf(await open(path))).toEqual({ stepAngstrom: [0.2, 0.3], pixelMrad: 0.4 });
  expect(await valuesOf(path)).toEqual(countsOf(LENGTH));
});

test("a series and a stack are laid out as in any other format", async () => {
  const path = zipped("zarr3.zip");
  expect(await valuesOf(path, { dataset: "series", scanIndex: 1 })).toEqual(countsOf(2 * LENGTH).slice(LENGTH));
  expect(await valuesOf(path, { dataset: "stack", scanShape: [3, 5], skipFrames: 1 })).toEqual(
    countsOf(1008).slice(63),
  );
});

test("absent chunks hold the fill value, and frames without any are warned of", async () => {
  const truth = countsOf(LENGTH).map((value, at) => (at < 630 && at % 63 < 36 ? value : 2.5));
  for (const path of [zipped("zarr3.zip"), await folders["zarr3.zip"]()]) {
    for (const dataset of ["holes", "sharded-holes"]) {
      for (const backend of ["cpu", "reference"]) expect(await valuesOf(path, { dataset }, backend)).toEqual(truth);
      expect((await open(path, { dataset })).warnings).toEqual([
        expect.stringMatching(/33% of the frames.*fill value/),
      ]);
    }
  }
});

test("float16 is read as float32", async () => {
  const truth = [...Float16Array.from(countsOf(LENGTH))];
  expect(await valuesOf(zipped("zarr3.zip"), { dataset: "half" })).toEqual(truth);
});

test("what cannot be read is named", async () => {
  for (const [name, dataset, code, message] of [
    ["zarr2.zip", "bz2", "unsupported", /the codec bz2/],
    ["zarr2.zip", "delta", "unsupported", /the codec delta/],
    ["zarr3.zip", "../zstd", "not-found", /no dataset.*It has \/blosc-tiles/],
    ["zarr3.zip", undefined, "ambiguous", /Choose one with --dataset/],
  ]) {
    const error = await failureOf(open(zipped(name), { dataset }));
    expect([error.code, error.message]).toEqual([code, expect.stringMatching(message)]);
  }
});

test("a cut or changed chunk or shard is named", async () => {
  const change = (at) => (path) => {
    const bytes = readFileSync(path);
    bytes[(at + bytes.length) % bytes.length] ^= 1;
    writeFileSync(path, bytes);
  };
  for (const [dataset, key, damage, message] of [
    ["zstd", "c/1/0/0/0", (path) => truncateSync(path, 40), /c\/1\/0\/0\/0: frame 10 .*zstd/],
    ["zstd", "c/1/0/0/0", (path) => truncateSync(path, 0), /c\/1\/0\/0\/0 is empty/],
    ["blosc-tiles", "c/0/1/1/0", (path) => truncateSync(path, 40), /c\/0\/1\/1\/0: frame 4 /],
    ["checked", "c/0/1/0/0", change(-2), /c\/0\/1\/0\/0: frame 3 .*checksum/],
    ["sharded", "c/0/1/0/0", change(-30), /c\/0\/1\/0\/0 is a shard that is damaged/],
    ["index-first", "c/0/0/0/0", (path) => truncateSync(path, 200), /c\/0\/0\/0\/0 is a shard that is damaged or cut/],
    ["zstd", "zarr.json", (path) => truncateSync(path, 200), /metadata in zarr.json is damaged/],
  ]) {
    const folder = await arrayOf("zarr3.zip", dataset);
    damage(join(folder, key));
    for (const backend of ["cpu", "reference"])
      expect((await failureOf(valuesOf(folder, {}, backend))).message).toMatch(message);
  }
});

test("seeded damage to metadata, chunks, shards and archives gives values or a clear error", async () => {
  for (const [name, dataset, ...keys] of [
    ["zarr3.zip", "sharded-tiles", "zarr.json", "c/0/0/0/0"],
    ["zarr3.zip", "index-unchecked", "zarr.json", "c/0/0/0/0"],
    ["zarr3.zip", "transposed-2031", "zarr.json"],
    ["zarr2.zip", "fortran", ".zarray", "0.0.0.0"],
    ["zarr2.zip", "lz4", "0.0.0.0"],
    ["zarr2.zip", "gzip", "0.0.0.0"],
  ]) {
    const folder = await arrayOf(name, dataset);
    for (const key of keys) await survivesDamage(folder, { damaged: join(folder, key) });
  }
  for (const name of ["abtem.zip", "quantem.zip", "hyperspy.zspy"]) {
    cpSync(zipped(name), join(dirname(await folders["zarr2.zip"]()), name));
    await survivesDamage(join(dirname(await folders["zarr2.zip"]()), name));
  }
});

test("a chunk that changes, goes or comes after opening fails the next pass", async () => {
  for (const [dataset, change] of [
    ["zstd", (folder) => cpSync(join(folder, "c/0/0/0/0"), join(folder, "c/0/1/0/0"))],
    ["zstd", (folder) => rmSync(join(folder, "c/0/1/0/0"))],
    ["holes", (folder) => cpSync(join(folder, "c/0/0/0"), join(folder, "c/0/0/1"), { recursive: true })],
  ]) {
    const folder = await arrayOf("zarr3.zip", dataset);
    const opened = await open(folder);
    await nextFileTime();
    change(folder);
    expect((await failureOf(read(opened))).reason).toMatch(/changed while|moved or deleted/);
  }
});

test("no chunk, folder of chunks or metadata leads out of the folder that may be read", async () => {
  for (const key of ["c/0/1/0/0", "c/1", "zarr.json"]) {
    const folder = await arrayOf("zarr3.zip", "zstd");
    const outside = join(scratch(), "moved");
    renameSync(join(folder, key), outside);
    symlinkSync(outside, join(folder, key));
    expect(await valuesOf(folder)).toEqual(countsOf(LENGTH));
    expect((await failureOf(open(folder, { confineTo: dirname(folder) }))).reason, key).toMatch(/leads outside/);
  }
});

test("a search lists a store once, and the command reads it, also under Deno", async () => {
  const folder = scratch();
  const store = await unpacked("hyperspy.zspy", join(folder, "signal.zspy"));
  writeFileSync(join(store, "Experiments", ".DS_Store"), "not metadata");
  cpSync(zipped("abtem.zip"), join(folder, "simulated.zip"));
  writeFileSync(join(folder, "empty.zip"), Buffer.concat([Buffer.from("PK\x05\x06"), Buffer.alloc(18)]));
  expect((await discover(folder)).map(({ name, ready }) => `${name} ${ready}`)).toEqual([
    "signal true",
    "simulated true",
  ]);
  expect((await failureOf(open(join(store, ".zgroup")))).message).toMatch(/only the metadata.*signal.zspy/);
  expect(cli(["inspect", `${store}/`]).stdout).toMatch(/: ready\n.*hyperspy/);
  const copy = join(scratch(), "copy.npy");
  succeed([
    deno,
    "run",
    "-A",
    join(root, "src/apps/cli/main.ts"),
    "convert",
    zipped("zarr3.zip"),
    copy,
    "--dataset",
    "sharded",
  ]);
  expect([...readNpy(copy).data]).toEqual(countsOf(LENGTH));
});

test("the server gives a store's frames, but not those of one that leads out of its folder", async () => {
  const folder = scratch();
  await unpacked("quantem.zip", join(folder, "inside.zarr"));
  const leading = await unpacked("quantem.zip", join(folder, "leading.zarr"));
  const outside = join(scratch(), "chunk");
  renameSync(join(leading, "_array/c/0/0/0/0"), outside);
  symlinkSync(outside, join(leading, "_array/c/0/0/0/0"));
  await using server = await startServer(folder);
  const frameOf = async (name) => await server.request(`${await server.routeOf(name)}/pattern?row=0&col=1`);
  expect([...(await server.arrayOf(await frameOf("inside"))).data]).toEqual(countsOf(126).slice(63));
  expect(await (await frameOf("leading")).text()).toMatch(/leads outside/);
});

needing(process.platform === "linux" && python, "Linux and Python")(
  "a store that is larger than the budget, in tiles, is screened within it",
  async () => {
    const file = join(scratch(), "large.zarr");
    const script = `import sys, zarr
array = zarr.open(sys.argv[1], mode="w", shape=(96, 96, 128, 128), chunks=(48, 96, 32, 32), dtype="u2", fill_value=1)
array[..., 60:68, 60:68] = 30`;
    succeed([python, "-c", script, file]);
    const run = { analysis: "screen", file, out: scratch(), threads: 2 };
    const { neededMiB } = await runWithin({ ...run, budgetMiB: 100 });
    expect(neededMiB).toBeLessThan(200);
    expect((await runWithin({ ...run, budgetMiB: 200 })).peakMiB).toBeLessThan(220);
    expect(new Set(readNpy(join(run.out, "result/arrays/total.npy")).data)).toEqual(
      new Set([BigInt(128 ** 2 + 64 * 29)]),
    );
  },
);
