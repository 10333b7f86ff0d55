// Palette PNGs. A library's deflate in JavaScript would take longer than screening does (bench/png.ts).
import { crc32, deflateSync } from "node:zlib";
import type { Pair } from "../base/geometry.ts";

const SIGNATURE = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");

function chunk(type: string, body: Uint8Array): Buffer {
  const bytes = Buffer.alloc(body.length + 12);
  bytes.writeUInt32BE(body.length, 0);
  bytes.write(type, 4, "latin1");
  bytes.set(body, 8);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), body.length + 8);
  return bytes;
}

export function encodePng(indices: Uint8Array, [rows, cols]: Pair, palette: Uint8Array): Buffer {
  const header = Buffer.alloc(13);
  header.writeUInt32BE(cols, 0);
  header.writeUInt32BE(rows, 4);
  const [bitsPerPixel, indexedColour] = [8, 3];
  header.set([bitsPerPixel, indexedColour], 8);
  // Each row starts with a zero, for "not filtered". Shot noise leaves little for more effort to gain.
  const lines = new Uint8Array(rows * (cols + 1));
  for (let row = 0; row < rows; row++) lines.set(indices.subarray(row * cols, (row + 1) * cols), row * (cols + 1) + 1);
  const pixels = deflateSync(lines, { level: 1 });
  return Buffer.concat([
    SIGNATURE,
    chunk("IHDR", header),
    chunk("PLTE", palette),
    chunk("IDAT", pixels),
    chunk("IEND", new Uint8Array()),
  ]);
}
