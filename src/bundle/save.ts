import { mkdirSync, writeFileSync } from "node:fs";
import { arch, cpus, platform, release, totalmem } from "node:os";
import { join } from "node:path";
import { packageVersion } from "../../ffi/package.ts";
import { runtime } from "../../ffi/runtime.ts";
import { writeFailure } from "../base/errors.ts";
import type { Pair } from "../base/geometry.ts";
import { encodeNpy } from "../base/npy.ts";
import { SET_ASIDE, Staging } from "../base/staging.ts";
import { type Result, sha256 } from "../dataset/provenance.ts";
import { encodeFloatTiff } from "../display/tiff.ts";
import { renderReport } from "../report/html.ts";
import { type AnyResult, present } from "../report/present.ts";
import { draw } from "../report/presentation.ts";
import { checkDestination, install } from "./destination.ts";
import { BUNDLE_FORMAT, BUNDLE_VERSION, toJson } from "./format.ts";

export interface SaveBundleOptions {
  /** Also writes each image's values as a float32 TIFF. */
  readonly tiff?: boolean;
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

function writeContents(result: AnyResult, folder: string, options: SaveBundleOptions): void {
  const began = performance.now();
  const { operation, source, parameters, backend, results, warnings, metrics, timing }: Result = result;
  for (const name of ["", "arrays", "images"]) mkdirSync(join(folder, name));
  const files: Record<string, { bytes: number; sha256: string }> = {};
  const write = (name: string, bytes: Uint8Array): void => {
    writeFileSync(join(folder, name), bytes);
    files[name] = { bytes: bytes.length, sha256: sha256(bytes) };
  };

  const arrays: Record<string, object> = {};
  for (const [name, array] of Object.entries((result as Result).arrays)) {
    if (!array) continue;
    write(`arrays/${name}.npy`, encodeNpy(array));
    arrays[name] = { dtype: array.dtype, shape: array.shape, sha256: files[`arrays/${name}.npy`].sha256 };
  }
  const presentation = present(result);
  const pictures = presentation.panels.map(draw);
  for (const { name, png, values, array, across } of pictures) {
    write(`images/${name}.png`, png);
    if (options.tiff && !across) write(`images/${name}.tif`, encodeFloatTiff(values, array.shape as Pair));
  }
  write("report.html", Buffer.from(renderReport(result, presentation, pictures)));

  const saveMs = performance.now() - began;
  const earlier = timing.wallMs - (timing.stages.save ?? 0);
  const header = {
    format: BUNDLE_FORMAT,
    version: BUNDLE_VERSION,
    stemkit: packageVersion,
    created: new Date().toISOString(),
  };
  const records = {
    metrics,
    timing: { wallMs: earlier + saveMs, stages: { ...timing.stages, save: saveMs } },
    environment: environment(),
    manifest: { ...header, operation, source, parameters, backend, results, warnings, arrays, files },
  };
  for (const [name, record] of Object.entries(records)) writeFileSync(join(folder, `${name}.json`), toJson(record));
}

/**
 * Writes a result as a folder of arrays, images and a report, whole or not at all. An earlier bundle there
 * is replaced, and files that were added to it are kept; any other folder that holds something is refused.
 */
export async function saveBundle(result: AnyResult, folder: string, options: SaveBundleOptions = {}): Promise<void> {
  const destination = checkDestination(folder);
  try {
    using staging = new Staging(destination);
    writeContents(result, join(staging.path, "new"), options);
    install(join(staging.path, "new"), destination, join(staging.path, SET_ASIDE));
  } catch (error) {
    throw writeFailure(folder, error);
  }
}
