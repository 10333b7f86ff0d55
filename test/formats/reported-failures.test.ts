// Inputs that other tools have been reported to misread. Corrupt chunks are in cli-screen, and empty frames in screen-science.
import { expect, test } from "bun:test";
import {
  chmodSync,
  closeSync,
  cpSync,
  existsSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { inspect, open, read, readFrame, screen, wrap } from "../../mod.ts";
import { npyHeader } from "../../src/core/npy.ts";
import {
  cli,
  cliCommand,
  demo,
  failureOf,
  once,
  python,
  readJson,
  run,
  runPython,
  scratch,
  withPython,
} from "../support/tools.ts";

const faults = once(() => {
  const folder = scratch();
  runPython("write_faults.py", folder);
  return folder;
});
const master = (stem) => join(faults(), `${stem}_master.h5`);
const SQUARE = { scanShape: [4, 4] };
const messageOf = async (path, options) => (await failureOf(open(path, options))).message;

function copyOf(stem) {
  const folder = scratch();
  for (const name of readdirSync(faults()).filter((each) => each.startsWith(stem)))
    cpSync(join(faults(), name), join(folder, name));
  return (suffix) => join(folder, `${stem}${suffix}.h5`);
}

withPython("a count of 70,000 is exact", async () => {
  expect((await readFrame(await open(master("square"), SQUARE), 0, 0)).data[11]).toBe(70_000);
});

withPython("the scan's shape: the option, the file, or a question", async () => {
  expect((await open(master("two-by-eight"), { scanShape: [8, 2] })).scanShape).toEqual([8, 2]);
  expect((await open(master("two-by-eight"))).scanShape).toEqual([2, 8]);
  expect(await messageOf(master("square"))).toMatch(/--scan.*4x4, 2x8/);
  expect(await messageOf(master("oblong"))).toMatch(/--scan.*4x6, 6x4, 3x8/);
});

withPython("one flyback frame a row is named, and an option drops it", async () => {
  expect(await messageOf(master("flyback"))).toContain("--flyback 1");
  expect((await readFrame(await open(master("flyback"), { scanShape: [256, 256], flyback: 1 }), 255, 3)).data[0]).toBe(
    255 * 257 + 3,
  );
});

withPython("an aborted scan, and a missing, empty or cut shard", async () => {
  expect(await messageOf(master("aborted"), SQUARE)).toMatch(/14 of 16 frames.*3 complete rows with --complete-rows/);
  expect((await open(master("aborted"), { ...SQUARE, completeRows: true })).scanShape).toEqual([3, 4]);
  expect(await messageOf(join(faults(), "unwritten.h5"), SQUARE)).toMatch(/never written; 8 of 16/);
  for (const spoil of [
    rmSync,
    (path) => truncateSync(path, 0),
    (path) => truncateSync(path, statSync(path).size - 9),
  ]) {
    const file = copyOf("square");
    spoil(file("_data_000002"));
    expect(await messageOf(file("_master"), SQUARE)).toMatch(/square_data_000002.h5: .*6 of 16 frames/);
    expect(await inspect(file("_master"))).toMatchObject({
      ready: false,
      framesFound: 6,
      framesExpected: 16,
      problem: { code: "incomplete" },
    });
    expect((await read(await open(file("_master"), { ...SQUARE, completeRows: true }))).shape).toEqual([1, 4, 8, 9]);
  }
});

withPython("a master and shards that were renamed together", async () => {
  const file = copyOf("square");
  for (const suffix of ["_master", "_data_000001", "_data_000002", "_data_000003"])
    renameSync(file(suffix), file(`2${suffix}`));
  const dataset = await open(file("2_master"), SQUARE);
  expect([dataset.warnings[0].includes("renamed"), (await readFrame(dataset, 3, 3)).data[0]]).toEqual([true, 15]);
});

withPython("a shard given in place of its master", async () => {
  const file = copyOf("square");
  expect(await messageOf(file("_data_000001"))).toContain("Give its master, square_master.h5");
  rmSync(file("_master"));
  expect((await open(file("_data_000003"), { scanShape: [2, 2] })).warnings[0]).toContain("without its master");
});

withPython("one frame a shard needs few open files", () => {
  const out = join(scratch(), "out");
  expect(
    run([
      "sh",
      "-c",
      'ulimit -n 100; exec "$@"',
      "-",
      ...cliCommand,
      "screen",
      master("many"),
      "--scan=20x20",
      "--out",
      out,
    ]).status,
  ).toBe(0);
  expect(readJson(join(out, "manifest.json")).source.files.length).toBe(401);
});

test("unmasked hot pixels are listed, and the disk is still found", async () => {
  const volume = await read(await open(demo));
  for (let at = 2 * 36 + 3; at < volume.data.length; at += 33 * 36) volume.data[at] = 60_000;
  const [hot, clean] = [await screen(wrap(volume)), await screen(await open(demo))];
  expect(hot.warnings.join()).toContain("hot pixel at (2, 3)");
  expect(Math.abs(hot.results.disk.radiusPx - clean.results.disk.radiusPx)).toBeLessThan(0.05);
});

withPython("files that their writer holds locked, in a read-only folder", async () => {
  const file = copyOf("square");
  const hold =
    "import h5py, sys; held = [h5py.File(p, 'r+') for p in sys.argv[1:]]; print(flush=True); sys.stdin.read()";
  const writer = Bun.spawn([python, "-c", hold, file("_master"), file("_data_000003")], { stdin: "pipe" });
  await writer.stdout.getReader().read();
  const folder = join(file(""), "..");
  const before = readdirSync(folder);
  chmodSync(folder, 0o555);
  const { status } = cli(["screen", file("_master"), "--scan=4x4"]);
  chmodSync(folder, 0o755);
  writer.kill();
  expect([status, readdirSync(folder)]).toEqual([0, before]);
});

test("a file beyond 4 GiB streams, and can be read whole", async () => {
  const path = join(scratch(), "large.npy");
  const [shape, size] = [[33, 64, 1024, 1024], 33 * 64 * 2 ** 21];
  const header = npyHeader("uint16", shape);
  writeFileSync(path, header);
  const sparse = openSync(path, "r+");
  writeSync(sparse, Uint8Array.of(7, 1), 0, 2, header.length + size - 2);
  closeSync(sparse);
  const dataset = await open(path);
  expect((await screen(dataset, { memoryBytes: 2 ** 29 })).arrays.total.data.at(-1)).toBe(263n);
  expect((await failureOf(read(dataset, { memoryBytes: 2 ** 30 }))).code).toBe("limit");
  const volume = await read(dataset, { memoryBytes: 2 ** 33 });
  expect([volume.parts.length, volume.frame(32, 63).at(-1), (await failureOf(() => volume.data)).code]).toEqual([
    2,
    263,
    "limit",
  ]);
  expect((await readFrame(wrap(volume), 32, 63)).data.at(-1)).toBe(263);
  rmSync(path);
});

withPython("sizes and links past the limits are refused from the headers", async () => {
  for (const name of ["huge.h5", "loop.h5"]) expect((await failureOf(open(join(faults(), name)))).code).toBe("limit");
});

test("convert replaces nothing unasked, never its source, and leaves nothing when it fails", () => {
  const folder = scratch();
  const out = join(folder, "copy_master.h5");
  expect(cli(["convert", demo, out, "--shard", "1000"]).status).toBe(0);
  expect(cli(["convert", demo, out])).toMatchObject({ status: 1, stderr: expect.stringContaining("--overwrite") });
  expect(cli(["convert", out, out, "--overwrite"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("part of the source"),
  });
  expect(cli(["convert", demo, join(folder, "copy.tif")]).status).toBe(2);
  const before = readdirSync(folder);
  for (const name of ["full.npy", "full.emd", "full_master.h5"]) {
    const outcome = run([
      "sh",
      "-c",
      'trap "" XFSZ; ulimit -f 200; exec "$@"',
      "-",
      ...cliCommand,
      "convert",
      demo,
      join(folder, name),
    ]);
    expect(outcome).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^stemkit: .*full.*cannot write[^\n]*\n$/),
    });
  }
  expect([readdirSync(folder), existsSync(out)]).toEqual([before, true]);
});
