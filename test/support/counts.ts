// Known counts, and what a reader makes of a file.
import { expect } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { inspect, open, read, StemkitError } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { UnforeseenFailure } from "../../src/io/access.ts";

/** As `counts` in test/python/write_stores.py. */
export function countsOf(length, dtype = "uint16") {
  const count = (place) => (place % 3 === 0 ? ((place * place + 7 * place) % 101) + Math.floor(place / 200) : 0);
  return Array.from({ length }, (_, place) => count(place) * (dtype.endsWith("int8") ? 1 : 257));
}

/** Made-up counts show no shape, and the tests' stacks that record none are square. */
export async function squareIfAsked(path, options = {}) {
  const { scanShape, framesFound, problem } = await inspect(path, options);
  const side = Math.sqrt(framesFound);
  const isAsked = !scanShape && problem?.code === "ambiguous" && Number.isInteger(side);
  return isAsked ? { ...options, scanShape: [side, side] } : options;
}

export const openStack = async (path, options) => open(path, await squareIfAsked(path, options));

export async function valuesOf(path, options = {}, backend = "cpu") {
  return Array.from((await read(await openStack(path, options), { backend })).data, Number);
}

export function calibrationOf({ calibration }) {
  const rounded = (value) => Number(value.toPrecision(6));
  const entries = Object.entries(calibration).map(([name, { value }]) => [
    name,
    value.map?.(rounded) ?? rounded(value),
  ]);
  return Object.fromEntries(entries);
}

/** Changes a few bytes of `damaged`, or cuts it, again and again. Reading must end in values or in one of our errors. */
export async function survivesDamage(path, { damaged = path, rounds = 40, reach = Infinity, ...given } = {}) {
  const options = await squareIfAsked(path, given);
  const original = readFileSync(damaged);
  const truth = await valuesOf(path, options);
  let errors = 0;
  for (let round = 0; round < rounds; round++) {
    const random = new Random(Number(process.env.STEMKIT_SEED ?? 1), round);
    const isCut = round % 4 === 0;
    const bytes = Buffer.from(isCut ? original.subarray(0, random.below(original.length)) : original);
    for (let changes = isCut ? 0 : 1 + random.below(4); changes > 0; changes--) {
      const at = random.below(Math.min(bytes.length, reach));
      bytes[at] = [0, 255, 48 + random.below(10), bytes[at] ^ (1 << random.below(8))][random.below(4)];
    }
    writeFileSync(damaged, bytes);
    const context = `${damaged}, round ${round}`;
    try {
      const dataset = await open(path, options);
      // A changed shape may be sound, and vast.
      const [values] = [...dataset.scanShape, ...dataset.detectorShape].reduce(([all], side) => [all * side], [1]);
      if (values > 100 * truth.length) continue;
      const { data } = await read(dataset, { backend: round % 3 ? "cpu" : "reference" });
      // A cut may take only what is not needed, but never passes for a smaller acquisition.
      if (isCut && dataset.warnings.length === 0) expect(Array.from(data, Number), context).toEqual(truth);
    } catch (error) {
      expect(error, `${context}: ${error.stack}`).toBeInstanceOf(StemkitError);
      expect(error, `${context}: ${error.cause?.stack}`).not.toBeInstanceOf(UnforeseenFailure);
      expect(error.message, context).not.toMatch(/undefined|NaN|\[object/);
      errors++;
    }
  }
  writeFileSync(damaged, original);
  expect(errors, damaged).toBeGreaterThan(0);
}
