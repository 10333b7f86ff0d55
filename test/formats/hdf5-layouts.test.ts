// Every way in which h5py lays a dataset out gives exactly its values.
import { expect } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { open, read, screen } from "../../mod.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { Access } from "../../src/io/access.ts";
import { StoredDataset } from "../../src/io/hdf5/chunks.ts";
import { Hdf5Files } from "../../src/io/hdf5/tree.ts";
import { structures } from "../support/hdf5.ts";
import { publicData, python, runPython, scratch, succeed, withPublicData, withPython } from "../support/tools.ts";

withPython(
  "any dtype, byte order, chunk shape, index, filter and axis order is exact, with and without libhdf5",
  () => {
    const folder = scratch();
    const drawn = JSON.parse(runPython("write_layouts.py", folder, process.env.STEMKIT_SEED ?? "1", "194"));
    const paths = drawn.map(({ name }) => join(folder, name));
    using files = new Hdf5Files(new Access());
    for (const [i, { index, edges }] of drawn.entries()) {
      const { kind, unfilteredEdges = false } = files.root(paths[i]).get("root/scan/data").header.placement;
      expect([kind, unfilteredEdges], JSON.stringify(drawn[i])).toEqual([
        index === "compact" ? "contiguous" : index,
        edges,
      ]);
    }
    for (const env of [{}, { STEMKIT_HDF5: "none" }]) {
      const command = [process.execPath, join(import.meta.dir, "../support/read-layouts.ts"), ...paths];
      const outcomes = JSON.parse(succeed(command, { env }));
      for (const [i, { shape, filters }] of drawn.entries()) {
        const byLibrary = ["scaleoffset", "bzip2"].includes(filters);
        expect(outcomes[i], JSON.stringify(drawn[i])).toEqual({ shape, exact: [true, true], byLibrary });
      }
    }
  },
);

withPython("deep, paged and sparse indexes lead to each written chunk, and to no other", () => {
  const { folder, indexes } = structures();
  using files = new Hdf5Files(new Access());
  for (const [name, expected] of Object.entries(indexes)) {
    const { index, placement } = new StoredDataset(files.root(join(folder, name)).get("data"));
    const bytes = readFileSync(join(folder, name));
    const places = [...index.sizes.keys()].filter((place) => index.sizes[place] > 0);
    const wrong = places.filter((at) => index.sizes[at] !== 4 || bytes.readUInt32LE(index.offsets[at]) !== at + 1);
    expect({ kind: placement.kind, written: places.length, wrong }, name).toEqual({ ...expected, wrong: [] });
  }
});

withPython("held, shrunk, prefixed, external and virtual datasets give their values", async () => {
  const { folder } = structures();
  const names = readdirSync(folder).filter((name) => name.endsWith(".cube.h5"));
  expect(names.length).toBe(16);
  for (const name of names) {
    const dataset = await open(join(folder, name));
    expect(Buffer.from(bytesOf((await read(dataset)).data)), name).toEqual(readFileSync(join(folder, "cube.values")));
    expect(/own library/.test(dataset.warnings.join()), name).toBe(/modules|cropped|parts/.test(name));
  }
});

withPython("links, attributes and small datasets are read from old and dense storage, in either byte order", () => {
  using files = new Hdf5Files(new Access());
  for (const variant of ["earliest-False", "earliest-True", "latest-False", "latest-True"]) {
    const root = files.root(join(structures().folder, `metadata-${variant}.h5`));
    const crowd = root.get("crowd");
    const targets = crowd.children().map((name) => [name, crowd.link(name).target]);
    const written = Array.from({ length: 3000 }, (_, i) => [`${i} ${"é".repeat(120)}`, `/target${i}`]);
    expect(Object.fromEntries(targets)).toEqual(Object.fromEntries(written));
    for (let i = 0; i < 300; i++) expect(crowd.attribute(`number ${i}`)).toEqual([i]);
    expect(crowd.attribute("long")).toEqual([...Array(3000).keys()]);
    expect(crowd.attribute("named type")).toEqual([7, -8]);
    const numeric = root.children().filter((name) => /^[<>]/.test(name));
    expect(numeric.length).toBe(15);
    for (const name of numeric) {
      const values = { u: [3, 100], i: [3, -100] }[name[1]] ?? [0.375, -100];
      expect([root.numbers(name), crowd.attribute(name)], name).toEqual([values, values]);
    }
    expect(
      ["text", "texts", "fixed", "flag", "empty", "record", "absent"].map((name) => crowd.attribute(name)),
    ).toEqual([["Å 顕微鏡"], ["a", "", "bc"], ["nm", "mrad"], [1], undefined, undefined, undefined]);
    expect(["text", "fixed", "chunked texts"].map((name) => root.text(name))).toEqual(["Å 顕微鏡", "nm", "x"]);
    expect(["chunked", "compact", "unwritten"].map((name) => root.numbers(name))).toEqual([
      [...Array(35).keys()],
      [1.5, 2.5],
      undefined,
    ]);
  }
});

withPython("a big-endian master gives its mask, its settings and its counts", async () => {
  const dataset = await open(join(structures().folder, "masked_master.h5"), { scanShape: [3, 4] });
  expect(dataset.calibration.voltageKv.value).toBe(200);
  const expected = Uint16Array.from({ length: 360 }, (_, i) => (i % 30 === 8 ? 0 : 131 * i));
  expect((await read(dataset)).data).toEqual(expected);
});

withPublicData("a real scan, saved again big-endian in the latest format, screens alike on the cpu", async () => {
  const original = join(publicData, "experimental-defocused.h5");
  const folder = scratch();
  const script = `
import sys, h5py, hdf5plugin
with h5py.File(sys.argv[1]) as f:
    values = f["data"][()]
values = values.astype(values.dtype.newbyteorder(">"))
one_frame = (1,) * (values.ndim - 2) + values.shape[-2:]
for name, storage in {"plain": {}, "frames": {"chunks": one_frame, **hdf5plugin.Bitshuffle()}, "tiles": {"compression": 1}}.items():
    with h5py.File(f"{sys.argv[2]}/{name}.h5", "w", libver="latest") as f:
        f.create_dataset("data", data=values, **storage)`;
  succeed([python, "-c", script, original, folder]);
  const expected = await screen(await open(original));
  for (const name of ["plain", "frames", "tiles"]) {
    const { arrays, backend, warnings } = await screen(await open(join(folder, `${name}.h5`)));
    expect([arrays, backend, warnings]).toEqual([expected.arrays, expected.backend, expected.warnings]);
    expect(backend.name).toBe("cpu");
  }
});
