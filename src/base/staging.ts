// Output is written beside its destination under a hidden name, and renamed once it is whole.
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { crc32 } from "node:zlib";
import { systemCodeOf } from "./errors.ts";

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** A folder that is removed when it goes out of scope, unless it was renamed. */
export class Staging {
  readonly path: string;

  constructor(destination: string) {
    const parent = dirname(resolve(destination));
    const prefix = `.stemkit-partial-${crc32(`${hostname()}/${basename(resolve(destination))}`).toString(16)}-`;
    mkdirSync(parent, { recursive: true });
    // A process that was killed leaves its folder; the next writer of the same destination clears it.
    for (const name of readdirSync(parent).filter((each) => each.startsWith(prefix))) {
      if (!isRunning(Number.parseInt(name.slice(prefix.length), 10)))
        rmSync(join(parent, name), { recursive: true, force: true });
    }
    this.path = mkdtempSync(join(parent, `${prefix}${process.pid}-`));
  }

  [Symbol.dispose](): void {
    try {
      rmSync(this.path, { recursive: true, force: true });
    } catch (error) {
      // Failing to tidy up must not hide why the writing failed.
      if (!systemCodeOf(error)) throw error;
    }
  }
}
