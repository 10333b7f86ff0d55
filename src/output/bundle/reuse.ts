// Whether a bundle already holds what an operation would compute.

import { codeRevision } from "../../../ffi/revision.ts";
import { type AnalysisOptions, type Definition, parametersOf } from "../../analyses/definition.ts";
import { StemkitError } from "../../core/errors.ts";
import type { OptionTable } from "../../core/options.ts";
import { backendFor } from "../../dataset/automatic.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { keyOf, type Result } from "../../dataset/provenance.ts";
import { checkDestination } from "./destination.ts";
import { readJson } from "./format.ts";
import { openBundle, readChecked } from "./open.ts";
import type { SaveBundleOptions } from "./save.ts";

export interface ReuseOptions extends SaveBundleOptions {
  /** Computes again even what is current. */
  readonly refresh?: boolean;
}

/**
 * The bundle's result, if it is whole and this code made it from the same files with the same options.
 * Throws, before any work is done, if a new bundle could not go there.
 */
export async function findCurrent<Table extends OptionTable, Outcome extends Result>(
  folder: string,
  definition: Definition<Table, Outcome>,
  dataset: Dataset,
  options: AnalysisOptions<Table> & ReuseOptions,
): Promise<Outcome | undefined> {
  const view = viewOf(dataset);
  // It refuses bad options.
  await parametersOf(definition, dataset, options);
  checkDestination(folder, { operation: definition.name, source: view.acquisition, overwrite: options.overwrite });
  const manifest =
    options.refresh || view.acquisition.files.length === 0 ? undefined : readJson(folder, "manifest.json");
  if (manifest?.operation !== definition.name || manifest.revision !== codeRevision()) return undefined;
  if (manifest.key !== keyOf(view, definition.options, options)) return undefined;
  const backendName = await backendFor(definition.name, view, options);
  try {
    const result = await openBundle(folder);
    const files = Object.entries(manifest.files as Record<string, { sha256: string }>);
    for (const [name, file] of files) if (!name.startsWith("arrays/")) readChecked(folder, name, file.sha256);
    const hasTiff = files.some(([name]) => name.endsWith(".tif"));
    return result.backend.name === backendName && (hasTiff || !options.tiff)
      ? (result as Result as Outcome)
      : undefined;
  } catch (error) {
    if (error instanceof StemkitError) return undefined;
    throw error;
  }
}
