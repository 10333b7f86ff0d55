// Runs before packing: JavaScript for Deno, which refuses TypeScript under node_modules, and the prebuilt library.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { libraryName, loadNative } from "../ffi/native.ts";
import { packageRoot } from "../ffi/package.ts";

for (const folder of ["dist", "prebuilt"]) rmSync(join(packageRoot, folder), { recursive: true, force: true });
execFileSync(process.execPath, ["x", "--bun", "tsc", "-p", "tsconfig.release.json"], {
  cwd: packageRoot,
  stdio: "inherit",
});
const { path } = await loadNative();
mkdirSync(join(packageRoot, "prebuilt"));
copyFileSync(path, join(packageRoot, "prebuilt", libraryName()));
