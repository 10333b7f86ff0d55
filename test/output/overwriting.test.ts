// --overwrite replaces what was named, and never an input.
import { expect, test } from "bun:test";
import {
  cpSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import {
  encodeNpy,
  figure,
  image,
  open,
  openBundle,
  readFrame,
  save,
  saveBundle,
  screen,
  simulate,
  wrap,
} from "../../mod.ts";
import { diskScan, SIDE, writeScan } from "../support/scans.ts";
import { cli, failureOf, scratch } from "../support/tools.ts";

const overwrite = { overwrite: true };
const scanOf = (level) => wrap(diskScan(level));
const levelAt = async (path) => Math.max(...(await readFrame(await open(path), 0, 0)).data);

function contentsOf(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(names.map((name) => [name, Bun.hash(readFileSync(join(folder, name)))]));
}

async function expectRefusal(folder, work, words) {
  const before = contentsOf(folder);
  expect(await failureOf(work)).toMatchObject({ code: "output", message: expect.stringContaining(words) });
  expect(contentsOf(folder)).toEqual(before);
}

test("a Zarr group keeps its other arrays and files", async () => {
  const folder = scratch();
  const [scan, lab] = [await scanOf(1), join(folder, "lab.zarr")];
  await save(scan, join(lab, "monday.zarr"));
  writeFileSync(join(lab, ".zgroup"), '{"zarr_format":2}');
  await expectRefusal(folder, () => save(scan, lab, overwrite), "also holds monday.zarr");
  for (const [name, data] of [
    ["frames.zspy", scan],
    ["frames.zarr", scan],
    ["result.zspy", await screen(scan)],
    ["result.zarr", await screen(scan)],
  ]) {
    const path = join(folder, name);
    await save(data, path);
    await save(await image(scan), path, overwrite);
    await save(data, path, overwrite);
    mkdirSync(join(path, "mine"));
    writeFileSync(join(path, "mine/.zarray"), "{}");
    await expectRefusal(folder, () => save(data, path, overwrite), "also holds mine");
  }
});

test("a folder that holds the input is kept, by whatever link the input is reached", async () => {
  const folder = scratch();
  const lab = join(folder, "lab.zarr");
  await save(await scanOf(1), lab);
  symlinkSync(writeScan(join(lab, "a.npy"), 2), join(folder, "link.npy"));
  for (const input of [join(lab, "a.npy"), join(folder, "link.npy")])
    await expectRefusal(folder, async () => save(await open(input), lab, overwrite), "part of the source");
});

test.each([
  ["run_master.h5", "run.h5"],
  ["run.h5", "run_master.h5"],
  ["run_master.h5", "run_master.hdf5"],
])("the acquisition %s is not touched by writing %s", async (first, second) => {
  const folder = scratch();
  await save(await scanOf(1), join(folder, first));
  await expectRefusal(folder, async () => save(await scanOf(2), join(folder, second), overwrite), first);
  await save(await scanOf(3), join(folder, first), overwrite);
  expect(await levelAt(join(folder, first))).toBe(3);
});

test("a file that only has a sidecar's or a shard's name is kept", async () => {
  const folder = scratch();
  const [scan, master] = [await scanOf(1), join(folder, "run_master.h5")];
  await save(scan, master);
  await save(scan, join(folder, "other.emd"));
  renameSync(join(folder, "other.emd"), join(folder, "run.h5"));
  await expectRefusal(folder, () => save(scan, master, overwrite), "run.h5: run_master.h5 needs this name");
  await expectRefusal(
    folder,
    () => simulate(join(folder, "run"), { ...overwrite, scanShape: [4, 4] }),
    "needs this name",
  );
  renameSync(join(folder, "run.h5"), join(folder, "other.emd"));
  renameSync(master, join(folder, "renamed_master.h5"));
  await expectRefusal(folder, () => save(scan, master, overwrite), "run_data_000001.h5");
});

test("the command never writes onto its mask, by any name", () => {
  const cwd = scratch();
  writeScan(join(cwd, "scan.npy"), 1);
  writeFileSync(
    join(cwd, "mask.npy"),
    encodeNpy({ dtype: "uint8", shape: [SIDE, SIDE], data: new Uint8Array(SIDE ** 2) }),
  );
  symlinkSync("mask.npy", join(cwd, "link.npy"));
  linkSync(join(cwd, "mask.npy"), join(cwd, "twin.npy"));
  const before = contentsOf(cwd);
  for (const [out, mask] of [
    ["mask.npy", "link.npy"],
    ["./twin.npy", "mask.npy"],
  ])
    expect(cli(["convert", "scan.npy", out, "--mask", mask, "--overwrite"], { cwd }).stderr).toContain("another input");
  expect(contentsOf(cwd)).toEqual(before);
});

test.each(["emd", "zarr"])("a bundle never replaces its .%s source, after their folder is moved", async (ending) => {
  const folder = scratch();
  const at = (place, name = `scan.${ending}`) => join(folder, place, name);
  await save(await scanOf(1), at("here"));
  await saveBundle(await screen(await open(at("here"))), at("here", "bundle"));
  // To another disk, a move is a copy whose times are new.
  cpSync(at("here", ""), at("copied", ""), { recursive: true });
  renameSync(at("here", ""), at("moved", ""));
  for (const place of ["moved", "copied"])
    await expectRefusal(
      folder,
      async () => save(await openBundle(at(place, "bundle")), at(place), overwrite),
      "part of the source",
    );
});

test("a bundle's own files are inputs to what is made from it", async () => {
  const bundle = join(scratch(), "bundle");
  await saveBundle(await screen(await scanOf(1)), bundle);
  await expectRefusal(
    bundle,
    () => figure([{ of: bundle }], join(bundle, "images/adf.png"), overwrite),
    "another input",
  );
  const derived = { ...(await openBundle(bundle)), operation: "mine" };
  await expectRefusal(bundle, () => saveBundle(derived, bundle, overwrite), "another input");
});
