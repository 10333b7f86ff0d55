// One acquisition's result never takes the place of another's.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { batch, encodeNpy, image, open, saveBundle, screen, wrap } from "../../mod.ts";
import { identify } from "../../src/core/files.ts";
import { isSameOwner } from "../../src/output/bundle/owner.ts";
import { DISK_PIXELS, diskScan, writeScan } from "../support/scans.ts";
import { cli, cliCommand, failureOf, readNpy, scratch } from "../support/tools.ts";

const levelIn = (...folder) => Number(readNpy(join(...folder, "arrays/total.npy")).data[0]) / DISK_PIXELS;
const bundlesIn = (cwd) => readdirSync(cwd).filter((name) => name.endsWith("_screen"));
const levelsIn = (cwd) => Object.fromEntries(bundlesIn(cwd).map((name) => [name, levelIn(cwd, name)]));
const screenIn = (cwd, ...words) => JSON.parse(cli(["screen", ...words, "--json"], { cwd }).stdout);

function week() {
  const cwd = scratch();
  for (const [i, day] of ["mon", "tue", "old/tue"].entries()) writeScan(join(cwd, day, "scan.npy"), i + 1);
  return cwd;
}

test("scans of one name each keep a bundle, and each finds its own again", () => {
  const cwd = week();
  for (const day of ["mon", "tue", "old/tue"]) screenIn(cwd, `${day}/scan.npy`);
  expect(levelsIn(cwd)).toMatchObject({ scan_screen: 1, tue_scan_screen: 2 });
  expect(Object.values(levelsIn(cwd)).sort()).toEqual([1, 2, 3]);
  rmSync(join(cwd, "scan_screen"), { recursive: true });
  expect(["tue", "old/tue"].map((day) => screenIn(cwd, `${day}/scan.npy`).reused)).toEqual([true, true]);
});

test("commands that run at once keep every result", async () => {
  const cwd = week();
  const start = (day) => Bun.spawn([...cliCommand, "screen", `${day}/scan.npy`], { cwd, stdout: "ignore" }).exited;
  expect(await Promise.all(["mon", "tue", "old/tue"].map(start))).toEqual([0, 0, 0]);
  expect(Object.values(levelsIn(cwd)).sort()).toEqual([1, 2, 3]);
});

test("a scan that was moved, linked to or recorded again keeps its folder", () => {
  const cwd = week();
  screenIn(cwd, "mon/scan.npy");
  renameSync(join(cwd, "mon"), join(cwd, "monday"));
  screenIn(cwd, "monday/scan.npy");
  symlinkSync("monday", join(cwd, "latest"), "dir");
  writeScan(join(cwd, "monday/scan.npy"), 9);
  screenIn(cwd, "latest/scan.npy");
  expect(levelsIn(cwd)).toEqual({ scan_screen: 9 });
});

test("the bundle of a scan that was deleted is not given to another", () => {
  const cwd = week();
  screenIn(cwd, "mon/scan.npy");
  rmSync(join(cwd, "mon"), { recursive: true });
  screenIn(cwd, "tue/scan.npy");
  expect(levelsIn(cwd)).toEqual({ scan_screen: 1, tue_scan_screen: 2 });
});

test("two datasets of one file each keep a bundle", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "both.npz"), zipSync({ "a.npy": encodeNpy(diskScan(1)), "b.npy": encodeNpy(diskScan(2)) }));
  for (const name of ["a", "b"]) screenIn(cwd, "both.npz", "--dataset", name);
  expect(levelsIn(cwd)).toEqual({ both_screen: 1, both_b_screen: 2 });
  expect(screenIn(cwd, "both.npz", "--dataset", "b").reused).toBe(true);
});

test("--out refuses another source's bundle, unless --overwrite is given", () => {
  const cwd = week();
  screenIn(cwd, "mon/scan.npy", "--out", "kept");
  const refused = cli(["screen", "tue/scan.npy", "--out", "kept", "--refresh"], { cwd });
  expect([refused.status, levelIn(cwd, "kept")]).toEqual([1, 1]);
  expect(refused.stderr).toMatch(/screen of .*mon.scan\.npy.*--overwrite/s);
  screenIn(cwd, "tue/scan.npy", "--out", "kept", "--overwrite");
  expect(levelIn(cwd, "kept")).toBe(2);
});

test("saveBundle replaces only its own source's result of its own analysis", async () => {
  const cwd = week();
  const out = join(cwd, "kept");
  const [mon, tue] = await Promise.all(["mon", "tue"].map((day) => open(join(cwd, day, "scan.npy"))));
  await saveBundle(await screen(mon), out);
  for (const other of [await screen(tue), await image(mon), await screen(await wrap(diskScan(5)))])
    expect((await failureOf(saveBundle(other, out))).code).toBe("output");
  await saveBundle(await screen(mon.select({ region: { rows: [0, 3], cols: [0, 3] } })), out);
  expect([levelIn(out), readNpy(join(out, "arrays/total.npy")).shape]).toEqual([1, [3, 3]]);
});

test("a result of several sources may grow, but not swap one for another", () => {
  const cwd = week();
  const [a, b, c] = ["mon", "tue", "old/tue"].map((day) => identify(join(cwd, day, "scan.npy")));
  const of = (...files) => ({ operation: "drift", source: { name: "scan and scan", files } });
  expect([of(a, b), of(a, b, c), of(a, c), of(b, a)].map((fresh) => isSameOwner(of(a, b), fresh))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("a batch follows a folder that was moved, and gives another day's scan its own name", async () => {
  const cwd = week();
  const out = join(cwd, "results");
  const namesFrom = async (day) =>
    (await batch(join(cwd, day), { out })).items.map(({ name, status }) => `${name} ${status}`);
  expect(await namesFrom("mon")).toEqual(["scan done"]);
  renameSync(join(cwd, "mon"), join(cwd, "archive"));
  expect([await namesFrom("tue"), await namesFrom("archive")]).toEqual([["scan_npy done"], ["scan done"]]);
  expect([levelIn(out, "scan"), levelIn(out, "scan_npy"), existsSync(join(out, "archive_scan"))]).toEqual([
    1,
    2,
    false,
  ]);
});
