// Reopens a bundle, checking every byte that it hands back.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AnyResult } from "../../analyses/registry.ts";
import { StemkitError } from "../../core/errors.ts";
import { InputFile } from "../../core/files.ts";
import { sameShape } from "../../core/geometry.ts";
import { decodeNpy } from "../../core/npy.ts";
import { type Origin, sha256 } from "../../dataset/provenance.ts";
import { addBundleInput } from "../inputs.ts";
import { BUNDLE_FORMAT, BUNDLE_VERSION, ownFilesOf, readRecord } from "./format.ts";

const COMPUTE_AGAIN = "Compute it again from its source";

function openPart(path: string): InputFile {
  try {
    return new InputFile(path);
  } catch (error) {
    if (Object(error).code !== "not-found") throw error;
    throw new StemkitError("corrupt", "this part of the bundle is missing", { file: path, nextStep: COMPUTE_AGAIN });
  }
}

export function readChecked(folder: string, name: string, hash: string): Buffer {
  const path = join(folder, name);
  using file = openPart(path);
  const bytes = file.read(0, file.size);
  if (sha256(bytes) === hash) return bytes;
  throw new StemkitError("corrupt", "it has changed since the bundle was written", {
    file: path,
    nextStep: COMPUTE_AGAIN,
  });
}

/** Gives back what `saveBundle` was given. It needs no source file. An analysis that is not known here opens as data. */
export async function openBundle(folder: string): Promise<AnyResult> {
  const [found, metrics, timing] = ["manifest", "metrics", "timing"].map((name) => readRecord(folder, `${name}.json`));
  if (found?.format !== BUNDLE_FORMAT) {
    const code = existsSync(join(folder, "manifest.json")) ? "corrupt" : "not-found";
    throw new StemkitError(code, "there is no readable stemkit manifest here", {
      file: folder,
      nextStep: "Give the bundle's own folder",
    });
  }
  if (found.version !== BUNDLE_VERSION) {
    throw new StemkitError("unsupported", `this bundle has format version ${found.version}`, {
      file: folder,
      nextStep: "Update stemkit",
    });
  }
  const records = (await import("./schema.ts")).checkRecords({ manifest: found, metrics, timing });
  if (typeof records === "string")
    throw new StemkitError("corrupt", `the bundle is damaged at ${records}`, { file: folder, nextStep: COMPUTE_AGAIN });

  const { operation, revision, key, source, parameters, backend, results, warnings } = records.manifest;
  const arrays = Object.entries(records.manifest.arrays).map(([name, { dtype, shape, sha256: hash }]) => {
    const file = `arrays/${name}.npy`;
    const array = decodeNpy(readChecked(folder, file, hash), join(folder, file));
    if (array.dtype === dtype && sameShape(array.shape, shape)) return [name, array];
    throw new StemkitError("corrupt", `the manifest does not describe ${file}`, {
      file: folder,
      nextStep: COMPUTE_AGAIN,
    });
  });
  addBundleInput(source as unknown as Origin, folder, ownFilesOf(found));
  return {
    operation,
    ...(revision !== undefined && { revision }),
    ...(key !== undefined && { key }),
    source,
    parameters,
    backend,
    results,
    arrays: Object.fromEntries(arrays),
    warnings,
    metrics,
    timing,
  } as unknown as AnyResult;
}
