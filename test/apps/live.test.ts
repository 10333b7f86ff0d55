// `stemkit live` from end to end: against the independent player, its own, real messages, and files that grow.
import { expect, test } from "bun:test";
import { appendFileSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  centerOfMass,
  encodeNpy,
  live,
  open,
  openBundle,
  read,
  save,
  screen,
  simulate,
  ssb,
  virtualImages,
  wrap,
} from "../../mod.ts";
import { follow } from "../../src/apps/live/follow.ts";
import { bytesOf, toFloat64 } from "../../src/core/arrays.ts";
import { greeting, ready } from "../../src/io/streams/zmtp.ts";
import { firstLine, PROTOCOL_NAMES, range, recordAll, scanOf, seriesOf, startDetector } from "../support/live.ts";
import {
  cli,
  cliCommand,
  deno,
  eventually,
  failureOf,
  largestDifference,
  python,
  readNpy,
  root,
  runPython,
  scratch,
  simulator,
  succeed,
  withPython,
} from "../support/tools.ts";

const SCAN = scanOf([8, 6, 20, 20]);
const scanShape = [8, 6];
const PIXELS = 20 * 20;
const framesIn = async (file, options) => (await read(await open(file, { badPixels: "keep", ...options }))).data;

function saved(name, array) {
  const path = join(scratch(), name);
  writeFileSync(path, encodeNpy(array));
  return path;
}

async function linesOf(words, command = cliCommand) {
  const child = Bun.spawn([...command, "live", ...words, "--json", "--threads", "1"], { stderr: "pipe" });
  const [printed, said] = await Promise.all([child.stdout.text(), child.stderr.text()]);
  expect(await child.exited, said).toBe(0);
  return printed.trim().split("\n").map(JSON.parse);
}

for (const [played, protocol] of [
  ["dectris2", "dectris"],
  ["dectris1", "dectris1"],
  ["merlin", "merlin"],
]) {
  withPython(`${protocol}: the recording has every count, and stemkit, h5py and RosettaSciIO open it`, async () => {
    const mask = { dtype: "uint8", shape: [20, 20], data: new Uint8Array(PIXELS).fill(1, 50, 51) };
    const masking = protocol === "merlin" ? [] : ["--mask", saved("mask.npy", mask)];
    const faults = ["--flyback", "1", "--drop", "9", "10", "--series", "2", "--pause", "0.05", ...masking];
    await using player = Bun.spawn([python, simulator("detector"), played, saved("scan.npy", SCAN), ...faults]);
    const address = `${protocol}://127.0.0.1:${await firstLine(player)}`;
    const flags = ["--scan", "8x6", "--flyback", "1", "--series", "2", "--step", "2", "--out", scratch()];
    const [first, second] = await linesOf([address, ...flags]);
    expect([first.frames, first.missing, first.missingRuns, second.name]).toEqual([54, 2, [[9, 10]], "scan_0002"]);

    const sent = SCAN.data.map((count, at) => (masking.length > 0 && at % PIXELS === 50 ? 65535 : count));
    sent.fill(0, 8 * PIXELS, 10 * PIXELS);
    expect(await framesIn(second.file)).toEqual(sent);
    expect(second.countsPerFrame).toBeCloseTo(sent.reduce((sum, count) => sum + (count % 65535)) / 46, 6);
    const dataset = await open(second.file);
    expect([dataset.scanShape, dataset.calibration.stepAngstrom.value]).toEqual([scanShape, [2, 2]]);
    expect(dataset.calibration.voltageKv?.value).toBe(protocol === "merlin" ? undefined : 200);
    expect(dataset.warnings.join()).toContain(
      "2 frames never came from the detector, and zeros were recorded instead (numbers 9 to 10)",
    );
    expect((await openBundle(second.bundle)).arrays).toEqual((await screen(dataset)).arrays);

    const out = scratch();
    runPython("read_recording.py", second.file, out, "8");
    const withoutFlyback = ({ data }) => data.filter((_, at) => Math.floor(at / PIXELS) % 7 < 6);
    expect(readNpy(join(out, "rosetta.npy")).shape.slice(0, 2)).toEqual([8, 7]);
    expect(withoutFlyback(readNpy(join(out, "rosetta.npy")))).toEqual(sent);
    if (protocol === "merlin") return;
    expect(withoutFlyback(readNpy(join(out, "h5py.npy")))).toEqual(sent);
    expect([...readNpy(join(out, "mask.npy")).data]).toEqual([...mask.data]);
  });
}

test.each(PROTOCOL_NAMES)("simulate plays an acquisition as %s", async (protocol) => {
  const floats = saved("scan.npy", { ...SCAN, dtype: "float32", data: Float32Array.from(SCAN.data) });
  await using player = Bun.spawn([...cliCommand, "simulate", floats, "--play", protocol, "--port", "0"]);
  const [, address] = /stemkit live (\S+) --scan 8x6/.exec(await firstLine(player));
  const { scans } = await recordAll(address, { scanShape, series: 1 });
  expect([...(await framesIn(scans[0].file))]).toEqual([...SCAN.data]);
  expect(await player.exited).toBe(0);
});

test("it runs under Deno, and sends a detector nothing but ZeroMQ's greeting", async () => {
  using detector = await startDetector("dectris");
  const words = [detector.address, "--scan", "8x6", "--series", "1", "--out", scratch()];
  const lines = linesOf(words, [deno, "run", "-A", join(root, "src/apps/cli/main.ts")]);
  await detector.send(seriesOf("dectris", SCAN).whole());
  expect(await framesIn((await lines)[0].file)).toEqual(SCAN.data);
  expect(detector.heard()).toEqual(Buffer.concat([greeting(), ready("PULL")]));
});

test("partial results fill in, follow a new detector, and end as those of the file", async () => {
  using detector = await startDetector("dectris");
  const series = seriesOf("dectris", scanOf([8, 7, 20, 20]));
  detector.send(series.start, series.images(0, 21));
  const spot = { kind: "disk", center: [4, 9], radiusPx: 3 };
  const options = {
    scanShape,
    flyback: 1,
    serpentine: true,
    series: 1,
    out: scratch(),
    saturation: 39,
    stepAngstrom: 2,
  };
  for await (const scan of live(detector.address, options)) {
    let last = null;
    for await (const partial of scan) {
      last = partial;
      if (partial.frames !== 21 || partial.images.spot) continue;
      expect([...partial.images.bf.data].map(Number.isFinite)).toEqual(range(0, 48).map((at) => at < 18));
      expect(Math.hypot(partial.disk.row - 10, partial.disk.col - 10)).toBeLessThan(0.3);
      scan.setDetectors({ spot });
      detector.send(series.images(21), series.end);
    }
    const { file, screening } = await scan.done;
    const dataset = await open(file);
    expect(last.images.spot.data).toEqual(toFloat64((await virtualImages(dataset, { spot })).spot.data));
    expect(largestDifference(last.dpc().com_col.data, (await centerOfMass(dataset)).col.data)).toBeLessThan(1e-12);
    expect(last.countsPerSquareAngstrom).toBeCloseTo(screening.results.meanCountsPerFrame / 4, 9);
    expect(last.clippedShare).toBeGreaterThan(0.5);
  }
});

test("recording goes on while a script holds its thread", async () => {
  using detector = await startDetector("merlin");
  const series = seriesOf("merlin", SCAN);
  detector.send(series.start, series.images(0, 5));
  const frameBytes = series.image(0).length - 15;
  for await (const scan of live(detector.address, { scanShape, series: 1, out: scratch() })) {
    await detector.send(series.images(5));
    while (readFileSync(scan.file).length < 48 * frameBytes) Bun.sleepSync(10);
    expect([scan.hasEnded, (await scan.done).frames]).toEqual([false, 48]);
  }
});

test("with the optics known each scan gets its focus, and then the pipeline", async () => {
  const aberrations = { C10: -4, C12: 1.5, phi12: 0.5 };
  const sizes = { scanShape: [32, 32], detectorShape: [32, 32], radiusPx: 10, electronsPerFrame: 1e4, deadPixels: 0 };
  const { path } = await simulate(join(scratch(), "made"), { ...sizes, aberrations, rotationDeg: 30, threads: 1 });
  using detector = await startDetector("dectris");
  detector.send(seriesOf("dectris", await read(await open(path)), { energyEv: 3e5 }).whole());
  const pipeline = { steps: [{ name: "mine", run: ({ dataset }) => ({ rows: dataset.scanShape[0] }) }] };
  const given = { scanShape: [32, 32], semiangleMrad: 25, stepAngstrom: 0.18, rotationDeg: 30, pipeline, series: 1 };
  const [{ focus, file, bundle }] = (await recordAll(detector.address, given)).scans;
  expect(Math.abs(focus.results.aberrations.C10 + 4)).toBeLessThan(0.3);
  const again = await ssb(await open(file), { fit: true, rotationDeg: 30, threads: 1 });
  expect((await openBundle(join(bundle, "focus"))).arrays.phase).toEqual(again.arrays.phase);
  expect(readFileSync(join(bundle, "../summary.csv"), "utf8")).toMatch(/mine.rows[\s\S]*,32/);
});

test("a recording whose process is killed opens, and Ctrl-C closes one", async () => {
  for (const [protocol, signal] of [
    ["dectris", "SIGKILL"],
    ["merlin", "SIGKILL"],
    ["dectris", "SIGINT"],
  ]) {
    using detector = await startDetector(protocol);
    const [series, out] = [seriesOf(protocol, SCAN), scratch()];
    const child = Bun.spawn([...cliCommand, "live", detector.address, "--scan", "8x6", "--out", out], {
      stderr: "ignore",
    });
    await detector.send(series.start, series.images(0, 20));
    const file = join(out, protocol === "merlin" ? "scan_0001.mib" : "scan_0001_master.h5");
    await eventually(async () => (await open(file).catch(() => {}))?.scanShape[0] === 3);
    child.kill(signal);
    await child.exited;
    expect(await framesIn(file)).toEqual(SCAN.data.slice(0, 18 * PIXELS));
    if (signal === "SIGINT") expect(await child.stdout.text()).toContain("It ended early, because stemkit was stopped");
  }
});

test("a write that fails without warning ends it with the cause, and only the frames that were saved are counted", async () => {
  using detector = await startDetector("dectris");
  detector.send(seriesOf("dectris", SCAN).whole());
  const words = ["live", detector.address, "--scan", "8x6", "--out", scratch(), "--json"];
  const limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 16; exec "$@"', "limited", ...cliCommand, ...words];
  const child = Bun.spawn(limited, { stderr: "pipe" });
  const { file, frames, stopped } = JSON.parse(await child.stdout.text());
  expect([await child.exited, await child.stderr.text()]).toEqual([1, expect.stringContaining("cannot write")]);
  expect([stopped, (await failureOf(open(file))).reason]).toEqual([
    "recording failed",
    expect.stringContaining(`${frames} of 48`),
  ]);
});

test("a wrong address, protocol or option is refused with its cause", async () => {
  const reasonOf = async (source, options) => (await failureOf(recordAll(source, { scanShape, ...options }))).message;
  expect(await reasonOf("tcp://127.0.0.1:1")).toContain("is not dectris://HOST[:PORT]");
  expect(await reasonOf("merlin://127.0.0.1:1", { scanShape: undefined })).toContain("--scan");
  expect(await reasonOf("merlin://127.0.0.1:1", { scanShape: [1e5, 1e5] })).toContain("the limit");
  for (const [sent, asked] of [
    ["dectris", "dectris1"],
    ["dectris1", "dectris"],
    ["merlin", "dectris"],
    ["dectris", "merlin"],
  ]) {
    using detector = await startDetector(sent);
    detector.send(seriesOf(sent, SCAN).whole());
    expect(await reasonOf(detector.address.replace(sent, asked))).toContain(`${sent}://`);
    expect(detector.connections).toBe(1);
  }
  expect(cli(["simulate", "x", "--rate", "5"]).stderr).toContain("--rate needs --play");
});

test("a scan that cannot be screened is reported, and the next is taken", async () => {
  using detector = await startDetector("dectris");
  const series = seriesOf("dectris", SCAN);
  detector.send(series.start, series.images(0, 3), series.end, seriesOf("dectris", SCAN, { id: 2 }).whole());
  const [first, second] = (await recordAll(detector.address, { scanShape, series: 2 })).scans;
  expect([first.bundle, first.problem]).toEqual([undefined, "the scan stops early: 3 of 48 frames were found."]);
  expect(second.screening.arrays.total.shape).toEqual(scanShape);
});

test("a dropped connection is made again, and the scan goes on", async () => {
  using detector = await startDetector("dectris");
  const series = seriesOf("dectris", SCAN);
  const recorded = recordAll(detector.address, { scanShape, series: 1 });
  await detector.send(series.start, series.images(0, 10), series.image(10).subarray(0, 50));
  await detector.hangUp();
  await detector.send(series.images(12), series.end);
  const { scans, notices } = await recorded;
  expect(scans[0].missingRuns).toEqual([[10, 11]]);
  expect(notices.join()).toMatch(/was lost: .*Connected.*lost frames 10 to 11/);
});

/** Each step of `writing` is taken once the frames of the one before are shown. */
async function followed(source, options, writing) {
  const seen = [];
  const onNotice = ({ text }) => text.startsWith("Watching") && writing.shift()();
  for await (const scan of live(source, { out: scratch(), series: 1, onNotice, ...options })) {
    for await (const { frames } of scan) {
      if (frames !== seen.at(-1)) writing.shift()?.();
      seen.push(frames);
    }
    const { screening, frames } = await scan.done;
    expect([frames, screening.arrays.total]).toEqual([48, (await screen(wrap(SCAN))).arrays.total]);
  }
  return [...new Set(seen)];
}

test("a .mib and a raw file are followed as they grow, through frames that are half written", async () => {
  const series = seriesOf("merlin", SCAN);
  const mib = Buffer.concat(range(0, 48).map((number) => series.image(number).subarray(15)));
  const raw = { rawShape: [20, 20], rawDtype: "uint16" };
  for (const [name, bytes, options] of [
    ["a.mib", mib, {}],
    ["a.raw", bytesOf(SCAN.data), raw],
  ]) {
    const path = join(scratch(), name);
    const cut = 20.5 * (bytes.length / 48);
    const writing = [bytes.subarray(0, cut), bytes.subarray(cut)].map((part) => () => appendFileSync(path, part));
    expect(await followed(path, { scanShape, ...options }, writing)).toEqual([20, 48]);
  }
});

test("in a folder, new ARINA shards are followed, and what was there is left alone", async () => {
  const [made, folder] = [scratch(), scratch()];
  await save(wrap(SCAN), join(made, "new_master.h5"), { framesPerShard: 30 });
  await save(wrap(SCAN), join(folder, "old_master.h5"));
  const copying =
    (...names) =>
    () => {
      for (const name of names) copyFileSync(join(made, name), join(folder, name));
    };
  const writing = [copying("new.h5", "new_master.h5", "new_data_000001.h5"), copying("new_data_000002.h5")];
  expect(await followed(folder, {}, writing)).toEqual([30, 48]);
  for (const name of readdirSync(made)) rmSync(join(folder, name));
  const masterLast = ["new_data_000001.h5", "new_data_000002.h5", "new_master.h5"].map((name) => copying(name));
  expect(await followed(folder, { scanShape }, masterLast)).toEqual([30, 48]);
});

withPython("a shard that has its full size while it is written counts only the frames that it has", async () => {
  const folder = scratch();
  await save(wrap(SCAN), join(folder, "a_master.h5"), { framesPerShard: 30 });
  rmSync(join(folder, "a_data_000002.h5"));
  const script =
    "h5py.File(sys.argv[1], 'w').create_dataset('entry/data/data', (30, 20, 20), 'u2', chunks=(1, 20, 20))[:13] = 1";
  succeed([python, "-c", `import h5py, sys; ${script}`, join(folder, "a_data_000001.h5")]);
  expect((await open(join(folder, "a_master.h5"), { completeRows: true })).scanShape).toEqual([2, 6]);
});

test("a file that stops growing ends its scan, and other commands point to live", async () => {
  const path = join(scratch(), "a.npy");
  writeFileSync(path, encodeNpy(SCAN).subarray(0, -10 * 2 * PIXELS));
  let scan = null;
  const watcher = { signal: new AbortController().signal, notice() {}, begin: (begun) => (scan = begun) };
  await follow(path, {}, undefined, watcher, 50);
  expect(await scan.tally).toEqual({
    frames: 38,
    missing: 10,
    missingRuns: [[38, 47]],
    stopped: "its file stopped growing",
  });
  expect((await failureOf(open(path))).message).toContain("stemkit live");
  const dataset = await open(path, { completeRows: true });
  appendFileSync(path, "more");
  expect((await failureOf(screen(dataset))).message).toContain("stemkit live");
});
