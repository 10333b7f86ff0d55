// Whether a bundle already holds what an operation would compute.

import { codeRevision } from "../../../ffi/revision.ts";
import { type AnalysisOptions, allOptionsOf, type Definition, keyFor, soleViewOf } from "../../analyses/definition.ts";
import { type Given, isDataset, listOf, sourceOf } from "../../analyses/inputs.ts";
import { StemkitError } from "../../core/errors.ts";
import { checkOptions, type OptionTable } from "../../core/options.ts";
import { backendFor } from "../../dataset/automatic.ts";
import { viewOf } from "../../dataset/dataset.ts";
import type { Result } from "../../dataset/provenance.ts";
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
  given: Given,
  options: AnalysisOptions<Table> & ReuseOptions,
): Promise<Outcome | undefined> {
  const inputs = listOf(given);
  const view = soleViewOf(definition, inputs);
  checkOptions(allOptionsOf(definition), options);
  // It refuses options that do not suit the data.
  if (view) (await definition.computation()).parameters?.(view, options);
  const source = sourceOf(definition, inputs);
  checkDestination(folder, { operation: definition.name, source, overwrite: options.overwrite });
  // Frames in memory have nothing to be recognised by.
  const isOfFiles = inputs.filter(isDataset).every((dataset) => viewOf(dataset).acquisition.files.length > 0);
  const manifest = isOfFiles && !options.refresh ? readJson(folder, "manifest.json") : undefined;
  if (manifest?.operation !== definition.name || manifest.revision !== codeRevision()) return undefined;
  if (manifest.key !== keyFor(definition, inputs, options)) return undefined;
  if (view && Object(manifest.backend).name !== (await backendFor(definition.name, view, options))) return undefined;
  try {
    const result = await openBundle(folder);
    const files = Object.entries(manifest.files as Record<string, { sha256: string }>);
    for (const [name, file] of files) if (!name.startsWith("arrays/")) readChecked(folder, name, file.sha256);
    const hasTiff = files.some(([name]) => name.endsWith(".tif"));
    return hasTiff || !options.tiff ? (result as Result as Outcome) : undefined;
  } catch (error) {
    if (error instanceof StemkitError) return undefined;
    throw error;
  }
}
