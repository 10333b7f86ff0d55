// What the twins of src/core/loops.ts save, in fresh processes that take turns, as a share of the whole command.
import { join } from "node:path";
import { packageRoot } from "../../ffi/package.ts";
import { median, sum } from "../../src/core/maths.ts";
import { commandOf } from "../harness/cases.ts";
import { fixtureOf } from "../harness/fixtures.ts";
import { scratchFolder } from "../harness/processes.ts";
import { printTable } from "../tables.ts";

/** With the JIT on the loop's own thread, a loop's time includes compiling it, and other load hardly matters. */
const COMPILE_IN_PLACE = { BUN_JSC_useConcurrentJIT: "0" };

export async function compareLoops(rounds: number): Promise<void> {
  using held = new DisposableStack();
  const words = ["screen", (await fixtureOf("bench")).path, "--refresh", "--out", join(scratchFolder(held), "out")];
  function screen(program: string[], env: object): Bun.ReadableSyncSubprocess {
    const child = Bun.spawnSync([process.execPath, ...program, ...words], { env: { ...process.env, ...env } });
    if (!child.success) throw new Error(child.stderr.toString());
    return child;
  }
  const timed = [`--preload=${join(import.meta.dirname, "time-loops.ts")}`, join(packageRoot, "src/apps/cli/main.ts")];
  const timesOf = (LOOPS: string): Record<string, number> =>
    JSON.parse(
      screen(timed, { ...COMPILE_IN_PLACE, LOOPS })
        .stdout.toString()
        .split("\n")
        .at(-1) as string,
    );
  const samples = Array.from({ length: rounds }, () => ({
    plain: timesOf("plain"),
    native: timesOf("native"),
    wholeMs: Number(screen([commandOf()], {}).resourceUsage.cpuTime.total) / 1000,
  }));
  const wholeMs = median(samples.map((sample) => sample.wholeMs));
  const rowOf = (title: string, names: string[]): string[] => {
    const [plain, native] = (["plain", "native"] as const).map((kind) =>
      median(samples.map((sample) => sum(names.map((name) => sample[kind][name])))),
    );
    return [
      title,
      `${plain.toFixed(1)} ms`,
      `${native.toFixed(1)} ms`,
      `${((100 * (plain - native)) / wholeMs).toFixed(1)}%`,
    ];
  };
  const names = Object.keys(samples[0].plain);
  printTable(
    ["Loop", "Plain", "Native", `Saved, of ${Math.round(wholeMs)} ms of CPU time`],
    [...names.map((name) => rowOf(`\`${name}\``, [name])), rowOf("All", names)],
  );
}
