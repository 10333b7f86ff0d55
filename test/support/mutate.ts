// Damages one file again and again, and opens it each time. Its own process, so that a crash or a hang shows.
import { readFileSync, writeFileSync } from "node:fs";
import { open, pattern, StemkitError } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { UnforeseenFailure } from "../../src/io/access.ts";
import { peakMiB } from "./peak.ts";

const [main, damaged, rounds, reach, seed, first = 0] = process.argv.slice(2);
const original = readFileSync(damaged);
const outcomes = { results: 0, errors: 0 };
for (let round = Number(first); round < Number(rounds); round++) {
  const random = new Random(Number(seed), round);
  const bytes = Buffer.from(original);
  for (let changes = 1 + random.below(6); changes > 0; changes--) {
    const at = random.below(Math.min(bytes.length, Number(reach)));
    bytes[at] = [0, 255, 48 + random.below(10), random.below(256), bytes[at] ^ (1 << random.below(8))][random.below(5)];
  }
  writeFileSync(damaged, random.uniform() < 0.1 ? bytes.subarray(0, random.below(bytes.length)) : bytes);
  process.stderr.write(`round ${round}\n`);
  try {
    await pattern(await open(main, main.includes("virtual") ? { scanShape: [5, 7] } : {}), "sum", {
      backend: round % 4 ? "cpu" : "reference",
    });
    outcomes.results++;
  } catch (error) {
    if (!(error instanceof StemkitError) || error instanceof UnforeseenFailure) throw error;
    outcomes.errors++;
  }
}
writeFileSync(damaged, original);
console.log(JSON.stringify({ ...outcomes, peakMiB: peakMiB() }));
