// Another recording by a scan's camera, such as its probe in vacuum, as one frame that can be compared with the scan's.
import { resolve } from "node:path";
import type { FlatField } from "../../compute/backend.ts";
import type { NdArray } from "../../core/arrays.ts";
import type { FileIdentity } from "../../core/files.ts";
import { sameShape } from "../../core/geometry.ts";
import { type OpenOptions, open, viewOf } from "../dataset.ts";
import { medianOfFinite } from "./flat-field.ts";
import { rawOptionsFor, readReference } from "./references.ts";

/** A pattern whose background is nearer to zero than to the dark level was corrected before it was saved. */
function corrected(values: Float64Array, { dark, scale }: FlatField): Float64Array {
  const lit = values.map((value, pixel) => value - dark[pixel]);
  if (Math.abs(medianOfFinite(values)) < Math.abs(medianOfFinite(lit))) return values;
  return lit.map((value, pixel) => value * scale[pixel]);
}

/** The mean of its frames, corrected as the scan's are if it has their pixels. */
export async function companionFrame(
  path: string,
  scanPath: string,
  options: OpenOptions,
): Promise<{ frame: NdArray; files: readonly FileIdentity[] }> {
  const raw = rawOptionsFor(path, scanPath, options);
  const { reference, files } = await readReference("companion", resolve(path), raw, options.confineTo);
  let { values } = reference;
  if (options.dark !== undefined || options.gain !== undefined) {
    using scan = await open(scanPath, options);
    const { detector, store } = viewOf(scan).acquisition;
    if (detector?.flatField && sameShape(reference.shape, store.detectorShape))
      values = corrected(values, detector.flatField);
  }
  const data = values.map((value) => (Number.isFinite(value) ? value : 0));
  return { frame: { dtype: "float64", shape: reference.shape, data }, files };
}
