// Follows the page of recipes from top to bottom, as its reader would.
import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { examplesOf } from "./manual.ts";
import { run, scratch } from "./tools.ts";

/** `runtime` stands for the page's `bun`, `command` for its `stemkit`, and `library` for what its scripts import. */
export function followRecipes({ cwd, runtime, command, library = "stemkit", env = {} }) {
  const programs = scratch();
  for (const [name, words] of Object.entries({ bun: runtime, stemkit: command })) {
    const line = words.map((word) => `'${word}'`).join(" ");
    writeFileSync(join(programs, name), `#!/bin/sh\nexec ${line} "$@"\n`, { mode: 0o755 });
  }
  const PATH = programs + delimiter + process.env.PATH;
  for (const { runs, language, code, shown } of examplesOf("docs/recipes.md", "ts", "c", "rust", "json", "sh")) {
    // Set-up does not install Rust.
    if (!runs || (code.startsWith("rustc") && !Bun.which("rustc"))) continue;
    const name = language === "json" ? "pipeline.json" : /^\/\/ (\S+)\n/.exec(code)?.[1];
    if (language !== "sh")
      writeFileSync(join(cwd, name ?? "recipe.ts"), code.replace('"stemkit"', JSON.stringify(library)));
    if (name) continue;
    const outcome = run(["sh", "-ec", language === "sh" ? code : "bun recipe.ts"], { cwd, env: { ...env, PATH } });
    expect({ code, ...outcome }).toMatchObject({ code, status: 0, stderr: "", ...(shown && { stdout: shown }) });
  }
}
