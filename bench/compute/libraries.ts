// What we wrote ourselves, beside the libraries that could replace it, in CPU time. pocketfft is built for this very processor.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { buildNative } from "../../ffi/build.ts";
import { messageOf } from "../../src/core/errors.ts";
import { scratchFolder } from "../harness/processes.ts";

/** Prints a table. `pocketfft` is the folder of pocketfft_hdronly.h, if the compiler does not find it. */
export async function compareLibraries(pocketfft?: string): Promise<void> {
  using held = new DisposableStack();
  const built = join(scratchFolder(held), "libraries");
  await buildNative(built, {
    program: join(import.meta.dirname, "..", "peers", "libraries.cpp"),
    programFlags: ["-O3", "-march=native", ...(pocketfft ? [`-I${pocketfft}`] : [])],
    libraries: ["blosc", "lzf"],
  }).catch((error) => {
    throw new Error(`${messageOf(error)}\nIt needs c-blosc and liblzf with their headers, and pocketfft_hdronly.h`);
  });
  execFileSync(built, { stdio: "inherit" });
}
