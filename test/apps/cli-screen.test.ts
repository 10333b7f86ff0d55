// The command as a microscopist meets it: bundles, reuse, errors and Ctrl-C.
import { describe, expect, test } from "bun:test";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { decode as decodePng } from "fast-png";
import { openBundle } from "../../mod.ts";
import {
  cli,
  cliCommand,
  demo,
  deno,
  failureOf,
  fixture,
  publicData,
  readJson,
  readNpy,
  root,
  run,
  scratch,
  withPublicData,
} from "../support/tools.ts";

function copyOfDemo(name = "demo") {
  const folder = scratch();
  for (const file of readdirSync(fixture("")).filter((each) => /^demo.*\.h5$/.test(each)))
    cpSync(
      fixture(file),
      join(
        folder,
        file.replace("demo", () => name),
      ),
    );
  return {
    folder,
    master: join(folder, `${name}_master.h5`),
    shard: join(folder, `${name}_data_000002.h5`),
    out: join(folder, "out"),
  };
}

function overwrite(path, offset, length) {
  writeFileSync(path, readFileSync(path).fill(255, offset, offset + length));
}

const screenJson = (...words) => JSON.parse(cli(["screen", ...words, "--json"]).stdout);
const hashesOf = ({ arrays }) => Object.values(arrays).map(({ sha256 }) => sha256);

test("the bundle holds what the interface promises", () => {
  const cwd = scratch();
  const { status, stdout } = cli(["screen", demo, "--semiangle", "25", "--tiff"], { cwd });
  expect([status, stdout.includes(join("demo_screen", "report.html"))]).toEqual([0, true]);
  const at = (name) => join(cwd, "demo_screen", name);
  const manifest = readJson(at("manifest.json"));
  expect(manifest).toMatchObject({
    format: "stemkit-bundle",
    version: 1,
    operation: "screen",
    source: { scanShape: [40, 56], detectorShape: [33, 36], dtype: "uint16", badPixels: { policy: "zero", count: 4 } },
    parameters: {
      calibration: { voltageKv: { value: 300, origin: "demo.h5" }, semiangleMrad: { value: 25, origin: "given" } },
    },
    backend: { name: "cpu" },
    results: { transposed: false },
    warnings: [],
  });
  expect(manifest.results.rotationDeg).toBeCloseTo(25, -0.5);
  expect(manifest.source.files.length).toBe(4);
  expect(Object.keys(manifest.arrays).join(" ")).toBe(
    "mean_dp total bf abf adf df com_row com_col dpc_row dpc_col idpc",
  );
  const [bf, df, total] = ["bf", "df", "total"].map((name) => readNpy(at(`arrays/${name}.npy`)).data);
  expect(bf.map((value, i) => value + df[i])).toEqual(total);
  const png = decodePng(readFileSync(at("images/bf.png")), { checkCrc: true });
  expect([png.height, png.width, png.data[bf.indexOf(bf.toSorted().at(-1))]]).toEqual([40, 56, 255]);
  expect(existsSync(at("images/idpc.tif"))).toBe(true);
  expect(readJson(at("timing.json")).stages.read).toBeGreaterThan(0);
  expect(readFileSync(at("report.html"), "utf8")).not.toMatch(/<script|https?:/);
});

test("a bundle is reused until a source, a parameter or an array changes", () => {
  const { master, shard, out } = copyOfDemo();
  const reused = (...words) => screenJson(master, "--out", out, ...words).reused === true;
  expect([reused(), reused(), reused("--threads", "1"), reused("--refresh")]).toEqual([false, true, true, false]);
  expect([reused("--rotation", "-17"), reused("--rotation", "-17"), reused()]).toEqual([false, true, false]);
  overwrite(join(out, "arrays/bf.npy"), 500, 1);
  expect([reused(), reused()]).toEqual([false, true]);
  writeFileSync(join(out, "manifest.json"), "{");
  expect([reused(), reused()]).toEqual([false, true]);
  const { atime, mtime } = statSync(shard);
  writeFileSync(shard, readFileSync(shard));
  utimesSync(shard, atime, mtime);
  expect(reused()).toBe(false);
});

test("nothing of the user's is overwritten", () => {
  const { master, out } = copyOfDemo();
  mkdirSync(out);
  writeFileSync(join(out, "manifest.json"), '{"thesis": true}');
  const refused = cli(["screen", master, "--out", out]);
  expect([refused.status, readdirSync(out)]).toEqual([1, ["manifest.json"]]);
  expect(refused.stderr).toContain("not a stemkit bundle");

  rmSync(out, { recursive: true });
  screenJson(master, "--out", out, "--tiff");
  writeFileSync(join(out, "images", "my figure.png"), "mine");
  screenJson(master, "--out", out, "--refresh");
  expect(readFileSync(join(out, "images", "my figure.png"), "utf8")).toBe("mine");
  expect(existsSync(join(out, "images", "bf.tif"))).toBe(false);
});

test("a file's name stays text in the report", () => {
  const { master, out } = copyOfDemo('<img src=x onerror="a"> & 試料 $(x)');
  expect(screenJson(master, "--out", out).warnings.join()).toContain("renamed");
  const page = readFileSync(join(out, "report.html"), "utf8");
  expect([page.includes("<img src=x"), page.includes("&#60;img src=x onerror=&#34;a&#34;&#62; &#38; 試料")]).toEqual([
    false,
    true,
  ]);
});

describe("input that cannot be used: exit 1, one line that names the file, and no bundle", () => {
  const spoilers = {
    missing: [(shard) => rmSync(shard), /missing.*1,200 of 2,240 frames.*--complete-rows/],
    empty: [(shard) => truncateSync(shard, 0), /empty/],
    cut: [(shard) => truncateSync(shard, 100_000), /cut short: it has 100,000 of/],
    corrupt: [(shard) => overwrite(shard, 400_000, 1500), /frame \d+ of this file cannot be decoded/],
  };
  for (const env of [{}, { STEMKIT_HDF5: "none" }]) {
    test.each(Object.entries(spoilers))(`a shard that is %s ${JSON.stringify(env)}`, (_name, [spoil, message]) => {
      const { folder, master, shard, out } = copyOfDemo();
      spoil(shard);
      const before = readdirSync(folder);
      const { status, stdout, stderr } = cli(["screen", master, "--out", out], { env });
      expect([status, stdout, readdirSync(folder)]).toEqual([1, "", before]);
      expect(stderr).toStartWith(`stemkit: ${shard}: `);
      expect(stderr).toMatch(message);
      expect(stderr.trim()).not.toContain("\n");
    });
  }

  withPublicData("a real master without its shard", () => {
    const cwd = scratch();
    const { status, stderr } = cli(
      ["screen", join(publicData, "arina-missing-shard/au_145mm_68kx_microprobe_01_master.h5")],
      { cwd },
    );
    expect([status, readdirSync(cwd)]).toEqual([1, []]);
    expect(stderr).toMatch(/au_145mm_68kx_microprobe_01_data_000001.h5: this file is missing.*0 of 4,096/);
  });
});

withPublicData("the vendor's files, which are all zero, screen with a warning", async () => {
  const out = join(scratch(), "out");
  const { source, warnings } = screenJson(join(publicData, "arina-vendor/test_00_master.h5"), "--out", out);
  expect(source).toMatchObject({ scanShape: [4, 4], detectorShape: [192, 192], dtype: "uint32" });
  expect(warnings.join()).toContain("Every count is zero");
  for (const { data } of Object.values((await openBundle(out)).arrays))
    expect(Array.from(data, Number).every((value) => value === 0)).toBe(true);
});

test.each([
  ["--scan 4", 2],
  ["--bin 0", 2],
  ["--threads 1.5", 2],
  ["--region 0:99,0:3", 2],
  ["--disk 1,2,-3", 2],
  ["--memory 4", 2],
  ["--nonsense", 2],
  ["--scan 3x3", 1],
  ["--backend metal", 1],
])("%s exits with %p", (flags, code) => {
  const { status, stderr } = cli(["screen", demo, ...flags.split(" ")]);
  expect(status).toBe(code);
  expect(stderr).toMatch(/^(stemkit|error): [^\n]+\n$/);
});

test.each(["cpu", "reference"])("Ctrl-C while %s reads the scan stops the work and leaves nothing", async (backend) => {
  const cwd = scratch();
  const [runtime, main] = cliCommand;
  const held = [runtime, "--preload", join(root, "test/support/hold-reading.ts"), main];
  const child = Bun.spawn([...held, "screen", demo, "--backend", backend], { cwd, stderr: "pipe" });
  const { value } = await child.stderr.getReader().read();
  expect(new TextDecoder().decode(value)).toMatch(/^read [\d.]+\n$/);
  child.kill("SIGINT");
  await child.exited;
  expect([child.signalCode, await child.stdout.text(), readdirSync(cwd)]).toEqual(["SIGINT", "", []]);
});

test("Deno, no libhdf5, one thread and the reference all give the same counts", () => {
  const counts = (manifest) => hashesOf(manifest).slice(0, 6);
  const expected = counts(screenJson(demo));
  const onDeno = (env) =>
    JSON.parse(
      run([deno, "run", "-A", join(root, "src/apps/cli/main.ts"), "screen", demo, "--json", "--out", scratch()], {
        env,
        cwd: root,
      }).stdout,
    );
  const withoutLibrary = JSON.parse(cli(["screen", demo, "--json"], { env: { STEMKIT_HDF5: "none" } }).stdout);
  expect(withoutLibrary.warnings.join()).not.toMatch(/libhdf5|library/);
  for (const manifest of [
    onDeno({}),
    onDeno({ STEMKIT_HDF5: "none" }),
    withoutLibrary,
    screenJson(demo, "--threads", "1"),
    screenJson(demo, "--backend", "reference"),
  ]) {
    expect(counts(manifest)).toEqual(expected);
  }
});

test("doctor tells what runs, and why the rest does not", () => {
  const checksWith = (env) =>
    Object.fromEntries(
      JSON.parse(cli(["doctor", "--json"], { env }).stdout).checks.map((check) => [check.name, check]),
    );
  expect(checksWith({})).toMatchObject({
    hdf5: { ok: true },
    cpu: { ok: true },
    reference: { ok: true },
    metal: { ok: false },
  });
  expect(checksWith({ STEMKIT_NATIVE: "/nowhere.so", STEMKIT_HDF5: "/nowhere.so" })).toMatchObject({
    hdf5: { ok: false },
    cpu: { ok: false },
  });
});

test("a bundle of format version 1 opens whole, and a tampered one does not", async () => {
  const stored = await openBundle(fixture("bundles/v1-screen"));
  expect(stored).toMatchObject({
    operation: "screen",
    source: { scanShape: [6, 9] },
    arrays: { idpc: { shape: [6, 9] } },
  });
  expect(stored.arrays.total).toEqual(readNpy(fixture("bundles/v1-screen/arrays/total.npy")));
  const edits = [
    [(manifest) => Object.assign(manifest, { version: 2 }), "unsupported"],
    [(manifest) => Object.assign(manifest.arrays, { "../x": manifest.arrays.bf }), "corrupt"],
    [(manifest) => Object.assign(manifest.results, { disk: 3 }), "corrupt"],
    [(manifest) => Object.assign(manifest.arrays.bf, { shape: [9, 6] }), "corrupt"],
  ];
  for (const [edit, code] of edits) {
    const copy = scratch();
    cpSync(fixture("bundles/v1-screen"), copy, { recursive: true });
    const manifest = readJson(join(copy, "manifest.json"));
    edit(manifest);
    writeFileSync(join(copy, "manifest.json"), JSON.stringify(manifest));
    expect((await failureOf(openBundle(copy))).code).toBe(code);
  }
});
