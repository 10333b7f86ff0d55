// Stopping while output is written leaves what was there, and nothing else.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { batch, open, saveBundle, screen } from "../../mod.ts";
import { day, leftovers } from "../support/day.ts";
import { cli, deno, failureOf, once, readJson, root, run, scratch } from "../support/tools.ts";

const source = once(() => day(["scan"]));
const master = async () => join(await source(), "scan_master.h5");

const contentsOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => [name, statSync(join(folder, name)).isFile() && Bun.hash(readFileSync(join(folder, name)))]);

function interrupted(words, cwd, env, runtime = [process.execPath]) {
  const command = [
    ...runtime,
    "--preload",
    join(root, "test/support/interrupt.ts"),
    join(root, "src/apps/cli/main.ts"),
  ];
  return run([...command, ...words], { cwd, env });
}

test("a signal stops saveBundle at any point, and the earlier bundle stays whole", async () => {
  const result = await screen(await open(await master()));
  const folder = scratch();
  await saveBundle(result, join(folder, "out"));
  const before = contentsOf(folder);
  for (const at of [0, 0.5, 1]) {
    const stop = new AbortController();
    const onProgress = ({ fraction }) => fraction >= at && stop.abort(new Error("enough"));
    const error = await failureOf(
      saveBundle(result, join(folder, "out"), { tiff: true, signal: stop.signal, onProgress }),
    );
    expect([error.message, contentsOf(folder)]).toEqual(["enough", before]);
  }
  await failureOf(saveBundle(result, join(folder, "other/out"), { signal: AbortSignal.abort() }));
  expect(contentsOf(folder)).toEqual(before);
});

test("Ctrl-C or SIGTERM while a bundle is saved ends the command, and the earlier bundle stays whole", async () => {
  const cwd = scratch();
  const words = ["screen", await master(), "--refresh"];
  cli(words, { cwd });
  const before = contentsOf(cwd);
  for (const [SIGNALS, MOMENT, statuses, runtime] of [
    ["SIGINT", "first", [130]],
    ["SIGINT", "last", [130]],
    ["SIGTERM", "last", [143]],
    ["SIGINT SIGTERM", "first", [130, 143]],
    ["SIGINT", "last", [130], [deno, "run", "-A"]],
  ]) {
    const { status, stdout } = interrupted(words, cwd, { SIGNALS, MOMENT }, runtime);
    expect(statuses).toContain(status);
    expect([stdout, contentsOf(cwd)]).toEqual(["", before]);
  }
});

test("every other command that saves stops too, with nothing half made", async () => {
  const scan = await master();
  const bundle = join(scratch(), "bundle");
  await saveBundle(await screen(await open(scan)), bundle);
  for (const [words, output, MOMENT] of [
    [["batch", await source(), "--out", "out"], "out/scan", "last"],
    [["series", scan, "--out", "out", "--aberrations", "C10=-2"], "out/scan", "last"],
    [["parity", scan, "--out", "out", "--backend", "cpu", "--region", "0:8,0:8"], "out/reference/screen", "last"],
    [["convert", scan, "out.npy"], "out.npy", "first"],
    [["simulate", "out", "--scan", "8x8"], "out_master.h5", "first"],
    [["movie", bundle, "--out", "out.gif"], "out.gif", "first"],
  ]) {
    const cwd = scratch();
    const { status } = interrupted(words, cwd, { SIGNALS: "SIGINT", MOMENT });
    expect([words[0], status, existsSync(join(cwd, output)), leftovers(cwd)]).toEqual([words[0], 130, false, []]);
  }
});

test("a step that was cancelled as it ended leaves no folder", async () => {
  const out = scratch();
  const stop = new AbortController();
  const pipeline = { steps: [{ name: "own", run: () => stop.abort() }] };
  expect((await failureOf(batch(await source(), { out, pipeline, signal: stop.signal }))).name).toBe("AbortError");
  expect([existsSync(join(out, "scan/own")), leftovers(out)]).toEqual([false, []]);
});

test("the times in a report and in a batch include the saving", async () => {
  const result = await screen(await open(await master()));
  const folder = join(scratch(), "out");
  await saveBundle({ ...result, timing: { wallMs: 0, stages: {} } }, folder);
  const reported = Number(/threads?, in ([\d.e-]+) s/.exec(readFileSync(join(folder, "report.html"), "utf8"))[1]);
  expect(reported).toBeGreaterThan(0);

  const out = scratch();
  for (const reused of [false, true]) {
    const [item] = (await batch(await source(), { out })).items;
    const { wallMs, stages } = readJson(join(out, "scan/timing.json"));
    expect(stages.save).toBeGreaterThan(0);
    expect(item.steps[0]).toMatchObject({ reused, seconds: Number((wallMs / 1000).toPrecision(4)) });
  }
});
