import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import * as api from "../mod.ts";
import { ANALYSES } from "../src/analyses/registry.ts";
import { root } from "./support/tools.ts";

/** Lowest first. A folder imports from itself and from those before it. */
const LAYERS = ["core", "io", "compute", "dataset", "instrument", "analyses", "output", "apps"];

const files = ["mod.ts", ...new Bun.Glob("{src,ffi}/**/*.ts").scanSync(root)];
const importsOf = (file, pattern) =>
  [...readFileSync(join(root, file), "utf8").matchAll(pattern)].map(([, path]) => normalize(join(dirname(file), path)));
const EVERY_IMPORT = /(?:from |import\()"(\.[^"]+)"/g;
const layerOf = (path) => (path === "mod.ts" ? LAYERS.length - 1 : LAYERS.indexOf(path.split("/")[1]));

test("the folders of src are the layers, and imports run one way", () => {
  expect(readdirSync(join(root, "src")).sort()).toEqual(LAYERS.toSorted());
  const upward = files.flatMap((file) =>
    importsOf(file, EVERY_IMPORT)
      .filter((target) => layerOf(target) > layerOf(file))
      .map((target) => `${file} -> ${target}`),
  );
  expect([files.length > 50, upward]).toEqual([true, []]);
});

test("no file imports itself through others, even for a type", () => {
  const cycles = [];
  const finished = new Set();
  function visit(file, trail) {
    if (trail.includes(file)) return cycles.push([...trail.slice(trail.indexOf(file)), file].join(" -> "));
    if (finished.has(file)) return;
    for (const target of importsOf(file, EVERY_IMPORT)) visit(target, [...trail, file]);
    finished.add(file);
  }
  for (const file of files) visit(file, []);
  expect(cycles).toEqual([]);
});

test("nothing above the table names an analysis's own files, but the apps that are built on that analysis", () => {
  const builtOn = { screen: /batch/, ssb: /series|library/, drift: /cli\/drift|library/ };
  const reaching = files
    .filter((file) => /^src\/(output|apps)/.test(file))
    .flatMap((file) => importsOf(file, EVERY_IMPORT).map((target) => [file, target.split("/")]))
    .filter(
      ([, [, layer, name, part]]) => layer === "analyses" && part && !["presentation", "reductions"].includes(name),
    )
    .filter(([file, [, , name]]) => !builtOn[name]?.test(file));
  expect(reaching).toEqual([]);
});

test("nothing within the package imports its public API", () => {
  expect(files.filter((file) => importsOf(file, EVERY_IMPORT).includes("mod.ts"))).toEqual([]);
});

test("the server and the viewer name no analysis", () => {
  const names = ANALYSES.map(({ name }) => name).join("|");
  const naming = new RegExp(`["'\`](${names})["'\`]|options\\.(${names})\\b`);
  // "image" is also a pane and a route, and "radial" a tool.
  const otherMeaning =
    /"pattern" \| "image"|new Pane\("image"\)|route\("image", band\)|operation: "image"|name: "radial", title/;
  const lines = files
    .filter((file) => /^src\/apps\/(serve|viewer)\//.test(file))
    .flatMap((file) => readFileSync(join(root, file), "utf8").split("\n"));
  const found = lines.filter((line) => naming.test(line.replace(otherMeaning, "")));
  expect([lines.length > 1000, found]).toEqual([true, []]);
});

test("each role in the viewer is filled once, and an analysis starts from one that exists", () => {
  expect(ANALYSES.flatMap(({ tab }) => tab?.role ?? []).sort()).toEqual(["detectors", "opening"]);
  for (const { startsFrom, takesResults } of ANALYSES.filter(({ startsFrom }) => startsFrom))
    expect([takesResults, ANALYSES.some(({ name }) => name === startsFrom)]).toEqual([true, true]);
});

test("the public names change only on purpose", () => {
  expect(Object.keys(api).sort().join(" ")).toBe(
    "StemkitError aberrationsFromShifts auditRange averageWaves batch centerOfMass discover disks display drift encodeNpy figure fold image imageShift inspect load movie narrow numbers open openBundle parallax pattern prepareSsb ptycho radial read readFrame residentSize save saveBundle screen series simulate ssb strain toCartesian toPolar virtualImages wavelengthAngstrom wrap",
  );
  expect(Object.keys(api.display).sort().join(" ")).toBe(
    "colorWheel colorize colormap colormaps fftView histogram limits png scaleBar",
  );
});
