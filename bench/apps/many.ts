// Many small acquisitions: as a batch, and as plain calls in a loop.
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { type AnyResult, batch, open, openBundle, saveBundle, screen } from "../../mod.ts";
import type { Fixture } from "../harness/fixtures.ts";
import { insist, screenGate } from "../harness/gates.ts";
import type { Trial } from "../harness/measure.ts";
import { scratchFolder } from "../harness/processes.ts";

const COPIES = 200;

export function many(way: "batch" | "screen and save" | "screen", fixture: Fixture, held: DisposableStack): Trial {
  const folder = scratchFolder(held);
  const out = join(scratchFolder(held), "out");
  const gate = screenGate(fixture);
  const copyOf = (file: string, i: number): string =>
    join(folder, basename(file).replace(fixture.dataset.name, `copy${i}`));
  const paths = Array.from({ length: COPIES }, (_, i) => {
    for (const file of fixture.files) copyFileSync(file, copyOf(file, i));
    return copyOf(fixture.path, i);
  });
  return {
    gate: gate.description,
    files: readdirSync(folder).map((name) => join(folder, name)),
    async run() {
      let last: AnyResult | undefined;
      if (way === "batch") await batch(folder, { out });
      for (const [i, path] of way === "batch" ? [] : paths.entries()) {
        last = await screen(await open(path));
        if (way === "screen and save") await saveBundle(last, join(out, `copy${i}`));
      }
      async function check(): Promise<void> {
        insist(way === "batch" || last !== undefined, "nothing was screened");
        if (way === "screen") return gate.check(last as AnyResult);
        for (const i of paths.keys()) await gate.check(await openBundle(join(out, `copy${i}`)));
        rmSync(out, { recursive: true });
      }
      return { check };
    },
  };
}
