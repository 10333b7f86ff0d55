// What releases depend on, as far as it can be tried without cross-building. `make check-release` does the rest.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { libraryName, loadNative } from "../../ffi/native.ts";
import { buildExecutable } from "../../scripts/release/executable.ts";
import { scanOf, seriesOf, startDetector } from "../support/live.ts";
import { demo, once, root, run, scratch } from "../support/tools.ts";

const filesWith = (glob, pattern) =>
  [...new Bun.Glob(glob).scanSync(root)].filter((file) => pattern.test(readFileSync(join(root, file), "utf8"))).sort();

test("only the system's own files use what one system lacks", () => {
  const systemHeader = /#include <(unistd|dlfcn|fcntl|pthread|windows|sys\/\w+)\.h>|__builtin_cpu_supports\(/;
  expect(filesWith("native/{cpu,webgpu,arrays}/**", systemHeader)).toEqual([
    "native/cpu/system/posix.cpp",
    "native/cpu/system/windows.cpp",
  ]);
  // The first is a cache, which is done without if it cannot be kept.
  expect(filesWith("src/**/*.ts", /renameSync/)).toEqual(["src/apps/cli/bundle.ts", "src/core/writing/rename.ts"]);
});

const executable = once(async () => {
  const path = join(scratch(), "stemkit");
  const library = { library: (await loadNative()).path, libraryName: libraryName() };
  await buildExecutable(path, { bun: process.execPath, ...library, licences: "libdeflate, JavaScriptCore" });
  return path;
});

test("an executable passes the smoke test", async () => {
  const { stdout } = run([process.execPath, join(root, "scripts/release/smoke.ts"), await executable()]);
  expect(stdout).toMatch(/^(ok .*\n)+\d+ passed, 0 failed\n$/);
});

test("an executable records a stream, on a thread that it starts from itself", async () => {
  using detector = await startDetector("dectris");
  detector.send(seriesOf("dectris", scanOf([4, 4, 16, 16])).whole());
  const words = ["live", detector.address, "--scan", "4x4", "--series", "1", "--out", scratch(), "--json"];
  const child = Bun.spawn([await executable(), ...words, "--serve", "--port", "0"], { stderr: "ignore" });
  expect(JSON.parse(await child.stdout.text())).toMatchObject({ frames: 16, missing: 0, bundle: expect.any(String) });
});

test("an executable mends its unpacked library, does without a cache, and takes no settings from the folder", async () => {
  const [cwd, cache, temporary] = [scratch(), scratch(), scratch()];
  writeFileSync(join(cwd, ".env"), "STEMKIT_KERNELS=none");
  writeFileSync(join(cwd, "bunfig.toml"), 'preload = ["./missing.ts"]');
  const command = [await executable(), "screen", demo, "--refresh"];
  const screen = (STEMKIT_CACHE) => run(command, { cwd, env: { STEMKIT_CACHE, TMPDIR: temporary } });
  const fine = { status: 0, stderr: "" };
  expect(screen(cache)).toMatchObject(fine);
  truncateSync(join(cache, readdirSync(cache)[0], libraryName()), 5000);
  expect(screen(cache)).toMatchObject(fine);
  expect(screen(join(cwd, ".env"))).toMatchObject(fine);
  expect(readdirSync(temporary).filter((name) => name.startsWith("stemkit"))).toEqual([]);
});
