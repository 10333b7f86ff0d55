// The benchmarks that are not one analysis of one file.
import { chooseBackend } from "../src/compute/choose.ts";
import { many } from "./apps/many.ts";
import { pngWriting } from "./compute/png.ts";
import type { Fixture } from "./harness/fixtures.ts";
import type { Benchmark, Trial } from "./harness/measure.ts";
import type { Labels } from "./harness/record.ts";
import { loading, overHttp, pixelSums } from "./reading/resident.ts";
import { firstImageOfSaved, onResident } from "./reading/resident-analyses.ts";

type Make = (fixture: Fixture, held: DisposableStack, tool: string) => Trial | Promise<Trial>;

export const TRIALS: Readonly<Record<string, Make>> = {
  load: loading,
  "screen of resident data": (fixture, held) => onResident("screen", fixture, held),
  "ssb of resident data": (fixture, held) => onResident("ssb", fixture, held),
  "first image of saved resident data": firstImageOfSaved,
  "512 pixels' sum": pixelSums,
  "new annulus over HTTP": (fixture, held) => overHttp(fixture, held, false),
  "one-pixel drag over HTTP": (fixture, held) => overHttp(fixture, held, true),
  "batch of 200": (fixture, held) => many("batch", fixture, held),
  "200 calls of screen and saveBundle": (fixture, held) => many("screen and save", fixture, held),
  "200 calls of screen": (fixture, held) => many("screen", fixture, held),
  "a bundle's PNGs": (fixture, _held, tool) => pngWriting(fixture, tool === "stemkit"),
};

export interface TrialCase extends Pick<Labels, "operation" | "cacheState" | "boundary"> {
  readonly tool: "stemkit" | "fast-png";
}

export async function trialBenchmark(wanted: TrialCase, fixture: Fixture, held: DisposableStack): Promise<Benchmark> {
  const { tool, operation, cacheState, boundary } = wanted;
  const { gate, files = fixture.files, run } = await TRIALS[operation](fixture, held, tool);
  const { name: backend, device, threads } = await chooseBackend({ backend: "cpu" });
  const labels = {
    tool,
    operation,
    cacheState,
    boundary,
    backend,
    threads,
    gate,
    device: tool === "stemkit" ? device : tool,
  };
  return { labels: { ...labels, ...fixture.labels }, files, run };
}
