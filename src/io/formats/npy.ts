// NumPy's .npy, in either order of axes and of bytes.
import { existsSync } from "node:fs";
import { type Dtype, product, sizeOf, swapBytes, viewAs } from "../../base/arrays.ts";
import { type FrameBlock, rawBlock } from "../../base/blocks.ts";
import { StemkitError } from "../../base/errors.ts";
import { InputFile, readText } from "../../base/files.ts";
import { area } from "../../base/geometry.ts";
import { LIMITS } from "../../base/limits.ts";
import { parseNpyHeader } from "../../base/npy.ts";
import { type Access, NotAnAcquisition } from "../access.ts";
import { scanAxesOf, scanShapeOf, withoutPadding } from "../axes.ts";
import { NOTE_NAME, withNote } from "../note.ts";
import type { FrameRequest, FrameStore, Source } from "../source.ts";
import { checkFrameLimits, cutShort, framesPerBlock, inStoredOrder, type RawLayout, rawStore } from "../stores.ts";

const GATHERED_BYTES = 64 * 2 ** 20;

export function notePathOf(path: string): string {
  return `${path.replace(/\.npy$/i, "")}.${NOTE_NAME}.json`;
}

/** In Fortran order each detector pixel is a run over the scan, so frames are gathered from every run. */
function fortranStore(layout: RawLayout, scanRows: number): FrameStore {
  const { file, frameCount, detectorShape, dtype, bigEndian, offset } = layout;
  const [size, pixels, scanCols] = [sizeOf(dtype), area(detectorShape), frameCount / scanRows];
  const word = `uint${8 * size}` as Dtype;

  function gather(input: InputFile, places: Int32Array, { rows, cols }: FrameRequest["window"]): Uint8Array {
    const bytes = new Uint8Array(places.length * pixels * size);
    const span = new Uint8Array((places[places.length - 1] - places[0] + 1) * size);
    const [frames, run] = [viewAs(word, bytes), viewAs(word, span)];
    for (let col = cols[0]; col < cols[1]; col++) {
      for (let row = rows[0]; row < rows[1]; row++) {
        const start = offset + ((col * detectorShape[0] + row) * frameCount + places[0]) * size;
        if (input.readInto(span, start).length < span.length) throw cutShort(file);
        for (let i = 0, at = row * detectorShape[1] + col; i < places.length; i++, at += pixels)
          frames[at] = run[places[i] - places[0]];
      }
    }
    if (bigEndian) swapBytes(bytes, size);
    return bytes;
  }

  function* blocks({ frames, targets, window }: FrameRequest): Generator<FrameBlock> {
    using input = new InputFile(file);
    const places = frames.map((frame) => (frame % scanCols) * scanRows + Math.floor(frame / scanCols));
    const sorted = inStoredOrder(places, targets, window);
    const perBlock = framesPerBlock(pixels * size);
    const atOnce = perBlock * Math.ceil(GATHERED_BYTES / (perBlock * pixels * size));
    for (let first = 0; first < frames.length; first += atOnce) {
      const bytes = gather(input, sorted.frames.subarray(first, first + atOnce), window);
      for (let at = 0; at * pixels * size < bytes.length; at += perBlock) {
        const [numbers, to] = [sorted.frames, sorted.targets].map((list) =>
          list.subarray(first + at, first + at + perBlock),
        );
        yield rawBlock(file, dtype, bytes.subarray(at * pixels * size, (at + perBlock) * pixels * size), numbers, to);
      }
    }
  }
  return { frameCount, detectorShape, dtype, blocks };
}

export function readNpy(input: InputFile, access: Access): Source {
  const file = input.path;
  const { dtype, bigEndian, fortranOrder, shape, dataOffset } = parseNpyHeader(input.read(0, 2 ** 17), file);
  if (dtype === "complex64") throw new NotAnAcquisition(file, "its values are complex", "Save the intensities");
  const scanShape = scanShapeOf(shape, file, "the array");
  const [rows, cols] = withoutPadding(shape).slice(-2);
  const declared = product(scanAxesOf(shape));
  checkFrameLimits(file, declared, [rows, cols], dtype);
  const present = Math.min(declared, Math.floor((input.size - dataOffset) / (rows * cols * sizeOf(dtype))));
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
  const source: Source = {
    format: "npy",
    store: fortranOrder ? fortranStore(layout, scanAxesOf(shape)[0]) : rawStore(layout),
    framesExpected: scanShape ? undefined : declared,
    problem: present < declared ? cutShort(file) : undefined,
    scanShape,
    calibration: {},
    warnings: [],
  };
  const note = notePathOf(file);
  return withNote(source, existsSync(note) ? readText(access.touch(note), LIMITS.headerBytes) : undefined);
}
