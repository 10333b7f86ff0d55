// A result's arrays as one file.

import { present } from "../../analyses/presentation/present.ts";
import type { OrientationResult } from "../../analyses/table.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { invalidOption } from "../../core/errors.ts";
import type { Origin, Result } from "../../dataset/provenance.ts";
import { checkResult } from "../bundle/check-result.ts";
import { scalesOf } from "../bundle/scales.ts";
import { inputsOf } from "../inputs.ts";
import { writeEmdArrays } from "./emd.ts";
import { type Format, formatOfOutput, hdf5Output } from "./formats.ts";
import { writeHyperspyArrays } from "./hyperspy.ts";
import { arrayForMrc, mrcOutput } from "./mrc.ts";
import { orientationsOutput } from "./orientations.ts";
import { type Arrays, type Output, writeOutput } from "./output.ts";
import { hasPeaks, peaksCsvOutput, writeBraggVectors } from "./peaks.ts";
import { writeZarrArrays, zarrOutput } from "./zarr.ts";

const ORIENTATIONS = ["euler", "crystal", "reliable", "explained"];
/** The formats that hold only some arrays. */
const HELD: Partial<Record<Format, string[]>> = { csv: ["peaks"], ang: ORIENTATIONS, ctf: ORIENTATIONS };

function withoutFiles({ files: _files, inputs, ...rest }: Origin): object {
  return { ...rest, inputs: inputs?.map(withoutFiles) };
}

export async function saveArrays(
  result: Result,
  path: string,
  options: Pick<RunOptions, "signal"> & { readonly overwrite?: boolean; readonly array?: string },
): Promise<{ files: string[]; arrays: string[] }> {
  checkResult(result);
  const { operation, revision, source, parameters, results, warnings } = result;
  const presentation = await present(result);
  const scales = scalesOf(result, presentation);
  const contents: Arrays = {
    arrays: Object.entries(result.arrays).flatMap(([name, array]) =>
      array ? [{ name, array, scale: scales[name] }] : [],
    ),
    calibration: parameters.calibration,
    record: JSON.stringify({
      operation,
      revision,
      source: withoutFiles(source),
      parameters,
      results,
      warnings,
    }),
  };
  const isMap = operation === "orientation";
  const format = formatOfOutput(path);
  if (options.array !== undefined && format !== "mrc")
    throw invalidOption(`--array chooses the image of an .mrc file, but ${path} holds every array`);
  const main = presentation.mainPanel ?? presentation.panels[0]?.name;
  const single = format === "mrc" ? arrayForMrc(contents, options.array, main) : undefined;
  const outputs: Partial<Record<Format, () => Output>> = {
    emd: () =>
      hdf5Output(path, (file) => {
        writeEmdArrays(file, contents);
        if (hasPeaks(result)) writeBraggVectors(file, result);
      }),
    csv: hasPeaks(result) ? () => peaksCsvOutput(path, result) : undefined,
    ang: isMap ? () => orientationsOutput(path, "ang", result as OrientationResult) : undefined,
    ctf: isMap ? () => orientationsOutput(path, "ctf", result as OrientationResult) : undefined,
    mrc: single && (() => mrcOutput(path, single)),
    hspy: () => hdf5Output(path, (file) => writeHyperspyArrays(file, contents)),
    zspy: () => zarrOutput(path, (store) => writeHyperspyArrays(store, contents)),
    zarr: () => zarrOutput(path, (store) => writeZarrArrays(store, contents)),
  };
  const output = outputs[format]?.();
  if (!output) throw invalidOption(`${path} must end in .emd, .hspy, .zspy, .zarr or .mrc, to hold a result's arrays`);
  const rules = { overwrite: options.overwrite, inputs: () => inputsOf(source) };
  const files = await writeOutput(path, output, rules, { signal: options.signal });
  return {
    files,
    arrays: HELD[format] ?? (single ? [single] : contents.arrays).map(({ name }) => name),
  };
}
