// Renaming that waits for Windows, where a virus scanner or the indexer holds a new file open for a moment.
import { renameSync } from "node:fs";
import { systemCodeOf } from "../errors.ts";

const HELD_OPEN = ["EPERM", "EACCES", "EBUSY"];
/** Two seconds in all. */
const PAUSES_MS = process.platform === "win32" ? [5, 15, 30, 50, 100, 200, 400, 400, 800] : [];

export function rename(from: string, to: string): void {
  for (const pauseMs of PAUSES_MS) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (!HELD_OPEN.includes(systemCodeOf(error) ?? "")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
  renameSync(from, to);
}
