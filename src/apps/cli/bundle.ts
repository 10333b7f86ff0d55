// Builds the command as one file of bytecode, for launch.ts.
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { libraryName } from "../../../ffi/native.ts";
import { packageRoot } from "../../../ffi/package.ts";
import { builtRevision } from "../../../ffi/revision.ts";
import type { Definition } from "../../analyses/definition.ts";
import { takesSeveral } from "../../analyses/inputs.ts";
import { analysisNamed } from "../../analyses/registry.ts";

const ENTRY = join(packageRoot, "src", "apps", "cli", "main.ts");

/** Other packages are large or seldom needed, and are loaded from where they are installed. */
const packagesInPlace: Bun.BunPlugin = {
  name: "packages in place",
  setup(build) {
    build.onResolve({ filter: /^(?!\.|\/|node:|bun:|commander$|zod\/mini$)/ }, ({ path }) => ({
      path: Bun.resolveSync(path, packageRoot),
      external: true,
    }));
  },
};

/** Leaves out what the command of one analysis does not load: the other commands, and the work of the other analyses. */
function onlyFor({ name, inputs }: Definition): Bun.BunPlugin {
  const mayPresent = (path: string): boolean =>
    path.endsWith("present.ts") && inputs.some(({ takes }) => takes.includes("result"));
  const isUnused = (path: string, importer: string): boolean =>
    importer === ENTRY ||
    (basename(importer) === "definition.ts" && basename(dirname(importer)) !== name && !mayPresent(path));
  return {
    name: "one analysis",
    setup(build) {
      build.onResolve({ filter: /^\./ }, ({ path, kind, importer }) =>
        kind === "dynamic-import" && isUnused(path, importer)
          ? { path: join(dirname(importer), path), external: true }
          : null,
      );
    },
  };
}

/** `folder` is named after the command. It appears whole or not at all, and replaces the builds of older sources. */
export async function bundleCommand(folder: string): Promise<void> {
  const parent = dirname(folder);
  const analysis = analysisNamed(basename(folder));
  // One that takes several inputs may run another on each.
  const isAlone = analysis && !takesSeveral(analysis);
  mkdirSync(parent, { recursive: true });
  const scratch = mkdtempSync(join(parent, ".build-"));
  try {
    await Bun.build({
      entrypoints: [ENTRY],
      outdir: scratch,
      target: "bun",
      format: "cjs",
      bytecode: true,
      minify: { whitespace: true },
      define: { ...builtRevision(), BUILT_LIBRARY_NAME: JSON.stringify(libraryName()) },
      plugins: [packagesInPlace, ...(isAlone ? [onlyFor(analysis)] : [])],
    });
    renameSync(scratch, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  for (const older of readdirSync(dirname(parent)).filter((name) => name !== basename(parent)))
    rmSync(join(dirname(parent), older), { recursive: true, force: true });
}
