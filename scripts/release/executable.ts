// One file that holds Bun, the command as bytecode, and the package's other files.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { EMBEDDED_FOLDER, packageRoot } from "../../ffi/package.ts";
import { builtRevision } from "../../ffi/revision.ts";
import { signedAgain } from "./signature.ts";

/** What the command reads of the package while it runs. The native sources name the libraries, and build a GPU's. */
const READ_AT_RUN_TIME = [
  "package.json",
  "native",
  "shaders",
  "src",
  "node_modules/h5wasm-plugins/plugins",
  "node_modules/@fontsource-variable/noto-sans-sc/files",
];

const LAZY_REQUIRE = /createRequire\(import\.meta\.url\)(?=\("[^"]+"\))/g;
const FILE_OF_A_PACKAGE = /createRequire\(import\.meta\.url\)\.resolve\("([^"]+)"\)/g;

export interface Ingredients {
  readonly bun: string;
  /** Bun's name for the platform. Default: this one. */
  readonly target?: string;
  /** The `cpu` library, and the name under which that platform looks for it. */
  readonly library: string;
  readonly libraryName: string;
  readonly licences: string;
}

function installedFile(specifier: string): string {
  return relative(packageRoot, createRequire(import.meta.url).resolve(specifier));
}

function filesOfPackages(): string[] {
  return [...new Bun.Glob("{src,ffi}/**/*.ts").scanSync({ cwd: packageRoot, absolute: true })].flatMap((source) =>
    [...readFileSync(source, "utf8").matchAll(FILE_OF_A_PACKAGE)].map(([, specifier]) => installedFile(specifier)),
  );
}

/** There is no node_modules beside an executable, so what the sources would fetch from it must be inside. */
const packagesInside: Bun.BunPlugin = {
  name: "packages inside",
  setup(build) {
    const root = `require(${JSON.stringify(join(packageRoot, "ffi", "package.ts"))}).packageRoot`;
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: "ts",
      contents: readFileSync(path, "utf8")
        .replace(LAZY_REQUIRE, "require")
        .replace(
          FILE_OF_A_PACKAGE,
          (_, specifier) => `require("node:path").join(${root}, ${JSON.stringify(installedFile(specifier))})`,
        ),
    }));
  },
};

export async function buildExecutable(output: string, ingredients: Ingredients): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), "stemkit-release-"));
  const embedded = join(scratch, EMBEDDED_FOLDER);
  try {
    for (const path of [...READ_AT_RUN_TIME, ...filesOfPackages()])
      cpSync(join(packageRoot, path), join(embedded, path), { recursive: true });
    cpSync(ingredients.library, join(embedded, "prebuilt", ingredients.libraryName));
    writeFileSync(join(embedded, "LICENSES.txt"), ingredients.licences);
    await Bun.build({
      entrypoints: [join(import.meta.dirname, "entry.ts")],
      format: "esm",
      splitting: true,
      bytecode: true,
      define: builtRevision(),
      plugins: [packagesInside],
      compile: {
        outfile: output,
        executablePath: ingredients.bun,
        ...(ingredients.target && { target: ingredients.target as Bun.Build.CompileTarget }),
        assets: [embedded],
        // A folder of data must not be able to configure the program that is run in it.
        autoloadDotenv: false,
        autoloadBunfig: false,
        // The packages that a batch's pipeline imports.
        autoloadPackageJson: true,
      },
    });
    // Bun signs what it makes for Arm, but for Intel it leaves its own signature, which is of other pages.
    if (ingredients.target === "bun-darwin-x64") writeFileSync(output, signedAgain(readFileSync(output), "stemkit"));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
