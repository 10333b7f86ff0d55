// NumPy's .npy, in either order of axes and of bytes.
import { existsSync } from "node:fs";
import { product, sizeOf } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { InputFile, readText } from "../../core/files.ts";
import { LIMITS } from "../../core/limits.ts";
import { type NpyHeader, parseNpyHeader } from "../../core/npy.ts";
import { type Access, NotAnAcquisition } from "../access.ts";
import { scanAxesOf, scanOfShape, withoutPadding } from "../axes.ts";
import { float16Store } from "../float16.ts";
import { NOTE_NAME, withNote } from "../note.ts";
import { permutedScan } from "../ordered.ts";
import type { FrameStore, Source } from "../source.ts";
import { checkFrameLimits, cutShort, type RawLayout, rawStore } from "../stores.ts";

/** No header that NumPy writes is longer. */
export const NPY_HEADER_BYTES: number = 2 ** 17;

export function notePathOf(path: string): string {
  return `${path.replace(/\.npy$/i, "")}.${NOTE_NAME}.json`;
}

/**
 * The frames of the array behind a header. `storedBytes` counts the header and as much of the array as is there.
 * `storeOf` reaches them, given their layout with an offset from the header's start.
 */
export function npySource(
  file: string,
  { dtype: valueDtype, isFloat16, bigEndian, fortranOrder, shape, dataOffset }: NpyHeader,
  storedBytes: number,
  storeOf: (layout: RawLayout) => FrameStore,
): Source {
  const dtype = isFloat16 ? "uint16" : valueDtype;
  if (dtype === "complex64") throw new NotAnAcquisition(file, "its values are complex", "Save the intensities");
  const scan = scanOfShape(shape, file, "the array");
  const [rows, cols] = withoutPadding(shape).slice(-2);
  const declared = product(scanAxesOf(shape));
  checkFrameLimits(file, declared, [rows, cols], dtype);
  const present = Math.min(declared, Math.floor((storedBytes - dataOffset) / (rows * cols * sizeOf(dtype))));
  if (fortranOrder && present < declared) throw cutShort(file);
  if (declared === 0) throw new StemkitError("incomplete", "it holds no frames", { file, nextStep: "Save it again" });

  const layout = {
    file,
    frameCount: present,
    detectorShape: [rows, cols],
    dtype,
    bigEndian,
    offset: dataOffset,
  } as const;
  const lastFirst = scanAxesOf(shape).toReversed();
  const store = fortranOrder
    ? permutedScan(storeOf({ ...layout, order: "columns" }), lastFirst, [...lastFirst.keys()].reverse(), lastFirst)
    : storeOf(layout);
  return {
    format: "npy",
    store: isFloat16 ? float16Store(store) : store,
    problem: present < declared ? cutShort(file) : undefined,
    ...scan,
    calibration: {},
    warnings: [],
  };
}

export function openFormat(file: string, access: Access): Source {
  using input = new InputFile(file);
  const source = npySource(file, parseNpyHeader(input.read(0, NPY_HEADER_BYTES), file), input.size, rawStore);
  const note = notePathOf(file);
  return withNote(source, existsSync(note) ? readText(access.touch(note), LIMITS.headerBytes) : undefined, {
    note,
    frames: input,
  });
}
