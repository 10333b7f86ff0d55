// The reference's results, kept so that they need not be computed again: one folder of .npy files for each operation.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { StemkitError, writeFailure } from "../../core/errors.ts";
import type { FileIdentity } from "../../core/files.ts";
import { decodeNpy, encodeNpy } from "../../core/npy.ts";
import { rename } from "../../core/writing/rename.ts";
import { Staging } from "../../core/writing/staging.ts";
import { readJson, toJson } from "../../output/bundle/format.ts";
import { sealFor } from "../../output/inputs.ts";
import type { Arrays } from "./gates.ts";

const INDEX = "goldens.json";
const FORMAT = "stemkit-goldens";
const VERSION = 1;

export type Goldens = Readonly<Record<string, Arrays>>;

/** `request` is what they were computed from. */
export function saveGoldens(folder: string, request: object, goldens: Goldens, sources: readonly FileIdentity[]): void {
  try {
    if (existsSync(folder) && readdirSync(folder).length > 0 && readJson(folder, INDEX)?.format !== FORMAT)
      throw new StemkitError("output", "this folder holds something other than goldens", {
        file: folder,
        nextStep: "Choose another",
      });
    using staging = new Staging(folder);
    const files = Object.entries(goldens).flatMap(([operation, arrays]) =>
      Object.entries(arrays).flatMap(([name, array]) =>
        array ? [[`${operation}.${name}.npy`, encodeNpy(array)] as const] : [],
      ),
    );
    const arrays = Object.fromEntries(
      Object.entries(goldens).map(([operation, each]) => [operation, Object.keys(each)]),
    );
    mkdirSync(folder, { recursive: true });
    const seal = sealFor(sources, folder);
    for (const [name, content] of [
      ...files,
      [INDEX, toJson({ format: FORMAT, version: VERSION, request, arrays })] as const,
    ]) {
      writeFileSync(join(staging.path, name), content);
      seal(join(staging.path, name), join(folder, name));
      rename(join(staging.path, name), join(folder, name));
    }
  } catch (error) {
    throw writeFailure(folder, error);
  }
}

export function readGoldens(folder: string, request: object): Goldens {
  const index = readJson(folder, INDEX);
  const refuse = (reason: string): StemkitError =>
    new StemkitError("not-found", reason, { file: folder, nextStep: "Capture them with --recapture" });
  if (index?.format !== FORMAT || index.version !== VERSION) throw refuse("there are no goldens here");
  if (!isDeepStrictEqual(index.request, JSON.parse(JSON.stringify(request))))
    throw refuse("these goldens are for other data or options");
  const arrayAt = (name: string): Arrays[string] => {
    if (!/^\w+\.\w+$/.test(name) || !existsSync(join(folder, `${name}.npy`)))
      throw refuse(`the golden ${name} is missing`);
    return decodeNpy(readFileSync(join(folder, `${name}.npy`)), join(folder, `${name}.npy`));
  };
  return Object.fromEntries(
    Object.entries(index.arrays as Record<string, string[]>).map(([operation, names]) => [
      operation,
      Object.fromEntries(names.map((name) => [name, arrayAt(`${operation}.${name}`)])),
    ]),
  );
}
