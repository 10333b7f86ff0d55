// PNGs through the runtime's zlib. bench/compute/png.ts compares this with a library that deflates in JavaScript.
import { crc32, deflateSync } from "node:zlib";
import type { Pair } from "../geometry.ts";
import { type Colormap, nanColour, palette } from "./palettes.ts";
import { toRgba, withNanColour } from "./scale.ts";

const SIGNATURE = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");

function chunk(type: string, body: Uint8Array): Buffer {
  const bytes = Buffer.alloc(body.length + 12);
  bytes.writeUInt32BE(body.length, 0);
  bytes.write(type, 4, "latin1");
  bytes.set(body, 8);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), body.length + 8);
  return bytes;
}

/** With `colours`, `pixels` holds an index for each pixel; without, RGBA. */
export function encodePng(pixels: Uint8Array, [rows, cols]: Pair, colours?: Uint8Array): Buffer {
  const header = Buffer.alloc(13);
  header.writeUInt32BE(cols, 0);
  header.writeUInt32BE(rows, 4);
  const bitsPerSample = 8;
  const indexed = 3;
  const rgba = 6;
  header.set([bitsPerSample, colours ? indexed : rgba], 8);
  // Each row starts with a zero, for "not filtered". Shot noise leaves little for more effort to gain.
  const width = pixels.length / rows;
  const lines = new Uint8Array(rows * (width + 1));
  for (let row = 0; row < rows; row++)
    lines.set(pixels.subarray(row * width, (row + 1) * width), row * (width + 1) + 1);
  return Buffer.concat([
    SIGNATURE,
    chunk("IHDR", header),
    ...(colours ? [chunk("PLTE", colours)] : []),
    chunk("IDAT", deflateSync(lines, { level: 1 })),
    chunk("IEND", new Uint8Array()),
  ]);
}

/** The same PNG, with the size at which it is to be printed. */
export function withResolution(png: Uint8Array, pixelsPerMetre: number): Buffer {
  const inMetres = 1;
  const resolution = Buffer.alloc(9, inMetres);
  for (const at of [0, 4]) resolution.writeUInt32BE(Math.round(pixelsPerMetre), at);
  const headerEnd = SIGNATURE.length + 25;
  return Buffer.concat([png.subarray(0, headerEnd), chunk("pHYs", resolution), png.subarray(headerEnd)]);
}

/** An image from its indices into a colour map. Where its values are NaN it has a colour that is not in the map. */
export function colormapPng(indices: Uint8Array, values: Float32Array, shape: Pair, colormap: Colormap): Buffer {
  if (!values.includes(Number.NaN)) return encodePng(indices, shape, palette(colormap));
  return encodePng(withNanColour(toRgba(indices, palette(colormap)), values, nanColour(colormap)), shape);
}
