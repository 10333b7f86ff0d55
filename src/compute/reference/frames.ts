// Prepared frames in float64: decoded, flat-fielded, bad pixels replaced, cropped and binned.
import { type Dtype, isFloat, toFloat64, viewAs } from "../../core/arrays.ts";
import { countTooLarge } from "../../core/blocks.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { decodeBlock } from "../../io/codecs/block.ts";
import { countLimit, type FrameStream, preparedShape } from "../backend.ts";

function medianOfGoodNeighbours(
  frame: Float64Array,
  isBad: (pixel: number) => boolean,
  [rows, cols]: Pair,
  pixel: number,
  dtype: Dtype,
): number {
  const row = Math.floor(pixel / cols);
  const col = pixel % cols;
  const good: number[] = [];
  for (let r = Math.max(0, row - 1); r <= Math.min(rows - 1, row + 1); r++) {
    for (let c = Math.max(0, col - 1); c <= Math.min(cols - 1, col + 1); c++)
      if (!isBad(r * cols + c)) good.push(frame[r * cols + c]);
  }
  if (good.length === 0) return 0;
  good.sort((a, b) => a - b);
  const middle = good[(good.length - 1) >> 1] / 2 + good[good.length >> 1] / 2;
  return dtype === "float64" ? middle : dtype === "float32" ? Math.fround(middle) : Math.floor(middle);
}

function valuesOf(bytes: Uint8Array, { dtype, flatField }: FrameStream): Float64Array {
  if (!flatField) return toFloat64(viewAs(dtype, bytes));
  const { storedDtype, dark, scale } = flatField;
  const round = dtype === "float32" ? Math.fround : Number;
  return toFloat64(viewAs(storedDtype, bytes)).map((value, pixel) =>
    round(round(round(value) - dark[pixel]) * scale[pixel]),
  );
}

function cropAndBin(frame: Float64Array, stream: FrameStream): Float64Array {
  const { window, bin, detectorShape } = stream;
  const shape = preparedShape(stream);
  // Adding to -0 leaves every value as it is, -0 too.
  const binned = new Float64Array(area(shape)).fill(isFloat(stream.dtype) && bin === 1 ? -0 : 0);
  for (let row = window.rows[0]; row < window.rows[1]; row++) {
    for (let col = window.cols[0]; col < window.cols[1]; col++) {
      binned[Math.floor((row - window.rows[0]) / bin) * shape[1] + Math.floor((col - window.cols[0]) / bin)] +=
        frame[row * detectorShape[1] + col];
    }
  }
  return binned;
}

export async function* preparedFrames(
  stream: FrameStream,
): AsyncGenerator<{ frame: Float64Array; target: number; nonFinite: number }> {
  const { dtype, detectorShape, bad, policy } = stream;
  const limit = isFloat(dtype) ? Number.POSITIVE_INFINITY : Math.floor(countLimit(stream));
  for await (const block of stream.blocks()) {
    for (const { bytes, frame: number, target } of decodeBlock(
      block,
      area(stream.detectorShape),
      stream.reading?.shelfBytes,
    )) {
      const stored = valuesOf(bytes, stream);
      const isBad = (pixel: number): boolean => bad[pixel] !== 0 || !Number.isFinite(stored[pixel]);
      const frame = stored.slice();
      let nonFinite = 0;
      for (let pixel = 0; pixel < frame.length; pixel++) {
        if (isBad(pixel) && !bad[pixel]) nonFinite++;
        if (isBad(pixel) && policy === "zero") frame[pixel] = 0;
        if (isBad(pixel) && policy === "median")
          frame[pixel] = medianOfGoodNeighbours(stored, isBad, detectorShape, pixel, dtype);
        if (Math.abs(frame[pixel]) > limit) throw countTooLarge(block.file, number, limit);
      }
      yield { frame: cropAndBin(frame, stream), target, nonFinite };
    }
  }
}
