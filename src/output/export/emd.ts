// EMD 1.0 as py4DSTEM reads it: frames as a DataCube, and a result as a tree of Arrays. Uncompressed, so that no
// reader needs a plugin.
import { randomUUID } from "node:crypto";
import type { AxisScale } from "../../analyses/presentation/presentation.ts";
import { bytesOf, ndArray, sizeOf } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { NOTE_NAME, noteText, RESULT_NAME } from "../../io/note.ts";
import type { Hdf5Writer } from "./hdf5-writer.ts";
import type { Arrays, FramesWithAxes } from "./output.ts";
import { type Attributes, axesOfFrames, type Signal, unitOf } from "./signal.ts";

const UNITS: Readonly<Partial<Record<AxisScale["unit"], string>>> = { Å: "A", "1/Å": "A^-1", px: "pixels" };

const unitsOf = (axis: AxisScale | null): string => (axis ? (UNITS[axis.unit] ?? axis.unit) : "pixels");

function writeRoot(file: Hdf5Writer, root: string, attributes: Attributes): void {
  const version = { version_major: 1n, version_minor: 0n };
  const author = { UUID: randomUUID(), authoring_program: "stemkit", authoring_user: "" };
  file.attributes("/", { emd_group_type: "file", ...version, ...author, ...attributes });
  file.group(root, { emd_group_type: "root", python_class: "Root" });
}

function writeAxes(file: Hdf5Writer, group: string, axes: Signal["axes"], names: readonly string[]): void {
  for (const [i, axis] of axes.entries()) {
    const start = axis?.start ?? 0;
    const firstTwo = ndArray("float64", [2], Float64Array.of(start, start + (axis?.step ?? 1)));
    file.dataset(`${group}/dim${i}`, firstTwo, { name: names[i] ?? `dim${i}`, units: unitsOf(axis) });
  }
}

export function writeCalibration(
  file: Hdf5Writer,
  root: string,
  calibration: Calibration,
  target: string,
  beam?: Pair,
): void {
  const group = `${root}/metadatabundle/calibration`;
  const [down, across, pixel] = axesOfFrames(calibration);
  file.group(`${root}/metadatabundle`, { emd_group_type: "metadatabundle" });
  file.group(group, { emd_group_type: "metadata", python_class: "Calibration" });
  // It has one step for both axes, so two that differ stay in the dim vectors alone.
  const step = down.step === across.step ? down : null;
  const entries = {
    R_pixel_size: step?.step ?? 1,
    R_pixel_units: unitsOf(step),
    Q_pixel_size: pixel.step,
    Q_pixel_units: unitsOf(pixel),
    convergence_semiangle_mrad: calibration.semiangleMrad?.value,
    // py4DSTEM keeps the direct beam here, and not in the axes. Its x is the row.
    ...(beam && { qx0: beam[0], qy0: beam[1], qx0_mean: beam[0], qy0_mean: beam[1], qx0_shift: 0, qy0_shift: 0 }),
    _root_treepath: "",
  };
  for (const [name, value] of Object.entries(entries)) file.dataset(`${group}/${name}`, value, { type: typeof value });
  file.group(`${group}/_target_paths`, { type: "list_of_strings", length: 1n });
  file.dataset(`${group}/_target_paths/0`, target);
}

export async function writeEmdFrames(file: Hdf5Writer, frames: FramesWithAxes): Promise<void> {
  const { dtype, scanShape, detectorShape } = frames;
  const root = "/datacube_root";
  const cube = `${root}/datacube`;
  writeRoot(file, root, { [NOTE_NAME]: noteText(frames) });
  file.group(cube, { emd_group_type: "array", python_class: "DataCube" });
  writeAxes(file, cube, axesOfFrames(frames.axes), ["Rx", "Ry", "Qx", "Qy"]);
  writeCalibration(file, root, frames.axes, "/datacube", frames.beam);

  const put = file.frames(`${cube}/data`, [...scanShape, ...detectorShape], dtype, false);
  file.attributes(`${cube}/data`, { units: "pixel intensity" });
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  let position = 0;
  for await (const strip of frames.strips()) {
    for (let at = 0; at < strip.byteLength; at += frameBytes, position++)
      put([Math.floor(position / scanShape[1]), position % scanShape[1]], bytesOf(strip).subarray(at, at + frameBytes));
  }
}

export function writeEmdArrays(file: Hdf5Writer, { arrays, record }: Arrays): void {
  const root = "/result";
  writeRoot(file, root, { [RESULT_NAME]: record });
  for (const { name, array, scale } of arrays) {
    const group = `${root}/${name}`;
    file.group(group, { emd_group_type: "array", python_class: "Array" });
    file.dataset(`${group}/data`, array, { units: unitOf(scale) ?? "" });
    writeAxes(file, group, scale.axes, []);
  }
}
