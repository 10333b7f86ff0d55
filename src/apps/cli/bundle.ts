// Builds the command as one file of bytecode, for launch.ts.
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { libraryName } from "../../../ffi/native.ts";
import { packageRoot } from "../../../ffi/package.ts";
import { builtRevision } from "../../../ffi/revision.ts";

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

/** `folder` appears whole or not at all, and replaces the older builds beside it. */
export async function bundleCommand(folder: string): Promise<void> {
  const parent = dirname(folder);
  mkdirSync(parent, { recursive: true });
  const scratch = mkdtempSync(join(parent, ".build-"));
  try {
    await Bun.build({
      entrypoints: [join(packageRoot, "src/apps/cli/main.ts")],
      outdir: scratch,
      target: "bun",
      format: "cjs",
      bytecode: true,
      minify: { whitespace: true },
      define: { ...builtRevision(), BUILT_LIBRARY_NAME: JSON.stringify(libraryName()) },
      plugins: [packagesInPlace],
    });
    renameSync(scratch, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  for (const older of readdirSync(parent).filter((name) => name !== basename(folder) && !name.startsWith(".")))
    rmSync(join(parent, older), { recursive: true, force: true });
}
