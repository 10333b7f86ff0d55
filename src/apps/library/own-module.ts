// Imports a user's module, a pipeline or an analysis, as it is now. A runtime keeps every module that it has loaded, by its address.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { inExecutable, packageRoot } from "../../../ffi/package.ts";
import { provideModule, runtime } from "../../../ffi/runtime.ts";
import { identify, readText } from "../../core/files.ts";
import { LIMITS } from "../../core/limits.ts";
import { sha256 } from "../../dataset/provenance.ts";

const IMPORT_BY_PATH = /\b(?:from|import|require)\s*\(?\s*["'](\.{0,2}\/[^"'\n]+)["']/g;
/** What `map` may be given: the URL of a module, or the path of a library. */
const OTHER_CODE = /\bURL\(\s*["']([^"'\n]+\.m?[jt]s)["']|["']([^"'\n]+\.(?:so|dylib|dll))["']/g;

export function isModule(path: unknown): path is string {
  return typeof path === "string" && /\.m?[jt]s$/i.test(path);
}

function isPackage(path: string): boolean {
  const ours = ["mod.", `src${sep}`, `ffi${sep}`, `dist${sep}`].some((part) =>
    path.startsWith(join(packageRoot, part)),
  );
  return ours || path.includes(`${sep}node_modules${sep}`);
}

function resolveImport(specifier: string, from: string): string | undefined {
  try {
    return createRequire(from).resolve(specifier);
  } catch {
    // It was only in a comment, or importing will say what is missing.
    return undefined;
  }
}

/** The text of a module, then of the user's own modules that it reaches. A library has a hash for its text. */
function sourcesOf(entry: string): Map<string, string> {
  const sources = new Map([[entry, readText(entry, LIMITS.headerBytes)]]);
  for (const [path, text] of sources) {
    for (const [, specifier] of text.matchAll(IMPORT_BY_PATH)) {
      const found = resolveImport(specifier, path);
      if (found && /\.([cm]?[jt]s|json)$/i.test(found) && !sources.has(found) && !isPackage(found))
        sources.set(found, readText(found, Infinity));
    }
    for (const [, module, library] of text.matchAll(OTHER_CODE)) {
      const places = [dirname(path), "."].map((folder) => resolve(folder, module ?? library));
      for (const found of places.filter((place) => existsSync(place) && !sources.has(place)))
        sources.set(found, module ? readText(found, Infinity) : sha256(readFileSync(found)));
    }
  }
  return sources;
}

/** For each module that a user's module has imported, the hash of the text that this process holds. */
const loaded = new Map<string, string>();

function forgetIfChanged(imports: readonly (readonly [path: string, text: string])[]): void {
  const changed = imports.find(([path, text]) => loaded.has(path) && loaded.get(path) !== sha256(text));
  if (changed && runtime.name !== "bun")
    throw new Error(`${changed[0]} has changed, and ${runtime.name} cannot load it again: start a new process`);
  if (changed) {
    // Modules that are unchanged may still hold the old one.
    for (const path of loaded.keys()) delete createRequire(import.meta.url).cache[path];
    loaded.clear();
  }
  for (const [path, text] of imports) loaded.set(path, sha256(text));
}

/** Its default export, and a hash of the code behind it. */
export async function importOwn(path: string): Promise<{ contents: unknown; moduleHash: string }> {
  const entry = realpathSync(identify(path).path);
  // So a module can lie anywhere. The executable provides its own copy as it starts.
  if (!inExecutable) provideModule("stemkit", join(packageRoot, "mod.ts"));
  const sources = sourcesOf(entry);
  const moduleHash = sha256([...sources.values()].join("\0"));
  forgetIfChanged([...sources].slice(1));
  const module = await import(`${pathToFileURL(entry).href}?${moduleHash}`);
  if (module.default === undefined) throw new Error("it has no default export");
  return { contents: module.default, moduleHash };
}
