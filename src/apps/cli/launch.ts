// Starts the command under Bun from one file of bytecode, which is built again whenever a source file changes.
// Loading two hundred TypeScript files would take longer than screening a small scan.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../../ffi/cache.ts";
import { packageRoot } from "../../../ffi/package.ts";
import { loadsOwnCode } from "./own-code.ts";

function stampOfSources(): string {
  let stamps = `${Bun.revision} ${statSync(join(packageRoot, "package.json")).ctimeMs}`;
  // The build holds a fingerprint of the native sources and the shaders too.
  for (const folder of ["ffi", "src", "native", "shaders"].filter((name) => existsSync(join(packageRoot, name)))) {
    for (const file of readdirSync(join(packageRoot, folder), { recursive: true }) as string[])
      if (/\w\.\w+$/.test(file)) stamps += ` ${statSync(`${packageRoot}/${folder}/${file}`).ctimeMs}`;
  }
  return Bun.hash(stamps).toString(36);
}

/** Each analysis has a build of its own, since the whole file is read. */
async function bundled(word = ""): Promise<string | undefined> {
  const isAnalysis = /^[a-z]+$/.test(word) && existsSync(join(packageRoot, "src/analyses", word, "definition.ts"));
  const builds = join(cacheFolder(), `command-${Bun.hash(packageRoot).toString(36)}`, stampOfSources());
  const folder = join(builds, isAnalysis ? word : "all");
  const path = join(folder, "main.js");
  if (existsSync(path)) return path;
  // Where the cache cannot be written, the sources serve.
  return (await import("./bundle.ts")).bundleCommand(folder).then(
    () => path,
    () => undefined,
  );
}

// The collector waits until the heap has grown by a share of its size. An array that is never touched costs no memory,
// and spares a short command its first collections.
Object.assign(globalThis, { ballast: new ArrayBuffer(32 * 2 ** 20) });
// The recording thread of live needs the sources too, since it starts from its own file.
const path = loadsOwnCode(process.argv.slice(2)) ? undefined : await bundled(process.argv[2]);
if (path) require(path);
else await import("./main.ts");
