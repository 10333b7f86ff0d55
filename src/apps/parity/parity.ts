// Runs the same operations on the reference and on other back ends, and holds each to the gates.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type AnalysisOptions, runAnalysis } from "../../analyses/definition.ts";
import { ANALYSES_OF_ONE } from "../../analyses/registry.ts";
import { BACKEND_NAMES, type BackendName } from "../../compute/choose.ts";
import { StemkitError } from "../../core/errors.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordSource } from "../../dataset/provenance.ts";
import type { DISK, PROBE, UPSAMPLE } from "../../instrument/options.ts";
import { defaultFolder } from "../../output/bundle/owner.ts";
import { saveBundle } from "../../output/bundle/save.ts";
import { type Arrays, type Comparison, compare, gatedArrays } from "./gates.ts";
import { type Goldens, readGoldens, saveGoldens } from "./goldens.ts";

export interface ParityOptions extends Omit<AnalysisOptions<typeof DISK & typeof PROBE & typeof UPSAMPLE>, "backend"> {
  readonly backends: readonly BackendName[];
  readonly out: string;
  /** A folder of the reference's results, to read in place of running it, or with `recapture` to write. */
  readonly goldens?: string;
  readonly recapture?: boolean;
}

export interface Verdict {
  readonly backend: string;
  readonly operation: string;
  readonly holds: boolean;
  readonly device?: string;
  readonly comparisons: readonly Comparison[];
  /** Why there is no result to compare. */
  readonly failure?: string;
}

type Operation = (backend: BackendName) => Promise<Result>;

/** Each analysis that can run on this data. */
async function operationsFor(dataset: Dataset, given: ParityOptions): Promise<Record<string, Operation>> {
  const operations: Record<string, Operation> = {};
  for (const definition of ANALYSES_OF_ONE) {
    const { parityOptions } = await definition.computation();
    const options = parityOptions ? parityOptions(viewOf(dataset), { ...given }) : given;
    if (options) operations[definition.name] = (backend) => runAnalysis(definition, dataset, { ...options, backend });
  }
  return operations;
}

/** The default folder. Every run screens, so that bundle says whose a folder is. */
export function folderFor(dataset: Dataset): string {
  const owner = { operation: "screen", source: recordSource(viewOf(dataset)) };
  const screeningIn = (folder: string): string =>
    BACKEND_NAMES.map((name) => join(folder, name, "screen")).find((path) => existsSync(path)) ?? folder;
  return defaultFolder(owner, dataset.name, "parity", screeningIn);
}

async function runReference(operations: Record<string, Operation>, { out, signal }: ParityOptions): Promise<Goldens> {
  const goldens: Record<string, Arrays> = {};
  for (const [name, run] of Object.entries(operations)) {
    try {
      const result = await run("reference");
      await saveBundle(result, join(out, "reference", name), { signal });
      goldens[name] = gatedArrays(result);
    } catch (error) {
      // Data without structure has no fit to compare.
      if (!(error instanceof StemkitError) || error.code !== "no-signal") throw error;
    }
  }
  return goldens;
}

async function judge(
  backend: BackendName,
  operation: string,
  run: Operation,
  expected: Arrays,
  { out, signal }: ParityOptions,
): Promise<Verdict> {
  // A source that has changed is no fault of the back end's.
  const isOwnFault = (error: unknown): boolean =>
    error instanceof StemkitError && error.code !== "incomplete" && error.code !== "unreadable";
  const result: Result | StemkitError = await run(backend).catch((error) =>
    isOwnFault(error) ? error : Promise.reject(error),
  );
  if (result instanceof StemkitError)
    return { backend, operation, holds: false, comparisons: [], failure: result.reason };
  const comparisons = compare(operation, gatedArrays(result), expected);
  const errors = comparisons.flatMap(({ name, holds, ...each }) =>
    Object.entries(each).map(([kind, error]) => [`${name}.${kind}`, error]),
  );
  const broken = comparisons.filter(({ holds }) => !holds);
  const metrics = { ...result.metrics, ...Object.fromEntries(errors), gatesBroken: broken.length };
  const warnings = [...result.warnings, ...broken.map(({ name }) => `${name} breaks its gate against the reference.`)];
  await saveBundle({ ...result, metrics, warnings }, join(out, backend, operation), { signal });
  return { backend, operation, device: result.backend.device, holds: broken.length === 0, comparisons };
}

/** Bundles go to `out/BACKEND/OPERATION`. */
export async function parity(dataset: Dataset, options: ParityOptions): Promise<Verdict[]> {
  const {
    goldens: folder,
    recapture,
    disk,
    aberrations,
    rotationDeg,
    transposed,
    upsample,
    depthNm,
    tiltMrad,
  } = options;
  const operations = await operationsFor(dataset, options);
  const { path, files, reading, ...source } = recordSource(viewOf(dataset));
  const given = { disk, aberrations, rotationDeg, transposed, upsample, depthNm, tiltMrad };
  const request = { source, bytes: files.map(({ bytes }) => bytes), calibration: dataset.calibration, ...given };
  const goldens = folder && !recapture ? readGoldens(folder, request) : await runReference(operations, options);
  if (folder && recapture) saveGoldens(folder, request, goldens, files);
  const verdicts: Verdict[] = [];
  for (const backend of options.backends) {
    for (const [name, run] of Object.entries(operations))
      if (goldens[name]) verdicts.push(await judge(backend, name, run, goldens[name], options));
  }
  return verdicts;
}
