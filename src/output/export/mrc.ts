// One array of a result as MRC2014: an image or a volume of float32, with the size of its pixels.
import { writeFileSync } from "node:fs";
import type { AxisScale } from "../../analyses/presentation/presentation.ts";
import { bytesOf } from "../../core/arrays.ts";
import { invalidOption } from "../../core/errors.ts";
import { mean } from "../../core/maths.ts";
import { type Arrays, type Output, singleFile } from "./output.ts";

type Named = Arrays["arrays"][number];

const HEADER_BYTES = 1024;
/** Where each field of the header begins, in words. */
const WORD = {
  shape: 0,
  mode: 3,
  sampling: 7,
  cell: 10,
  angles: 13,
  axes: 16,
  least: 19,
  group: 22,
  version: 27,
  map: 52,
  stamp: 53,
  rms: 54,
  labels: 55,
};
const FLOAT32 = 2;
const VERSION = 20141;
const LITTLE_ENDIAN = 0x4444;
const ANGSTROMS: Readonly<Record<string, number>> = { Å: 1, nm: 10 };

function fits({ array: { shape, dtype, data } }: Named): boolean {
  return (shape.length === 2 || shape.length === 3) && !dtype.startsWith("complex") && data.length > 0;
}

/** Without a name: the phase if there is one, or else the picture that stands for the result. */
export function arrayForMrc({ arrays }: Arrays, wanted: string | undefined, main: string | undefined): Named {
  const fitting = arrays.filter(fits);
  const named = (name: string | undefined): Named | undefined => fitting.find((each) => each.name === name);
  const chosen = wanted === undefined ? (named("phase") ?? named(main)) : named(wanted);
  if (chosen) return chosen;
  const names = fitting.map(({ name }) => name).join(", ");
  throw invalidOption(
    names
      ? `an MRC file holds one real image or volume, so --array must be one of ${names}`
      : "this result has no real image or volume for an MRC file",
  );
}

/** MRC knows only angstrom, and 0 stands for a size that is not known. */
function angstromOf(axis: AxisScale | null | undefined): number {
  return axis ? axis.step * (ANGSTROMS[axis.unit] ?? 0) : 0;
}

function headerOf({ name, array, scale }: Named, values: Float32Array): Buffer {
  const [cols, rows, sections = 1] = array.shape.toReversed();
  const [across, down, deep] = scale.axes.toReversed().map(angstromOf);
  const isVolume = deep > 0;
  const sampling = [cols, rows, isVolume ? sections : 1];
  const cell = [across, down, isVolume ? deep : across].map((size, axis) => (size ?? 0) * sampling[axis]);
  const finite = values.filter(Number.isFinite);
  const level = mean(finite);
  const rms = Math.sqrt(mean(Float64Array.from(finite, (value) => (value - level) ** 2)));
  const range = [Math.min, Math.max].map((pick) => finite.reduce((a, b) => pick(a, b), finite[0]));
  // The standard's way to say that these were not determined.
  const statistics = finite.length === values.length ? [...range, level, rms] : [0, -1, -2, -1];

  const header = Buffer.alloc(HEADER_BYTES);
  const words = new Int32Array(header.buffer, header.byteOffset, HEADER_BYTES / 4);
  const floats = new Float32Array(header.buffer, header.byteOffset, HEADER_BYTES / 4);
  words.set([cols, rows, sections], WORD.shape);
  words[WORD.mode] = FLOAT32;
  words.set(sampling, WORD.sampling);
  floats.set(cell, WORD.cell);
  floats.set([90, 90, 90], WORD.angles);
  words.set([1, 2, 3], WORD.axes);
  floats.set(statistics.slice(0, 3), WORD.least);
  words[WORD.group] = Number(isVolume);
  words[WORD.version] = VERSION;
  header.write("MAP ", 4 * WORD.map);
  words[WORD.stamp] = LITTLE_ENDIAN;
  floats[WORD.rms] = statistics[3];
  words[WORD.labels] = 1;
  header.write(`stemkit ${name}`.replace(/[^ -~]/g, "?").padEnd(80), 4 * (WORD.labels + 1), 80);
  return header;
}

/** The values are in their unit, as the format has no place for a factor. */
export function mrcOutput(path: string, named: Named): Output {
  const { factor = 1 } = named.scale;
  return singleFile(path, async (target) => {
    const values = Float32Array.from(named.array.data as ArrayLike<number | bigint>, (value) => factor * Number(value));
    writeFileSync(target, Buffer.concat([headerOf(named, values), bytesOf(values)]));
  });
}
