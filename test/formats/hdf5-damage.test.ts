// Seeded damage to each of HDF5's structures ends in a result or a typed error, and a checksum is always heeded.
import { expect } from "bun:test";
import { join } from "node:path";
import { structures } from "../support/hdf5.ts";
import { run, scratch, withPython } from "../support/tools.ts";

const CASES = [
  [
    "indexes of chunks",
    60,
    ["paged-v5", "tiers-plain", "far-v4", "deep-v5", "old", "implicit", "narrow"].map((name) => `${name}.index.h5`),
    "TREE FAHD FADB EAHD EAIB EASB EADB BTHD BTIN BTLF",
  ],
  [
    "links and attributes",
    50,
    ["metadata-earliest-False.h5", "metadata-latest-True.h5"],
    "SNOD HEAP GCOL OHDR FRHP FHIB FHDB SMTB",
  ],
  ["mappings", 100, ["interleaved-latest.cube.h5", "growing.cube.h5", "external.cube.h5"], "GCOL"],
];

for (const [what, rounds, names, kinds] of CASES) {
  withPython(`${what}, damaged`, () => {
    const files = names.map((name) => join(structures().folder, name));
    const script = join(import.meta.dir, "../support/mutate-hdf5.ts");
    const settings = [process.env.STEMKIT_SEED ?? "1", String(rounds), join(scratch(), "damaged.h5")];
    const { status, stdout, stderr } = run([process.execPath, script, ...settings, ...files], { timeout: 120_000 });
    expect(status, stderr.slice(-900)).toBe(0);
    const outcomes = JSON.parse(stdout);
    expect(outcomes).toMatchObject({ unnoticed: 0, kinds: expect.arrayContaining(kinds.split(" ")) });
    expect([outcomes.results > 0, outcomes.errors > 0, outcomes.peakMiB < 1024]).toEqual([true, true, true]);
  });
}
