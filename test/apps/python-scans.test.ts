import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { STUBS, stubs } from "../../scripts/python-stubs.ts";
import { examplesOf } from "../support/manual.ts";
import { fixture, python, root, run, scratch, succeed, withPython } from "../support/tools.ts";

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

withPython("the notebook's cells run, and find the defocus", () => {
  const { cells } = JSON.parse(readFileSync(join(root, "docs/tour.ipynb"), "utf8"));
  const code = cells.flatMap((cell) => (cell.cell_type === "code" ? cell.source.join("") : [])).join("\n");
  const printed = succeed([python, "-c", code], { cwd: join(root, "docs"), env: { ...env, MPLBACKEND: "agg" } });
  expect(printed).toMatch(/^C10: 7\.\d nm, high confidence$/m);
});

withPython("the Python recipes give what their page shows", () => {
  const cwd = scratch();
  const examples = (language: string) => examplesOf("docs/recipes.md", language);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/stemkit"));
  writeFileSync(join(cwd, "spread.ts"), examples("ts").find(({ code }) => code.startsWith("// spread.ts")).code);
  succeed(["sh", "-ec", examples("sh")[0].code.replace(/^stemkit/, '"$STEMKIT_COMMAND"')], { cwd, env });
  expect(examples("python")).not.toBeEmpty();
  for (const { code, shown } of examples("python")) expect(succeed([python, "-c", code], { cwd, env })).toBe(shown);
});

test("the type stubs are current: run bun scripts/python-stubs.ts", async () => {
  expect(readFileSync(STUBS, "utf8")).toBe(await stubs());
});
