// A source that changes during a run is an error: no result holds frames from two versions.
import { expect, test } from "bun:test";
import {
  closeSync,
  copyFileSync,
  cpSync,
  existsSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as api from "../../mod.ts";
import { Catalogue } from "../../src/apps/serve/catalogue.ts";
import { Memory } from "../../src/apps/serve/memory.ts";
import { refusalOf } from "../../src/apps/serve/refusal.ts";
import { Workspace } from "../../src/apps/serve/workspace.ts";
import { chooseBackend } from "../../src/compute/choose.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import { SMALL } from "../support/day.ts";
import { failureOf, once, scratch } from "../support/tools.ts";

const LAST_YEAR = 1.7e9;
const PROBE = { aberrations: { C10: -2 }, rotationDeg: 0 };

function copier(framesPerShard) {
  const original = once(async () => {
    const folder = scratch();
    const { path } = await api.simulate(join(folder, "scan"), { ...SMALL, ...PROBE, framesPerShard });
    await api.save(await api.open(path), join(folder, "plain.npy"));
    return folder;
  });
  return async () => {
    const folder = scratch();
    cpSync(await original(), folder, { recursive: true });
    const file = (name) => join(folder, name);
    const shard = (number) => file(`scan_data_${String(number).padStart(6, "0")}.h5`);
    for (const path of [shard(2), file("plain.npy")]) utimesSync(path, LAST_YEAR, LAST_YEAR);
    return { folder, file, shard, master: file("scan_master.h5") };
  };
}
const fewShards = copier(256);
const manyShards = copier(16);

function rewrite(path) {
  const bytes = readFileSync(path);
  for (let at = bytes.length - 200; at < bytes.length; at++) bytes[at] ^= 1;
  writeFileSync(path, bytes, { flag: "r+" });
}

const CHANGES = {
  rewritten: rewrite,
  "rewritten, with its time set back": (path) => {
    rewrite(path);
    utimesSync(path, LAST_YEAR, LAST_YEAR);
  },
  "replaced by a rename": (path) => {
    copyFileSync(path, `${path}.new`);
    rewrite(`${path}.new`);
    renameSync(`${path}.new`, path);
  },
  truncated: (path) => truncateSync(path, statSync(path).size >> 1),
};

async function expectChanged(work, file, label) {
  const { code, message } = await failureOf(work);
  expect([label, code, message]).toEqual([label, "incomplete", expect.stringContaining(`${file}: it`)]);
  expect(message).toContain("changed while it was being read");
}

function atFirstProgress(change) {
  const changeOnce = once(() => change() ?? true);
  return { onProgress: () => void changeOnce() };
}

const OPERATIONS = {
  screen: (dataset, options) => api.screen(dataset, options),
  ssb: (dataset, options) => api.ssb(dataset, { ...PROBE, ...options }),
  prepareSsb: (dataset, options) => api.prepareSsb(dataset, options),
  parallax: (dataset, options) => api.parallax(dataset, options),
  pattern: (dataset, options) => api.pattern(dataset, "sum", options),
  centerOfMass: (dataset, options) => api.centerOfMass(dataset, options),
  auditRange: (dataset, options) => api.auditRange(dataset, options),
  load: (dataset, options) => api.load(dataset, options),
  read: (dataset, options) => api.read(dataset, options),
  fold: (dataset, options) => api.fold(dataset, 0, (count) => count + 1, options),
  readFrame: (dataset, options) => api.readFrame(dataset, 0, 0, options),
  binned: (dataset, options) => api.pattern(dataset.select({ scanBin: 2 }), "sum", options),
  save: (dataset, options) => api.save(dataset, join(scratch(), "copy.npy"), options),
};

test.each(Object.keys(OPERATIONS))("%s refuses a source that has changed since it was opened", async (name) => {
  for (const [kind, change] of Object.entries(CHANGES)) {
    const { file, shard, master } = await fewShards();
    for (const [path, part] of [
      [master, shard(2)],
      [file("plain.npy"), file("plain.npy")],
    ]) {
      const dataset = await api.open(path);
      change(part);
      await expectChanged(OPERATIONS[name](dataset, {}), part, kind);
    }
  }
});

test.each(["screen", "ssb", "prepareSsb", "parallax", "pattern", "centerOfMass", "auditRange", "load", "readFrame"])(
  "%s refuses a source that changes while it runs",
  async (name) => {
    const { shard, master } = await fewShards();
    const options = atFirstProgress(() => rewrite(shard(2)));
    await expectChanged(OPERATIONS[name](await api.open(master), options), shard(2), name);
  },
);

test.each(["cpu", "reference"])("on %s, a change in mid-pass is not taken for damage", async (name) => {
  const backend = await chooseBackend({ backend: name });
  for (const [kind, change] of Object.entries(CHANGES)) {
    const { shard, master } = await fewShards();
    const stream = streamOf(viewOf(await api.open(master)), backend);
    async function* blocks() {
      for await (const block of stream.blocks()) {
        if (block.file === shard(2)) change(shard(2));
        yield block;
      }
    }
    await expectChanged(backend.reduce({ ...stream, blocks }, { pattern: true }, {}), shard(2), kind);
  }
});

test("a master or a sidecar counts as much as a shard, and a file that has gone is named", async () => {
  for (const name of ["scan_master.h5", "scan.h5"]) {
    const { file, master } = await fewShards();
    const dataset = await api.open(master);
    rewrite(file(name));
    await expectChanged(api.pattern(dataset, "sum"), file(name), name);
  }
  const { shard, master } = await fewShards();
  const dataset = await api.open(master);
  rmSync(shard(3));
  expect(await failureOf(api.screen(dataset))).toMatchObject({ code: "unreadable", file: shard(3) });
});

test("a change between an audit and the copy that rests on it saves nothing", async () => {
  const { file } = await fewShards();
  const narrowed = await api.narrow(await api.open(file("plain.npy")), "float32");
  rewrite(file("plain.npy"));
  await expectChanged(api.save(narrowed, file("copy.npy")), file("plain.npy"));
  expect(existsSync(file("copy.npy"))).toBe(false);
});

test("a change after the last pass saves no bundle, and a saved one does not answer for changed files", async () => {
  const { file, shard, master } = await fewShards();
  const dataset = await api.open(master);
  const onProgress = ({ stage }) => stage === "reconstruct" && rewrite(shard(2));
  await expectChanged(api.series([dataset], { ...PROBE, out: file("out"), onProgress }), shard(2));
  expect(existsSync(file("out/scan"))).toBe(false);

  const plain = await api.open(file("plain.npy"));
  await api.series([plain], { ...PROBE, out: file("out") });
  rewrite(file("plain.npy"));
  await expectChanged(api.series([plain], { ...PROBE, out: file("out") }), file("plain.npy"));
});

test("of many shards, a small pass looks at those that it reads, and a sweep at them all", async () => {
  const { shard, master } = await manyShards();
  const dataset = await api.open(master);
  const first = await api.readFrame(dataset, 0, 0);
  rewrite(shard(2));
  expect(await api.readFrame(dataset, 0, 0)).toEqual(first);
  await expectChanged(api.readFrame(dataset, 0, 16), shard(2));
  await expectChanged(api.read(dataset.select({ region: { rows: [20, 24], cols: [0, 32] } })), shard(2));
});

test("a file that is only held open for writing is read, and what is in memory outlives its files", async () => {
  const { folder, shard, master } = await fewShards();
  const dataset = await api.open(master);
  const writer = openSync(shard(2), "r+");
  const expected = await api.screen(dataset);
  closeSync(writer);
  using resident = await api.load(dataset);
  using session = await api.prepareSsb(dataset);
  const phase = (await session.reconstruct(PROBE)).arrays.phase;
  rmSync(folder, { recursive: true });
  expect((await api.screen(resident)).arrays.total).toEqual(expected.arrays.total);
  expect((await session.reconstruct(PROBE)).arrays.phase).toEqual(phase);
});

test("the server does not answer for one version with the files of the next", async () => {
  const { folder, file } = await fewShards();
  const catalogue = new Catalogue(folder, {}, () => {});
  const workspace = new Workspace(catalogue, new Memory(2 ** 31), { backend: "cpu", threads: 1 });
  const waiting = { signal: new AbortController().signal };
  await catalogue.refresh();
  const asked = (await catalogue.list()).find(({ path }) => path === "plain.npy");
  rewrite(file("plain.npy"));
  for (const work of [() => workspace.screening(asked, waiting), () => workspace.frame(asked, [0, 0], waiting)])
    expect(refusalOf(await failureOf(work))).toMatchObject({ status: 409, code: "incomplete" });
  expect((await workspace.frame(await catalogue.ready(asked.id), [0, 0], waiting)).shape).toEqual(SMALL.detectorShape);
});
