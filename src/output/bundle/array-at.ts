// The array that a user names by a path: a .npy file, or BUNDLE/ARRAY.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { ArrayDtype, NdArray } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { InputFile } from "../../core/files.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { decodeNpy } from "../../core/npy.ts";
import { arrayOfResult, type FoundArray } from "../../dataset/named-arrays.ts";
import { addCommandInput } from "../inputs.ts";

export function npyAt(path: string): NdArray<ArrayDtype> {
  using input = new InputFile(path);
  addCommandInput(path);
  checkLimit("the array's size in bytes", input.size, LIMITS.chunkBytes, path);
  return decodeNpy(input.read(0, input.size), path);
}

export async function arrayAt(path: string): Promise<FoundArray> {
  // A bundle's own file is taken through the bundle too, which knows what part of the scan it covers.
  const [, folder = dirname(path), name = basename(path)] = /^(.*?)[/\\]?\barrays[/\\](\w+)\.npy$/s.exec(path) ?? [];
  const manifest = join(folder, "manifest.json");

  if (existsSync(manifest) && !/\.npy$/i.test(name)) {
    addCommandInput(manifest);
    return arrayOfResult(await (await import("./open.ts")).openBundle(folder), name, `the bundle ${folder}`);
  }
  if (/\.npy$/i.test(path)) return npyAt(path);
  throw new StemkitError("not-found", "this is neither a .npy file nor an array of a bundle", {
    file: path,
    nextStep: "Give FILE.npy, or a bundle's folder and the array's name, as in BUNDLE/ARRAY",
  });
}
