// What the commands that write a bundle have in common: open, reuse or compute, save, summarise.
import { join } from "node:path";
import { type RunOptions, resolveBackendName } from "../backend/choose.ts";
import { formatNumber, plural } from "../base/text.ts";
import { checkDestination } from "../bundle/destination.ts";
import { readJson, toJson } from "../bundle/format.ts";
import { reopenIfCurrent } from "../bundle/open.ts";
import { saveBundle } from "../bundle/save.ts";
import { type Dataset, open, viewOf } from "../dataset/dataset.ts";
import { type Result, recordSource } from "../dataset/provenance.ts";
import type { View } from "../dataset/view.ts";
import type { Disk } from "../detector/bands.ts";
import type { OrientationOptions } from "../dpc/dpc.ts";
import { type AnyResult, present } from "../report/present.ts";
import { type AnalysisFlags, openOptions, runOptions } from "./flags.ts";
import { ProgressBar, print, table, whileWriting } from "./terminal.ts";

type Common = RunOptions & OrientationOptions & { disk?: Disk };

export interface Analysis<Options> {
  readonly operation: AnyResult["operation"];
  readonly options: Options;
  parameters(view: View, options: Options & Common): Result["parameters"];
  run(dataset: Dataset, options: Options & Common): Promise<AnyResult>;
}

function summarise(result: AnyResult, folder: string, reused: boolean): void {
  const { name, device, threads } = result.backend;
  const how = reused
    ? "unchanged, so the saved result was reopened (--refresh computes again)"
    : `done in ${formatNumber(performance.now() / 1000, 2)} s on ${name} (${device}, ${plural(threads, "thread")})`;
  const facts = present(result).facts.map(
    ({ label, value, note }) => [label, note ? `${value} (${note})` : value] as const,
  );
  print(`${result.source.name}: ${how}\n${table([...facts, ["Report", join(folder, "report.html")]])}`);
  for (const warning of result.warnings) print(`Warning: ${warning}`);
}

export async function runAnalysis<Options>(
  file: string,
  flags: AnalysisFlags,
  analysis: Analysis<Options>,
): Promise<void> {
  const { operation } = analysis;
  using dataset = await open(file, openOptions(flags));
  const view = viewOf(dataset);
  const options = {
    ...runOptions(flags),
    disk: flags.disk,
    rotationDeg: flags.rotation,
    transposed: flags.transpose,
    ...analysis.options,
  };
  const parameters = analysis.parameters(view, options);
  const folder = flags.out ?? `${dataset.name}_${operation}`;
  checkDestination(folder);

  const request = {
    operation,
    source: recordSource(view),
    parameters,
    backendName: await resolveBackendName(flags.backend),
    tiff: flags.tiff ?? false,
  };
  const saved = flags.refresh ? undefined : await reopenIfCurrent(folder, request);
  const compute = async (): Promise<AnyResult> => {
    using progress = new ProgressBar();
    return await analysis.run(dataset, { ...options, onProgress: progress.show });
  };
  const result = saved ?? (await compute());
  if (!saved) await whileWriting(() => saveBundle(result, folder, { tiff: flags.tiff }));

  if (flags.json) print(toJson({ ...readJson(folder, "manifest.json"), ...(saved && { reused: true }) }).trimEnd());
  else summarise(result, folder, saved !== undefined);
}
