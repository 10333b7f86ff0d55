import { basename } from "node:path";
import type { Definition } from "../../analyses/definition.ts";
import { type Input, isDataset, type ScanImage, slotAt } from "../../analyses/inputs.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { InputFile, identify, isFolder } from "../../core/files.ts";
import { parseNpyHeader } from "../../core/npy.ts";
import { byNumberedName } from "../../core/text.ts";
import type { OpenOptions } from "../../dataset/dataset.ts";
import { CALIBRATION } from "../../dataset/options.ts";
import { readJson } from "../../output/bundle/format.ts";
import { openBundle } from "../../output/bundle/open.ts";
import { openInput } from "./lent.ts";
import { npyFile } from "./values.ts";

interface Place {
  readonly path: string;
  readonly options: OpenOptions;
}

function imageAt(path: string): ScanImage | undefined {
  if (!/\.npy$/i.test(path)) return undefined;
  using file = new InputFile(path);
  if (parseNpyHeader(file.read(0, 4096), path).shape.length !== 2) return undefined;
  return { ...npyFile(path), name: basename(path).slice(0, -".npy".length), file: identify(path) };
}

/** A folder stands for its acquisitions, each with the options for reading that it needs. */
async function listed(given: readonly Place[]): Promise<Place[]> {
  const { Search } = await import("../../dataset/folders/search.ts");
  const places: Place[] = [];
  for (const place of given) {
    const found = isFolder(place.path) ? await new Search(place.path, place.options).look() : undefined;
    places.push(...(found?.map(({ inspection: { path }, options }) => ({ path, options })) ?? [place]));
  }
  if (places.length > 0) return places.sort((a, b) => byNumberedName(a.path, b.path));
  throw new StemkitError("not-found", "there are no acquisitions here", {
    file: given[0].path,
    nextStep: "Check the path",
  });
}

/** A bundle's acquisition is not read, and need not be there. */
export async function inputsAt(
  definition: Definition,
  paths: readonly string[],
  options: OpenOptions,
  opened: DisposableStack,
): Promise<Input[]> {
  const given = paths.map((path) => ({ path, options }));
  const inputs: Input[] = [];
  for (const { path, options } of definition.inputs[0].isList ? await listed(given) : given) {
    const { takes } = slotAt(definition, inputs.length);
    const isBundle = takes.includes("result") && readJson(path, "manifest.json") !== undefined;
    const image = takes.includes("image") && !isBundle ? imageAt(path) : undefined;
    inputs.push(isBundle ? await openBundle(path) : (image ?? opened.use(await openInput(path, options))));
  }
  if (inputs.some(isDataset) || Object.keys(options).every((name) => name in CALIBRATION)) return inputs;
  const what = "operation" in inputs[0] ? "a bundle" : "an image";
  throw invalidOption(`${paths[0]} is ${what}, whose selection is already made. To change it, give the acquisition`);
}
