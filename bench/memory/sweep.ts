// Peak memory against the budget, for every analysis of some files. Exits 1 if a budget is not kept.
//   bun bench/memory/sweep.ts FILE... [--budgets 100,300] [--threads 2] [--only screen,ssb]
// test/python/write_chunkings.py writes one scan in several layouts, and bench/peers/on_layouts.py reads them with h5py.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { ANALYSES, runWithinOrAsAdvised } from "./peak.ts";

const { values, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    budgets: { type: "string", default: "100,300" },
    threads: { type: "string", default: "2" },
    only: { type: "string", default: ANALYSES.join() },
  },
});

for (const file of files) {
  for (const analysis of values.only.split(",")) {
    for (const asked of values.budgets.split(",").map(Number)) {
      using folders = new DisposableStack();
      const out = mkdtempSync(join(tmpdir(), "stemkit-memory-"));
      folders.defer(() => rmSync(out, { recursive: true }));
      const run = { analysis, file, out, threads: Number(values.threads), budgetMiB: asked };
      const { peakMiB, budgetMiB, neededMiB } = await runWithinOrAsAdvised(run);
      const ratio = peakMiB / budgetMiB;
      const verdict = neededMiB ? `REFUSED AGAIN, for ${neededMiB}` : ratio > 1 ? "OVER" : "";
      if (verdict) process.exitCode = 1;
      const figures = `asked ${asked}, given ${budgetMiB}, peak ${Math.round(peakMiB)} MiB (${ratio.toFixed(2)})`;
      console.log(`${basename(file)}\t${analysis}\t${figures} ${verdict}`);
    }
  }
}
