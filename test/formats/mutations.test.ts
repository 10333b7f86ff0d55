// Seeded damage to each parser's input ends in a result or a typed error.
import { expect } from "bun:test";
import { join } from "node:path";
import { open, save } from "../../mod.ts";
import { demo, once, run, runPython, scratch, withPython } from "../support/tools.ts";

const forms = once(async () => {
  const folder = scratch();
  runPython("write_forms.py", folder);
  await save(await open(demo, { region: { rows: [0, 2], cols: [0, 3] } }), join(folder, "noted.npy"));
  return folder;
});

const CASES = [
  ["truth.npy", "truth.npy", 128],
  ["fortran.npy", "fortran.npy", 128],
  ["noted.npy", "noted.stemkit.json", 300],
  ["merlin.mib", "merlin.mib", 40],
  ["merlin.mib", "merlin.hdr", 200],
  ["empad.xml", "empad.xml", 2000],
  ["stem_master.h5", "stem_master.h5", 8000],
  ["stem_master.h5", "stem.h5", 3000],
  ["stem_master.h5", "stem_data_000003.h5", 6000],
  ["snake_master.h5", "snake_data_000003.h5", 1e6],
  ...["gzip.h5", "lzf.h5", "lz4.h5", "blosc-blosclz.h5"].map((name) => [name, name, 1e6]),
  ...["latest.h5", "virtual_master.h5", "py4dstem.h5", "signal.hspy", "older.emd", "flattened.nxs"].map((name) => [
    name,
    name,
    6000,
  ]),
];

for (const [main, damaged, reach] of CASES) {
  withPython(`${damaged}, damaged`, async () => {
    const [folder, seed] = [await forms(), process.env.STEMKIT_SEED ?? "1"];
    const command = [
      process.execPath,
      join(import.meta.dir, "../support/mutate.ts"),
      join(folder, main),
      join(folder, damaged),
    ];
    const { status, stdout, stderr } = run([...command, "60", String(reach), seed], { timeout: 120_000 });
    expect(status, stderr.slice(-900)).toBe(0);
    const { results, errors, peakMiB } = JSON.parse(stdout);
    expect([results + errors, peakMiB < 1024]).toEqual([60, true]);
  });
}
