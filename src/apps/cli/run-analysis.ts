// An analysis's command at work: open, reuse or compute, save, summarise.

import { join } from "node:path";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import { type Input, isDataset, sourceOf } from "../../analyses/inputs.ts";
import { present } from "../../analyses/presentation/present.ts";
import { formatNumber, plural } from "../../core/text.ts";
import { CALIBRATION } from "../../dataset/options.ts";
import type { Result } from "../../dataset/provenance.ts";
import { readJson, toJson } from "../../output/bundle/format.ts";
import { defaultFolder, OthersBundle } from "../../output/bundle/owner.ts";
import { findCurrent } from "../../output/bundle/reuse.ts";
import { type SaveBundleOptions, saveBundle } from "../../output/bundle/save.ts";
import { type OutputFlags, openOptions, optionsFrom, runOptions } from "./flags.ts";
import { inputsAt } from "./inputs.ts";
import { ProgressBar, print, table, whileWriting, writingWithBar } from "./terminal.ts";

async function summarise(result: Result, place: readonly [string, string], reused: boolean): Promise<void> {
  const { name, device, threads } = result.backend;
  const how = reused
    ? "unchanged, so the saved result was reopened (--refresh computes again)"
    : `done in ${formatNumber(performance.now() / 1000, 2)} s on ${name} (${device}, ${plural(threads, "thread")})`;
  const facts = (await present(result)).facts.map(
    ({ label, value, note }) => [label, note ? `${value} (${note})` : value] as const,
  );
  print(`${result.source.name}: ${how}\n${table([...facts, place])}`);
  for (const warning of result.warnings) print(`Warning: ${warning}`);
}

/** Returns the folder. The default is chosen now, and again if a command that runs beside this one takes it. */
async function saveResult(
  result: Result,
  { out, tiff, overwrite }: OutputFlags,
  onProgress: SaveBundleOptions["onProgress"],
): Promise<string> {
  for (let refused: string | undefined; ; ) {
    const folder = out ?? defaultFolder(result);
    try {
      await whileWriting((signal) =>
        saveBundle(result, folder, { tiff, overwrite: overwrite && folder === out, signal, onProgress }),
      );
      return folder;
    } catch (error) {
      if (out || folder === refused || !(error instanceof OthersBundle)) throw error;
      refused = folder;
    }
  }
}

async function runInParts(
  definition: Definition,
  inputs: readonly Input[],
  options: object,
  flags: OutputFlags,
): Promise<void> {
  const { bundlesIn } = await import("../../output/bundle/parts.ts");
  const { out = "", refresh, tiff, overwrite } = flags;
  const result = await writingWithBar((running) => {
    const keeper = bundlesIn(out, { refresh, tiff, overwrite, ...running });
    return runAnalysis(definition, inputs, { ...options, ...running }, { keeper });
  });
  if (flags.json) print(toJson({ ...result.results, warnings: result.warnings }).trimEnd());
  else await summarise(result, ["Bundles", out], false);
}

export async function runCommand(
  paths: readonly string[],
  flags: OutputFlags,
  definition: Definition,
  own: object,
): Promise<void> {
  using opened = new DisposableStack();
  const inputs = await inputsAt(definition, paths, openOptions(flags), opened);
  // A dataset was opened with the calibration.
  const calibration = inputs.every(isDataset) ? {} : optionsFrom(CALIBRATION, flags);
  const options = { ...calibration, ...runOptions(flags), ...own };
  if (definition.hasParts) return await runInParts(definition, inputs, options, flags);
  const { out, refresh, tiff, overwrite } = flags;
  let folder = out ?? defaultFolder({ operation: definition.name, source: sourceOf(definition, inputs) });
  const saved = await findCurrent(folder, definition, inputs, { ...options, refresh, tiff, overwrite });
  const computeAndSave = async (): Promise<Result> => {
    using progress = new ProgressBar();
    const computed = await runAnalysis(definition, inputs, { ...options, onProgress: progress.show });
    folder = await saveResult(computed, flags, progress.show);
    return computed;
  };
  const result = saved ?? (await computeAndSave());

  if (flags.json) print(toJson({ ...readJson(folder, "manifest.json"), ...(saved && { reused: true }) }).trimEnd());
  else await summarise(result, ["Report", join(folder, "report.html")], saved !== undefined);
}
