// The figure that a refusal names is accepted and kept, on inputs whose own size outweighs the runtime's.
import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { peakOf } from "../../bench/memory/peak.ts";
import { encodeNpy, simulate } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { needing, scratch } from "../support/tools.ts";

const onLinux = needing(process.platform === "linux", "Linux");
const TOO_LITTLE_MIB = 130;

/** Returns the figure. */
async function expectKept(...words) {
  const refused = await peakOf(words, TOO_LITTLE_MIB);
  expect(refused.peakMiB).toBeLessThan(TOO_LITTLE_MIB);
  const { peakMiB, neededMiB } = await peakOf(words, refused.neededMiB);
  expect(neededMiB).toBeUndefined();
  expect(peakMiB).toBeLessThan(refused.neededMiB);
  return refused.neededMiB;
}

function saved(name, array) {
  const path = join(scratch(), `${name}.npy`);
  writeFileSync(path, encodeNpy(array));
  return path;
}

const out = () => ["--out", join(scratch(), "result")];

async function simulation(settings, name = "scan") {
  const { path } = await simulate(join(scratch(), name), settings);
  const { C10 = 0 } = settings.aberrations ?? {};
  const probe = `--semiangle 25 --voltage 300 --step ${settings.stepAngstrom} --rotation 0 --aberrations C10=${C10},C12=0`;
  return { path, probe: probe.split(" ") };
}

onLinux("drift on two images of 2048 × 2048 takes under 400 MiB", async () => {
  const side = 2048;
  const random = new Random(1);
  const grains = Float32Array.from({ length: (side / 4) ** 2 }, () => random.normal());
  const [first, second] = [0, 1].map(() => new Float32Array(side * side));
  for (let row = 0; row < side; row++)
    for (let col = 0; col < side; col++)
      first[row * side + col] = second[col * side + side - 1 - row] = grains[(row >> 2) * (side / 4) + (col >> 2)];
  const files = [first, second].map((data) => saved("image", { dtype: "float32", shape: [side, side], data }));
  expect(await expectKept("drift", ...files, "--turn", "90", ...out())).toBeLessThan(400);
});

onLinux("disks, and strain from them, on very many positions", async () => {
  const small = { scanShape: [1, 50], detectorShape: [24, 24], centre: [11.6, 12.2], radiusPx: 2.2, cellScale: 2.4 };
  const few = nanobeam(small).data;
  const data = new Uint16Array(few.length * 4000);
  for (let at = 0; at < data.length; at += few.length) data.set(few, at);
  const file = saved("scan", { dtype: "uint16", shape: [400, 500, 24, 24], data });
  const bundle = join(scratch(), "disks");
  await expectKept("disks", file, "--out", bundle);
  await expectKept("strain", bundle, "--axis", "1,0", ...out());
});

onLinux("ptycho of a large object in several slices, with checkpoints", async () => {
  const settings = {
    scanShape: [20, 20],
    detectorShape: [64, 64],
    radiusPx: 8,
    stepAngstrom: 2,
    aberrations: { C10: -12 },
  };
  const { path, probe } = await simulation(settings);
  const flags = "--slices 3 --thickness 2 --modes 2 --iterations 1 --checkpoint 0.5 --threads 1".split(" ");
  await expectKept("ptycho", path, ...probe, ...flags, ...out());
});

onLinux("a series and its average, an image of many detectors, and drift from acquisitions", async () => {
  const settings = { scanShape: [96, 96], detectorShape: [16, 16], radiusPx: 4, stepAngstrom: 0.2 };
  const [first, second] = [await simulation(settings), await simulation(settings, "again")];
  const detectors = Array.from({ length: 30 }, (_, i) => ["--detector", `d${i}=disk:${2 + i / 8}`]).flat();
  await expectKept("image", first.path, ...detectors, ...out());
  await expectKept("drift", first.path, second.path, ...out());
  await expectKept("series", first.path, second.path, ...first.probe, "--upsample", "8", "--average", ...out());
});
