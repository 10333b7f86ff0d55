// A budget is kept by the whole process, or refused with a figure that then suffices. Each analysis meets one
// chunking here and screening meets all; bench/memory/sweep.ts runs every pair, on files of any size.
import { expect } from "bun:test";
import { join } from "node:path";
import { runWithin } from "../../bench/memory/peak.ts";
import { needing, once, python, readNpy, runPython, scratch } from "../support/tools.ts";

const ANALYSES_BY_CHUNKING = {
  frames: ["screen", "read", "ssb-fit"],
  automatic: ["screen", "parallax", "convert-narrow"],
  hyperspy: ["screen", "ssb-upsample", "fold"],
  pixels: ["screen", "ssb", "convert", "virtualImages"],
  quarters: ["screen", "ssb-loss", "pattern"],
  "detector-first": ["screen", "centerOfMass"],
  rows: ["screen-binned", "load"],
};

/** 162 MiB of counts: with the runtime, more than most of the budgets. An empty dark field is quick to compress. */
const folder = once(() => {
  const made = scratch();
  runPython("write_chunkings.py", made, "96", "96", "96", "0", ...Object.keys(ANALYSES_BY_CHUNKING));
  return made;
});

/** At the very figure, a fit reads the file again for every few bright-field pixels, which takes a minute. */
const ROOM_FOR_A_FIT_MIB = 48;

async function checkBudget(file, analysis, roomMiB = 0) {
  const run = { analysis, file, out: scratch(), threads: 4 };
  const refused = await runWithin({ ...run, budgetMiB: 120 });
  expect(refused.neededMiB, analysis).toBeGreaterThan(120);
  expect(refused.peakMiB, analysis).toBeLessThan(120);
  const budgetMiB = refused.neededMiB + roomMiB;
  const { peakMiB, neededMiB } = await runWithin({ ...run, budgetMiB });
  expect(neededMiB, analysis).toBeUndefined();
  expect(peakMiB, analysis).toBeLessThan(budgetMiB);
  if (analysis === "screen")
    expect(readNpy(join(run.out, "result/arrays/total.npy")).data).toEqual(readNpy(join(folder(), "total.npy")).data);
}

const onLinux = needing(process.platform === "linux" && python, "Linux and Python");

for (const [chunking, analyses] of Object.entries(ANALYSES_BY_CHUNKING)) {
  onLinux(`chunks of ${chunking}: the budget holds for ${analyses.join(", ")}`, async () => {
    const file = join(folder(), `${chunking}.h5`);
    const roomFor = (analysis) => (["ssb-fit", "parallax"].includes(analysis) ? ROOM_FOR_A_FIT_MIB : 0);
    await Promise.all(analyses.map((analysis) => checkBudget(file, analysis, roomFor(analysis))));
  });
}

onLinux("the budget holds for parallax on a 512 × 512 detector", async () => {
  const large = scratch();
  runPython("write_chunkings.py", large, "16", "16", "512", "0.1", "contiguous");
  await checkBudget(join(large, "contiguous.h5"), "parallax");
});
