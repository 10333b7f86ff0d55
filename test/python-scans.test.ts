import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { STUBS, stubs } from "../scripts/python-stubs.ts";
import { fixture, python, root, run, scratch, withPython } from "./support/tools.ts";

const env = {
  PYTHONPATH: join(root, "python"),
  PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
  STEMKIT_COMMAND: join(root, "bin/stemkit.js"),
};

function passes(script: string): void {
  const { status, stderr } = run([python, join(root, "test/python", script), fixture("")], { cwd: scratch(), env });
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/^Ran [1-9]\d* tests/m);
}

withPython("Python's scans index as NumPy does, and go into every kind of work", () => passes("use_scans.py"));

withPython("Python's process serves threads, forks and a cluster, and ends with it", () => passes("use_process.py"));

test("the type stubs are current: run bun scripts/python-stubs.ts", async () => {
  expect(readFileSync(STUBS, "utf8")).toBe(await stubs());
});
