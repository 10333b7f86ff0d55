// Recognises a file by its content and hands it to its format.
import { StemkitError } from "../base/errors.ts";
import { InputFile } from "../base/files.ts";
import { isArina, readArina } from "./formats/arina.ts";
import { hdf5Engine } from "./hdf5/engine.ts";
import { Hdf5Files } from "./hdf5/tree.ts";
import type { Source } from "./source.ts";

export async function openSource(path: string, _options: { dataset?: string }): Promise<Source> {
  using _file = new InputFile(path);
  using files = new Hdf5Files(await hdf5Engine());
  const root = files.root(path);
  if (!isArina(root))
    throw new StemkitError("unsupported", "this is not an ARINA master", {
      file: path,
      nextStep: "Give NAME_master.h5",
    });
  const source = readArina(root);
  return { ...source, warnings: [...source.warnings, ...files.engine.warnings] };
}
