// A convention is a way of describing an array inside an HDF5 file or a Zarr store, such as EMD or NeXus.
import type { Found } from "../../hdf5/search.ts";
import type { Hdf5Node } from "../../hdf5/tree.ts";
import type { Source } from "../../source.ts";

export interface Facts extends Pick<Source, "format" | "calibration" | "scanShape"> {
  /** Of the stored axes, if their labels give one. */
  readonly order?: readonly number[];
  readonly hasBeamInCorners?: boolean;
}

/** What the groups of HDF5 and of Zarr have in common. */
export interface Group {
  get(path: string): Group | undefined;
  numbers(path: string): readonly number[] | undefined;
  attribute(name: string): readonly unknown[] | undefined;
  numberAttribute(name: string): number | undefined;
  textAttribute(name: string): string | undefined;
}

/** Undefined if the dataset does not follow this convention. */
export type Convention = (found: Found, root: Hdf5Node) => Facts | undefined;
