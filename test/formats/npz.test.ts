// Archives that NumPy wrote, against the same arrays as .npy.
import { expect } from "bun:test";
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { runWithin } from "../../bench/memory/peak.ts";
import { discover, inspect, open, read, StemkitError, save, screen } from "../../mod.ts";
import { bytesOf, indices } from "../../src/core/arrays.ts";
import { wholeRegion } from "../../src/core/geometry.ts";
import { openSource } from "../../src/io/open-source.ts";
import { openStack } from "../support/counts.ts";
import {
  cli,
  deno,
  failureOf,
  needing,
  once,
  python,
  readNpy,
  root,
  runPython,
  scratch,
  succeed,
  withPython,
} from "../support/tools.ts";

const written = once(() => {
  const folder = scratch();
  return { folder, names: JSON.parse(runPython("write_npz.py", folder)) };
});
const at = (name) => join(written().folder, name);
const bytesRead = async (path, options, run) => Buffer.from(bytesOf((await read(await open(path, options), run)).data));
const onLinux = needing(process.platform === "linux" && python, "Linux and Python");

function changed(name, change) {
  const path = join(scratch(), name);
  const bytes = readFileSync(at(name));
  writeFileSync(path, change(bytes) ?? bytes);
  return path;
}

withPython(
  "stored or deflated, in either order of axes and of bytes, and as zip64, the values are NumPy's",
  async () => {
    expect(written().names.length).toBe(23);
    for (const name of written().names) {
      const expected = readNpy(at(`${name}.npy`));
      for (const backend of ["cpu", "reference"]) {
        const dataset = await openStack(at(`${name}.npz`));
        const { scanShape, detectorShape } = dataset;
        expect((await read(dataset, { backend })).data, name).toEqual(expected.data);
        expect([...scanShape, ...detectorShape], name).toEqual(
          expected.shape.length === 4 ? expected.shape : [4, 4, 6, 11],
        );
      }
    }
  },
);

withPython("a stored array is left in the file, for the native threads", async () => {
  const { source } = await openSource(at("savez-C-u2.npz"), {});
  const [block] = await Array.fromAsync(
    source.store.blocks({ frames: indices(2), targets: indices(2), window: wholeRegion([9, 7]) }),
  );
  expect([block.bytes, block.offsets.length]).toEqual([undefined, 2]);
});

withPython("selections of a deflated array, in any order and at the same time, equal those of .npy", async () => {
  const selections = [
    { region: { rows: [1, 3], cols: [2, 9] } },
    { region: { rows: [4, 6], cols: [0, 14] }, serpentine: true },
    { positions: [[12, 13], ...Array(90).fill([2, 5]), [0, 0]] },
    { scanBin: 3, bin: 4, detectorRegion: { rows: [3, 150], cols: [20, 99] } },
    {},
  ];
  for (const name of ["large-C.npz", "large-F.npz"]) {
    const dataset = await open(at(name));
    const check = async (selection) => {
      const expected = await bytesRead(at("large.npy"), selection);
      const chosen = selection.serpentine ? await open(at(name), selection) : dataset.select(selection);
      expect(expected.equals(bytesOf((await read(chosen)).data)), `${name} ${Object.keys(selection)}`).toBe(true);
    };
    for (const selection of selections) await check(selection);
    await Promise.all(selections.map(check));
    expect((await screen(dataset)).arrays).toEqual((await screen(await open(at("large.npy")))).arrays);
  }
});

withPython("a Fortran array that outgrows its shelf is put together in parts", async () => {
  const { source } = await openSource(at("savez_compressed-F-u2.npz"), {});
  const request = { frames: indices(15), targets: indices(15), window: wholeRegion([9, 7]), shelfBytes: 4 * 126 };
  const got = new Uint8Array(15 * 126);
  for await (const { bytes, targets } of source.store.blocks(request)) {
    expect(targets.length).toBeLessThanOrEqual(4);
    for (const [i, target] of targets.entries()) got.set(bytes.subarray(i * 126, (i + 1) * 126), target * 126);
  }
  expect(got).toEqual(bytesOf(readNpy(at("savez_compressed-F-u2.npy")).data));
});

onLinux("reading row after row inflates the archive once, and leaves it closed", async () => {
  const path = at("large-C.npz");
  const dataset = await open(path);
  const bytesReadSoFar = () => Number(/rchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]);
  await read(dataset.select({ region: { rows: [0, 1], cols: [0, 14] } }));
  const before = bytesReadSoFar();
  for (let row = 1; row < 8; row++) await read(dataset.select({ region: { rows: [row, row + 1], cols: [0, 14] } }));
  expect(bytesReadSoFar() - before).toBeLessThan(readFileSync(path).length);
  const links = readdirSync("/proc/self/fd", { withFileTypes: true }).map(({ name }) => {
    try {
      return readlinkSync(`/proc/self/fd/${name}`);
    } catch {
      return "closed meanwhile";
    }
  });
  expect(links).not.toContain(path);
});

withPython("of several arrays --dataset chooses, and a search passes over an archive without frames", async () => {
  const ambiguous = await failureOf(open(at("two.npz")));
  expect([ambiguous.code, ambiguous.nextStep]).toEqual([
    "ambiguous",
    "Choose one with --dataset: before (2 × 2 × 7 × 9), after (3 × 5 × 7 × 9)",
  ]);
  for (const dataset of ["after", "after.npy", "/after"])
    expect(await bytesRead(at("two.npz"), { dataset })).toEqual(await bytesRead(at("scan-and-stack.npy")));
  expect(await failureOf(open(at("two.npz"), { dataset: "during" }))).toMatchObject({
    code: "not-found",
    nextStep: expect.stringContaining("before"),
  });
  const shown = JSON.parse(
    cli(["inspect", at("scan-and-stack.npz"), "--dataset", "darks", "--scan=2x2", "--json"]).stdout,
  );
  expect(shown).toMatchObject({ format: "npz", dataset: "darks", scanShape: [2, 2], ready: true });
  const listed = (await discover(written().folder)).filter(({ path }) => path.endsWith(".npz"));
  expect(listed.filter(({ ready, framesFound }) => !ready && !framesFound).map(({ name }) => name)).toEqual([
    "bzip2",
    "complex",
    "two",
  ]);
  expect(listed.map(({ name }) => name)).not.toContain("none");
});

withPython("it converts, also under Deno", async () => {
  const copy = join(scratch(), "copy.npy");
  await save(await open(at("large-F.npz")), copy);
  expect(readFileSync(copy).equals(readFileSync(at("large.npy")))).toBe(true);
  succeed([deno, "run", "-A", join(root, "src/apps/cli/main.ts"), "convert", at("large-C.npz"), copy, "--overwrite"]);
  expect(readFileSync(copy).equals(readFileSync(at("large.npy")))).toBe(true);
});

withPython("what cannot be read is named for what it is", async () => {
  const markEncrypted = (flags) => (bytes) => {
    bytes[bytes.lastIndexOf("PK\x01\x02") + 8] |= flags;
  };
  const cases = [
    [at("bzip2.npz"), "unsupported", /neither stored nor deflated/],
    [at("complex.npz"), "unsupported", /dtype \(c16\)/],
    [changed("large-C.npz", markEncrypted(1)), "unsupported", /encrypted/],
    [changed("large-C.npz", markEncrypted(0x41)), "unsupported", /encrypted/],
    [changed("large-C.npz", (bytes) => bytes.subarray(0, 5000)), "incomplete", /cut short/],
    [changed("two.npz", () => "<html>Sign in to download</html>"), "corrupt", /not a zip archive/],
  ];
  for (const [path, code, reason] of cases)
    expect((await inspect(path)).problem).toMatchObject({ code, file: path, reason: expect.stringMatching(reason) });
});

withPython("a wrong checksum fails a pass, wherever it ends", async () => {
  for (const name of ["large-C.npz", "large-F.npz"]) {
    const path = changed(name, (bytes) => {
      bytes[bytes.lastIndexOf("PK\x01\x02") + 16] ^= 1;
    });
    for (const region of [undefined, { rows: [0, 1], cols: [0, 5] }])
      expect(await failureOf(bytesRead(path, { region }))).toMatchObject({
        code: "corrupt",
        reason: "its member arr_0.npy is damaged",
      });
  }
});

withPython("an archive that is cut or changed anywhere gives its true values or a clear error", async () => {
  for (const name of [
    "savez-C-u2",
    "savez-F-u2",
    "savez_compressed-C-u2",
    "savez_compressed-F-u2",
    "zip64-savez_compressed",
  ]) {
    const expected = await bytesRead(at(`${name}.npy`));
    const property = fc.asyncProperty(fc.nat(), fc.integer({ min: 0, max: 255 }), async (where, bits) => {
      const path = changed(`${name}.npz`, (bytes) => {
        if (bits < 16) return bytes.subarray(0, where % bytes.length);
        // Half of the changes go to the list of members, at the end.
        bytes[where % 2 ? where % bytes.length : bytes.length - 1 - (where % 240)] ^= bits;
      });
      const outcome = await bytesRead(path).catch((error) => error);
      if (outcome instanceof Error) expect(outcome, outcome.stack).toBeInstanceOf(StemkitError);
      else expect(outcome).toEqual(expected);
    });
    await fc.assert(property, { numRuns: 150, seed: Number(process.env.STEMKIT_SEED ?? 1) });
  }
});

onLinux("a deflated array that is larger than the budget is screened within it", async () => {
  const file = join(scratch(), "sparse.npz");
  const script =
    "import numpy as n, sys; a = n.zeros((96, 96, 128, 128), 'u2'); a[..., 60:68, 60:68] = 3; n.savez_compressed(sys.argv[1], a)";
  succeed([python, "-c", script, file]);
  const run = { analysis: "screen", file, out: scratch(), threads: 2 };
  const { neededMiB } = await runWithin({ ...run, budgetMiB: 120 });
  expect(neededMiB).toBeLessThan(288);
  expect((await runWithin({ ...run, budgetMiB: neededMiB })).peakMiB).toBeLessThan(1.1 * neededMiB);
  expect(new Set(readNpy(join(run.out, "result/arrays/total.npy")).data)).toEqual(new Set([192n]));
});
