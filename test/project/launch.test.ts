// The command runs from a bundle in the cache, which must never outlive the sources that it was built from.
import { expect, test } from "bun:test";
import { appendFileSync, cpSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadNative } from "../../ffi/native.ts";
import { demo, root, run, scratch } from "../support/tools.ts";

test("the bundle gives the sources' answer, follows a change, and is done without if it cannot be kept", async () => {
  const [copy, cache] = [scratch(), scratch()];
  for (const name of ["bin", "src", "ffi", "native", "mod.ts", "package.json"])
    cpSync(join(root, name), join(copy, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  const STEMKIT_NATIVE = (await loadNative()).path;
  const stemkit = (words, STEMKIT_CACHE = cache) =>
    run([process.execPath, join(copy, "bin/stemkit.js"), ...words], { env: { STEMKIT_CACHE, STEMKIT_NATIVE } });
  const hashes = (...where) =>
    JSON.parse(stemkit(["screen", demo, "--backend", "cpu", "--json", "--out", scratch()], ...where).stdout).arrays;
  const builds = () => readdirSync(cache, { recursive: true }).filter((name) => name.endsWith("main.js"));

  const notAFolder = join(scratch(), "file");
  writeFileSync(notAFolder, "");
  expect(hashes()).toEqual(hashes(notAFolder));
  const [first] = builds();
  appendFileSync(join(copy, "src/core/text.ts"), 'console.error("changed");\n');
  stemkit(["--version"]);
  expect(stemkit(["--version"]).stderr).toBe("changed\n");
  expect(builds()).toEqual([expect.not.stringContaining(first)]);
  // What an analysis's own build leaves out would be loaded from the sources, and speak twice.
  const screened = scratch();
  for (const words of [
    ["screen", demo, "--out", screened],
    ["fft", screened, "--out", scratch()],
  ]) {
    stemkit(words);
    const { stdout, stderr } = stemkit([...words, "--refresh"]);
    expect([stdout.includes("done in"), stderr.match(/changed/g)]).toEqual([true, ["changed"]]);
  }
});
