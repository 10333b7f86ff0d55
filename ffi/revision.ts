// A fingerprint of the code that computes. What other code made is never reused.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "./package.ts";

/** A build of the command defines it, so that no start has to read the sources. */
declare const BUILT_REVISION: number | undefined;

/** A copy that is given its library by `STEMKIT_NATIVE` may have only the first. */
const CODE_FOLDERS = ["src", "native", "shaders"];
/** The apps only hand options on, and those are compared. */
const PASSED_OVER = "src/apps";
/** As many as a number holds exactly. */
const BYTES = 6;

export function revisionOfSources(root: string = packageRoot): number {
  const hash = createHash("sha256");
  function add(folder: string): void {
    const entries = readdirSync(join(root, folder), { withFileTypes: true }).filter(({ name }) => name[0] !== ".");
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = `${folder}/${entry.name}`;
      if (!entry.isDirectory()) hash.update(path).update(readFileSync(join(root, path)));
      else if (path !== PASSED_OVER) add(path);
    }
  }
  for (const folder of CODE_FOLDERS) if (existsSync(join(root, folder))) add(folder);
  return hash.digest().readUIntBE(0, BYTES);
}

let revision = typeof BUILT_REVISION === "number" ? BUILT_REVISION : undefined;

export function codeRevision(): number {
  revision ??= revisionOfSources();
  return revision;
}

/** For a bundler's `define`. */
export function builtRevision(): Record<string, string> {
  return { BUILT_REVISION: String(revisionOfSources()) };
}
