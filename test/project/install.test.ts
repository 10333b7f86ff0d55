// The package as others install it: packed, and from git, with lifecycle scripts blocked.
import { expect, test } from "bun:test";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packageVersion } from "../../ffi/package.ts";
import { followRecipes } from "../support/recipes.ts";
import { demo, deno, root, run, scratch, succeed } from "../support/tools.ts";

const bun = process.execPath;
const SCRIPT = `import { open, screen } from "stemkit";
const { backend, source } = await screen(await open(${JSON.stringify(demo)}));
console.log(backend.name, source.scanShape.join("x"));`;

function copyOfProject() {
  const copy = scratch();
  for (const file of succeed(["git", "ls-files", "-co", "--exclude-standard", "-z"], { cwd: root }).split("\0")) {
    if (!file || !existsSync(join(root, file))) continue;
    mkdirSync(dirname(join(copy, file)), { recursive: true });
    cpSync(join(root, file), join(copy, file));
  }
  return copy;
}

function install(source) {
  const cwd = scratch();
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  writeFileSync(join(cwd, "script.js"), SCRIPT);
  succeed([bun, "add", "--ignore-scripts", source], { cwd });
  return cwd;
}

function pathWith(programs) {
  const folder = scratch();
  for (const [name, program] of Object.entries(programs)) symlinkSync(program, join(folder, name));
  return folder;
}

function followInstalled(project, runtime, env) {
  const cwd = mkdtempSync(join(project, "recipes-"));
  symlinkSync(join(project, "node_modules"), join(cwd, "node_modules"));
  followRecipes({ cwd, runtime, command: [...runtime, join(project, "node_modules/stemkit/bin/stemkit.js")], env });
}

const screenIn = (cwd, env) => run([bun, "run", "stemkit", "screen", demo, "--refresh"], { cwd, env });

test("a packed release needs no compiler, runs under Deno, and does without libhdf5", () => {
  const project = copyOfProject();
  symlinkSync(join(root, "node_modules"), join(project, "node_modules"));
  succeed([bun, "pm", "pack", "--filename", "release.tgz"], { cwd: project });
  const cwd = install(join(project, "release.tgz"));
  const env = { CXX: "no-compiler", STEMKIT_CACHE: scratch() };
  expect(screenIn(cwd, env)).toMatchObject({ status: 0, stderr: "" });
  expect(screenIn(cwd, { ...env, STEMKIT_HDF5: "none" })).toMatchObject({ status: 0, stderr: "" });
  expect(succeed([bun, "script.js"], { cwd, env })).toBe("cpu 40x56\n");
  for (const more of [{}, { STEMKIT_HDF5: "none" }]) {
    expect(succeed([deno, "run", "-A", "script.js"], { cwd, env: { ...env, ...more } })).toBe("cpu 40x56\n");
  }
  expect(succeed([deno, "run", "-A", "npm:stemkit", "screen", demo], { cwd, env })).toContain("40 × 56");

  const assets = `import { viewerAssets } from "./node_modules/stemkit/dist/src/apps/serve/assets.js";
console.log(viewerAssets("apps/viewer/index.html").get("/uplot.js").text.includes("uPlot"));`;
  writeFileSync(join(cwd, "assets.js"), assets);
  expect(succeed([deno, "run", "-A", "assets.js"], { cwd, env: { ...env, NO_COLOR: "1" } })).toBe("true\n");

  for (const runtime of [[bun], [deno, "run", "-A"]]) followInstalled(cwd, runtime, env);

  // The command finds whichever runtime there is, from the shell and from Node.
  const denoProgram = succeed([deno, "eval", "console.log(Deno.execPath())"]).trim();
  const node = Bun.which("node");
  for (const name of ["stemkit", "stemkit-windows"]) {
    const start = (runtimes) =>
      run([join(cwd, "node_modules/.bin", name), "--version"], {
        env: { ...env, PATH: pathWith({ node, ...runtimes }) },
      });
    expect([start({ bun }).stdout, start({ deno: denoProgram }).stdout]).toEqual([
      `${packageVersion}\n`,
      `${packageVersion}\n`,
    ]);
    expect(start({})).toMatchObject({ status: 1, stderr: expect.stringContaining("npm install --global bun") });
  }
});

test("packing before set-up says what to do", () => {
  const { status, stderr } = run([bun, "pm", "pack"], { cwd: copyOfProject() });
  expect([status, stderr.includes("Use `make pack`"), stderr.includes("    at ")]).toEqual([1, true, false]);
});

test("installed from git, it builds into its cache once", () => {
  const project = copyOfProject();
  const git = (...words) =>
    succeed(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", ...words], { cwd: project });
  for (const words of ["init -q", "add -A", "commit -qm copy"]) git(...words.split(" "));
  const cwd = install(`git+file://${project}`);
  const env = { STEMKIT_CACHE: scratch() };
  const withoutCompiler = screenIn(cwd, { ...env, CXX: "no-compiler" });
  expect([withoutCompiler.status, withoutCompiler.stderr.includes("Install a C++17 compiler")]).toEqual([1, true]);
  // Optimising would take minutes, and set-up has shown that it works.
  const CXX = join(scratch(), "unoptimising");
  writeFileSync(CXX, `#!/bin/sh\nexec ${process.env.CXX || "c++"} "$@" -O0\n`, { mode: 0o755 });
  expect(screenIn(cwd, { ...env, CXX }).status).toBe(0);
  expect(readdirSync(env.STEMKIT_CACHE).filter((name) => name.startsWith("libstemkit")).length).toBe(1);
  expect(screenIn(cwd, { ...env, CXX: "no-compiler" })).toMatchObject({ status: 0, stderr: "" });
  followInstalled(cwd, [bun], env);
});
