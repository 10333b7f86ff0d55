// Replacing a Zarr group of stemkit's own never takes with it what was added since.
import { expect, test } from "bun:test";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open, read, save, screen, wrap } from "../../mod.ts";
import { diskScan } from "../support/scans.ts";
import { failureOf, scratch } from "../support/tools.ts";

const scan = wrap(diskScan(5));
const result = await screen(scan);

const ADDITIONS = {
  frames: (path) => save(scan, path),
  "another result": (path) => save(result, path),
  "a copy of an array": (path) => cpSync(join(path, "..", "bf"), path, { recursive: true }),
};

test.each(Object.keys(ADDITIONS))("a result's group that also holds %s is kept", async (what) => {
  const group = join(scratch(), "lab.zarr");
  await save(result, group);
  await save(result, group, { overwrite: true });
  await ADDITIONS[what](join(group, "new.zarr"));
  const { reason, nextStep } = await failureOf(save(result, group, { overwrite: true }));
  expect([reason, nextStep]).toEqual([expect.stringContaining("new.zarr"), expect.stringContaining("new member")]);
  expect(existsSync(join(group, "new.zarr"))).toBe(true);
});

test("a member can be converted into its own group", async () => {
  const group = scratch();
  writeFileSync(join(group, ".zgroup"), '{"zarr_format": 2}');
  await save(scan, join(group, "scan.zarr"));
  await save(await open(group), join(group, "copy.zarr"));
  expect((await read(await open(group, { dataset: "copy.zarr" }))).data).toEqual((await read(scan)).data);
});
