// What the server offers the viewer: mixed folders, settings and flags.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { cpSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { encodeNpy, open, pattern } from "../../mod.ts";
import { digest } from "../../src/apps/serve/settings.ts";
import { commandLine } from "../../src/apps/viewer/forms/flags.ts";
import { hashOf, stateOf } from "../../src/apps/viewer/state.ts";
import { settingsFolder, startServer } from "../support/server.ts";
import { demo, fixture, python, scratch, succeed, withPython } from "../support/tools.ts";

const folder = scratch();
let [server, route] = [];

function writeStack(name, frames) {
  const data = Uint16Array.from({ length: frames * 16 }, (_, at) => at);
  writeFileSync(join(folder, name), encodeNpy({ dtype: "uint16", shape: [frames, 4, 4], data }));
}
const under = (settings) => `settings=${encodeURIComponent(JSON.stringify(settings))}`;

beforeAll(async () => {
  for (const name of [".h5", "_master.h5", "_data_000001.h5", "_data_000002.h5"])
    cpSync(fixture(`demo${name}`), join(folder, `demo${name}`));
  writeStack("unknown.npy", 40);
  writeStack("square.npy", 25);
  writeStack("another.npy", 27);
  writeStack("aborted.npy", 40);
  truncateSync(join(folder, "aborted.npy"), 128 + 27 * 32);
  if (python) {
    const script = `import h5py, numpy, sys
with h5py.File(sys.argv[1] + "/two.h5", "w") as f: f["a"], f["b"] = numpy.ones((2, 3, 4, 4), "u2"), numpy.ones((3, 6, 4, 4), "u2")
with h5py.File(sys.argv[1] + "/one.h5", "w") as f: f["data"] = numpy.ones((4, 2, 4, 4), "u2")`;
    succeed([python, "-c", script, folder]);
  }
  const flags = "--scan 5x7 --flyback 1 --complete-rows --dataset b --voltage 200000V";
  server = await startServer(folder, flags.split(" "));
  route = await server.routeOf("demo");
});
afterAll(() => server[Symbol.asyncDispose]());

withPython("--scan and --dataset apply only where they are needed, and so does the offered command", async () => {
  const listed = await server.json("acquisitions");
  expect(Object.fromEntries(listed.map(({ name, ready, scanShape }) => [name, ready && scanShape]))).toEqual({
    aborted: [3, 7],
    another: false,
    demo: [40, 56],
    one: [4, 2],
    square: false,
    two: [3, 6],
    unknown: [5, 7],
  });
  const flagsOf = async (name) => (await server.json(await server.routeOf(name))).command.flags;
  expect([await flagsOf("unknown"), await flagsOf("two")]).toEqual([
    { scan: "5x7", flyback: "1", voltage: "200000V" },
    { dataset: "b", "complete-rows": true, voltage: "200000V" },
  ]);
});

test("settings hold for the request that has them, from the files and from memory", async () => {
  const settings = { region: "3:40,10:31", "scan-bin": "2", bin: "3" };
  await server.json(`${route}/settings`, "PATCH", settings);
  const listed = (await server.json("acquisitions")).find(({ name }) => name === "demo");
  expect(listed).toMatchObject({ scanShape: [40, 56], saved: { settings, scanShape: [19, 11] } });
  const expected = await pattern(
    await open(demo, { region: { rows: [37, 40], cols: [12, 31] }, scanBin: 2, bin: 3 }),
    "max",
  );
  for (const state of ["on disk", "resident"]) {
    expect((await server.json(`${route}?${under({ ...settings, semiangle: "20" })}`)).memory.state).toBe(state);
    expect(await server.array(`${route}/pattern?region=17:19,1:11&kind=max&${under(settings)}`)).toEqual(expected);
    await server.ended(server.json(`${route}/load?${under(settings)}`, "POST"));
  }
  expect((await server.json(route)).memory.state).toBe("on disk");
});

test.each([
  [{ semiangle: "25000", bin: "2" }, "semiangle", /µrad/],
  [{ semiangle: "25", bin: "0" }, "bin", /whole number of at least 1/],
  [{ region: "0:41,0:3", "scan-bin": "2" }, "region", /outside the 40 × 56 scan/],
  [{ step: "0,18" }, "step", /write 0\.18/],
  [{ scan: "many" }, "scan", /^Expected ROWSxCOLS/],
  [{ mask: "mask.npy" }, "mask", /has no file named mask.npy/],
  [{ dark: true, dataset: "data" }, "dark", /needs the name of a file/],
  [{ "confine-to": "." }, "confine-to", /not known/],
])("the settings %j are refused, naming their flag", async (settings, flag, words) => {
  const { error } = await server.json(`${route}?${under(settings)}`);
  expect(error).toMatchObject({ code: "invalid-option", flag, message: expect.stringMatching(words) });
});

test("settings that were saved in version 1 hold, and a damaged file counts as none", async () => {
  const file = join(settingsFolder, `${digest(join(folder, "unknown.npy"))}.json`);
  const saved = async () => (await server.json("acquisitions")).find(({ name }) => name === "unknown").saved;
  cpSync(fixture("settings/v1.json"), file);
  expect((await saved()).settings).toEqual({ scan: "8x5", serpentine: true, step: "0.02nm" });
  truncateSync(file, 40);
  expect(await saved()).toBeUndefined();
});

test("settings do not pass to another scan that is saved under the same name", async () => {
  const served = scratch();
  const path = join(served, "scan.npy");
  const write = (shape) =>
    writeFileSync(path, encodeNpy({ dtype: "uint8", shape, data: new Uint8Array(shape.reduce((a, b) => a * b)) }));
  write([8, 5, 6, 6]);
  await using own = await startServer(served);
  const at = await own.routeOf("scan");
  async function savedFor(shape) {
    write(shape);
    await own.json(at);
    return (await own.json("acquisitions"))[0].saved?.settings;
  }
  const settings = { step: "0.02nm", bin: "2" };
  await own.json(`${at}/settings`, "PATCH", settings);
  for (const _source of ["as it was just saved", "from version 2"]) {
    expect([await savedFor([4, 5, 6, 6]), await savedFor([9, 5, 6, 6]), await savedFor([8, 5, 6, 8])]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(await savedFor([8, 5, 6, 6])).toEqual(settings);
    cpSync(fixture("settings/v2.json"), join(settingsFolder, `${digest(path)}.json`));
  }
});

test("a refusal says what is wrong in plain words", async () => {
  const messageOf = async (path) => (await server.json(`${route}/${path}`)).error.message;
  expect(
    await Promise.all(["image?row=1&col=1", "pattern?kind=median", "size?a=1", "size?settings=1"].map(messageOf)),
  ).toEqual([
    "outer is needed.",
    "kind must be sum, mean or max.",
    "This route takes no a.",
    expect.stringContaining("settings must be JSON"),
  ]);
});

test("the same flags find the same job, and its result outlasts a slider's many", async () => {
  const start = (analysis, flags) =>
    server.json(`${route}/${analysis}?${under({ semiangle: "25", region: "0:8,0:8" })}`, "POST", { flags });
  const first = await server.ended(start("image", { detector: ["a=disk:3@9,9", "b=disk:4@9,9"] }));
  for (let step = 0; step < 70; step++) await server.ended(start("ssb", { aberrations: `C10=${step}`, rotation: "0" }));
  expect((await start("image", { detector: ["a=disk:3@9,9", "b=disk:4@9,9"] })).id).toBe(first.id);
  expect(await server.array(`results/${first.id}/panels/b`)).toEqual(await server.array(`jobs/${first.id}/b`));
  expect((await start("image", { detector: ["a=disk:3@9,9"] })).id).not.toBe(first.id);
});

test("a missing shard is named", async () => {
  rmSync(join(folder, "demo_data_000001.h5"));
  expect((await server.json(`${route}/screening`)).error.message).toContain("is not ready: demo_data_000001.h5: ");
});

test("a state comes back from its URL, and a damaged URL loses only its damaged parts", () => {
  const flags = fc.dictionary(fc.stringMatching(/^[a-z-]+$/), fc.oneof(fc.string({ unit: "grapheme" }), fc.boolean()), {
    noNullPrototype: true,
  });
  fc.assert(
    fc.property(flags, fc.nat(), (ssb, cut) => {
      const state = { ...stateOf("#ab12"), tab: "ssb", options: { ssb }, image: { zoom: 2 } };
      const hash = new URL(hashOf(state), "http://localhost").hash;
      expect(stateOf(hash)).toEqual(state);
      const [kept] = /^.*?ssb%22/.exec(hash);
      expect(stateOf(hash.slice(0, kept.length + (cut % (hash.length - kept.length))))).toMatchObject({
        acquisition: "ab12",
        tab: "ssb",
        image: {},
      });
    }),
  );
  expect(stateOf('#ab12&detectors=[{"row":1}]&image={"zoom":"x"}&run=7')).toEqual(stateOf("#ab12"));
});

test("a shell reads the offered command's words as they were typed", () => {
  const words = ['/a b/it\'s $(x) `y` "z" *.h5', "a=disk:3@1,2; ~ \\ ü"];
  const line = commandLine("image", words[0], { detector: [words[1]], transpose: false });
  const printed = succeed(["sh", "-c", `stemkit() { printf '%s\\n' "$@"; }; ${line}`]);
  expect(printed.trimEnd().split("\n")).toEqual(["image", words[0], "--detector", words[1], "--no-transpose"]);
});
