// Dark and gain references, read from files or taken from arrays.
import { extname, resolve } from "node:path";
import { chooseBackend } from "../../compute/choose.ts";
import { type NdArray, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import { invalidOption } from "../../core/errors.ts";
import type { FileIdentity } from "../../core/files.ts";
import { area, formatShape } from "../../core/geometry.ts";
import { Access, isWithin, type RawOptions, type SourceOptions } from "../../io/access.ts";
import { plainLayout } from "../layout/scan-layout.ts";
import { sha256 } from "../provenance.ts";
import { reduceScan } from "../reduce-scan.ts";
import { sourceAt } from "../source-at.ts";
import { type Acquisition, View } from "../view.ts";
import { type DetectorOptions, givenDetector, type Reference } from "./flat-field.ts";

function referenceOfArray(option: string, { shape, data }: NdArray): Reference {
  if (shape.length !== 2 || data.length !== area([shape[0], shape[1]]))
    throw invalidOption(
      `the ${option} reference must be one frame, not ${data.length} values of shape ${formatShape(shape)}`,
    );
  const values = toFloat64(data);
  return { record: { frames: 1, sha256: sha256(values) }, shape, values };
}

/** Every frame counts, so a reference needs no scan shape. */
async function average(path: string, { source, files }: Awaited<ReturnType<typeof sourceAt>>): Promise<Reference> {
  const { store, narrowing, pixelMask } = source;
  if (!store) throw source.problem ?? invalidOption(`the reference ${path} holds no frames`);
  const frames = store.frameCount;
  const layout = plainLayout([1, frames], "its frames");
  const view = new View({ name: path, path, files, source, store, layout }, { badPixels: "keep" });
  const backend = await chooseBackend({ backend: frames > 1 ? "cpu" : "reference" });
  const { pattern } = await reduceScan(view, backend, { pattern: true }, {});
  const { min, scale } = narrowing?.kind === "scaled" ? narrowing : { min: 0, scale: 1 };
  const values = toFloat64(pattern as TypedArray).map((total, pixel) =>
    pixelMask?.[pixel] ? Number.NaN : min + (scale * total) / frames,
  );
  return { record: { path, frames, sha256: sha256(values) }, shape: store.detectorShape, values };
}

/** The last that was read for each option, since a batch or a server opens every acquisition with the same. */
const recent = new Map<string, { key: string; reference: Reference }>();

export async function readReference(
  option: string,
  path: string,
  raw: RawOptions,
  confineTo?: string,
): Promise<{ reference: Reference; files: readonly FileIdentity[] }> {
  // The user names a reference, so it may lie outside a folder that acquisitions are confined to. One inside is confined too.
  const opened = await sourceAt(path, raw, new Access(isWithin(confineTo, path) ? confineTo : undefined));
  const key = JSON.stringify([opened.files, raw]);
  const last = recent.get(option);
  const reference = last?.key === key ? last.reference : await average(path, opened);
  recent.set(option, { key, reference });
  return { reference, files: opened.files };
}

/** A file with the ending of a scan of bare frames is taken to be laid out like it. */
export function rawOptionsFor(path: string, scanPath: string | undefined, options: RawOptions): RawOptions {
  const { rawShape, rawDtype, rawOffset, rawGap, rawBigEndian } = options;
  const isBareToo = extname(path).toLowerCase() === extname(scanPath ?? "").toLowerCase();
  return isBareToo ? { rawShape, rawDtype, rawOffset, rawGap, rawBigEndian } : {};
}

function withReferences(acquisition: Acquisition, options: DetectorOptions<Reference>): Acquisition {
  const referenceOf = (option: string, given: Reference | NdArray): Reference =>
    "record" in given ? given : referenceOfArray(option, given);
  const dark = typeof options.dark === "object" ? referenceOf("dark", options.dark) : options.dark;
  const gain = options.gain && referenceOf("gain", options.gain);
  return { ...acquisition, detector: givenDetector(acquisition.source, { ...options, dark, gain }) };
}

/** For frames that come from no file. */
export function withDetectorArrays(acquisition: Acquisition, options: DetectorOptions<never>): Acquisition {
  if ([options.dark, options.gain].some((given) => typeof given === "string"))
    throw invalidOption("these frames come from no file, so their dark and gain references must be arrays");
  return withReferences(acquisition, options);
}

/** The references' files become the acquisition's too, so they are guarded and watched as its own are. */
export async function withDetectorFiles(
  acquisition: Acquisition,
  options: DetectorOptions & SourceOptions,
): Promise<Acquisition> {
  const files = [...acquisition.files];
  async function referenceAt(option: string, path: string): Promise<Reference> {
    const found = await readReference(
      option,
      resolve(path),
      rawOptionsFor(path, acquisition.path, options),
      options.confineTo,
    );
    files.push(...found.files);
    return found.reference;
  }
  const dark = typeof options.dark === "string" ? await referenceAt("dark", options.dark) : options.dark;
  const gain = typeof options.gain === "string" ? await referenceAt("gain", options.gain) : options.gain;
  return withReferences({ ...acquisition, files }, { ...options, dark, gain });
}
