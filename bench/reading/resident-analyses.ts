// Whole analyses of resident data, in memory and saved.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type ImageResult, image, load, openBundle, save, screen, ssb, virtualImages } from "../../mod.ts";
import { IMAGES_KEPT } from "../../src/dataset/resident/shortcuts.ts";
import { commandOf } from "../harness/cases.ts";
import { type Fixture, PROBE } from "../harness/fixtures.ts";
import { insist, screenGate, ssbGate } from "../harness/gates.ts";
import type { Trial } from "../harness/measure.ts";
import { scratchFolder } from "../harness/processes.ts";

export async function onResident(operation: "screen" | "ssb", fixture: Fixture, held: DisposableStack): Promise<Trial> {
  const resident = held.use(await load(fixture.dataset));
  const gate = operation === "screen" ? screenGate(fixture) : await ssbGate(fixture);
  /** Otherwise the next run would find its images among those that are remembered. */
  async function forgetImages(): Promise<void> {
    for (let row = 0; row < 2 * IMAGES_KEPT; row += 2)
      await virtualImages(resident, { corner: { kind: "rectangle", rows: [row, row + 1], cols: [0, 1] } });
  }
  return {
    gate: gate.description,
    async run() {
      const result = await (operation === "screen" ? screen(resident) : ssb(resident, PROBE));
      return { check: () => forgetImages().then(() => gate.check(result)), stagesMs: () => result.timing.stages };
    },
  };
}

/** `stemkit image`, which finds the disk and gives its bright and dark field. */
export async function firstImageOfSaved(fixture: Fixture, held: DisposableStack): Promise<Trial> {
  const path = fixture.path.replace(/(_master)?\.\w+$/, ".resident");
  if (!existsSync(path)) await save(fixture.dataset, path);
  const expected = (await image(fixture.dataset)).arrays;
  const out = join(scratchFolder(held), "bundle");
  const preload = `--preload=${join(import.meta.dirname, "../harness/report-peak.ts")}`;
  async function check(): Promise<void> {
    insist(Bun.deepEquals(((await openBundle(out)) as ImageResult).arrays, expected), "it differs from the file's");
    rmSync(out, { recursive: true });
  }
  return {
    gate: "every array equals that from the file",
    files: [path],
    async run() {
      const { exitCode, stderr } = Bun.spawnSync([process.execPath, preload, commandOf(), "image", path, "--out", out]);
      insist(exitCode === 0, stderr.toString());
      const peakMemoryBytes = 1024 * Number(/^VmHWM:\s*(\d+)/m.exec(stderr.toString())?.[1]);
      return { check, ownProcess: true, peakMemoryBytes };
    },
  };
}
