// Which format a path asks for.
import { basename } from "node:path";
import { invalidOption } from "../../core/errors.ts";
import { Hdf5Writer } from "./hdf5-writer.ts";
import { type Output, singleFile } from "./output.ts";

export type Format = "arina" | "npy" | "emd" | "hspy" | "zspy" | "zarr" | "resident" | "csv" | "ang" | "ctf" | "mrc";

export function formatOfOutput(path: string): Format {
  const ending = /\.(h5|hdf5|emd|npy|hspy|zspy|zarr|resident|csv|ang|ctf|mrc)$/i
    .exec(basename(path))?.[1]
    .toLowerCase();
  if (!ending)
    throw invalidOption(`${path} must end in _master.h5 or .h5 (ARINA), .emd, .hspy, .zspy, .zarr, .npy or .resident`);
  return ending === "h5" || ending === "hdf5" ? "arina" : (ending as Format);
}

export function hdf5Output(path: string, fill: (file: Hdf5Writer) => void | Promise<void>): Output {
  return singleFile(path, async (target) => {
    using file = new Hdf5Writer(target);
    await fill(file);
    file.finish();
  });
}
