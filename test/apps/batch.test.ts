import { expect, test } from "bun:test";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { batch, open, openBundle, read, simulate } from "../../mod.ts";
import { AWKWARD, copies, day, leftovers, manifestOf, parseCsv, SMALL } from "../support/day.ts";
import {
  cli,
  cliCommand,
  deno,
  eventually,
  failureOf,
  fixture,
  needing,
  root,
  run,
  scratch,
} from "../support/tools.ts";

const table = (out) => parseCsv(readFileSync(join(out, "summary.csv"), "utf8"));
const start = (...words) => Bun.spawn([...cliCommand, "batch", ...words], { stdout: "pipe", stderr: "pipe" });
function written(name, text) {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}
function breakChunk(path) {
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.fill(0xff, bytes.length - 400, bytes.length - 100));
}
const SSB = { run: "ssb", semiangleMrad: 25, aberrations: { C10: -2 }, rotationDeg: 0 };

test("killed part-way and run again, it ends as single runs do; a third run computes nothing", async () => {
  const [folder, out] = [await day(["a", "b", "broken", "c", "d"]), scratch()];
  breakChunk(join(folder, "broken_data_000002.h5"));
  const reached = join(scratch(), "reached");
  const pipeline = written(
    "pipeline.ts",
    `import { existsSync, writeFileSync } from "node:fs";
    async function run({ dataset, folder }: any) {
      writeFileSync(folder + "/part.txt", "part");
      if (dataset.name !== "c" || existsSync(${JSON.stringify(reached)})) return;
      writeFileSync(${JSON.stringify(reached)}, "");
      await new Promise((resolve) => setTimeout(resolve, 1e6));
    }
    export default { steps: [{ name: "mine", run }, ${JSON.stringify(SSB)}] };`,
  );
  const words = [folder, "--out", out, "--pipeline", pipeline];
  const first = start(...words);
  await eventually(() => existsSync(reached));
  first.kill("SIGKILL");
  await first.exited;
  expect([leftovers(out).length > 0, existsSync(join(out, "c/mine")), existsSync(join(out, "d"))]).toEqual([
    true,
    false,
    false,
  ]);

  const second = cli(["batch", ...words]);
  expect(second).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Not done: broken"),
    stderr: expect.stringContaining("broken_data_000002.h5"),
  });
  expect([leftovers(out), existsSync(join(out, "broken"))]).toEqual([[], false]);
  const essence = ({ created, files, ...rest }) => rest;
  for (const name of ["a", "c", "d"]) {
    const single = (...command) =>
      essence(JSON.parse(cli([...command, join(folder, `${name}_master.h5`), "--json"]).stdout));
    expect(essence(manifestOf(out, name))).toEqual(single("screen"));
    expect(essence(manifestOf(out, name, "ssb"))).toEqual(
      single(..."ssb --semiangle 25 --aberrations C10=-2 --rotation 0".split(" ")),
    );
  }
  const times = () =>
    ["a", "b", "c", "d"].flatMap((name) =>
      ["manifest.json", "ssb/manifest.json", "mine/part.txt"].map((file) => statSync(join(out, name, file)).mtimeMs),
    );
  const before = times();
  const third = JSON.parse(cli(["batch", ...words, "--json"]).stdout);
  expect([third.items.map(({ reused }) => reused), times()]).toEqual([[true, true, false, true, true], before]);
  expect(table(out).map(({ status, ssb_C10_nm }) => status + ssb_C10_nm)).toEqual([
    "done-2",
    "done-2",
    "failed",
    "done-2",
    "done-2",
  ]);
});

test("two batches at once share the work and damage nothing", async () => {
  const [folder, out] = [await copies(30), scratch()];
  const both = [1, 2].map(() => start(folder, "--out", out, "--json"));
  const outcomes = await Promise.all(both.map((child) => child.stdout.json()));
  expect(await Promise.all(both.map((child) => child.exited))).toEqual([0, 0]);
  expect(outcomes.flatMap(({ items }) => items.filter(({ reused }) => !reused)).length).toBe(30);
  for (const { name, path } of table(out)) expect((await openBundle(join(out, name))).source.path).toBe(path);
  expect([table(out).length, leftovers(out)]).toEqual([30, []]);
});

const inOwnMounts = ["unshare", ...(process.getuid() === 0 ? [] : ["--map-root-user"]), "--mount"];
const canMount =
  process.platform === "linux" && run([...inOwnMounts, "mount", "-t", "tmpfs", "none", scratch()]).status === 0;

// Where no small disk can be mounted, a limit on the size of files fails the same writes.
test(`a full disk${canMount ? "" : " (as a limit on file size)"} gives a clear error and no half bundle`, async () => {
  const [folder, out, kept] = [await day(["a", "b", "c"]), scratch(), scratch()];
  const cramp = canMount ? 'mount -t tmpfs -o size=260k none "$OUT"' : 'trap "" XFSZ; ulimit -f 8';
  const script = `(${cramp}; "$@"; status=$?; cp -a "$OUT/." "$KEPT"; exit $status)`;
  const { status, stderr } = run(
    [...(canMount ? inOwnMounts : []), "sh", "-c", script, "sh", ...cliCommand, "batch", folder, "--out", out],
    { env: { OUT: out, KEPT: kept } },
  );
  expect([status, stderr.includes("    at ")]).toEqual([1, false]);
  expect(stderr).toMatch(/c: cannot write: the (disk is full|file would be larger)/);
  const bundles = ["a", "b", "c"].filter((name) => existsSync(join(kept, name)));
  expect([bundles, leftovers(kept)]).toEqual([canMount ? ["a"] : [], []]);
  for (const name of bundles) expect((await openBundle(join(kept, name))).operation).toBe("screen");
});

test("with watch, an acquisition that is copied in piece by piece is computed once, when it is whole", async () => {
  const [source, folder, out] = [await day(["scan"]), scratch(), scratch()];
  const [stop, seen] = [new AbortController(), []];
  const watching = batch(folder, {
    out,
    watch: { settleSeconds: 0.1 },
    signal: stop.signal,
    onItem: (item) => seen.push(item),
  });
  const pieces = [
    "scan.h5",

    "scan_master.h5",
    ...[1, 2, 3].map((shard) => `scan_data_00000${shard}.h5`),
  ].flatMap((name) => {
    const bytes = readFileSync(join(source, name));
    return name.includes("data_")
      ? [
          [name, bytes.subarray(0, 9000)],
          [name, bytes.subarray(9000)],
        ]
      : [[name, bytes]];
  });
  // Each piece lies still until the watch has looked at it, so stillness alone cannot be what holds it back.
  for (const [name, bytes] of pieces) {
    expect(existsSync(join(out, "scan"))).toBe(false);
    const looks = seen.length;
    appendFileSync(join(folder, name), bytes);
    if (/master|data_/.test(name)) await eventually(() => seen.length > looks);
  }
  await simulate(join(folder, "later"), SMALL);
  await eventually(() => seen.some(({ name, status }) => name === "later" && status === "done"));
  stop.abort();
  expect((await watching).items.map(({ status }) => status)).toEqual(["done", "done"]);
  expect(seen.filter(({ name }) => name === "scan").map(({ status }) => status)).toEqual([
    ...Array(6).fill("incomplete"),
    "done",
  ]);
  expect(manifestOf(out, "scan").arrays).toEqual(
    JSON.parse(cli(["screen", join(source, "scan_master.h5"), "--json"]).stdout).arrays,
  );
});

test("Ctrl-C ends a watch, with its index written", async () => {
  const out = scratch();
  const child = start(await day(["scan"]), "--out", out, "--watch", "--settle", "0.05");
  await eventually(() => existsSync(join(out, "scan")));
  child.kill("SIGINT");
  expect([await child.exited, table(out).length]).toEqual([0, 1]);
});

needing(process.platform === "linux", "Linux")("open files and memory stay flat over 200 acquisitions", async () => {
  const script = `import { batch } from ${JSON.stringify(join(root, "mod.ts"))};
    const samples = [];
    let done = 0;
    function onItem() {
      if (++done % 100) return;
      Bun.gc(true);
      samples.push([require("fs").readdirSync("/proc/self/fd").length, process.memoryUsage().rss / 2 ** 20]);
    }
    await batch(process.argv[2], { out: process.argv[3], onItem });
    console.log(JSON.stringify(samples));`;
  const [[files, memory], [filesLater, memoryLater]] = JSON.parse(
    run([process.execPath, written("flat.ts", script), await copies(200), scratch()]).stdout,
  );
  expect(filesLater).toBe(files);
  expect(memoryLater - memory).toBeLessThan(20);
});

test("acquisitions of one name stay apart, and keep their names whatever comes later", async () => {
  const [folder, out] = [await day(["x/scan", "y/scan", "x/alone", "x_scan", "index.html"]), scratch()];
  const names = async () =>
    Object.fromEntries(
      (await batch(folder, { out })).items.map(({ path, name }) => [path.slice(folder.length + 1, -10), name]),
    );
  const first = await names();
  expect(first).toMatchObject({ "x/alone": "alone", "y/scan": "y_scan" });
  await simulate(join(folder, "ALONE"), SMALL);
  const second = await names();
  expect(second).toMatchObject(first);
  expect(new Set([...Object.values(second), "index.html"].map((name) => name.toLowerCase())).size).toBe(7);
  for (const [path, name] of Object.entries(second))
    expect(manifestOf(out, name).source.path).toBe(join(folder, `${path}_master.h5`));
});

test("what is in the output folder and is not the batch's is left alone", async () => {
  const [folder, out] = [await day(["scan"]), scratch()];
  writeFileSync(join(out, "summary.csv"), "mine");
  expect((await failureOf(batch(folder, { out }))).code).toBe("output");
  rmSync(join(out, "summary.csv"));
  mkdirSync(join(out, "scan"));
  writeFileSync(join(out, "scan/notes.txt"), "mine");
  expect((await batch(folder, { out })).items[0]).toMatchObject({ status: "done", name: "scan_h5" });
  expect(readdirSync(join(out, "scan"))).toEqual(["notes.txt"]);
});

test("a file's name stays text in the page and the table", async () => {
  const out = scratch();
  await batch(await day(AWKWARD), { out });
  expect(
    table(out)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(AWKWARD.map((name) => name.replace(/^[=-]/, "'$&")).sort());
  const [links, bold] = [[], []];
  const unescaped = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
  new HTMLRewriter()
    .on("h2 a", { element: (a) => void links.push(decodeURIComponent(unescaped(a.getAttribute("href")))) })
    .on("b", { element: (b) => void bold.push(b.tagName) })
    .transform(readFileSync(join(out, "index.html"), "utf8"));
  expect([links.sort(), bold]).toEqual([AWKWARD.map((name) => `./${name}/report.html`).sort(), []]);
});

test("only the steps that are missing or changed run, and one that fails does not stop the rest", async () => {
  const folder = await day(["scan"]);
  const out = join(folder, "results");
  const mine = {
    name: "mine",
    run: ({ results, screening }) => ({ C10: results.ssb.results.aberrations.C10, note: `=${screening.operation}` }),
  };
  const convert = { run: "convert", format: "arina", select: { bin: 2 } };
  const computed = async (...steps) => {
    const { items } = await batch(folder, { out, pipeline: { steps } });
    return items
      .flatMap((item) => item.steps.filter(({ reused }) => !reused).map(({ name, problem }) => problem?.code ?? name))
      .join(" ");
  };
  const failing = ["parallax", "image"].map((run) => ({ run, select: { bin: 99 } }));
  expect(await computed(...failing, SSB, convert, mine)).toBe("screen invalid-option invalid-option ssb convert mine");
  expect(readFileSync(join(out, "index.html"), "utf8")).toMatch(/Step parallax.*Step image/s);
  expect(table(out)).toMatchObject([
    {
      status: "failed",
      mine_C10: "-2",
      mine_note: "'=screen",
      error: expect.stringMatching(/Step parallax.*Step image/),
    },
  ]);
  const [copy, source] = [join(out, "scan/convert/scan_master.h5"), join(folder, "scan_master.h5")];
  expect((await read(await open(copy))).data).toEqual((await read(await open(source, { bin: 2 }))).data);
  expect(await computed(SSB, convert, mine)).toBe("");
  expect(await computed({ ...SSB, upsample: 2 }, convert, mine)).toBe("ssb mine");
  rmSync(copy);
  writeFileSync(join(out, "scan/convert/notes.txt"), "mine");
  expect(await computed({ ...SSB, upsample: 2 }, convert, { ...mine, version: 2 })).toBe("convert mine");
  utimesSync(source, 1, 1);
  expect(await computed(SSB, convert, mine)).toBe("screen ssb convert mine");
  expect(readFileSync(join(out, "scan/convert/notes.txt"), "utf8")).toBe("mine");
});

test("a disk and a rotation that are given hold for the steps, and a wrong flag changes nothing", async () => {
  const [folder, out] = [await day(["scan"]), scratch()];
  const steps = [
    { ...SSB, rotationDeg: undefined },
    { ...SSB, name: "own", select: { bin: 2 } },
  ];
  const words = ["batch", folder, "--out", out, "--pipeline", written("p.json", JSON.stringify({ steps }))];
  expect(cli([...words, "--rotation", "33", "--disk", "13,14,6.5"]).status).toBe(0);
  expect(manifestOf(out, "scan/ssb").results).toMatchObject({ rotationDeg: 33, disk: { radiusPx: 6.5 } });
  expect(manifestOf(out, "scan/own").results).toMatchObject({
    rotationDeg: 0,
    disk: { radiusPx: expect.closeTo(3.4, 0) },
  });
  expect([cli([...words, "--bin", "0"]).status, table(out)[0].status]).toEqual([2, "done"]);
  expect(cli(["series", folder, "--out", out, "--fit"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("will not be overwritten"),
  });

  utimesSync(join(folder, "scan_master.h5"), 1, 1);
  await batch(folder, { out });
  expect(cli(["movie", out, "--panels", "ssb/phase"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("earlier state"),
  });
});

test("an acquisition that changes while it is read, or outgrows the budget, gets no bundle", async () => {
  const [folder, out] = [await day(["scan"]), scratch()];
  const onProgress = () => utimesSync(join(folder, "scan_data_000001.h5"), 1, 1);
  expect((await batch(folder, { out, onProgress })).items).toMatchObject([{ status: "incomplete" }]);
  expect((await batch(folder, { out, memoryBytes: 2 ** 27 })).items).toMatchObject([{ problem: { code: "limit" } }]);
  expect(existsSync(join(out, "scan"))).toBe(false);
});

test.each([
  ["{", "cannot be read"],
  ['{"step": []}', '"step"'],
  ['{"steps": [{"run": "toString"}]}', "steps.0.run"],
  ['{"steps": [{"run": "ssb"}]}', "fit"],
  ['{"steps": [{"run": "ssb", "aberrations": {"C11": 1}}]}', "C11"],
  ['{"steps": [{"run": "parallax", "name": "../x"}]}', "steps.0.name"],
  ['{"steps": [{"run": "parallax"}, {"run": "parallax"}]}', "another step"],
  ['{"open": {"bin": 0}}', "open.bin"],
])("the pipeline %s is refused before any work", async (text, clue) => {
  const out = join(scratch(), "out");
  expect(await failureOf(batch(fixture(""), { out, pipeline: written("p.json", text) }))).toMatchObject({
    code: "invalid-option",
    message: expect.stringContaining(clue),
  });
  expect(existsSync(out)).toBe(false);
});

test("under Deno, with a pipeline saved as UTF-16", async () => {
  const pipeline = written(
    "p.json",
    Buffer.from(`\uFEFF${JSON.stringify({ steps: [SSB] }, null, 1).replaceAll("\n", "\r\n")}`, "utf16le"),
  );
  const [stemkit, out] = [[deno, "run", "-A", join(root, "src/apps/cli/main.ts")], scratch()];
  expect(run([...stemkit, "batch", await day(["a", "b"]), "--out", out, "--pipeline", pipeline]).status).toBe(0);
  expect(
    run([...stemkit, "movie", out, "--panels", "ssb/phase", "--colormap", "magma", "--out", join(out, "m.gif")]).stdout,
  ).toContain("2 frames");
});

test("a batch folder of format 1 keeps its names and its rows", async () => {
  const out = scratch();
  cpSync(fixture("batches/v1"), out, { recursive: true });
  await batch(await day(["scan"]), { out });
  expect(
    table(out).map(({ name, disk_radius_px, mine_answer }) => [name, Math.round(disk_radius_px), mine_answer]),
  ).toEqual([
    ["scan", 7, "42"],
    ["scan_h5", 7, ""],
  ]);
});
