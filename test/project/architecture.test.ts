import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import * as api from "../../mod.ts";
import { ANALYSES } from "../../src/analyses/registry.ts";
import { root } from "../support/tools.ts";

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
  // An analysis of any result has it presented by way of the table, which lists that analysis too. It is loaded on use.
  const finished = new Set(["src/analyses/presentation/present.ts"]);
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
  const builtOn = { screen: /batch/, ssb: /library/, series: /library\/series/ };
  // A batch screens before its steps, and the library has `prepareSsb`, and a `series` that gives back the members.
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

test("the folders of src/analyses are the analyses and what they share, and those of src/apps the doors and tools", () => {
  const foldersIn = (path) =>
    readdirSync(join(root, path))
      .filter((name) => !name.includes("."))
      .sort();
  expect(foldersIn("src/analyses")).toEqual([...ANALYSES.map(({ name }) => name), "presentation", "reductions"].sort());
  expect(foldersIn("src/apps").join(" ")).toBe("batch bridge cli library live parity serve simulate viewer");
});

test("no door names an analysis", () => {
  const names = ANALYSES.map(({ name }) => name).join("|");
  const naming = new RegExp(`["'\`](${names})["'\`]|options\\.(${names})\\b`);
  // "image" is also a pane, a route and a kind of input, "radial" a tool, "series" a plot's lines, and "ptycho" a preset.
  const otherMeaning =
    /"pattern" \| "image"|new Pane\("image"\)|route\("image", band\)|operation: "image"|includes\("image"\)|name: "radial", title|"series" in item|\.choices\(\["small", .*/;
  // Every acquisition of a batch is screened, and that bundle holds the others.
  const screening = /["`]screen["`]|options\.screen/g;
  const doors = [...files, ...new Bun.Glob("python/stemkit/_*.py").scanSync(root)].filter((file) =>
    /^(src\/apps\/(batch|cli|serve|viewer)|src\/output\/bundle|python)\/(?!stemkit\/__init__)/.test(file),
  );
  const found = doors.flatMap((file) =>
    readFileSync(join(root, file), "utf8")
      .split("\n")
      .filter((line) => !/^\s*(\/\*\*|\/\/)/.test(line))
      .filter((line) =>
        naming.test(line.replace(otherMeaning, "").replace(file.includes("batch") ? screening : "", "")),
      )
      .map((line) => `${file}: ${line}`),
  );
  expect([doors.length > 50, found]).toEqual([true, []]);
});

test("each role in the viewer is filled once, and an input is made by an analysis that exists", () => {
  expect(ANALYSES.flatMap(({ tab }) => tab?.role ?? []).sort()).toEqual(["detectors", "opening", "spectrum"]);
  for (const { by, takes } of ANALYSES.flatMap(({ inputs }) => inputs).filter(({ by }) => by))
    expect([takes.includes("result"), ANALYSES.some(({ name }) => name === by)]).toEqual([true, true]);
});

test("the public names change only on purpose", () => {
  expect(Object.keys(api).sort().join(" ")).toBe(
    "StemkitError aberrationsFromShifts auditRange averageWaves batch centerOfMass cluster defineAnalysis discover disks display drift encodeNpy fft fields figure fold image imageShift inspect live load map movie narrow numbers open openBundle orientation parallax pattern pdf prepareSsb ptycho radial read readCif readFrame residentSize save saveBundle screen series simulate ssb strain toCartesian toPolar virtualImages wavelengthAngstrom wrap",
  );
  expect(Object.keys(api.display).sort().join(" ")).toBe(
    "colorWheel colorize colormap colormaps fftView histogram limits png scaleBar",
  );
});
