// Preloaded into a timed process. The peak that its parent is told of includes the parent's own memory.
import { readFileSync, writeSync } from "node:fs";

process.on("exit", () => writeSync(2, `\n${/^VmHWM.*/m.exec(readFileSync("/proc/self/status", "utf8"))}\n`));
