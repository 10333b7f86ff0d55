import type { NdArray } from "../../core/arrays.ts";
import { kindOf, type OptionTable } from "../../core/options.ts";
import { type Dataset, isOpenDataset } from "../../dataset/dataset.ts";
import { GEOMETRY, ORIENTATION, REGION } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

/** Text names such an array, until a batch or the server puts it in its place. */
function isVacuum(value: unknown): boolean {
  const { shape, data } = Object(value);
  const isCentres = shape?.length === 3 && shape[2] === 2 && data?.length === 2 * shape[0] * shape[1];
  return isOpenDataset(value) || typeof value === "string" || (isCentres && ArrayBuffer.isView(data));
}

export const FIELDS_OPTIONS = {
  vacuum: {
    kind: kindOf<Dataset | NdArray | string>("an open dataset, or the disk_centre that fields gave for one", isVacuum),
    flag: "--vacuum <FILE>",
    parse: "scanFile",
    namesArrays: "one",
    help: "the same scan without the specimen, which gives the zero of the field and the descan",
  },
  reference: {
    kind: REGION,
    flag: "--reference <R0:R1,C0:C1>",
    parse: "region",
    help: "a part of the selected scan that has no field, and is taken as zero",
  },
  thicknessNm: {
    kind: kindOf<number>("a number in nm above 0", (value) => Number.isFinite(value) && Number(value) > 0),
    flag: "--thickness <NM>",
    parse: "nm",
    help: "the specimen's thickness, by which the fields and the charge are divided (default: give them times the thickness)",
  },
  ...ORIENTATION,
  ...GEOMETRY,
  descan: {
    ...GEOMETRY.descan,
    help: "take the smooth part of the disk's moves for descan, even where it cannot be told from the field",
    negated: "take none of the disk's moves for descan, but for what --vacuum shows",
  },
} as const satisfies OptionTable;

export type FieldsOptions = AnalysisOptions<typeof FIELDS_OPTIONS>;
