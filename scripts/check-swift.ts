// Compiles the Metal host with Swift 6. Off a Mac it is compiled against our declarations of Metal.
// SWIFTC may name the compiler, with a command in front of it such as chroot.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildMetal } from "../ffi/build-gpu.ts";

const scratch = mkdtempSync(join(tmpdir(), "stemkit-swift-"));
try {
  await buildMetal(join(scratch, "metal.so"), (process.env.SWIFTC ?? "swiftc").split(" "));
  console.log("The Metal host compiles.");
} finally {
  rmSync(scratch, { recursive: true });
}
