// HyperSpy's layout, which is the same in HDF5 (.hspy) and in Zarr (.zspy).
import type { Calibration } from "../../core/calibration.ts";
import { NOTE_NAME, noteText, RESULT_NAME } from "../../io/note.ts";
import { writeChunks } from "./chunks.ts";
import type { Arrays, FramesWithAxes } from "./output.ts";
import { axesOfFrames, type Signal, type Tree, unitOf } from "./signal.ts";

const FILE = { file_format: "HyperSpy", file_format_version: "3.3" };

/** The axes of the image that HyperSpy is to show: the last two of one unit, or else the last alone. */
function signalAxesOf(axes: Signal["axes"]): number[] {
  const last = axes.findLastIndex((axis, i) => axis && axis.unit === axes[i - 1]?.unit);
  return last > 0 ? [last - 1, last] : [axes.length - 1];
}

function axisNamesOf(axes: Signal["axes"]): string[] {
  const [down, across] = signalAxesOf(axes);
  const prefix = ["mrad", "1/Å"].includes(axes[down]?.unit ?? "") ? "k" : "";
  const names = across === undefined ? {} : { [down]: `${prefix}y`, [across]: `${prefix}x` };
  return axes.map((_, i) => names[i] ?? `axis ${i}`);
}

/** Returns the path for its data. */
function describe(tree: Tree, signal: Signal, { voltageKv, semiangleMrad }: Calibration, signalType: string): string {
  const { name, shape, axes, axisNames, unit } = signal;
  const group = `Experiments/${name}`;
  const shown = signalAxesOf(axes);
  for (const [i, axis] of axes.entries()) {
    tree.group(`${group}/axis-${i}`, {
      name: axisNames[i],
      size: BigInt(shape[i]),
      offset: axis?.start ?? 0,
      scale: axis?.step ?? 1,
      units: axis?.unit,
      navigate: !shown.includes(i),
    });
  }
  tree.group(`${group}/metadata/General`, { title: name });
  tree.group(`${group}/metadata/Signal`, { signal_type: signalType, quantity: unit && `${name} (${unit})` });
  const microscope = { beam_energy: voltageKv?.value, convergence_angle: semiangleMrad?.value };
  tree.group(`${group}/metadata/Acquisition_instrument/TEM`, { acquisition_mode: "STEM", ...microscope });
  tree.group(`${group}/original_metadata`);
  return `${group}/data`;
}

export function writeHyperspyFrames(tree: Tree, frames: FramesWithAxes): Promise<void> {
  const shape = [...frames.scanShape, ...frames.detectorShape];
  const signal = {
    name: "frames",
    shape,
    axes: axesOfFrames(frames.axes, frames.beam),
    axisNames: ["y", "x", "ky", "kx"],
  };
  tree.group("/", { ...FILE, [NOTE_NAME]: noteText(frames) });
  return writeChunks(tree, describe(tree, signal, frames.calibration, "electron_diffraction"), frames);
}

export function writeHyperspyArrays(tree: Tree, { arrays, calibration, record }: Arrays): void {
  tree.group("/", { ...FILE, [RESULT_NAME]: record });
  for (const { name, array, scale } of arrays) {
    const signal = {
      name,
      shape: array.shape,
      axes: scale.axes,
      axisNames: axisNamesOf(scale.axes),
      unit: unitOf(scale),
    };
    tree.dataset(describe(tree, signal, calibration, ""), array);
    tree.group(`Experiments/${name}/original_metadata`, { [RESULT_NAME]: record });
  }
}
