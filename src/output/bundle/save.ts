import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { arch, cpus, platform, release, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { packageVersion } from "../../../ffi/package.ts";
import { runtime } from "../../../ffi/runtime.ts";
import { present } from "../../analyses/presentation/present.ts";
import { analysisOf } from "../../analyses/registry.ts";
import { QUICK_LOOPS } from "../../compute/cpu/loops.ts";
import { bytesOf } from "../../core/arrays.ts";
import { controlOf, lastChance, type Progress, pause, type Timing } from "../../core/control.ts";
import { encodeFloatTiff } from "../../core/display/tiff.ts";
import { messageOf, writeFailure } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { npyHeader } from "../../core/npy.ts";
import { SET_ASIDE, Staging } from "../../core/writing/staging.ts";
import { type Result, sha256 } from "../../dataset/provenance.ts";
import { inputsOf, lookUp, sealFor } from "../inputs.ts";
import { draw, type Picture } from "../report/draw.ts";
import { renderReport } from "../report/html.ts";
import { checkResult, unsavable } from "./check-result.ts";
import { checkDestination, install } from "./destination.ts";
import { BUNDLE_FORMAT, BUNDLE_VERSION, toJson } from "./format.ts";
import { scalesOf } from "./scales.ts";

export interface SaveBundleOptions {
  /** Also writes each image's values as a float32 TIFF. */
  readonly tiff?: boolean;
  /** Replaces a bundle even if it is of another source or another analysis. */
  readonly overwrite?: boolean;
  /** Stops the saving, which then rejects with the signal's reason and leaves the folder as it was. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

function environment(): object {
  return {
    format: BUNDLE_FORMAT,
    stemkit: packageVersion,
    runtime,
    system: {
      platform: platform(),
      release: release(),
      arch: arch(),
      processor: cpus()[0]?.model,
      memoryBytes: totalmem(),
    },
  };
}

/** A result that was reopened has the time of its first saving, which this one's replaces. */
function withSaving({ wallMs, stages }: Timing, saveMs: number): Timing {
  return { wallMs: wallMs - (stages.save ?? 0) + saveMs, stages: { ...stages, save: saveMs } };
}

async function writeContents(result: Result, folder: string, options: SaveBundleOptions): Promise<Timing> {
  const began = performance.now();
  const control = controlOf(options, "save");
  const { operation, revision, key, source, parameters, backend, results, warnings, metrics } = result;
  for (const name of ["", "arrays", "images"]) mkdirSync(join(folder, name));
  const files: Record<string, { bytes: number; sha256: string }> = {};
  // In parts, since joining a header to a large array would copy it.
  const write = (name: string, ...parts: Uint8Array[]): void => {
    for (const part of parts) appendFileSync(join(folder, name), part);
    files[name] = { bytes: parts.reduce((total, { length }) => total + length, 0), sha256: sha256(...parts) };
  };

  const presentation = await present(result);
  const steps = Object.keys(result.arrays).length + presentation.panels.length;
  let stepsDone = 0;
  const stepDone = (): Promise<void> => {
    control.advance?.(++stepsDone / steps);
    return pause(control);
  };

  const arrays: Record<string, object> = {};
  for (const [name, array] of Object.entries(result.arrays)) {
    if (array) {
      write(`arrays/${name}.npy`, npyHeader(array.dtype, array.shape), bytesOf(array.data));
      arrays[name] = { dtype: array.dtype, shape: array.shape, sha256: files[`arrays/${name}.npy`].sha256 };
    }
    await stepDone();
  }
  const pictures: Picture[] = [];
  for (const panel of presentation.panels) {
    const picture = withLoops(QUICK_LOOPS, () => draw(panel));
    const { name, png, values, array, across, scale } = picture;
    pictures.push(picture);
    write(`images/${name}.png`, png);
    if (options.tiff && !across) write(`images/${name}.tif`, encodeFloatTiff(values, array.shape as Pair, scale));
    await stepDone();
  }
  for (const [name, text] of Object.entries(presentation.files ?? {})) write(name, Buffer.from(text));
  const timingNow = (): Timing => withSaving(result.timing, performance.now() - began);
  write("report.html", Buffer.from(renderReport({ ...result, timing: timingNow() }, presentation, pictures)));

  const timing = timingNow();
  const header = {
    format: BUNDLE_FORMAT,
    version: BUNDLE_VERSION,
    stemkit: packageVersion,
    created: new Date().toISOString(),
    sourceInode: lookUp(source.files[0]?.path ?? "")?.inode,
  };
  const scales = scalesOf(result, presentation);
  const records = {
    metrics,
    timing,
    environment: environment(),
    manifest: {
      ...header,
      operation,
      revision,
      key,
      source,
      parameters,
      backend,
      results,
      warnings,
      arrays,
      scales,
      files,
    },
  };
  for (const [name, record] of Object.entries(records)) writeFileSync(join(folder, `${name}.json`), toJson(record));
  return timing;
}

/** `saveBundle`, giving back the result's timing with the saving in it. */
export async function writeBundle(result: Result, folder: string, options: SaveBundleOptions): Promise<Timing> {
  options.signal?.throwIfAborted();
  const claim = { operation: result.operation, source: result.source, overwrite: options.overwrite };
  const destination = checkDestination(folder, claim);
  try {
    using staging = new Staging(destination);
    const timing = await writeContents(result, join(staging.path, "new"), options);
    await lastChance(options.signal);
    sealFor(inputsOf(result.source), dirname(destination))(join(staging.path, "new"), destination);
    install(join(staging.path, "new"), destination, join(staging.path, SET_ASIDE), claim);
    return timing;
  } catch (error) {
    throw writeFailure(folder, error);
  }
}

async function checkReopens({ metrics, timing, ...rest }: Result): Promise<void> {
  const { checkRecords } = await import("./schema.ts");
  let records: unknown;
  try {
    records = JSON.parse(toJson({ manifest: { ...rest, arrays: {}, files: {} }, metrics, timing }));
  } catch (error) {
    throw unsavable(`its records are not JSON (${messageOf(error)})`);
  }
  const checked = checkRecords(records);
  if (typeof checked === "string")
    throw unsavable(`${checked.replace("manifest.", "")} is missing, or of the wrong type`);
}

/**
 * Writes a result as a folder of arrays, images and a report, whole or not at all. An earlier bundle of the same
 * source and analysis is replaced, and files that were added to it are kept; any other folder that holds something is refused.
 */
export async function saveBundle(result: Result, folder: string, options: SaveBundleOptions = {}): Promise<void> {
  checkResult(result);
  // One of ours is known to open again; the check costs a load of its schema.
  if (!analysisOf(result)) await checkReopens(result);
  await writeBundle(result, folder, options);
}
