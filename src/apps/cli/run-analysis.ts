// An analysis's command at work: open, reuse or compute, save, summarise.

import { join } from "node:path";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import { present } from "../../analyses/presentation/present.ts";
import { invalidOption } from "../../core/errors.ts";
import { formatNumber, plural } from "../../core/text.ts";
import { open, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordSource } from "../../dataset/provenance.ts";
import { checkUnchanged } from "../../dataset/unchanged.ts";
import { BUNDLE_FORMAT, readJson, toJson } from "../../output/bundle/format.ts";
import { openBundle } from "../../output/bundle/open.ts";
import { defaultFolder, OthersBundle } from "../../output/bundle/owner.ts";
import { findCurrent } from "../../output/bundle/reuse.ts";
import { type SaveBundleOptions, saveBundle } from "../../output/bundle/save.ts";
import { type OutputFlags, openOptions, runOptions } from "./flags.ts";
import { ProgressBar, print, table, whileWriting } from "./terminal.ts";

export async function summarise(result: Result, folder: string, reused: boolean): Promise<void> {
  const { name, device, threads } = result.backend;
  const how = reused
    ? "unchanged, so the saved result was reopened (--refresh computes again)"
    : `done in ${formatNumber(performance.now() / 1000, 2)} s on ${name} (${device}, ${plural(threads, "thread")})`;
  const facts = (await present(result)).facts.map(
    ({ label, value, note }) => [label, note ? `${value} (${note})` : value] as const,
  );
  print(`${result.source.name}: ${how}\n${table([...facts, ["Report", join(folder, "report.html")]])}`);
  for (const warning of result.warnings) print(`Warning: ${warning}`);
}

/** Returns the folder. The default is chosen now, and again if a command that runs beside this one takes it. */
export async function saveResult(
  result: Result,
  { out, tiff, overwrite }: OutputFlags,
  { name, onProgress }: { name?: string } & Pick<SaveBundleOptions, "onProgress"> = {},
): Promise<string> {
  for (let refused: string | undefined; ; ) {
    const folder = out ?? defaultFolder(result, name);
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

/** The acquisition is not read, and need not be there. */
async function runOnBundle(bundle: string, flags: OutputFlags, definition: Definition, own: object): Promise<void> {
  const { voltageKv, semiangleMrad, stepAngstrom, pixelMrad, ...selection } = openOptions(flags);
  if (Object.keys(selection).length > 0)
    throw invalidOption(`${bundle} is a bundle, whose selection is already made. To change it, give the acquisition`);
  const earlier = await openBundle(bundle);
  const calibration = { voltageKv, semiangleMrad, stepAngstrom, pixelMrad };
  const result = await runAnalysis(definition, earlier as never, { ...calibration, ...runOptions(flags), ...own });
  const folder = await saveResult(result, flags);
  if (flags.json) print(toJson(readJson(folder, "manifest.json")).trimEnd());
  else await summarise(result, folder, false);
}

export async function runCommand(file: string, flags: OutputFlags, definition: Definition, own: object): Promise<void> {
  if (definition.takesResults && readJson(file, "manifest.json")?.format === BUNDLE_FORMAT)
    return runOnBundle(file, flags, definition, own);
  using dataset = await open(file, openOptions(flags));
  const options = { ...runOptions(flags), ...own };
  let folder = flags.out ?? defaultFolder({ operation: definition.name, source: recordSource(viewOf(dataset)) });
  const saved = await findCurrent(folder, definition, dataset, {
    ...options,
    refresh: flags.refresh,
    tiff: flags.tiff,
    overwrite: flags.overwrite,
  });
  const computeAndSave = async (): Promise<Result> => {
    using progress = new ProgressBar();
    const onProgress = progress.show;
    const computed = await runAnalysis(definition, dataset, { ...options, onProgress });
    checkUnchanged(viewOf(dataset).acquisition);
    folder = await saveResult(computed, flags, { onProgress });
    return computed;
  };
  const result = saved ?? (await computeAndSave());

  if (flags.json) print(toJson({ ...readJson(folder, "manifest.json"), ...(saved && { reused: true }) }).trimEnd());
  else await summarise(result, folder, saved !== undefined);
}
