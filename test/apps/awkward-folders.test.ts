// Names that cannot be opened, files that cannot be read, a cache that cannot be written, and code that changes.
import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { batch, discover, open, openBundle, saveBundle, screen } from "../../mod.ts";
import { day, parseCsv } from "../support/day.ts";
import { startServer } from "../support/server.ts";
import { cli, demo, deno, failureOf, needing, once, root, run, scratch } from "../support/tools.ts";

const source = once(() => day(["scan"]));
const onLinux = needing(process.platform === "linux", "Linux");

async function withLatin1Names() {
  const folder = scratch();
  const latin1 = (name) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);
  cpSync(await source(), folder, { recursive: true });
  for (const name of readdirSync(folder).filter((each) => each.endsWith(".h5")))
    writeFileSync(latin1(name.replace("scan", "5Å")), readFileSync(join(folder, name)));
  mkdirSync(latin1("März"));
  writeFileSync(latin1("Gruß.txt"), "");
  return folder;
}

onLinux("names that are not UTF-8 are reported by inspect, batch and the server, on both runtimes", async () => {
  const folder = await withLatin1Names();
  const expected = [
    ["5\uFFFD", "its name is not UTF-8, so it cannot be opened"],
    ["M\uFFFDrz", "its name is not UTF-8, so it cannot be opened"],
    ["scan", undefined],
  ];
  const reasons = (found) => found.map(({ name, problem }) => [name, problem?.reason]);
  expect(reasons(await discover(folder))).toEqual(expected);
  const onDeno = run([deno, "run", "-A", join(root, "src/apps/cli/main.ts"), "inspect", folder, "--json"]);
  expect(reasons(JSON.parse(onDeno.stdout))).toEqual(expected);
  await using server = await startServer(folder);
  expect(reasons(await server.json("acquisitions"))).toEqual(expected);

  const out = scratch();
  expect(cli(["batch", folder, "--out", out])).toMatchObject({ status: 1, stderr: expect.stringContaining("convmv") });
  const rows = parseCsv(readFileSync(join(out, "summary.csv"), "utf8"));
  expect(rows.map(({ status, error }) => [status, error.includes("not UTF-8")])).toEqual([
    ["failed", true],
    ["failed", true],
    ["done", false],
  ]);
  expect((await failureOf(open(join(folder, "5\uFFFD_master.h5")))).message).toContain("not UTF-8");
});

test("a name that really holds U+FFFD opens, and a link to nowhere is reported", async () => {
  const folder = await day(["a\uFFFD"]);
  symlinkSync(join(folder, "unmounted/b.emd"), join(folder, "b.emd"));
  symlinkSync(join(folder, "unmounted/notes.txt"), join(folder, "notes.txt"));
  expect((await discover(folder)).map(({ name, problem }) => [name, problem?.reason])).toEqual([
    ["a\uFFFD", undefined],
    ["b", "it is a link to a file that is not there"],
  ]);
});

test("a part of a bundle that cannot be read is not called damaged", async () => {
  const result = await screen(await open(join(await source(), "scan_master.h5")));
  for (const name of ["manifest.json", "timing.json", "arrays/bf.npy"]) {
    const folder = join(scratch(), "out");
    await saveBundle(result, folder);
    rmSync(join(folder, name));
    symlinkSync(join(folder, name), join(folder, name));
    expect(await failureOf(openBundle(folder))).toMatchObject({ code: "unreadable", file: join(folder, name) });
  }
});

test("a cache that cannot be written is named, and no compiler is blamed", () => {
  const home = join(scratch(), "home");
  writeFileSync(home, "");
  const env = { HOME: home, STEMKIT_CACHE: "", XDG_CACHE_HOME: "", STEMKIT_NATIVE: "" };
  const { status, stderr } = cli(["screen", demo, "--backend", "cpu"], { env });
  expect([status, stderr.includes("compiler")]).toEqual([1, false]);
  expect(stderr).toMatch(/home\/\.cache\/stemkit cannot be written.*Set STEMKIT_CACHE/);
});

test("summary.csv tells Excel that it is UTF-8", async () => {
  const out = scratch();
  await batch(await source(), { out, pipeline: { steps: [{ name: "own", run: () => ({ unit: "Å" }) }] } });
  const bytes = readFileSync(join(out, "summary.csv"));
  expect([bytes.toString("hex", 0, 3), bytes.toString("utf8", 3, 8)]).toEqual(["efbbbf", "name,"]);
  expect(parseCsv(bytes.toString())).toMatchObject([{ name: "scan", own_unit: "Å" }]);
});

const EDITS = `import { writeFileSync } from "node:fs";
  import { batch } from ${JSON.stringify(join(root, "mod.ts"))};
  const pipeline = (own) => \`import { far } from "./near.ts";
    export default { steps: [{ name: "own", run: () => ({ sum: \${own} + far }) }] };\`;
  async function report() {
    const { items } = await batch(process.argv[2], { out: "out", pipeline: "pipeline.ts" });
    console.log(items[0].steps[1].values.sum, items[0].steps[1].reused);
  }
  writeFileSync("near.ts", 'export { far } from "./far.ts";');
  writeFileSync("far.ts", "export const far = 10;");
  for (const own of [1, 1, 2]) {
    writeFileSync("pipeline.ts", pipeline(own));
    await report();
  }
  writeFileSync("far.ts", "export const far = 20;");
  await report().catch((error) => console.log(error.message));`;

test("a step runs as its module is now, and as the modules behind that are, within one process", async () => {
  for (const [runtime, last] of [
    [[process.execPath], /^22 false$/],
    [[deno, "run", "-A", "--config", join(root, "deno.json")], /far\.ts has changed.*start a new process/],
  ]) {
    const cwd = scratch();
    writeFileSync(join(cwd, "edits.ts"), EDITS);
    const { stdout } = run([...runtime, "edits.ts", await source()], { cwd, env: { NO_COLOR: "1" } });
    expect(stdout.trim().split("\n")).toEqual(["11 false", "11 true", "12 false", expect.stringMatching(last)]);
  }
});

test.each([
  ['{"open": {"bin": 2,}}', /no comma after the last entry/],
  ['{"open": {"stepAngstrom": "0,2"}}', /open\.stepAngstrom: .* must be a number in Å/],
  ['{"open": {"voltageKv": 300000}}', /at open: .*kV/],
  ['{"steps": [{"run": "parallax", "semiangleMrad": 0.0025}]}', /at steps\.0: .*mrad/],
  ['{"steps": [{"run": "parallax", "select": {"stepAngstrom": 2e-11}}]}', /at steps\.0: .*Å/],
  ['{"steps": [{"run": "ssb", "fit": "yes"}]}', /steps\.0\.fit: .* must be true, false/],
  ['{"steps": [{"run": "parallax", "name": "größer"}]}', /letters A to Z/],
])("the pipeline %s is refused once, with its cause", async (text, cause) => {
  const pipeline = join(scratch(), "pipeline.json");
  writeFileSync(pipeline, text);
  const error = await failureOf(batch(await source(), { out: scratch(), pipeline }));
  expect([error.code, error.message]).toEqual(["invalid-option", expect.stringMatching(cause)]);
});
