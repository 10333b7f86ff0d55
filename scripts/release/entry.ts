// Starts the command from a release's executable, which must also stand in for the package and for Bun.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { packageRoot } from "../../ffi/package.ts";
import { SLURM_JOB_WORD } from "../../src/apps/batch/slurm-word.ts";
import { loadsOwnCode } from "../../src/apps/cli/own-code.ts";

const firstWord = process.argv[2];

if (loadsOwnCode(process.argv.slice(2)) || firstWord === SLURM_JOB_WORD) {
  const library = async () => ({ exports: { ...(await import("../../mod.ts")) }, loader: "object" as const });
  Bun.plugin({ name: "stemkit", setup: (build) => void build.module("stemkit", library) });
}

if (!isMainThread) await import("../../src/apps/live/recording/thread.ts");
else if (firstWord === "--licenses") process.stdout.write(readFileSync(join(packageRoot, "LICENSES.txt")));
else
  await (firstWord === SLURM_JOB_WORD
    ? import("../../src/apps/batch/slurm-job.ts")
    : import("../../src/apps/cli/main.ts"));
