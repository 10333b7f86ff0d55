// MRC files as cameras and programs write them.
import { writeFileSync } from "node:fs";
import { bytesOf } from "../../src/core/arrays.ts";

const MODES = { Uint8Array: 0, Int8Array: 0, Int16Array: 1, Float32Array: 2, Uint16Array: 6 };

/** `words` are further integers of the header, by their index. Without `range`, it is marked as not measured. */
export function writeMrc(path, values, [rows, cols], { range = [0, -1], words = {}, extended = Buffer.alloc(0) } = {}) {
  const header = Buffer.alloc(1024);
  const sizes = [cols, rows, values.length / (rows * cols), MODES[values.constructor.name]];
  for (const [index, word] of Object.entries({ ...sizes, 23: extended.length, ...words }))
    header.writeInt32LE(word, 4 * index);
  header.writeFloatLE(range[0], 76);
  header.writeFloatLE(range[1], 80);
  writeFileSync(path, Buffer.concat([header, extended, bytesOf(values)]));
  return path;
}
