// Frames as a Zarr folder that is one array, and a result as a group of them.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { isFolder } from "../../core/files.ts";
import { NOTE_NAME, noteText, RESULT_NAME } from "../../io/note.ts";
import { writeChunks } from "./chunks.ts";
import { type Arrays, type FramesWithAxes, type Output, refusal } from "./output.ts";
import { axesOfFrames, type Signal, unitOf } from "./signal.ts";
import { foreignPartOf } from "./zarr-contents.ts";
import { ZarrWriter } from "./zarr-writer.ts";

/** xarray takes the names of the axes from the first. */
function attributesOf(names: readonly string[], axes: Signal["axes"]): object {
  return {
    _ARRAY_DIMENSIONS: names,
    axis_steps: axes.map((axis) => axis?.step ?? 1),
    axis_starts: axes.map((axis) => axis?.start ?? 0),
    axis_units: axes.map((axis) => axis?.unit ?? ""),
  };
}

function checkReplaceable(path: string): void {
  if (!isFolder(path)) return;
  if (![".zarray", ".zgroup", "zarr.json"].some((mark) => existsSync(join(path, mark))))
    throw refusal(path, "this folder is of another kind, and will not be overwritten");
  const foreign = foreignPartOf(path);
  const nextStep = `Choose another name. To add to a group and keep what it holds, name a new member, as in ${join(path, "new.zarr")}`;
  if (foreign) throw refusal(path, `this folder also holds ${foreign}, and will not be overwritten`, nextStep);
}

export function zarrOutput(path: string, fill: (store: ZarrWriter) => void | Promise<void>): Output {
  async function write(folder: string): Promise<void> {
    const store = new ZarrWriter(join(folder, basename(path)));
    await fill(store);
    await store.finish();
  }
  return { names: [basename(path)], isFolder: true, checkPlace: () => checkReplaceable(path), write };
}

export function writeZarrFrames(store: ZarrWriter, frames: FramesWithAxes): Promise<void> {
  const names = ["scan_row", "scan_col", "detector_row", "detector_col"];
  store.group("", { ...attributesOf(names, axesOfFrames(frames.axes, frames.beam)), [NOTE_NAME]: noteText(frames) });
  return writeChunks(store, "", frames);
}

export function writeZarrArrays(store: ZarrWriter, { arrays, record }: Arrays): void {
  store.group("", { [RESULT_NAME]: record });
  for (const { name, array, scale } of arrays) {
    const names = array.shape.map((_, axis) => `${name}_axis_${axis}`);
    store.dataset(name, array);
    store.group(name, { ...attributesOf(names, scale.axes), units: unitOf(scale) });
  }
}
