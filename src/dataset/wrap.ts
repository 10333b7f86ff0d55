// Arrays in memory as datasets.
import { dtypeOf, type NdArray, product } from "../core/arrays.ts";
import { invalidOption } from "../core/errors.ts";
import { formatShape, type Pair } from "../core/geometry.ts";
import { knownShape, type Source } from "../io/source.ts";
import { joinStores, memoryStore } from "../io/stores.ts";
import { type Dataset, datasetOf } from "./dataset.ts";
import { framesToConsult, type LayoutOptions, resolveLayout, withShown } from "./layout/scan-layout.ts";
import type { DetectorOptions } from "./references/flat-field.ts";
import { withDetectorArrays } from "./references/references.ts";
import { shapeShownIn } from "./shown-shape/shape.ts";
import type { Selection } from "./view.ts";

export interface WrapOptions extends LayoutOptions, DetectorOptions<never>, Selection {
  readonly name?: string;
}

type Values = NdArray["data"];

/** Values in C order: in one array, or in `parts` of whole frames, as `read` gives them. */
export type Wrappable = { readonly shape: readonly number[] } & (
  | { readonly data: Values }
  | { readonly parts: readonly Values[] }
);

/** The shape is (rows, columns, height, width), (frames, height, width), or for a series (scans, rows, columns, height, width). The values are not copied. */
export function wrap(array: Wrappable, options: WrapOptions = {}): Dataset {
  const { shape } = array;
  const name = options.name ?? "array";
  const parts = "parts" in array ? array.parts : [array.data];
  const dtype = dtypeOf(parts[0]);
  if (!dtype || parts.some((part) => dtypeOf(part) !== dtype) || ("dtype" in array && array.dtype !== dtype))
    throw invalidOption("the data must be a typed array of integers or floats, of the dtype that it states");
  if (![3, 4, 5].includes(shape?.length) || !shape.every((length) => Number.isInteger(length) && length > 0))
    throw invalidOption(`the shape must be 3, 4 or 5 whole numbers above 0, not ${shape}`);
  const detectorShape: Pair = [shape[shape.length - 2], shape[shape.length - 1]];
  const length = parts.reduce((total, part) => total + part.length, 0);
  if (length !== product(shape) || parts.some((part) => part.length % product(detectorShape) !== 0))
    throw invalidOption(`${length} values do not make the whole frames of a ${formatShape(shape)} array`);

  const store = joinStores(parts.map((part) => memoryStore(name, part, dtype, detectorShape)));
  const scanShape = shape.length > 3 ? knownShape(shape.at(-4), shape.at(-3), "the array's shape") : undefined;
  const repeats = shape.length === 5 ? shape[0] : undefined;
  const source: Source = { format: "memory", store, scanShape, repeats, calibration: {}, warnings: [] };
  const counts = framesToConsult(source, options);
  const settled = withShown(options, counts && shapeShownIn(parts, store, counts));
  const recorded = { name, files: [], source, store, layout: resolveLayout(name, source, settled) };
  return datasetOf(withDetectorArrays(recorded, options), options);
}
