// Preloaded by loops.ts. It runs the twinned loops as LOOPS says, and prints each one's CPU time in ms as the last line.
import { dlopen } from "bun:ffi";
import { spyOn } from "bun:test";
import { writeSync } from "node:fs";
import * as loops from "../../src/compute/cpu/loops.ts";

const { nativeLoops } = loops;
const times: Record<string, number> = {};

const libc = dlopen("libc.so.6", { clock_gettime: { args: ["i32", "ptr"], returns: "i32" } }).symbols;
const CLOCK_THREAD_CPUTIME_ID = 3;
const time = new BigInt64Array(2);

/** `process.threadCpuUsage` moves only with the scheduler's ticks, which are longer than a loop. */
function threadMs(): number {
  libc.clock_gettime(CLOCK_THREAD_CPUTIME_ID, time);
  return 1e3 * Number(time[0]) + Number(time[1]) / 1e6;
}

spyOn(loops, "nativeLoops").mockImplementation((device) => (name, values, plain) => {
  const began = threadMs();
  const returned = process.env.LOOPS === "plain" ? plain() : nativeLoops(device)(name, values, plain);
  times[name] = (times[name] ?? 0) + threadMs() - began;
  return returned;
});
process.on("exit", () => writeSync(1, JSON.stringify(times)));
