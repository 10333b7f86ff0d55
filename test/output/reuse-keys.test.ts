// Nothing is reused once an option, or the code, has changed.
import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeRevision, revisionOfSources } from "../../ffi/revision.ts";
import { batch, open } from "../../mod.ts";
import { ANALYSES } from "../../src/analyses/registry.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { CALIBRATION, READING, RUNNING, SELECTION } from "../../src/dataset/options.ts";
import { keyOf } from "../../src/dataset/provenance.ts";
import { DISK_PIXELS, diskScan, writeScan } from "../support/scans.ts";
import { cli, deno, readNpy, root, scratch, succeed } from "../support/tools.ts";

const view = viewOf(await open(writeScan(join(scratch(), "scan.npy"), 1)));
const changed = (changes) => Object.assign(Object.create(view), changes, { calibration: () => ({}) });

/** For each option, and each member of a group: its name, and the options that give it a value. */
function settersOf(table) {
  return Object.entries(table).flatMap(([name, { kind }]) =>
    kind.members
      ? settersOf(kind.members).map(([member, set]) => [`${name}.${member}`, (value) => ({ [name]: set(value) })])
      : [[name, (value) => ({ [name]: value })]],
  );
}

function forgotten(table, keyWith) {
  const values = [undefined, 1, 2, { data: Uint8Array.of(0, 1) }, { data: Uint8Array.of(1, 0) }];
  const isKeyed = ([, set]) => new Set(values.map((value) => keyWith(set(value)))).size === values.length;
  return settersOf(table).flatMap((setter) => (isKeyed(setter) ? [] : setter[0]));
}

test("every option for reading and selecting is in the key", () => {
  const read = (openedWith) => keyOf(changed({ acquisition: { ...view.acquisition, openedWith } }), {}, {});
  expect(forgotten(READING, read)).toEqual(["confineTo"]);
  expect(forgotten(SELECTION, (selection) => keyOf(changed({ selection }), {}, {}))).toEqual([]);
});

test("every calibration is in the key, and no option for running is", () => {
  const keys = [undefined, ...Object.keys(CALIBRATION)].map((name) =>
    keyOf(view, {}, { [name]: name === "calibration" ? { pixelPerAngstrom: 0.03 } : 30 }),
  );
  expect(new Set(keys).size).toBe(keys.length);
  for (const { options } of ANALYSES)
    for (const name of Object.keys(RUNNING)) expect(keyOf(view, options, { [name]: 1 })).toBe(keyOf(view, options, {}));
});

test("every option of every analysis is in the key, but the time between checkpoints", () => {
  const missing = ANALYSES.flatMap(({ options }) => forgotten(options, (given) => keyOf(changed({}), options, given)));
  expect(missing).toEqual(["checkpointSeconds"]);
});

function rawFolder() {
  const folder = scratch();
  writeFileSync(join(folder, "scan.raw"), Buffer.from(diskScan(2).data.buffer));
  return folder;
}
const levelIn = (bundle) => Number(readNpy(join(bundle, "arrays/total.npy")).data[0]) / DISK_PIXELS;

test("the command computes again once the order of bytes is corrected", () => {
  const cwd = rawFolder();
  const words = ["screen", "scan.raw", "--raw-shape", "16x16", "--raw-dtype", "uint16", "--scan", "4x5", "--json"];
  const outcomes = [["--raw-big-endian"], [], []].map((more) => [
    JSON.parse(cli([...words, ...more], { cwd }).stdout).reused,
    levelIn(join(cwd, "scan_screen")),
  ]);
  expect(outcomes).toEqual([
    [undefined, 512],
    [undefined, 2],
    [true, 2],
  ]);
});

test("so does a batch, with each kind of step", async () => {
  const [folder, out] = [rawFolder(), scratch()];
  const steps = [{ run: "image" }, { run: "convert", format: "npy" }, { name: "mine", run: () => ({ one: 1 }) }];
  async function reusedWith(rawBigEndian) {
    const options = { rawShape: [16, 16], rawDtype: "uint16", scanShape: [4, 5], rawBigEndian };
    const { items } = await batch(folder, { out, open: options, pipeline: { steps } });
    return items[0].steps.map(({ reused }) => reused);
  }
  await reusedWith(true);
  expect([await reusedWith(undefined), await reusedWith(undefined)]).toEqual([
    Array(4).fill(false),
    Array(4).fill(true),
  ]);
  expect([levelIn(join(out, "scan")), Math.max(...readNpy(join(out, "scan/convert/scan.npy")).data)]).toEqual([2, 2]);
});

test("the revision changes with any code that computes, and not with the apps", () => {
  const folder = scratch();
  function revisionAfter(path, text) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
    return revisionOfSources(folder);
  }
  for (const name of ["src", "native", "shaders"]) mkdirSync(join(folder, name));
  const paths = ["src/io/reader.ts", "native/cpu/pass/pass.cpp", "shaders/sum.wgsl"];
  const revisions = ["1", "2"].flatMap((text) => paths.map((path) => revisionAfter(path, text)));
  expect(new Set(revisions).size).toBe(6);
  expect(revisionAfter("src/apps/viewer/main.ts", "1")).toBe(revisions.at(-1));
});

test("the built command and Deno have the revision of the sources", () => {
  const words = ["screen", view.acquisition.path, "--json"];
  const starts = [
    [process.execPath, join(root, "src/apps/cli/launch.ts")],
    [deno, "run", "-A", join(root, "src/apps/cli/main.ts")],
  ];
  for (const start of starts)
    expect(JSON.parse(succeed([...start, ...words], { cwd: scratch() })).revision).toBe(codeRevision());
});
